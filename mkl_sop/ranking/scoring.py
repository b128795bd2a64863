"""The one scorer, for `identify`, for training's validation set and for the benchmarks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, starmap

import numpy as np

from mkl_sop.chem.structures import Structure
from mkl_sop.predictors.fingerprint import CandidateFingerprints, FingerprintPredictor
from mkl_sop.ranking.contenders import contenders, estimated_fractions, leaders
from mkl_sop.ranking.evidence import CandidateList, Evidence, FormulaIon
from mkl_sop.ranking.terms import TERMS, Term, Weights, terms_of
from mkl_sop.search.ions import CandidateIon
from mkl_sop.support.arrays import Floats, softmax

# Scores are compared, and written, to this many places, so that rounding noise cannot break a tie.
SCORE_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Hit:
    """A scored candidate."""

    candidate_ion: CandidateIon
    formula_ion: FormulaIon
    terms: dict[str, float]
    """The terms' values by name, before they are weighted."""
    score: float
    cosine: float
    """The cosine between the predicted fingerprint and the candidate's."""
    is_shortlisted: bool
    """Whether the costly terms were computed for it."""

    @property
    def structure(self) -> Structure:
        """The candidate's molecular structure."""
        return self.candidate_ion.candidate.structure

    def weighted_terms(self, weights: Weights) -> dict[str, float]:
        """Return each term's contribution to the score, by name, for the terms that have a weight."""
        return {name: weights[name] * value for name, value in self.terms.items() if name in weights}


@dataclass(frozen=True, eq=False)
class TermTable:
    """Each term's values for the candidates of one list."""

    evidence: Evidence
    columns: dict[str, Floats]
    is_shortlisted: np.ndarray

    @property
    def sign(self) -> int:
        """The sign of the charge that all ions of the list have, 1 or -1."""
        return self.evidence.listed.candidates[0].ion.adduct.sign

    @property
    def formula_ions(self) -> list[FormulaIon]:
        """Each candidate's formula and ion, in the order of the list."""
        listed = self.evidence.listed
        return [listed.formula_ions[place] for place in listed.formula_of.tolist()]

    def scores(self, weights: Weights) -> Floats:
        """Return each candidate's weighted sum of terms, in natural-log odds."""
        total = np.zeros(len(self.evidence.listed))
        for name, values in self.columns.items():
            total += weights.get(name, 0.0) * values
        return np.round(total, SCORE_DECIMALS)

    def hits(self, weights: Weights) -> list[Hit]:
        """Return a scored hit for each candidate, in the order of the list."""
        listed = self.evidence.listed
        rows = np.column_stack(list(self.columns.values())).tolist()
        return list(
            map(
                Hit,
                listed.candidates,
                self.formula_ions,
                (dict(zip(self.columns, row, strict=True)) for row in rows),
                self.scores(weights).tolist(),
                self.evidence.fingerprints.cosines.tolist(),
                self.is_shortlisted.tolist(),
            )
        )


def gather_evidence(listed: CandidateList, predictor: FingerprintPredictor) -> Evidence:
    """Predict a fingerprint under each formula and ion, and compare the candidates' with it."""
    own = _encoded(predictor.output, tuple(structure.fingerprint for structure in listed.structures))
    return Evidence(
        listed,
        own.compare(predictor.predict(listed.spectra), listed.formula_of),
        predictor.output.definition,
    )


# Features are ranked in order of mass, so isomers follow each other with the same candidates.
_encoded = lru_cache(maxsize=2)(CandidateFingerprints)


def compute_tables(
    lists: Sequence[tuple[Evidence, Weights]], *, only_contenders: bool = False
) -> list[TermTable]:
    """For each list, compute the terms that have a weight.

    A costly term is computed for a shortlist by the other terms. With `only_contenders`, it is estimated for
    those on the shortlist that cannot come first. Training does without that, as it fits the weights.
    """
    tables = list(starmap(_cheap_terms, lists))
    for term in TERMS:
        if size_of := term.shortlist:
            shortlists = [
                _Shortlist(term, table, weights, size_of(evidence.listed), only_contenders)
                for table, (evidence, weights) in zip(tables, lists, strict=True)
                if term.name in weights
            ]
            _compute_chosen(term, shortlists)
            for shortlist in shortlists:
                shortlist.add_contenders()
            _compute_chosen(term, shortlists)
            for shortlist in shortlists:
                shortlist.fill_in()
    return tables


def _cheap_terms(evidence: Evidence, weights: Weights) -> TermTable:
    every_row = np.arange(len(evidence.listed))
    columns = {
        term.name: term.compute(evidence, every_row) for term in terms_of(weights) if not term.shortlist
    }
    return TermTable(evidence, columns, np.ones(len(every_row), bool))


class _Shortlist:
    """The candidates of one list that get a costly term. All that tie for the last place are included."""

    def __init__(
        self, term: Term, table: TermTable, weights: Weights, size: int, only_contenders: bool
    ) -> None:
        self._name, self._weight, self.table = term.name, weights[term.name], table
        listed, self._scores = table.evidence.listed, table.scores(weights)
        self.values = listed.costly_values.setdefault(term.name, np.full(len(listed), np.nan))
        self.is_chosen = self._is_allowed = self._scores >= np.sort(self._scores)[-size:][0]
        self._ceilings = term.ceilings(listed) if only_contenders and term.ceilings else None
        if self._ceilings is not None:
            scores = np.where(self._is_allowed, self._scores, -np.inf)
            self.is_chosen = self._is_allowed & leaders(scores, self._weight * self._ceilings)

    def add_contenders(self) -> None:
        if (ceilings := self._ceilings) is not None:
            can_win = contenders(self._scores, self._weight * ceilings, self._fractions(ceilings))
            self.is_chosen = self.is_chosen | (self._is_allowed & can_win)

    def fill_in(self) -> None:
        """Give the table the term. Those beyond the shortlist get the lowest value, as in training."""
        others: Floats = self.values[self.is_chosen].min()
        if (ceilings := self._ceilings) is not None:
            fractions = estimated_fractions(self._fractions(ceilings), self.table.evidence.listed.formula_of)
            others = np.where(self._is_allowed, ceilings * fractions, others)
        self.table.columns[self._name] = np.where(self.is_chosen, self.values, others)
        self.table.is_shortlisted[~self.is_chosen] = False

    def _fractions(self, ceilings: Floats) -> Floats:
        return np.where(self.is_chosen, self.values / np.maximum(ceilings, 1e-9), np.nan)


def _compute_chosen(term: Term, shortlists: Sequence[_Shortlist]) -> None:
    missing = ((own, np.flatnonzero(own.is_chosen & np.isnan(own.values))) for own in shortlists)
    lacking = [(own, rows) for own, rows in missing if len(rows)]
    wanted = [(own.table.evidence, rows) for own, rows in lacking]
    computed = term.compute_together(wanted) if term.compute_together else starmap(term.compute, wanted)
    for (own, rows), values in zip(lacking, computed, strict=True):
        own.values[rows] = values


def best_first(scores: Sequence[float], structures: Sequence[Structure]) -> list[int]:
    """Return the index of each structure's best ion: best score first, and ties in order of InChIKey."""
    best: dict[str, int] = {}
    for _, group in groupby(
        sorted(range(len(scores)), key=scores.__getitem__, reverse=True), scores.__getitem__
    ):
        tied = list(group)
        if len(tied) > 1:
            tied.sort(key=lambda place: structures[place].inchikey)
        for place in tied:
            best.setdefault(structures[place].identity, place)
    return list(best.values())


def in_order(hits: Iterable[Hit]) -> list[Hit]:
    """Return each structure's best hit: best score first, and ties in order of InChIKey."""
    every = list(hits)
    return [
        every[place] for place in best_first([hit.score for hit in every], [hit.structure for hit in every])
    ]


def softmax_of(hits: Sequence[Hit], sharpness: float = 1.0) -> Floats:
    """Return each hit's probability if the answer is among them. `sharpness` multiplies the scores."""
    return softmax([sharpness * hit.score for hit in hits])


def mean_rank(scores: Floats, answer: int) -> int:
    """Return the rank, from 1, of the score at index `answer`. Ties take their mean rank, rounded up."""
    return int((scores > scores[answer]).sum() + 1 + (scores == scores[answer]).sum() // 2)

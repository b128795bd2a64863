"""The one scorer, for `identify`, for training's validation set and for the benchmarks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, starmap

import numpy as np

from mkl_sop.chem.structures import Structure
from mkl_sop.predictors.fingerprint import CandidateFingerprints, FingerprintPredictor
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
    """Between the predicted fingerprint and its own."""
    is_shortlisted: bool
    """Whether the costly terms were computed for it."""

    @property
    def structure(self) -> Structure:
        return self.candidate_ion.candidate.structure

    def weighted_terms(self, weights: Weights) -> dict[str, float]:
        return {name: weights[name] * value for name, value in self.terms.items() if name in weights}


@dataclass(frozen=True, eq=False)
class TermTable:
    """Each term's values for the candidates of one list."""

    evidence: Evidence
    columns: dict[str, Floats]
    is_shortlisted: np.ndarray

    @property
    def sign(self) -> int:
        return self.evidence.listed.candidates[0].ion.adduct.sign

    @property
    def formula_ions(self) -> list[FormulaIon]:
        """Each candidate's."""
        listed = self.evidence.listed
        return [listed.formula_ions[place] for place in listed.formula_of.tolist()]

    def scores(self, weights: Weights) -> Floats:
        total = np.zeros(len(self.evidence.listed))
        for name, values in self.columns.items():
            total += weights.get(name, 0.0) * values
        return np.round(total, SCORE_DECIMALS)

    def hits(self, weights: Weights) -> list[Hit]:
        """In the order of the list."""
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


def compute_terms(evidence: Evidence, weights: Weights) -> TermTable:
    """Compute the terms that have a weight. The weights also choose the shortlist for the costly ones."""
    return compute_tables([(evidence, weights)])[0]


def compute_tables(lists: Sequence[tuple[Evidence, Weights]]) -> list[TermTable]:
    """As `compute_terms` for each list."""
    tables = list(starmap(_cheap_terms, lists))
    scores = [table.scores(weights) for table, (_, weights) in zip(tables, lists, strict=True)]
    for term in TERMS:
        if size_of := term.shortlist:
            shortlists = [
                (table, own >= np.sort(own)[-size_of(evidence.listed) :][0])
                for table, own, (evidence, weights) in zip(tables, scores, lists, strict=True)
                if term.name in weights
            ]
            _add_costly_term(term, shortlists)
    return tables


def _cheap_terms(evidence: Evidence, weights: Weights) -> TermTable:
    every_row = np.arange(len(evidence.listed))
    columns = {
        term.name: term.compute(evidence, every_row) for term in terms_of(weights) if not term.shortlist
    }
    return TermTable(evidence, columns, np.ones(len(every_row), bool))


def _add_costly_term(term: Term, shortlists: Sequence[tuple[TermTable, np.ndarray]]) -> None:
    """The term for each list's best candidates and their ties. The others get the lowest of those values."""
    wanted = []
    for table, is_shortlisted in shortlists:
        known = table.evidence.listed.costly_values.setdefault(
            term.name, np.full(len(is_shortlisted), np.nan)
        )
        if len(missing := np.flatnonzero(is_shortlisted & np.isnan(known))):
            wanted.append((table.evidence, missing))
    computed = term.compute_together(wanted) if term.compute_together else starmap(term.compute, wanted)
    for (evidence, missing), values in zip(wanted, computed, strict=True):
        evidence.listed.costly_values[term.name][missing] = values
    for table, is_shortlisted in shortlists:
        known = table.evidence.listed.costly_values[term.name]
        table.columns[term.name] = np.where(is_shortlisted, known, known[is_shortlisted].min())
        table.is_shortlisted[~is_shortlisted] = False


def best_first(scores: Sequence[float], structures: Sequence[Structure]) -> list[int]:
    """The place of each structure's best ion: best first, and ties in order of InChIKey."""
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
    """Each structure's best hit, in the order of `best_first`."""
    every = list(hits)
    return [
        every[place] for place in best_first([hit.score for hit in every], [hit.structure for hit in every])
    ]


def softmax_of(hits: Sequence[Hit], sharpness: float = 1.0) -> Floats:
    """Each hit's probability, if the answer is among them."""
    return softmax([sharpness * hit.score for hit in hits])


def mean_rank(scores: Floats, answer: int) -> int:
    """The rank of the score at place `answer`, where ties take their mean rank, rounded up."""
    return int((scores > scores[answer]).sum() + 1 + (scores == scores[answer]).sum() // 2)

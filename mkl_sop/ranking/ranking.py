"""All that a model says about one query: its structures, its formulas, and how sure it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mkl_sop.ranking.coverage import PRIOR_SHARES, Shares
from mkl_sop.ranking.distribution import Confidences, Distribution
from mkl_sop.ranking.evidence import CandidateList, FormulaIon
from mkl_sop.ranking.formulas import RankedFormula, ranked_formulas
from mkl_sop.ranking.hypotheses import HypothesisTable, Kind
from mkl_sop.ranking.ranker import Rankers, rankers_for, weights_of
from mkl_sop.ranking.scoring import Hit, TermTable, best_first, compute_tables, gather_evidence, in_order
from mkl_sop.ranking.tabulation import tabulate
from mkl_sop.ranking.terms import TERMS
from mkl_sop.search.ions import CandidateIon
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.arrays import Floats, softmax

LEADING_FORMULAS = 5
# A formula fit below this is poor. Of 1,000 MassBank spectra 11% fall below it, and 97% do once each m/z is
# blurred by σ = 0.15.
POOR_FIT = 0.4


@dataclass(frozen=True, eq=False)
class Ranking:
    """One query's hits and formulas, best first, with the confidence in each hit."""

    hits: list[Hit] = field(default_factory=list)
    formulas: list[RankedFormula] = field(default_factory=list)
    confidences: Confidences | None = None
    rankers: Rankers = field(default_factory=dict)
    """The rankers, with the weights that were applied to this query."""
    table: HypothesisTable | None = None
    """The hypotheses from which the other fields follow. `None` for a feature that was not ranked."""
    main_ion: "Ranking | None" = None
    """For a grouped feature, the ranking of the ion that gives its compound the level and classes."""

    @classmethod
    def of(cls, table: HypothesisTable, rankers: Rankers, shares: Shares = PRIOR_SHARES) -> "Ranking":
        """Score the table and return its ranking, for a run in which each `Coverage` has these `shares`."""
        scores, rows = table.scores(weights_of(rankers)), table.rows_of(Kind.CANDIDATE)
        order = best_first(scores[rows].tolist(), [own.candidate.structure for own in table.candidates])
        hits = _hits(table, scores, rows[order])
        ions = [hit.formula_ion.ion for hit in hits[:1]] or table.query.ions
        ranker = rankers.get(ions[0].adduct.sign) if ions else None
        if ranker is None or not ranker.unlisted_weights or not len(scores):
            return cls(hits, [], None, rankers, table)
        if ranker.has_all_kinds:
            distribution = Distribution(table, scores, shares, order)
            formulas = ranked_formulas(table, distribution.formula_scores, distribution.of_formulas)
            return cls(hits, formulas, distribution if ranker.is_calibrated else None, rankers, table)
        own = scores[table.rows_of(Kind.UNKNOWN_STRUCTURE)]
        formulas = ranked_formulas(table, own, softmax(own)) if len(own) else []
        confidences = ranker.list_confidences(hits, formulas) if hits and ranker.list_confidences else None
        return cls(hits, formulas, confidences, rankers, table)

    @property
    def query(self) -> Query | None:
        """The query as it was ranked, or `None` for a feature that was not ranked."""
        return self.table.query if self.table else None

    @property
    def distribution(self) -> Distribution | None:
        """The probabilities of all hypotheses.

        It is `None` with `--fast`, and for a model that is not calibrated or is older than format 4.
        """
        return self.confidences if isinstance(self.confidences, Distribution) else None

    @property
    def formula_ions(self) -> list[FormulaIon]:
        """The formulas and ions of the hits, and then the other ranked ones, each once."""
        owners: list[Hit | RankedFormula] = [*self.hits, *self.formulas]
        return list(dict.fromkeys(owner.formula_ion for owner in owners))

    def confidence(self, place: int) -> float | None:
        """Return the probability that the hit at this place is the answer, or `None` if none is known."""
        return self.confidences.exact(place) if self.confidences and self.hits else None

    def confidence_close(self, place: int) -> float | None:
        """Return the probability that this hit or a close isomer is the answer, or `None` if unknown."""
        return self.confidences.close(place) if self.confidences and self.hits else None


def score_candidates(
    query: Query, candidates: Sequence[CandidateIon], rankers: Rankers, fragment_ppm: float
) -> list[Hit]:
    """Score each candidate with the ranker of its polarity, and return the hits, best first."""
    (scored,) = _score_each([(query, candidates, rankers)], fragment_ppm)
    return in_order(hit for own in scored for hit in own.hits(rankers[own.sign].score_weights))


def rank(
    query: Query, candidates: Sequence[CandidateIon], rankers: Rankers, settings: SearchSettings
) -> Ranking:
    """Rank the candidates and, unless `settings.fast`, the formulas, and give each hit a confidence."""
    return rank_each([(query, candidates)], rankers, settings)[0]


def rank_each(
    searches: Sequence[tuple[Query, Sequence[CandidateIon]]], rankers: Rankers, settings: SearchSettings
) -> list[Ranking]:
    """Return the ranking of each query, as `rank` does.

    Candidates that they share are fragmented only once.
    """
    asked = []
    for query, candidates in searches:
        asked.append((query, candidates))
        if query.singly_charged:
            asked.append(
                (query.singly_charged, [ion for ion in candidates if abs(ion.ion.adduct.charge) == 1])
            )
    lists = [
        (query, candidates, rankers_for(query, rankers, fast=settings.fast)) for query, candidates in asked
    ]
    rankings = (
        Ranking.of(tabulate(query, scored, own, settings.fragment_ppm), own)
        for (query, _, own), scored in zip(lists, _score_each(lists, settings.fragment_ppm), strict=True)
    )
    return [
        _better_charge(next(rankings), next(rankings)) if query.singly_charged else next(rankings)
        for query, _ in searches
    ]


def likeliest_formulas(rankers: Rankers, query: Query, settings: SearchSettings) -> list[str]:
    """Return the best few formulas, ranked without candidates, for a service that searches by formula."""
    own = rankers_for(query, rankers)
    ranked = Ranking.of(tabulate(query, [], own, settings.fragment_ppm), own).formulas
    return list(dict.fromkeys(formula.formula_ion.formula_text for formula in ranked))[:LEADING_FORMULAS]


def _hits(table: HypothesisTable, scores: Floats, rows: np.ndarray) -> list[Hit]:
    """Return a hit for each of these rows. A candidate that a related ion lends has hardly any terms."""
    names = [term.name for term in TERMS if term.name in table.terms]
    blank = np.full(len(table.kinds), np.nan)
    columns = [table.terms.get(name, blank)[rows].tolist() for name in ("cosine", "shortlisted", *names)]
    places = table.candidate_of[rows].tolist(), table.formula_of[rows].tolist()
    return [
        Hit(
            table.candidates[candidate],
            table.formula_ions[formula],
            {name: value for name, value in zip(names, values, strict=True) if not math.isnan(value)},
            score,
            cosine,
            is_shortlisted == 1,
        )
        for candidate, formula, score, cosine, is_shortlisted, *values in zip(
            *places, scores[rows].tolist(), *columns, strict=True
        )
    ]


def _better_charge(ranking: Ranking, single: Ranking) -> Ranking:
    """Return the ranking under a doubtful multiple charge if its first hit is better, or else `single`."""
    first = next((ranked.formula_ion for ranked in ranking.hits[:1] or ranking.formulas[:1]), None)
    is_less_sure = single.hits and (ranking.confidence(0) or 0) < (single.confidence(0) or 0)
    return single if first is None or abs(first.ion.adduct.charge) == 1 or is_less_sure else ranking


def _score_each(
    lists: Sequence[tuple[Query, Sequence[CandidateIon], Rankers]], fragment_ppm: float
) -> list[list[TermTable]]:
    """For each list, a term table for each polarity that has candidates."""
    places, gathered = [], []
    for place, (query, candidates, rankers) in enumerate(lists):
        for sign, ranker in rankers.items():
            if own := [candidate for candidate in candidates if candidate.ion.adduct.sign == sign]:
                listed = CandidateList(query, own, ranker.predictors, fragment_ppm)
                gathered.append((gather_evidence(listed, ranker.fingerprint), ranker.score_weights))
                places.append(place)
    scored: list[list[TermTable]] = [[] for _ in lists]
    for place, table in zip(places, compute_tables(gathered, only_contenders=True), strict=True):
        scored[place].append(table)
    return scored

"""All that a model says about one query: its structures, its formulas, and how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mkl_sop.ranking.confidence import confidences
from mkl_sop.ranking.formulas import RankedFormula, formula_options, rank_formulas
from mkl_sop.ranking.ranker import Ranker, ScoreWeights
from mkl_sop.ranking.scoring import Hit, score_matches
from mkl_sop.search.ions import CandidateIon
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings


@dataclass(frozen=True, eq=False)
class Ranking:
    hits: list[Hit] = field(default_factory=list)
    formulas: list[RankedFormula] = field(default_factory=list)
    confidences: Sequence[float | None] = ()
    """One for each hit."""
    breaks_bonds: bool = False


def rankers_for(query: Query, rankers: dict[int, Ranker], *, fast: bool = False) -> dict[int, Ranker]:
    rankers = _with_shared_weights(query, rankers)
    return {sign: one.kernel_only for sign, one in rankers.items()} if fast else rankers


def _with_shared_weights(query: Query, rankers: dict[int, Ranker]) -> dict[int, Ranker]:
    """Polarities that compete take their mean weights, or the one with larger weights would win."""
    if len({ion.adduct.sign for ion in query.ions}) < 2 or not all(one.breaking for one in rankers.values()):
        return rankers
    one, other = rankers.values()
    weights = ScoreWeights(*((one.score_weights.vector + other.score_weights.vector)[:-1] / 2).tolist())
    of_formulas = {
        name: (value + other.formula_weights[name]) / 2 for name, value in one.formula_weights.items()
    }
    return {
        sign: replace(own, score_weights=weights, formula_weights=of_formulas)
        for sign, own in rankers.items()
    }


def rank(
    query: Query, matches: Sequence[CandidateIon], rankers: dict[int, Ranker], settings: SearchSettings
) -> Ranking:
    rankers = rankers_for(query, rankers, fast=settings.fast)
    hits = score_matches(query, matches, rankers, settings.fragment_ppm)
    if settings.fast:
        return Ranking(hits, [], [None] * len(hits))
    formulas = rank_formulas(formula_options(query, hits, rankers, settings), hits, rankers)
    calibration = rankers[hits[0].match.ion.adduct.sign].calibration if hits else None
    rated = confidences(hits, formulas, calibration).round(4).tolist() if calibration else [None] * len(hits)
    return Ranking(hits, formulas, rated, all(ranker.breaking for ranker in rankers.values()))

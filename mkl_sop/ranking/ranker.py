"""All that a model holds for one polarity."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import TypeAlias

from mkl_sop.predictors.fingerprint import FingerprintPredictor
from mkl_sop.predictors.shared import Predictors
from mkl_sop.ranking.formula_terms import FORMULA_TERMS
from mkl_sop.ranking.terms import TERMS, Weights, fast_weights
from mkl_sop.search.ions import IonOdds
from mkl_sop.search.query import Query


@dataclass(frozen=True)
class Calibration:
    """The weights of the confidence's signals, in two logistic models of a candidate list."""

    holds_answer: Weights
    holds_close_isomer: Weights | None = None
    """Given that it lacks the answer."""
    is_capped: bool = False
    sharpness: float = 1.0
    """The scores' factor in the softmax."""


@dataclass(frozen=True, eq=False)
class Ranker:
    fingerprint: FingerprintPredictor
    predictors: Predictors
    score_weights: Weights
    formula_weights: Weights
    calibration: Calibration | None = None
    """`None` if the library was too small to calibrate."""
    optional_weights: Weights = field(default_factory=dict)
    """Those that training could fit for optional terms."""


Rankers: TypeAlias = dict[int, Ranker]
"""By the sign of the charge."""


def rankers_for(query: Query, rankers: Rankers, *, fast: bool = False) -> Rankers:
    """The rankers with the weights that apply to this query."""
    has_both_polarities = len({ion.adduct.sign for ion in query.ions}) > 1
    # Otherwise the polarity with the larger weights would win. Format 1 has always been scored without this.
    if has_both_polarities and all(ranker.predictors.fragmentation for ranker in rankers.values()):
        scores = _mean([ranker.score_weights for ranker in rankers.values()])
        formulas = _mean([ranker.formula_weights for ranker in rankers.values()])
        rankers = {
            sign: replace(ranker, score_weights=scores, formula_weights=formulas)
            for sign, ranker in rankers.items()
        }
    if fast:
        rankers = {
            sign: replace(ranker, score_weights=fast_weights(ranker.score_weights))
            for sign, ranker in rankers.items()
        }
    return rankers


def with_optional_terms(rankers: Rankers, names: Collection[str]) -> Rankers:
    """The rankers with these terms too, each with the model's own weight or else the default."""
    defaults = {term.name: term.default_weight for term in TERMS if term.name in names}
    of_formulas = {term.name: term.default_weight for term in FORMULA_TERMS if term.name in names}
    extended = {}
    for sign, ranker in rankers.items():
        own = {name: ranker.optional_weights.get(name, weight) for name, weight in defaults.items()}
        extended[sign] = replace(
            ranker,
            score_weights={**ranker.score_weights, **own},
            formula_weights={**ranker.formula_weights, **of_formulas},
        )
    return extended


def _mean(weights: list[Weights]) -> Weights:
    return {name: fmean(own.get(name, 0.0) for own in weights) for name in weights[0]}


def ion_odds_of(rankers: Rankers) -> IonOdds:
    """The ions that the rankers try where the adduct is unknown."""
    return {
        adduct: odds for ranker in rankers.values() for adduct, odds in ranker.predictors.ions.odds.items()
    }

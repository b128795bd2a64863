"""The predictors and weights that a model holds for one polarity, and their adjustment to a query."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import TypeAlias

from mkl_sop.predictors.fingerprint import FingerprintPredictor
from mkl_sop.predictors.shared import Predictors
from mkl_sop.ranking.distribution import Confidences
from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.hypotheses import Kind, KindWeights
from mkl_sop.ranking.scoring import Hit
from mkl_sop.ranking.terms import STUDY_TERMS, TERMS, Weights, fast_weights
from mkl_sop.search.ions import IonOdds
from mkl_sop.search.query import Query

# Pooling related ions and summing a lipid species rely on these terms having the weight 1.
_IN_LOG_ODDS = [*STUDY_TERMS, "lipid"]
# The optional terms that the unlisted hypotheses have too, each with its share of the candidates' weight.
_OPTIONAL_FOR_FORMULAS = dict.fromkeys([*_IN_LOG_ODDS, "biological"], 1.0)
_OPTIONAL_FOR_UNLISTED = _OPTIONAL_FOR_FORMULAS | {"count": 1.0}
# A compound often matches the reference of a close isomer too.
_OPTIONAL_FOR_ISOMERS = _OPTIONAL_FOR_UNLISTED | {"library": 0.5}
# A formula that the spectrum's file states is taken to be a thousand times likelier than it otherwise is.
_STATED_FORMULA_LOG_ODDS = 7.0


@dataclass(frozen=True, eq=False)
class Ranker:
    """A model's predictors for one polarity, with the weights that turn their terms into scores."""

    fingerprint: FingerprintPredictor
    predictors: Predictors
    score_weights: Weights
    """The weights of the candidates' terms."""
    unlisted_weights: KindWeights
    """The weights of the other kinds of hypothesis. Before format 4, only unknown structures have any."""
    is_calibrated: bool = False
    """Whether the library was large enough for the distribution to give confidences."""
    optional_weights: Weights = field(default_factory=dict)
    """The weights that training could fit for optional terms."""
    list_confidences: Callable[[Sequence[Hit], Sequence[RankedFormula]], Confidences] | None = None
    """Gives the confidences of a model before format 4."""

    @property
    def weights(self) -> KindWeights:
        """The terms' weights for each kind of hypothesis, the candidates included."""
        return {Kind.CANDIDATE: self.score_weights, **self.unlisted_weights}

    @property
    def has_all_kinds(self) -> bool:
        """Whether all its hypotheses compete in one softmax, as they do from model format 4 on."""
        return Kind.UNTRIED_FORMULA in self.unlisted_weights


Rankers: TypeAlias = dict[int, Ranker]
"""A model's rankers, by the sign of the charge."""


def weights_of(rankers: Rankers) -> dict[int, KindWeights]:
    """Return the rankers' weights by sign and kind of hypothesis, as `HypothesisTable.scores` takes them."""
    return {sign: ranker.weights for sign, ranker in rankers.items()}


def weighted_names(rankers: Rankers) -> set[str]:
    """Return the names of the terms that any unlisted hypothesis has a weight for."""
    return {name for ranker in rankers.values() for own in ranker.unlisted_weights.values() for name in own}


def rankers_for(query: Query, rankers: Rankers, *, fast: bool = False) -> Rankers:
    """Return the rankers with the weights that apply to this query.

    If its polarity is unknown, both rankers get the mean of their weights. A stated formula lowers the odds
    of an untried one. With `fast`, only candidates are scored.
    """
    has_both_polarities = len({ion.adduct.sign for ion in query.ions}) > 1
    # Otherwise the polarity with the larger weights would win. Format 1 has always been scored without this.
    if has_both_polarities and all(ranker.predictors.fragmentation for ranker in rankers.values()):
        every = [ranker.weights for ranker in rankers.values()]
        unlisted = {kind: _mean([own[kind] for own in every]) for kind in every[0]}
        scores = unlisted.pop(Kind.CANDIDATE)
        rankers = {
            sign: replace(ranker, score_weights=scores, unlisted_weights=unlisted)
            for sign, ranker in rankers.items()
        }
    if all(ranker.has_all_kinds for ranker in rankers.values()):
        rankers = with_optional_terms(rankers, ["lipid"])
    if query.formula:
        rankers = {sign: _trusting_the_formula(ranker) for sign, ranker in rankers.items()}
    if fast:
        rankers = {
            sign: replace(ranker, score_weights=fast_weights(ranker.score_weights), unlisted_weights={})
            for sign, ranker in rankers.items()
        }
    return rankers


def _trusting_the_formula(ranker: Ranker) -> Ranker:
    if not ranker.has_all_kinds:
        return ranker
    weights = ranker.unlisted_weights[Kind.UNTRIED_FORMULA]
    untried = {**weights, "constant": weights["constant"] - _STATED_FORMULA_LOG_ODDS}
    return replace(ranker, unlisted_weights={**ranker.unlisted_weights, Kind.UNTRIED_FORMULA: untried})


def with_optional_terms(rankers: Rankers, names: Collection[str]) -> Rankers:
    """Return the rankers with these optional terms, each with the model's weight or else the default."""
    defaults = {term.name: term.default_weight for term in TERMS if term.name in names}
    defaults |= {name: 1.0 for name in _IN_LOG_ODDS if name in names}
    extended = {}
    for sign, ranker in rankers.items():
        own = {name: ranker.optional_weights.get(name, weight) for name, weight in defaults.items()}
        unlisted = {}
        for kind, weights in ranker.unlisted_weights.items():
            factors = _OPTIONAL_FOR_UNLISTED if ranker.has_all_kinds else _OPTIONAL_FOR_FORMULAS
            factors = _OPTIONAL_FOR_ISOMERS if kind == Kind.CLOSE_ISOMER else factors
            unlisted[kind] = {
                **weights,
                **{name: factors[name] * own[name] for name in own if name in factors},
            }
        extended[sign] = replace(
            ranker, score_weights={**ranker.score_weights, **own}, unlisted_weights=unlisted
        )
    return extended


def _mean(weights: list[Weights]) -> Weights:
    return {name: fmean(own.get(name, 0.0) for own in weights) for name in weights[0]}


def ion_odds_of(rankers: Rankers) -> IonOdds:
    """Return the adducts that the rankers try where the adduct is unknown, with their prior odds."""
    return {
        adduct: odds for ranker in rankers.values() for adduct, odds in ranker.predictors.ions.odds.items()
    }

"""The confidence of models before format 4, whose candidates and formulas each have a softmax of their own.

It is the hit's softmax probability within the list, times the probability that the list holds the answer.
That is a logistic function of `SIGNALS`, which say how well the first hit does in absolute terms.

The confidence in a hit or a close isomer adds up the softmax over those isomers. It also allows for an answer
that is absent, but close to the hit.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl_sop.chem.close_isomers import CloseIsomers
from mkl_sop.ranking.formulas import RankedFormula, formula_of
from mkl_sop.ranking.scoring import Hit, softmax_of
from mkl_sop.ranking.terms import USUAL_MASS_ERROR, Weights
from mkl_sop.support.arrays import Floats, logistic

# The calibrations of format 2 need a cap on the probability of the list, by the formula fit.
_FITS, _CAPS = (0.2, 0.5), (0.1, 1.0)
# Less likely hits add nothing to the confidence in their isomers.
_LEAST_SOFTMAX = 1e-6
_LEAST_PROBABILITY = 1e-3
_DECIMALS = 4


@dataclass(frozen=True)
class _FirstHit:
    hit: Hit
    softmax_probability: float
    formula_probability: float


# A model stores their weights by name.
SIGNALS: dict[str, Callable[[_FirstHit], float]] = {
    "constant": lambda _: 1.0,
    "kernel": lambda first: first.hit.terms["kernel"],
    "cosine": lambda first: first.hit.cosine,
    "fragments": lambda first: math.log1p(first.hit.terms["fragments"]),
    "formula_fit": lambda first: first.hit.formula_ion.fit,
    "formula": lambda first: math.log(first.formula_probability + _LEAST_PROBABILITY),
    "softmax": lambda first: math.log(first.softmax_probability),
    "peaks": lambda first: math.log1p(len(first.hit.formula_ion.annotation.fragments.counts)),
    "novelty": lambda first: math.log1p(-first.hit.terms["novelty"]),
}


@dataclass(frozen=True)
class Calibration:
    """The weights of the signals, in two logistic models of a candidate list."""

    holds_answer: Weights
    """The weights for the probability that the list holds the answer."""
    holds_close_isomer: Weights | None = None
    """The weights for the probability that the list holds a close isomer, given that it lacks the answer."""
    is_capped: bool = False
    sharpness: float = 1.0
    """The scores' factor in the softmax."""

    def __call__(self, hits: Sequence[Hit], formulas: Sequence[RankedFormula]) -> "ListConfidences":
        return ListConfidences(hits, formulas, self)


class ListConfidences:
    """The confidences of one candidate list, whose `hits` are sorted with the best first."""

    def __init__(
        self, hits: Sequence[Hit], formulas: Sequence[RankedFormula], calibration: Calibration
    ) -> None:
        self._hits, self._formulas, self._calibration = hits, formulas, calibration
        self._softmax = softmax_of(hits, calibration.sharpness)
        self._close: dict[int, float] = {}

    @property
    def of_list(self) -> float:
        """The probability that the list holds the answer."""
        return self._holds[0]

    # This is computed only on demand, as a hit that is taken over from a related ion has no signals.
    @cached_property
    def _holds(self) -> tuple[float, float | None]:
        """The probabilities that the list holds the answer, and the answer or a close isomer."""
        hit, calibration = self._hits[0], self._calibration
        first = _FirstHit(hit, float(softmax_of(self._hits)[0]), formula_of(hit, self._formulas).probability)
        unusual_error = min(0.0, hit.terms.get("mass_error", 0.0) - USUAL_MASS_ERROR)
        answer = _logistic(first, calibration.holds_answer, unusual_error)
        if calibration.is_capped:
            answer = min(answer, float(np.interp(hit.formula_ion.fit, _FITS, _CAPS)))
        # A listed candidate far from the precursor is no answer, even where it is the only one.
        fits_precursor = math.exp(hit.candidate_ion.mass_log_odds)
        if not calibration.holds_close_isomer:
            return answer * fits_precursor, None
        isomer = (1 - answer) * _logistic(first, calibration.holds_close_isomer, unusual_error)
        return answer * fits_precursor, (answer + isomer) * fits_precursor

    @cached_property
    def _likely(self) -> Floats:
        return self._softmax[self._softmax >= _LEAST_SOFTMAX]

    @cached_property
    def _isomers(self) -> CloseIsomers:
        return CloseIsomers([hit.structure for hit in self._hits[: len(self._likely)]])

    def exact(self, place: int) -> float:
        """Return the probability that the hit at this place, counted from 0, is the answer."""
        return round(float(self.of_list * self._softmax[place]), _DECIMALS)

    def close(self, place: int) -> float | None:
        """Return the probability that the hit at this place is the answer or a close isomer of it.

        It is `None` if the model has no calibration for close isomers.
        """
        if (holds_either := self._holds[1]) is None:
            return None
        if place not in self._close:
            is_close = self._isomers.close_to(self._hits[place].structure)
            self._close[place] = round(holds_either * float(self._likely @ is_close), _DECIMALS)
        return max(self._close[place], self.exact(place))


def _logistic(first: _FirstHit, weights: Weights, log_odds: float) -> float:
    log_odds += sum(weight * SIGNALS[name](first) for name, weight in weights.items())
    return float(logistic(log_odds))

"""The probability that a hit is the right 2D structure, allowing for the answer being absent.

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

from mkl_sop.chem.close_isomers import CloseIsomers, are_close
from mkl_sop.ranking.formulas import RankedFormula, formula_of
from mkl_sop.ranking.ranker import Calibration
from mkl_sop.ranking.scoring import Hit
from mkl_sop.ranking.terms import Weights
from mkl_sop.support.arrays import Floats, logistic, softmax

# The calibrations of format 2 need a cap on the probability of the list, by the formula fit.
_FITS, _CAPS = (0.2, 0.5), (0.1, 1.0)
# Less likely hits add nothing to the confidence in their isomers.
_LEAST_SOFTMAX = 1e-6
_LEAST_PROBABILITY = 1e-3
_DECIMALS = 4
# The term `mass_error` at about twice the run's spread. Beyond that, a chance candidate's error is likelier.
USUAL_MASS_ERROR = -2.0


@dataclass(frozen=True)
class FirstHit:
    hit: Hit
    softmax_probability: float
    formula_probability: float

    @classmethod
    def of(cls, hits: Sequence[Hit], formulas: Sequence[RankedFormula]) -> "FirstHit":
        return cls(hits[0], float(softmax_of(hits)[0]), formula_of(hits[0], formulas).probability)


# A model stores their weights by name.
SIGNALS: dict[str, Callable[[FirstHit], float]] = {
    "constant": lambda _: 1.0,
    "kernel": lambda first: first.hit.terms["kernel"],
    "cosine": lambda first: first.hit.cosine,
    "fragments": lambda first: math.log1p(first.hit.terms["fragments"]),
    "formula_fit": lambda first: first.hit.hypothesis.fit,
    "formula": lambda first: math.log(first.formula_probability + _LEAST_PROBABILITY),
    "softmax": lambda first: math.log(first.softmax_probability),
    "peaks": lambda first: math.log1p(len(first.hit.hypothesis.annotation.fragments.counts)),
    "novelty": lambda first: math.log1p(-first.hit.terms["novelty"]),
}
# The others serve earlier models. The kernel score says almost what its cosine does.
FITTED_SIGNALS = ("constant", "cosine", "fragments", "formula_fit", "formula", "softmax", "peaks")


class Confidences:
    """The confidences of one list. `hits` are in order."""

    def __init__(
        self, hits: Sequence[Hit], formulas: Sequence[RankedFormula], calibration: Calibration
    ) -> None:
        self._hits, self._softmax, first = (
            hits,
            softmax_of(hits, calibration.sharpness),
            FirstHit.of(hits, formulas),
        )
        unusual_error = min(0.0, first.hit.terms.get("mass_error", 0.0) - USUAL_MASS_ERROR)
        holds_answer = _logistic(first, calibration.holds_answer, unusual_error)
        if calibration.is_capped:
            holds_answer = min(holds_answer, float(np.interp(first.hit.hypothesis.fit, _FITS, _CAPS)))
        self._close: dict[int, float] = {}
        # A listed candidate far from the precursor is no answer, even where it is the only one.
        fits_precursor = math.exp(first.hit.mass_penalty)
        self.holds_answer, self._holds_either = holds_answer * fits_precursor, None
        if calibration.holds_close_isomer:
            holds_isomer = (1 - holds_answer) * _logistic(
                first, calibration.holds_close_isomer, unusual_error
            )
            self._holds_either = (holds_answer + holds_isomer) * fits_precursor

    @cached_property
    def _likely(self) -> Floats:
        return self._softmax[self._softmax >= _LEAST_SOFTMAX]

    @cached_property
    def _isomers(self) -> CloseIsomers:
        return CloseIsomers([hit.structure for hit in self._hits[: len(self._likely)]])

    def exact(self, place: int) -> float:
        return round(float(self.holds_answer * self._softmax[place]), _DECIMALS)

    def close(self, place: int) -> float | None:
        """That the answer is this hit or a close isomer of it."""
        if self._holds_either is None:
            return None
        if place not in self._close:
            is_close = self._isomers.close_to(self._hits[place].structure)
            self._close[place] = round(self._holds_either * float(self._likely @ is_close), _DECIMALS)
        return max(self._close[place], self.exact(place))


def close_softmax(hits: Sequence[Hit], probabilities: Floats, place: int) -> float:
    """The softmax probability of one hit and its close isomers together."""
    likely = probabilities[probabilities >= _LEAST_SOFTMAX]
    return float(likely @ are_close(hits[place].structure, [hit.structure for hit in hits[: len(likely)]]))


def _logistic(first: FirstHit, weights: Weights, log_odds: float) -> float:
    log_odds += sum(weight * SIGNALS[name](first) for name, weight in weights.items())
    return float(logistic(log_odds))


def softmax_of(hits: Sequence[Hit], sharpness: float = 1.0) -> Floats:
    return softmax([sharpness * hit.score for hit in hits])

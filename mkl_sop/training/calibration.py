"""Fitting the confidence to what became of first hits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from mkl_sop.chem.close_isomers import are_close
from mkl_sop.chem.structures import Structure
from mkl_sop.ranking.confidence import FITTED_SIGNALS, SIGNALS, FirstHit, close_softmax, softmax_of
from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.ranker import Calibration
from mkl_sop.ranking.scoring import Hit
from mkl_sop.support.arrays import Floats

# Of the weights' prior.
_VARIANCE = 10.0
# The score's weights also serve answers that lie far down, so among the leaders its softmax is too flat.
_SHARPNESSES = (1.0, 1.1, 1.2, 1.35, 1.5, 1.75, 2.0)


@dataclass(frozen=True, eq=False)
class JudgedList:
    """A ranked list, and whether its first hit is right."""

    hits: Sequence[Hit]
    first: FirstHit
    is_right: bool
    is_close: bool
    count: float
    """How much it counts in the fit."""

    @classmethod
    def of(
        cls, hits: Sequence[Hit], formulas: Sequence[RankedFormula], answer: Structure | None, count: float
    ) -> "JudgedList":
        """`hits` are in order. Noise has no answer."""
        is_right = answer is not None and answer.is_same_compound(hits[0].structure)
        is_close = answer is not None and bool(are_close(answer, [hits[0].structure])[0])
        return cls(hits, FirstHit.of(hits, formulas), is_right, is_close, count)


def calibrate(lists: Sequence[JudgedList]) -> Calibration:
    """The sharpness and the weights under which the first hits' outcomes are likeliest."""
    signals = np.array([[SIGNALS[name](listed.first) for name in FITTED_SIGNALS] for listed in lists])
    is_right, is_close, counts = np.array(
        [(listed.is_right, listed.is_close, listed.count) for listed in lists]
    ).T

    def fit_exact(sharpness: float) -> tuple[Floats, float]:
        softmax = np.array([softmax_of(listed.hits, sharpness)[0] for listed in lists])
        return fit_logistic(signals, 0 * softmax, softmax, is_right, counts)

    fits = {sharpness: fit_exact(sharpness) for sharpness in _SHARPNESSES}
    sharpness = min(fits, key=lambda sharpness: fits[sharpness][1])
    of_answer, _ = fits[sharpness]
    close = np.array([close_softmax(listed.hits, softmax_of(listed.hits, sharpness), 0) for listed in lists])
    holds_answer = scipy.special.expit(signals @ of_answer)
    of_isomer, _ = fit_logistic(signals, holds_answer * close, close, is_close, counts)
    return Calibration(_named(of_answer), _named(of_isomer), sharpness=sharpness)


def _named(weights: Floats) -> dict[str, float]:
    return dict(zip(FITTED_SIGNALS, weights.round(4).tolist(), strict=True))


def fit_logistic(
    signals: Floats, least: Floats, most: Floats, is_right: Floats, counts: Floats
) -> tuple[Floats, float]:
    """The likeliest w and its loss, if P(right) = least + (most − least) logistic(signals @ w)."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        logistic = scipy.special.expit(signals @ weights)
        confidence = (least + (most - least) * logistic).clip(1e-9, 1 - 1e-9)
        of_outcome = np.where(is_right, confidence, 1 - confidence)
        slopes = counts * (2 * is_right - 1) * (most - least) * logistic * (1 - logistic) / of_outcome
        penalty = weights @ weights / (2 * _VARIANCE)
        return float(penalty - counts @ np.log(of_outcome)), weights / _VARIANCE - slopes @ signals

    fitted = scipy.optimize.minimize(loss, np.zeros(signals.shape[1]), jac=True, method="L-BFGS-B")
    return fitted.x, float(fitted.fun)

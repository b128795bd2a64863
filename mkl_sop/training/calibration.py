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


@dataclass(frozen=True)
class Outcome:
    """What a list's first hit looked like, and whether it was right."""

    first: FirstHit
    close_softmax: float
    is_right: bool
    is_close: bool
    count: float
    """How much it counts in the fit."""

    @classmethod
    def of(
        cls, hits: Sequence[Hit], formulas: Sequence[RankedFormula], answer: Structure | None, count: float
    ) -> "Outcome":
        """`hits` are in order. Noise has no answer."""
        is_right = answer is not None and answer.is_same_compound(hits[0].structure)
        is_close = answer is not None and bool(are_close(answer, [hits[0].structure])[0])
        return cls(
            FirstHit.of(hits, formulas), close_softmax(hits, softmax_of(hits), 0), is_right, is_close, count
        )


def calibrate(outcomes: Sequence[Outcome]) -> Calibration:
    signals = np.array([[SIGNALS[name](outcome.first) for name in FITTED_SIGNALS] for outcome in outcomes])
    softmax, close, is_right, is_close, counts = np.array(
        [
            (one.first.softmax_probability, one.close_softmax, one.is_right, one.is_close, one.count)
            for one in outcomes
        ]
    ).T
    of_answer = fit_logistic(signals, 0 * softmax, softmax, is_right, counts)
    holds_answer = scipy.special.expit(signals @ of_answer)
    of_isomer = fit_logistic(signals, holds_answer * close, close, is_close, counts)
    return Calibration(_named(of_answer), _named(of_isomer))


def _named(weights: Floats) -> dict[str, float]:
    return dict(zip(FITTED_SIGNALS, weights.round(4).tolist(), strict=True))


def fit_logistic(signals: Floats, least: Floats, most: Floats, is_right: Floats, counts: Floats) -> Floats:
    """The likeliest w, if a hit is right with probability least + (most − least) logistic(signals @ w)."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        logistic = scipy.special.expit(signals @ weights)
        confidence = (least + (most - least) * logistic).clip(1e-9, 1 - 1e-9)
        of_outcome = np.where(is_right, confidence, 1 - confidence)
        slopes = counts * (2 * is_right - 1) * (most - least) * logistic * (1 - logistic) / of_outcome
        penalty = weights @ weights / (2 * _VARIANCE)
        return float(penalty - counts @ np.log(of_outcome)), weights / _VARIANCE - slopes @ signals

    return np.asarray(
        scipy.optimize.minimize(loss, np.zeros(signals.shape[1]), jac=True, method="L-BFGS-B").x
    )

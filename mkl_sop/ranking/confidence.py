"""The probability that a hit is the right 2D structure, allowing for the answer being absent.

It is the hit's softmax share of the list, times the list's trust: a logistic function of how well the
first hit does in absolute terms.
"""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.scoring import Hit
from mkl_sop.support.arrays import Floats, softmax

SIGNALS = (
    "constant",
    "kernel",
    "closeness",
    "fragments",
    "formula_fit",
    "formula",
    "share",
    "peaks",
    "novelty",
)
# A large formula explains some of any noise, so a low formula fit limits the trust, from 0.1 to no limit.
_FITS, _MOST_TRUST = (0.2, 0.5), (0.1, 1.0)
_LEAST_CHANCE = 1e-3


def shares(hits: Sequence[Hit]) -> Floats:
    return softmax([hit.score for hit in hits])


def signals(hits: Sequence[Hit], formulas: Sequence[RankedFormula]) -> Floats:
    first = hits[0]
    formula = next(one.probability for one in formulas if one.is_of(first))
    return np.array(
        [
            1.0,
            first.kernel_score,
            first.closeness,
            math.log1p(first.fragment_score),
            first.annotation.fit,
            math.log(formula + _LEAST_CHANCE),
            math.log(shares(hits)[0]),
            math.log1p(len(first.annotation.fragments.counts)),
            math.log1p(first.novel_substructures),
        ]
    )


def confidences(
    hits: Sequence[Hit], formulas: Sequence[RankedFormula], calibration: dict[str, float]
) -> Floats:
    log_odds = float(signals(hits, formulas) @ [calibration[name] for name in SIGNALS])
    trust = softmax([log_odds, 0.0])[0]
    trust = min(trust, np.interp(hits[0].annotation.fit, _FITS, _MOST_TRUST))
    # A listed candidate far from the precursor is no answer, even where it has no rival.
    penalty = hits[0].match.log_odds - hits[0].match.ion.log_odds
    return np.asarray(trust * math.exp(penalty) * shares(hits))


def fit_calibration(seen: Floats, right: np.ndarray, counts: Floats) -> dict[str, float]:
    """Maximise the likelihood of which first hits were right. `seen` has a row of `SIGNALS` for each list."""
    first_shares = np.exp(seen[:, SIGNALS.index("share")])

    def loss(weights: Floats) -> tuple[float, Floats]:
        trust = scipy.special.expit(seen @ weights)
        chances = (first_shares * trust).clip(1e-9, 1 - 1e-9)
        likelihood = counts @ np.log(np.where(right, chances, 1 - chances))
        slopes = counts * (1 - trust) * np.where(right, 1, -chances / (1 - chances))
        return float(weights @ weights / 20 - likelihood), weights / 10 - slopes @ seen

    fitted = scipy.optimize.minimize(loss, np.zeros(len(SIGNALS)), jac=True, method="L-BFGS-B").x
    return dict(zip(SIGNALS, fitted.round(4).tolist(), strict=True))

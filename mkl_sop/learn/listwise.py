"""Weights that turn several scores of a candidate into one."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from mkl_sop.learn.features import Array


def log_softmax(scores: Array, starts: NDArray[np.intp]) -> Array:
    """The log softmax within each of several stacked lists, none empty. `starts` has their first rows."""
    sizes = np.diff(starts, append=len(scores))
    shifted = scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)
    return np.asarray(shifted - np.repeat(np.log(np.add.reduceat(np.exp(shifted), starts)), sizes))


def fit_listwise(
    lists: Sequence[Array],
    answers: Sequence[int],
    prior: Array,
    spread: Array | float,
    *,
    counts: Sequence[float] | None = None,
    lowest: float = -np.inf,
) -> tuple[Array, float]:
    """Minimise Σ_q −c_q log softmax(X_q w)[answer_q] + ‖(w − prior) / spread‖² / 2 over w ≥ lowest.

    Each X_q of `lists` has a row for each candidate and a column for each score. The second term keeps the
    weights near `prior` when there are few lists, and a spread of 0 fixes a weight. The counts c_q are 1 by
    default. Returns w and the minimum.
    """
    scores, sizes = np.vstack(lists), [len(rows) for rows in lists]
    starts = np.cumsum([0, *sizes[:-1]])
    answer_rows, list_counts = starts + answers, np.ones(len(lists)) if counts is None else np.array(counts)
    row_counts, spreads = np.repeat(list_counts, sizes), np.broadcast_to(spread, len(prior))

    def loss(steps: Array) -> tuple[float, Array]:
        log_probabilities = log_softmax(scores @ (prior + spreads * steps), starts)
        gradient = (row_counts * np.exp(log_probabilities)) @ scores - list_counts @ scores[answer_rows]
        value = steps @ steps / 2 - list_counts @ log_probabilities[answer_rows]
        return float(value), spreads * gradient + steps

    bounds = [
        ((lowest - mean) / width if width else 0, None) for mean, width in zip(prior, spreads, strict=True)
    ]
    found = scipy.optimize.minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B", bounds=bounds)
    return prior + spreads * found.x, float(found.fun)

"""Weights that turn several scores of a candidate into one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from mkl_sop.learn.features import Array


def log_softmax(scores: Array, starts: NDArray[np.intp]) -> Array:
    """Return the log softmax within each of several stacked lists, of which none may be empty.

    `starts` has each list's first row.
    """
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
    sizes = [len(rows) for rows in lists]
    is_answer = np.zeros(sum(sizes), bool)
    is_answer[np.cumsum([0, *sizes[:-1]]) + answers] = True
    list_counts = np.ones(len(lists)) if counts is None else np.array(counts)
    return fit_softmax(np.vstack(lists), sizes, is_answer, prior, spread, list_counts, lowest)


def fit_softmax(
    scores: Any,
    sizes: Sequence[int],
    is_answer: NDArray[np.bool_],
    prior: Array,
    spread: Array | float,
    counts: Array,
    lowest: float = -np.inf,
) -> tuple[Array, float]:
    """Minimise the objective of `fit_listwise`, for lists that are stacked in one dense or sparse matrix.

    `sizes` has each list's number of rows. A list may have several answers, and then their summed probability
    is maximised. Returns the weights and the minimum.
    """
    starts, answer_rows = np.cumsum([0, *sizes[:-1]]), np.flatnonzero(is_answer)
    first_answers = np.searchsorted(answer_rows, starts)
    row_counts, spreads = np.repeat(counts, sizes), np.broadcast_to(spread, len(prior))

    def loss(steps: Array) -> tuple[float, Array]:
        log_probabilities = log_softmax(scores @ (prior + spreads * steps), starts)
        among_answers = log_softmax(log_probabilities[answer_rows], first_answers)
        residuals = np.exp(log_probabilities)
        residuals[answer_rows] -= np.exp(among_answers)
        value = steps @ steps / 2 - counts @ (log_probabilities[answer_rows] - among_answers)[first_answers]
        return float(value), spreads * ((row_counts * residuals) @ scores) + steps

    bounds = [
        ((lowest - mean) / width if width else 0, None) for mean, width in zip(prior, spreads, strict=True)
    ]
    found = scipy.optimize.minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B", bounds=bounds)
    return prior + spreads * found.x, float(found.fun)

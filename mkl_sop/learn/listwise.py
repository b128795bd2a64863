"""Weights that turn several scores of a candidate into one."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from mkl_sop.learn.features import Array


def fit_listwise(lists: Sequence[Array], answers: Sequence[int], prior: Array) -> Array:
    """Minimise Σ_q −log softmax(X_q w)[answer_q] + Σ_f (log w_f − log prior_f)² / 2 over w > 0.

    Each X_q has a row for each candidate and a column for each score. The second term keeps the
    weights near `prior` when there are few lists, or when one score separates them all.
    """

    def loss(log_ratio: Array) -> tuple[float, Array]:
        weights = prior * np.exp(log_ratio)
        total, gradient = 0.0, np.zeros(len(prior))
        for scores, answer in zip(lists, answers, strict=True):
            log_chances = special.log_softmax(scores @ weights)
            total -= log_chances[answer]
            gradient += np.exp(log_chances) @ scores - scores[answer]
        return total + float(log_ratio @ log_ratio) / 2, gradient * weights + log_ratio

    fitted = optimize.minimize(loss, np.zeros(len(prior)), jac=True, bounds=[(-8, 8)] * len(prior))
    return np.asarray(prior * np.exp(fitted.x))

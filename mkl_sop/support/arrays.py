"""Names for array types, and the two ways from log odds to probabilities."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
SparseMatrix: TypeAlias = Any


# SciPy has both, but takes longer to import them than a spectrum takes to rank.
def softmax(log_odds: ArrayLike) -> Floats:
    """Along the last axis."""
    values = np.asarray(log_odds)
    odds = np.exp(values - values.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def logistic(log_odds: float | Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))

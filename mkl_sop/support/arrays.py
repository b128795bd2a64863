"""Names for array types, conversions of log odds to probabilities, and a stable hash for sampling."""

import hashlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
SparseMatrix: TypeAlias = Any


# SciPy has these, but takes longer to import them than a spectrum takes to rank.
def softmax(log_odds: ArrayLike) -> Floats:
    """Return probabilities in proportion to exp(log_odds), which sum to 1 along the last axis."""
    values = np.asarray(log_odds)
    odds = np.exp(values - values.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def log_mean(scores: Floats) -> float:
    """Return the logarithm of the mean of exp(scores)."""
    return log_sum(scores) - float(np.log(len(scores)))


def log_sum(log_odds: Floats) -> float:
    """Return log Σ exp(log_odds) without overflow. There must be at least one value."""
    highest = log_odds.max()
    return float(highest + np.log(np.exp(log_odds - highest).sum()))


def logistic(log_odds: float | Floats) -> Floats:
    """Return the probability 1 / (1 + exp(−log_odds)), without overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))


def stable_hash(content: str | memoryview) -> int:
    """Return a 64-bit hash that is the same in every process, so that a sample depends on content alone."""
    data = content.encode() if isinstance(content, str) else content
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest())

"""Centring of features and of kernels, without making sparse features dense."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[np.floating[Any]]
Matrix: TypeAlias = Any
"""Dense or sparse."""


def dense(matrix: Matrix) -> Array:
    """Return a sparse or dense matrix as a NumPy array. A dense one is not copied."""
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def frobenius(one: Array, other: Array) -> float:
    """Return the inner product ⟨one, other⟩ of two matrices.

    The rows' sums are added in double precision, as single precision cannot add ℓ² terms accurately.
    """
    return float(np.einsum("ij,ij->i", one, other).sum(dtype=np.float64))


@dataclass(frozen=True, eq=False)
class Centred:
    """The features of ℓ examples less their mean. `raw` (ℓ × d) holds them uncentred, and may be sparse."""

    raw: Matrix

    @cached_property
    def mean(self) -> Array:
        """The mean of each of the d features, summed in double precision."""
        return np.asarray(self.raw.astype(np.float64).mean(axis=0), self.raw.dtype)

    def times(self, matrix: Matrix) -> Array:
        """Return the product of the ℓ × d centred features and a d × n matrix, as a dense array."""
        product = dense(self.raw @ (matrix if sparse.issparse(matrix) else np.ascontiguousarray(matrix)))
        product -= self.mean @ matrix
        return product


@dataclass(frozen=True, eq=False)
class Centring:
    """Moves a kernel's origin to the mean of ℓ training examples."""

    products_with_mean: Array

    @classmethod
    def of(cls, kernel: Array) -> "Centring":
        """Return the centring on the examples of this uncentred ℓ × ℓ kernel matrix."""
        return cls(kernel.mean(axis=1, dtype=np.float64).astype(kernel.dtype))

    def __call__(self, kernel: Array) -> Array:
        """Return a centred copy of `kernel`, which is ℓ × n, between the training examples and any others."""
        centred = kernel - self.products_with_mean[:, None]
        centred -= centred.mean(axis=0, dtype=np.float64).astype(centred.dtype)
        return centred

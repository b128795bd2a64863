"""What every solver offers. Examples are rows: ℓ training pairs, d output features, K kernels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg

from mkl_sop.learn.features import Array, Matrix
from mkl_sop.learn.weights import combine


class System(ABC):
    """A predictor on centred kernels, ready to be solved for any ridge."""

    mu: Array

    @abstractmethod
    def predict(self, cross_kernels: Sequence[Array], ridges: Sequence[float]) -> Iterator[Array]:
        """Yield for each ridge the centred predictions h(x), n × d, from K centred ℓ × n kernels k_k(x)."""

    @abstractmethod
    def coefficients(self, ridge: float) -> Iterator[Array]:
        """Yield for each kernel the ℓ × d matrix C_k, such that h(x) = Σ_k C_kᵀ k_k(x)."""


class CombinedSystem(System):
    """A predictor of the form h(x) = TᵀF Σ_k μ_k k_k(x), with ℓ × d targets T and an ℓ × ℓ operator F."""

    targets: Matrix

    @abstractmethod
    def operator(self, ridge: float) -> Array:
        """Return the ℓ × ℓ operator F for this ridge."""

    def predict(self, cross_kernels: Sequence[Array], ridges: Sequence[float]) -> Iterator[Array]:
        """Yield for each ridge the centred predictions h(x), n × d, from K centred ℓ × n kernels."""
        combined = combine(cross_kernels, self.mu)
        for ridge in ridges:
            yield (self.targets.T @ (self.operator(ridge) @ combined)).T

    def coefficients(self, ridge: float) -> Iterator[Array]:
        """Yield for each kernel the ℓ × d matrix C_k = μ_k FᵀT."""
        shared = np.ascontiguousarray((self.targets.T @ self.operator(ridge)).T)
        return (weight * shared for weight in self.mu.tolist())


def with_ridge(matrix: Array, ridge: float) -> Array:
    """Return matrix + ridge × I, as a copy."""
    shifted = matrix.copy()
    shifted.flat[:: len(shifted) + 1] += ridge
    return shifted


def ridge_inverse(matrix: Array, ridge: float) -> Array:
    """Return (matrix + ridge × I)⁻¹. The matrix need not be symmetric, and is left as it is."""
    return np.asarray(linalg.inv(with_ridge(matrix, ridge), overwrite_a=True, check_finite=False))

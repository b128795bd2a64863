"""MP-IOKR without ℓ × ℓ matrices: both regressions are limited to the span of m landmarks (Nyström).

Let LLᵀ be the landmarks' input kernel, by a pivoted Cholesky factorisation of rank r ≤ m. Then
z(x) = L⁻¹k_m(x) are orthonormal coordinates in their span (`Span`). Let the rows of Z be the examples'
centred z. The predictor is h(x) = Wᵀ(z(x) − mean z).

The reverse regression is likewise limited to m outputs Ψ_m, whose kernel is K_mm. With K_mℓ = Ψ_mᵀΨ, it
estimates a candidate's centred z as Gᵀ(ψ(y) − mean ψ), where

    G = Ψ_m (γK_mm + K_mℓK_mℓᵀ)⁻¹ K_mℓ Z

As in `mp_iokr`, Ψ̄ holds the candidate sets' means, and Σ is the sum of their covariances. The rows of E are
the examples' inputs less their sets' estimated means. Setting the objective's gradient to zero gives
(`NystromSystem`)

    E = Z − Ψ̄ᵀG
    (λI + EᵀE + GᵀΣG) W = Eᵀ(Ψ − Ψ̄)ᵀ + GᵀΣ

Σ, Ψ̄ and G are never formed, but only applied to a few columns at a time. With all ℓ examples as landmarks
this is Proposition 4, and without candidates it is IOKR. `mkl_sop.training.landmark_fit` chooses the
landmarks, the kernel weights and γ.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from mkl_sop.learn.blocks import column_blocks, in_threads
from mkl_sop.learn.contrasts import averaging_matrix
from mkl_sop.learn.features import Array, Centred, Matrix, dense
from mkl_sop.learn.systems import ridge_inverse, with_ridge

# A landmark this close to the span of the others adds only rounding error. The keys are a float's bytes.
_LEAST_PIVOT = {4: 1e-4, 8: 1e-10}
_JITTER = 1e-11


@dataclass(frozen=True, eq=False)
class Span:
    """Orthonormal coordinates z(x) = L⁻¹k(x) over the landmarks that are kept, whose kernel is LLᵀ."""

    kept: NDArray[np.intp]
    factor: Array

    @classmethod
    def of(cls, kernel: Array) -> "Span":
        """Factorise the landmarks' m × m kernel, and drop those that lie nearly in the span of the others."""
        (pivoted_cholesky,) = linalg.get_lapack_funcs(["pstrf"], [kernel])
        tolerance = _LEAST_PIVOT[kernel.itemsize] * kernel.diagonal().max()
        factor, pivots, rank, _ = pivoted_cholesky(kernel.T, tol=tolerance, lower=True)
        return cls(pivots[:rank] - 1, np.asfortranarray(factor[:rank, :rank]))

    def coordinates(self, kernel: Array) -> Array:
        """Return z(x) for n inputs, n × r. `kernel` is n × the r kept landmarks, and is overwritten."""
        options = {"lower": True, "overwrite_b": True, "check_finite": False}
        return np.asarray(linalg.solve_triangular(self.factor, kernel.T, **options).T)

    def dual(self, weights: Array) -> Array:
        """Return L⁻ᵀ `weights`, which turns weights of the coordinates into weights of the landmarks."""
        return np.asarray(linalg.solve_triangular(self.factor, weights, "T", lower=True, check_finite=False))


@dataclass(frozen=True, eq=False)
class CandidateSets:
    """The training candidates, and what the reverse regression needs to estimate their inputs."""

    outputs: Matrix
    """n × d, not centred."""
    sets: Matrix
    """ℓ × n, with a one where j is in C_i."""
    landmark_outputs: Matrix
    """Ψ_mᵀ, m × d."""
    gamma: float


class PrimalSystem:
    """The predictor h(x) = Wᵀ(z(x) − mean z), where (λI + matrix) W = targets.

    A subclass computes the matrix, r × r, and the targets, r × d.
    """

    _mean: Array
    _matrix: Array
    _targets: Array

    def predict(self, coordinates: Array, ridges: Sequence[float]) -> Iterator[Array]:
        """Yield for each ridge the centred predictions h(x), n × d, from the n × r coordinates z(x)."""
        for ridge in ridges:
            factor = linalg.cho_factor(
                with_ridge(self._matrix, ridge).T, overwrite_a=True, check_finite=False
            )
            yield linalg.cho_solve(factor, (coordinates - self._mean).T, check_finite=False).T @ self._targets

    def coefficients(self, span: Span, ridge: float) -> Array:
        """Return the r × d matrix C, such that h(x) = Cᵀ(k(x) − mean k) over the landmarks that are kept."""
        return span.dual(ridge_inverse(self._matrix, ridge)) @ self._targets


class ModifiedSystem(PrimalSystem):
    """Minimises ‖Bᵀ(ZW − Ψᵀ)‖² + λ‖W‖², which is ridge regression on modified examples.

    `inputs` (n × r, overwritten) and `outputs` (n × d) are both centred on their first `examples` rows. B is
    `modified`, with n rows. With the B of Theorem 2, and all n as landmarks, this equals `ExactSystem`.
    """

    def __init__(
        self, inputs: Array, outputs: Matrix, modified: Matrix, examples: int, threads: int = 1
    ) -> None:
        self._mean = inputs[:examples].mean(axis=0, dtype=np.float64).astype(inputs.dtype)
        inputs -= self._mean
        rank, mean_output = inputs.shape[1], Centred(outputs[:examples]).mean
        pairing = (modified @ modified.T).astype(inputs.dtype)
        self._matrix = np.empty((rank, rank), inputs.dtype)
        self._targets = np.empty((rank, outputs.shape[1]), inputs.dtype)

        def fill(block: slice) -> None:
            paired = pairing @ np.ascontiguousarray(inputs[:, block])
            self._matrix[block] = paired.T @ inputs
            self._targets[block] = (outputs.T @ paired - np.outer(mean_output, paired.sum(axis=0))).T

        list(in_threads(fill, column_blocks(max(outputs.shape), rank), threads))


class NystromSystem(PrimalSystem):
    """Minimises MP-IOKR's objective, or IOKR's if there are no candidates.

    `inputs` (ℓ × r) holds the examples' z, and is overwritten. `outputs` is ℓ × d, and may be sparse.
    """

    def __init__(
        self, inputs: Array, outputs: Matrix, candidates: CandidateSets | None, threads: int = 1
    ) -> None:
        self._mean = inputs.mean(axis=0, dtype=np.float64).astype(inputs.dtype)
        inputs -= self._mean
        count, rank = inputs.shape
        self._targets = np.empty((rank, outputs.shape[1]), inputs.dtype)
        contrasts = _Contrasts(inputs, Centred(outputs), candidates, threads) if candidates else None

        def fill(block: slice) -> None:
            spread = contrasts.subtract_means(block) if contrasts else 0
            differences = np.ascontiguousarray(inputs[:, block])
            centre = np.outer(mean_output, differences.sum(axis=0))
            self._targets[block] = (outputs.T @ differences - centre + spread).T

        mean_output = Centred(outputs).mean
        longest = max(count, outputs.shape[1], candidates.outputs.shape[0] if candidates else 0)
        list(in_threads(fill, column_blocks(longest, rank), threads))
        self._matrix = inputs.T @ inputs
        if contrasts:
            self._matrix += contrasts.reverse.T @ contrasts.spreads


class _Contrasts:
    """The reverse regression is z(y) = Gᵀ(ψ(y) − mean ψ), where G = Ψ_m T is never formed whole."""

    def __init__(self, inputs: Array, outputs: Centred, candidates: CandidateSets, threads: int) -> None:
        self._inputs, self._outputs, self._candidates, self._threads = inputs, outputs, candidates, threads
        self._averaging = averaging_matrix(candidates.sets).astype(inputs.dtype).tocsr()
        self.reverse = self._reverse_regression()
        """T, m × r."""
        self.spreads = np.empty_like(self.reverse)
        """Ψ_mᵀΣG, so that GᵀΣG is Tᵀ times this."""

    def subtract_means(self, block: slice) -> Array:
        """Turn these columns of the inputs into those of E. Return their columns of ΣG − Ψ̄E."""
        candidates, averaging, mean = self._candidates, self._averaging, self._outputs.mean
        reverse = candidates.landmark_outputs.T @ np.ascontiguousarray(self.reverse[:, block])
        estimated = candidates.outputs @ reverse - mean @ reverse
        means = averaging @ estimated
        self._inputs[:, block] -= means
        spread = candidates.outputs.T @ (self._shares[:, None] * estimated - averaging.T @ means)
        self.spreads[:, block] = candidates.landmark_outputs @ spread
        scored_in_workers = averaging.T @ np.ascontiguousarray(self._inputs[:, block])
        return np.asarray(
            spread - candidates.outputs.T @ scored_in_workers + np.outer(mean, scored_in_workers.sum(axis=0))
        )

    @cached_property
    def _shares(self) -> Array:
        return np.asarray(self._averaging.sum(axis=0))

    def _reverse_regression(self) -> Array:
        """Return T = (γK_mm + K_mℓK_ℓm)⁻¹K_mℓZ. It squares the kernel, and so needs double precision."""
        outputs = Centred(self._outputs.raw.astype(np.float64))
        landmarks, inputs = self._candidates.landmark_outputs.astype(np.float64), self._inputs
        count, longest = landmarks.shape[0], max(outputs.raw.shape)
        matrix, reverse = np.empty((count, count)), np.empty((count, inputs.shape[1]), inputs.dtype)

        def fill(block: slice) -> None:
            own = np.ascontiguousarray(dense(landmarks[block]).T)
            matrix[block] = (
                landmarks @ (self._candidates.gamma * own + outputs.raw.T @ outputs.times(own))
            ).T

        list(in_threads(fill, column_blocks(longest, count), self._threads))
        matrix.flat[:: count + 1] += _JITTER * max(matrix.diagonal().max(), 1.0)
        factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)

        def right(block: slice) -> Array:
            return np.asarray(landmarks @ (outputs.raw.T @ inputs[:, block].astype(np.float64)))

        blocks = column_blocks(longest, inputs.shape[1])
        for block, some in zip(blocks, in_threads(right, blocks, self._threads), strict=True):
            reverse[:, block] = linalg.cho_solve(factor, some, check_finite=False)
        return reverse

"""Magnitude-preserving IOKR with a reverse regression for each kernel.

This is Proposition 5 of Brouard, Bach, Böcker and Rousu (ACML 2017), which minimises

    Σ_i 1/n_i Σ_(j in C_i) ‖(h(x_i) − h(x_j)) − (ψ(y_i) − ψ(y_j))‖² + λ‖h‖²

without its ℓK × ℓK system. docs/method.md derives the reduced one, which has at most 2ℓ rows.
Here examples are rows: ℓ training pairs, d output features, K kernels, m ≤ 2ℓ rows of the system.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from mkl_sop.learn.features import Array, Centred, Sparse
from mkl_sop.learn.reverse import Eigenbasis

_BLOCK_ROWS = 512
_RANK_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class RankingTargets:
    """All that the solve needs of the outputs and candidates. It does not depend on the input kernels."""

    basis: Eigenbasis
    targets: Array
    """Ψ′ᵀ = [(Ψ − Ψ̄)V, Z]ᵀ, m × d."""
    coupling: Array
    """B = VᵀΨᵀ[−Ψ̄V, Z], ℓ × m, so that VᵀA_k = [I, 0] + diag(1 / (δ + γ_k)) B."""


def ranking_targets(outputs: Centred, basis: Eigenbasis, candidates: Sparse, sets: Sparse) -> RankingTargets:
    """`candidates` is n × d and not centred; `sets` is ℓ × n, with a one where j is in C_i.

    An empty set asks for plain regression of that example.
    """
    sizes = sets.sum(axis=1)
    averaging = sparse.diags_array(1 / np.maximum(sizes, 1)) @ sets
    means = averaging @ candidates
    weighted = sparse.diags_array(averaging.sum(axis=0)) @ candidates
    spread = _covariance_factor(outputs, (candidates.T @ weighted - means.T @ means).tocsr())

    rotation = np.ascontiguousarray(basis.vectors)
    rotated_means = (means.T @ rotation).T - np.outer((sizes > 0) @ rotation, outputs.mean)
    rotated_outputs = (outputs.raw.T @ rotation).T - np.outer(rotation.sum(axis=0), outputs.mean)
    coupling = rotation.T @ np.hstack([-outputs.times(rotated_means.T), outputs.times(spread.T)])
    return RankingTargets(basis, np.vstack([rotated_outputs - rotated_means, spread]), coupling)


def _covariance_factor(outputs: Centred, covariance: Sparse) -> Array:
    """Zᵀ, with at most ℓ rows, such that ZZᵀΨ = ΣΨ: the solution sees Σ only through ΣΨ."""
    count = outputs.raw.shape[0]
    applied = np.empty(outputs.raw.shape)
    for start in range(0, count, _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        applied[rows] = (outputs.raw[rows] @ covariance).toarray()
    applied -= covariance @ outputs.mean
    projected = outputs.times(applied.T)
    tolerance = _RANK_TOLERANCE * max(projected.diagonal().max(), 1.0)
    if projected.diagonal().max() <= tolerance:
        return applied[:0]
    factor, pivots, rank, _ = linalg.lapack.dpstrf(projected, tol=tolerance, lower=True)
    return np.asarray(linalg.solve_triangular(factor[:rank, :rank], applied[pivots[:rank] - 1], lower=True))


class ReducedSystem:
    """Σ_k μ_k A_kᵀ K_k A_k for centred ℓ × ℓ kernels, ready to be solved for any λ."""

    def __init__(self, ranking: RankingTargets, kernels: Sequence[Array], mu: Array, gammas: Array) -> None:
        self.ranking, self.mu = ranking, mu
        self.dampings = 1 / (ranking.basis.values + gammas[:, None])
        vectors, coupling = ranking.basis.vectors, ranking.coupling
        count = len(vectors)
        plain, damped, twice_damped = np.zeros((3, count, count))
        for gamma in np.unique(gammas[mu > 0]):
            members = np.flatnonzero(gammas == gamma).tolist()
            rotated = vectors.T @ sum(mu[k] * kernels[k] for k in members) @ vectors
            damping = self.dampings[members[0]]
            plain += rotated
            damped += rotated * damping
            twice_damped += damping[:, None] * rotated * damping
        self.matrix = coupling.T @ (twice_damped @ coupling)
        cross = damped @ coupling
        self.matrix[:count] += cross
        self.matrix[:, :count] += cross.T
        self.matrix[:count, :count] += plain

    def predict(self, cross_kernels: Sequence[Array], lambdas: Sequence[float]) -> Iterator[Array]:
        """For each λ, the centred predictions h(x), n × d, from K centred ℓ × n kernels k_k(x)."""
        vectors = self.ranking.basis.vectors
        plain, damped = np.zeros((2, *cross_kernels[0].shape))
        for weight, damping, kernel in zip(self.mu, self.dampings, cross_kernels, strict=True):
            rotated = weight * (vectors.T @ kernel)
            plain += rotated
            damped += damping[:, None] * rotated
        right = self.ranking.coupling.T @ damped
        right[: len(vectors)] += plain
        for ridge in lambdas:
            yield self._solve(ridge, right).T @ self.ranking.targets

    def coefficients(self, ridge: float, dtype: type = np.float64) -> Iterator[Array]:
        """For each kernel the ℓ × d matrix C_k, such that h(x) = Σ_k C_kᵀ k_k(x)."""
        solved = self._solve(ridge, self.ranking.targets)
        vectors: Array = self.ranking.basis.vectors.astype(dtype)
        plain: Array = solved[: len(vectors)].astype(dtype)
        coupled: Array = (self.ranking.coupling @ solved).astype(dtype)
        del solved
        for weight, damping in zip(self.mu.tolist(), self.dampings.astype(dtype), strict=True):
            yield vectors @ (weight * (plain + damping[:, None] * coupled))

    def _solve(self, ridge: float, right: Array) -> Array:
        system = self.matrix.copy()
        system.flat[:: len(system) + 1] += ridge
        # The transpose of a symmetric matrix is itself, in the order that LAPACK needs not copy.
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        return np.asarray(linalg.cho_solve(factor, right, check_finite=False))

"""Magnitude-preserving IOKR: Brouard, Bach, Böcker and Rousu (ACML 2017, PMLR 77) and their supplement.

Each example has a set C_i of n_i candidates. All three forms minimise

    Σ_i 1/n_i Σ_(j in C_i) ‖(h(x_i) − h(x_j)) − (ψ(y_i) − ψ(y_j))‖² + λ‖h‖²

An empty set asks for plain regression of its example. The forms differ in where the candidates' inputs x_j
come from.

Theorem 2 turns the objective into ridge regression on modified examples: each training example less its set's
mean, and each candidate less that mean, divided by √n_i. With Φ for the input features, these are the columns
of ΦB and ΨB (`modified_examples`). If the candidates have inputs, and Ψ and K_X run over them too, the
solution is (`ExactSystem`)

    h(x) = ΨBBᵀ (λI + K_X BBᵀ)⁻¹ k(x)

Candidates usually have no inputs, as molecules in a database have no measured spectra. A reverse ridge
regression from outputs to inputs then estimates their input features, with M = (γI + K_Y)⁻¹. γ minimises that
regression's leave-one-out error. The candidates now enter only through their sets' means Ψ̄ and the sum Σ of
the sets' covariances (`Contrasts`). With any Z such that ZZᵀ = Σ, let

    Ψ′ = [Ψ − Ψ̄, Z]        A = [I − MΨᵀΨ̄, MΨᵀZ]

Proposition 4 has one γ for K_X (`JointSystem`). Z appears only in ZZᵀΨ = ΣΨ, so it is never formed:

    h(x) = Ψ′Aᵀ (λI + K_X AAᵀ)⁻¹ k(x)

Proposition 5 has a γ_k, and so an A_k, for each kernel. The paper stacks them into A, and solves an ℓK × ℓK
system with D = diag(μ_k K_k). As Aᵀ(λI + DAAᵀ)⁻¹ = (λI + AᵀDA)⁻¹Aᵀ, its solution equals (`SeparateSystem`)

    h(x) = Ψ′ (λI + Σ_k μ_k A_kᵀ K_k A_k)⁻¹ Σ_k μ_k A_kᵀ k_k(x)

This too depends on Σ only through ΣΨ. So Z = ΣΨL⁻ᵀ serves, where LLᵀ = ΨᵀΣΨ is a pivoted Cholesky
factorisation (`Contrasts.factors`). The system then has at most 2ℓ rows, whatever the number of kernels and
candidates. Where all γ_k agree, the two propositions give the same predictor.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, sparse

from mkl_sop.learn.contrasts import Contrasts, averaging_matrix
from mkl_sop.learn.features import Array, Matrix
from mkl_sop.learn.leave_one_out import Eigenbasis
from mkl_sop.learn.systems import CombinedSystem, System, ridge_inverse, with_ridge
from mkl_sop.learn.weights import combine


def reverse_system(
    contrasts: Contrasts, basis: Eigenbasis, kernels: Sequence[Array], mu: Array, gammas: Array
) -> System:
    """Return MP-IOKR's system for candidates without inputs. `basis` is that of the centred K_Y.

    It is that of Proposition 5 or, where the kernels in use share one γ, the smaller one of Proposition 4.
    """
    distinct = np.unique(gammas[mu > 0]).tolist()
    if len(distinct) == 1:
        return JointSystem(contrasts, basis, kernels, mu, distinct[0])
    return SeparateSystem(contrasts, basis, kernels, mu, gammas)


def modified_examples(sets: Matrix) -> Matrix:
    """Return Theorem 2's B, such that ΦB and ΨB hold the modified features φ′ and ψ′ as columns.

    `sets` is ℓ × m over m examples, of which the first ℓ are the training examples. B has m rows. It has a
    column for each training example, and then one for each member of each set.
    """
    averaging, own = averaging_matrix(sets).tocsr(), sparse.eye_array(sets.shape[1], format="csr")
    pairs = averaging.tocoo()
    spread = sparse.diags_array(np.sqrt(pairs.data)) @ (own[pairs.col] - averaging[pairs.row])
    return sparse.vstack([own[: sets.shape[0]] - averaging, spread]).T


class ExactSystem(CombinedSystem):
    """Minimises MP-IOKR's objective for candidates that have inputs (Theorem 2).

    The solution is h(x) = ΨBBᵀ(λI + K_X BBᵀ)⁻¹k(x), over all m examples. `centred_outputs` is m × d, `sets`
    is ℓ × m, and each kernel is m × m.
    """

    def __init__(self, centred_outputs: Array, sets: Matrix, kernels: Sequence[Array], mu: Array) -> None:
        modified = modified_examples(sets)
        pairing = modified @ modified.T
        self.targets, self.mu = pairing @ centred_outputs, mu
        self._matrix = combine(kernels, mu) @ pairing

    def operator(self, ridge: float) -> Array:
        """Return (λI + K_X BBᵀ)⁻¹, which is m × m."""
        return ridge_inverse(self._matrix, ridge)


class JointSystem(CombinedSystem):
    """Minimises MP-IOKR's objective with one reverse regression for K_X (Proposition 4).

    The solution is h(x) = Ψ′Aᵀ(λI + K_X AAᵀ)⁻¹k(x).
    """

    def __init__(
        self, contrasts: Contrasts, basis: Eigenbasis, kernels: Sequence[Array], mu: Array, gamma: float
    ) -> None:
        reverse = basis.inverse(gamma)
        dtype = reverse.dtype
        # A = [own, MΨᵀZ], and Z appears only as ZZᵀΨ = ΣΨ.
        own = with_ridge(-reverse @ contrasts.mean_products.astype(dtype), 1.0)
        self.targets = own @ contrasts.differences.astype(dtype) + reverse @ contrasts.spreads.astype(dtype)
        self.mu = mu
        pairing = own @ own.T + reverse @ contrasts.spread_products.astype(dtype) @ reverse
        self._matrix = combine(kernels, mu) @ pairing

    def operator(self, ridge: float) -> Array:
        """Return (λI + K_X AAᵀ)⁻¹, which is ℓ × ℓ."""
        return ridge_inverse(self._matrix, ridge)


class SeparateSystem(System):
    """Minimises MP-IOKR's objective with a reverse regression for each kernel (Proposition 5).

    The solution is h(x) = Ψ′(λI + Σ_k μ_k A_kᵀK_kA_k)⁻¹ Σ_k μ_k A_kᵀk_k(x), whose system has at most 2ℓ rows.
    It is accumulated in K_Y's eigenbasis V, with the eigenvalues δ, where

        VᵀA_k = [I, 0] + diag(1 / (δ + γ_k)) B,    with the coupling B = VᵀΨᵀ[−Ψ̄V, Z]
    """

    def __init__(
        self, contrasts: Contrasts, basis: Eigenbasis, kernels: Sequence[Array], mu: Array, gammas: Array
    ) -> None:
        self.mu, self._gammas, self._basis = mu, gammas, basis
        vectors, count = basis.vectors, len(basis.vectors)
        spread, spread_products = (factor.astype(vectors.dtype) for factor in contrasts.factors)
        self._targets = np.vstack([vectors.T @ contrasts.differences.astype(vectors.dtype), spread])
        mean_products = contrasts.mean_products.astype(vectors.dtype)
        self._coupling = vectors.T @ np.hstack([-mean_products @ vectors, spread_products])
        plain, damped, twice_damped = np.zeros((3, count, count), vectors.dtype)
        for damping, rotated in self._rotated_by_gamma(kernels):
            rotated = rotated @ vectors
            plain += rotated
            damped += rotated * damping
            twice_damped += damping[:, None] * rotated * damping
        self.matrix = self._coupling.T @ (twice_damped @ self._coupling)
        cross = damped @ self._coupling
        self.matrix[:count] += cross
        self.matrix[:, :count] += cross.T
        self.matrix[:count, :count] += plain

    def predict(self, cross_kernels: Sequence[Array], ridges: Sequence[float]) -> Iterator[Array]:
        """Yield for each ridge the centred predictions h(x), n × d, from K centred ℓ × n kernels."""
        plain, damped = np.zeros((2, *cross_kernels[0].shape), self.matrix.dtype)
        for damping, rotated in self._rotated_by_gamma(cross_kernels):
            plain += rotated
            damped += damping[:, None] * rotated
        right = self._coupling.T @ damped
        right[: len(plain)] += plain
        for ridge in ridges:
            yield self._solve(ridge, right).T @ self._targets

    def coefficients(self, ridge: float) -> Iterator[Array]:
        """Yield for each kernel the ℓ × d matrix C_k, such that h(x) = Σ_k C_kᵀ k_k(x)."""
        solved, vectors = self._solve(ridge, self._targets), self._basis.vectors
        plain, coupled = solved[: len(vectors)], self._coupling @ solved
        for weight, gamma in zip(self.mu.tolist(), self._gammas.tolist(), strict=True):
            damped = coupled / (self._basis.values + gamma)[:, None]
            yield vectors @ (weight * (plain + damped)) if weight else np.zeros_like(plain)

    def _rotated_by_gamma(self, kernels: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
        """Yield for each distinct γ: 1 / (δ + γ), and Vᵀ times the weighted sum of the kernels with it."""
        for gamma in np.unique(self._gammas[self.mu > 0]).tolist():
            summed = combine(kernels, self.mu * (self._gammas == gamma))
            yield 1 / (self._basis.values + gamma), self._basis.vectors.T @ summed

    def _solve(self, ridge: float, right: Array) -> Array:
        # The transpose of a symmetric matrix is itself, in the order that LAPACK needs not copy.
        try:
            factor = linalg.cho_factor(with_ridge(self.matrix, ridge).T, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError as error:
            raise ValueError(
                f"a ridge of {ridge:g} is lost in the kernels' rounding; take a larger one"
            ) from error
        return np.asarray(linalg.cho_solve(factor, right, check_finite=False))

"""Structured output by sample compression: Giguère, Laviolette, Marchand and Sylla (ICML 2013, PMLR 28).

The predictor is h(x) = ΨA k(x). The ℓ × ℓ matrix A minimises R(A) + β‖A‖², where R is the mean squared
residual of the training examples. Section 10 of their supplement gives the gradient (`risk_gradient`):

    ∂R/∂A = 2/ℓ K_Y (A K_X − I) K_X

Section 11 solves ∂R/∂A + 2βA = 0 in the eigenbases K_Y = Σ δ_i u_i u_iᵀ and K_X = Σ λ_j v_j v_jᵀ
(`CompressionSystem`):

    A = Σ γ_ij u_i v_jᵀ,    γ_ij = δ_i λ_j (u_iᵀv_j) / (δ_i λ_j² + ℓβ)

As printed, section 11 drops δ_i from three intermediate lines. Its result holds.
"""

from collections.abc import Sequence

import numpy as np

from mkl_sop.learn.features import Array, Matrix
from mkl_sop.learn.leave_one_out import Eigenbasis
from mkl_sop.learn.systems import CombinedSystem
from mkl_sop.learn.weights import combine


def risk_gradient(coefficients: Array, input_kernel: Array, output_kernel: Array) -> Array:
    """Return ∂R/∂A at the ℓ × ℓ `coefficients` A, for R(A) = 1/ℓ Σ_i ‖ψ(y_i) − ΨA k(x_i)‖² (section 10)."""
    count = len(coefficients)
    return np.asarray(
        2 / count * output_kernel @ (coefficients @ input_kernel - np.eye(count)) @ input_kernel
    )


class CompressionSystem(CombinedSystem):
    """Minimises R(A) + β‖A‖², for h(x) = ΨA k(x) (section 11). Its ridge is ℓβ.

    `outputs` is ℓ × d and need not be centred; `basis` is that of the centred K_Y.
    """

    def __init__(self, outputs: Matrix, basis: Eigenbasis, kernels: Sequence[Array], mu: Array) -> None:
        self.targets, self.mu = outputs, mu
        self._output_basis, self._input_basis = basis, Eigenbasis.of(combine(kernels, mu))
        self._overlaps = basis.vectors.T @ self._input_basis.vectors

    def operator(self, ridge: float) -> Array:
        """Return A for the ridge ℓβ, less its columns' means, which has the effect of centring outputs."""
        outputs, inputs = self._output_basis, self._input_basis
        both = np.outer(outputs.values, inputs.values)
        matrix: Array = (
            outputs.vectors @ (both * self._overlaps / (both * inputs.values + ridge)) @ inputs.vectors.T
        )
        matrix -= matrix.mean(axis=0)
        return matrix

"""The reverse regression, from outputs to inputs, which stands in for the candidates' missing inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mkl_sop.learn.features import Array

GAMMA_GRID = tuple(10.0**power for power in range(-4, 4))


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """K_Y = V diag(δ) Vᵀ. One decomposition serves every γ."""

    values: Array
    vectors: Array

    @classmethod
    def of(cls, kernel: Array) -> "Eigenbasis":
        values, vectors = linalg.eigh(kernel, driver="evd")
        return cls(np.maximum(values, 0), vectors)


def reverse_errors(kernels: Sequence[Array], basis: Eigenbasis, gamma: float) -> Array:
    """For each kernel, Σ_i ‖φ(x_i) − g_(−i)(y_i)‖²: the ridge regression's leave-one-out error.

    Each g_(−i) is centred on its own ℓ − 1 examples. With the usual closed form the left-out example
    leaks through the mean, and the smallest γ always wins. So G = (γI + K_Y)⁻¹ − 11ᵀ/(γℓ), and the
    error is ⟨G diag(G)⁻² G, K_k⟩.
    """
    root = (basis.vectors - basis.vectors.mean(axis=0)) / np.sqrt(basis.values + gamma)
    inverse = root @ root.T
    inverse /= inverse.diagonal().copy()
    residuals = inverse @ inverse.T
    return np.array([np.vdot(residuals, kernel) for kernel in kernels])


def select_gammas(kernels: Sequence[Array], basis: Eigenbasis) -> Array:
    errors = np.array([reverse_errors(kernels, basis, gamma) for gamma in GAMMA_GRID])
    return np.asarray(np.array(GAMMA_GRID)[errors.argmin(axis=0)])

"""Ridge regression's leave-one-out error in closed form. It selects IOKR's λ and MP-IOKR's γ.

Let h_(−i) be IOKR's predictor when it is fitted without example i. Its residual on that example is column i
of ΨG, divided by G_ii. So

    Σ_i ‖ψ(y_i) − h_(−i)(x_i)‖² = ⟨G diag(G)⁻² G, K_Y⟩,    G = (λI + K_X)⁻¹ − 11ᵀ/(λℓ)

The last term of G centres each refit on its own ℓ − 1 examples. The usual closed form lacks it. The left-out
example then leaks through the mean, and the smallest λ always wins.

MP-IOKR's reverse regression predicts inputs from outputs. Its error is the same formula with K_X and K_Y
swapped, and γ for λ. γ is chosen on a grid from 10⁻⁴ to 10³.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mkl_sop.learn.features import Array, frobenius

GAMMA_GRID = tuple(10.0**power for power in range(-4, 4))


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """A kernel matrix's eigendecomposition K = V diag(δ) Vᵀ. One decomposition serves every ridge."""

    values: Array
    vectors: Array

    @classmethod
    def of(cls, kernel: Array) -> "Eigenbasis":
        """Decompose a kernel matrix. Eigenvalues that rounding has made negative are set to zero."""
        values, vectors = linalg.eigh(kernel, driver="evd")
        return cls(np.maximum(values, 0), vectors)

    def inverse(self, ridge: float) -> Array:
        """Return (ridge × I + K)⁻¹."""
        root = self.vectors / np.sqrt(self.values + ridge)
        return np.asarray(root @ root.T)


def leave_one_out_errors(source: Eigenbasis, targets: Sequence[Array], ridges: Sequence[float]) -> Array:
    """Return Σ_i ‖t_i − g_(−i)(s_i)‖², with a row for each ridge and a column for each target kernel.

    g regresses a target kernel's features t on the source kernel's features s, and g_(−i) is fitted without
    example i. All kernels are centred and ℓ × ℓ.
    """
    without_mean = Eigenbasis(source.values, source.vectors - source.vectors.mean(axis=0))
    errors = []
    for ridge in ridges:
        inverse = without_mean.inverse(ridge)
        inverse /= inverse.diagonal().copy()
        residuals = inverse @ inverse.T
        errors.append([frobenius(residuals, target) for target in targets])
    return np.array(errors)


def best_gammas(errors: Array, mu: Array, *, jointly: bool) -> Array:
    """Return for each kernel the γ with the least error. `errors` is `GAMMA_GRID` × kernels.

    With `jointly`, all kernels get the γ that is best for Σ μ_k K_k.
    """
    best = np.full(len(mu), (errors @ mu).argmin()) if jointly else errors.argmin(axis=0)
    return np.asarray(np.array(GAMMA_GRID)[best])

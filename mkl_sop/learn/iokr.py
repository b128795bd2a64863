"""Input-output kernel regression, which is also the ridge predictor of Giguère et al. (ICML 2013)."""

from collections.abc import Sequence

from mkl_sop.learn.features import Array, Matrix
from mkl_sop.learn.leave_one_out import Eigenbasis, leave_one_out_errors
from mkl_sop.learn.systems import CombinedSystem, ridge_inverse
from mkl_sop.learn.weights import combine


class RidgeSystem(CombinedSystem):
    """Minimises Σ_i ‖h(x_i) − ψ(y_i)‖² + λ‖h‖², by h(x) = Ψ(λI + K_X)⁻¹k(x).

    `outputs` is ℓ × d and need not be centred, so it can stay sparse.
    """

    def __init__(self, outputs: Matrix, kernels: Sequence[Array], mu: Array) -> None:
        self.targets, self.mu = outputs, mu
        self._kernel = combine(kernels, mu)

    def operator(self, ridge: float) -> Array:
        """Return (λI + K_X)⁻¹ less its columns' means, which has the effect of centring the outputs."""
        inverse = ridge_inverse(self._kernel, ridge)
        inverse -= inverse.mean(axis=0)
        return inverse

    def leave_one_out(self, output_kernel: Array, ridges: Sequence[float]) -> Array:
        """Return the leave-one-out error Σ_i ‖ψ(y_i) − h_(−i)(x_i)‖² for each λ, given the centred K_Y."""
        return leave_one_out_errors(Eigenbasis.of(self._kernel), [output_kernel], ridges)[:, 0]

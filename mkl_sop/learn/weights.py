"""Kernel weights μ_k."""

from collections.abc import Sequence

import numpy as np

from mkl_sop.learn.features import Array

_NEGLIGIBLE_WEIGHT = 1e-5


def alignf(kernels: Sequence[Array], target: Array) -> Array:
    """Minimise vᵀMv − 2vᵀa over v ≥ 0, where M_kj = ⟨K_k, K_j⟩ and a_k = ⟨K_k, K_Y⟩; return v / Σv.

    `kernels` are K centred ℓ × ℓ matrices and `target` is the centred K_Y (Cortes, Mohri and
    Rostamizadeh, JMLR 13, 2012). If no kernel aligns with the target, the weights are uniform.
    """
    import cvxpy

    products = np.array([[np.vdot(one, other) for other in kernels] for one in kernels])
    alignments = np.array([np.vdot(kernel, target) for kernel in kernels])
    # Solved for kernels of unit norm, so that the solver's tolerances mean the same for each.
    norms = np.sqrt(np.diag(products))
    usable = (norms > 1e-10) & (alignments > 0)
    if not usable.any():
        return np.full(len(kernels), 1 / len(kernels))
    cosines = products[np.ix_(usable, usable)] / np.outer(norms[usable], norms[usable])
    agreement = alignments[usable] / norms[usable] / np.linalg.norm(target)
    scaled = cvxpy.Variable(int(usable.sum()), nonneg=True)
    objective = cvxpy.quad_form(scaled, cvxpy.psd_wrap(cosines)) - 2 * agreement @ scaled
    cvxpy.Problem(cvxpy.Minimize(objective)).solve(solver=cvxpy.CLARABEL)
    weights = np.zeros(len(kernels))
    weights[usable] = np.asarray(scaled.value) / norms[usable]
    weights[weights < _NEGLIGIBLE_WEIGHT * weights.sum()] = 0
    return np.asarray(weights / weights.sum())

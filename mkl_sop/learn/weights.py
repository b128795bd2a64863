"""Kernel weights μ_k, after Cortes, Mohri and Rostamizadeh (JMLR 13, 2012).

`kernels` are K centred ℓ × ℓ matrices, and `target` is the centred K_Y. Weights add up to one. If no
kernel aligns with the target, they are uniform.
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement

import numpy as np

from mkl_sop.learn.features import Array, frobenius

_NEGLIGIBLE_WEIGHT = 1e-5
# A centred kernel this small is a constant one, and what is left of it is rounding error.
_EMPTY_ENTRY = {4: 1e-7, 8: 1e-14}


def alignments(kernels: Sequence[Array], target: Array) -> Array:
    """Return each kernel's alignment ⟨K_k, K_Y⟩ / (‖K_k‖ ‖K_Y‖), or zero for a constant kernel."""
    norms = np.sqrt([frobenius(kernel, kernel) for kernel in (*kernels, target)])
    norms[norms <= _EMPTY_ENTRY[target.itemsize] * len(target)] = np.inf
    return np.asarray([frobenius(kernel, target) for kernel in kernels] / norms[:-1] / norms[-1])


def uniform(kernels: Sequence[Array], target: Array) -> Array:
    """Return the weight 1/K for each kernel, whatever the target is."""
    return np.full(len(kernels), 1 / len(kernels))


def align(kernels: Sequence[Array], target: Array) -> Array:
    """Return weights in proportion to each kernel's own alignment, however much the kernels overlap."""
    weights = np.maximum(alignments(kernels, target), 0)
    return np.asarray(weights / weights.sum()) if weights.any() else uniform(kernels, target)


def alignf(kernels: Sequence[Array], target: Array) -> Array:
    """Minimise vᵀMv − 2vᵀa over v ≥ 0, where M_kj = ⟨K_k, K_j⟩ and a_k = ⟨K_k, K_Y⟩; return v / Σv."""
    agreement = alignments(kernels, target)
    usable = np.flatnonzero(agreement > 0).tolist()
    if len(usable) <= 1:
        return align(kernels, target)
    import cvxpy

    products = np.empty((len(usable), len(usable)))
    for row, column in combinations_with_replacement(range(len(usable)), 2):
        products[row, column] = products[column, row] = frobenius(
            kernels[usable[row]], kernels[usable[column]]
        )
    # Solved for kernels of unit norm, so that the solver's tolerances mean the same for each.
    norms = np.sqrt(np.diag(products))
    cosines = cvxpy.psd_wrap(products / np.outer(norms, norms))
    scaled = cvxpy.Variable(len(usable), nonneg=True)
    objective = cvxpy.quad_form(scaled, cosines) - 2 * agreement[usable] @ scaled
    cvxpy.Problem(cvxpy.Minimize(objective)).solve(solver=cvxpy.CLARABEL)
    weights = np.zeros(len(kernels))
    weights[usable] = np.asarray(scaled.value) / norms
    weights[weights < _NEGLIGIBLE_WEIGHT * weights.sum()] = 0
    return np.asarray(weights / weights.sum())


WEIGHT_RULES: dict[str, Callable[[Sequence[Array], Array], Array]] = {
    "uniform": uniform,
    "align": align,
    "alignf": alignf,
}


def combine(kernels: Sequence[Array], mu: Array) -> Array:
    """Return Σ μ_k K_k, in the kernels' own precision."""
    total = np.zeros_like(kernels[0])
    for weight, kernel in zip(mu.tolist(), kernels, strict=True):
        if weight:
            total += weight * kernel
    return total

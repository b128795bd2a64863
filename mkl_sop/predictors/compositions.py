"""The probability of a molecular formula, as a mixture that is fitted to the formulas of known compounds.

A component stands for one kind of compound, such as small drugs, lipids or saponins. It has a Gaussian over
the counts of C, N and O and the unsaturation, and a table of probabilities for each rarer element.
"""

import math

import numpy as np
from scipy import sparse

from mkl_sop.chem.decomposition import ELEMENTS, MOST_ATOMS
from mkl_sop.chem.valence import twice_unsaturation
from mkl_sop.support.arrays import Floats, Integers, softmax
from mkl_sop.support.compiled import vectorised

_COMPONENTS, _ROUNDS = 32, 30
_COUNTS_PER_ELEMENT = MOST_ATOMS["F"] + 1
# With this variance, a Gaussian's density at its mean is 1, as befits a count that never varies.
_LEAST_VARIANCE = 1 / (2 * math.pi)
# Each component's tables start from those of all formulas, which count as much as this many of its own.
_PRIOR_FORMULAS = 5
# A component is skipped if its natural-log density is this far below that of the likeliest one.
_NEGLIGIBLE = 20.0
_PAIRS = np.triu_indices(4)


def fit_mixture(counts: Integers) -> tuple[Floats, Floats]:
    """Fit the mixture to rows of counts of `ELEMENTS`, by expectation maximisation.

    Returns two arrays with a column for each component. The first has the coefficients of its log density
    as a quadratic polynomial, and the second the log probability of each count of each rarer element.
    """
    monomials, places = _monomials(counts), _rare_places(counts)
    starts = np.arange(0, places.size + 1, places.shape[1])
    shape = len(counts), places.shape[1] * _COUNTS_PER_ELEMENT
    has_count = sparse.csr_array((np.ones(places.size), places.ravel(), starts), shape)
    overall = (has_count.sum(axis=0) + 0.1) / (len(counts) + 0.1 * _COUNTS_PER_ELEMENT)
    memberships = _first_memberships(
        np.hstack([np.sqrt(monomials[:, 1:5].clip(min=0)), 2 * (counts[:, 4:] > 0)])
    )
    for _ in range(_ROUNDS):
        gaussians = _log_gaussians(memberships.T @ monomials)
        seen = has_count.T @ memberships + _PRIOR_FORMULAS * overall[:, None]
        rare_elements = np.log(seen / (memberships.sum(axis=0) + _PRIOR_FORMULAS))
        memberships = softmax(monomials @ gaussians + has_count @ rare_elements)
    return np.ascontiguousarray(gaussians), np.ascontiguousarray(rare_elements)


def check_shapes(gaussians: Floats, rare_elements: Floats) -> None:
    """Raise `ValueError` unless the arrays have the shapes that `fit_mixture` gives.

    The compiled loop does not check its bounds, so arrays from a damaged file must fail here.
    """
    expected = (5 + len(_PAIRS[0]), (len(ELEMENTS) - 4) * _COUNTS_PER_ELEMENT)
    if (gaussians.shape, rare_elements.shape) != tuple((rows, gaussians.shape[-1]) for rows in expected):
        raise ValueError("the formula prior's arrays have the wrong shapes")


def log_probabilities(counts: Integers, gaussians: Floats, rare_elements: Floats) -> Floats:
    """Return the log probability of each row of counts of `ELEMENTS`, under the arrays of `fit_mixture`."""
    return _log_sums(_monomials(counts) @ gaussians, _rare_places(counts), rare_elements)


def _monomials(counts: Integers) -> Floats:
    """For each formula: 1, then C, N, O and the unsaturation, then the products of each two of those."""
    monomials = np.ones((5 + len(_PAIRS[0]), len(counts)))
    monomials[1:4], monomials[4] = counts.T[[0, 2, 3]], twice_unsaturation(counts, ELEMENTS) / 2
    np.multiply(monomials[1 + _PAIRS[0]], monomials[1 + _PAIRS[1]], out=monomials[5:])
    return monomials.T


def _rare_places(counts: Integers) -> Integers:
    """For each formula, its rows of the rarer elements' tables."""
    rare = counts[:, 4:].clip(0, _COUNTS_PER_ELEMENT - 1)
    return np.ascontiguousarray(rare + _COUNTS_PER_ELEMENT * np.arange(rare.shape[1]))


def _first_memberships(points: Floats) -> Floats:
    """Return points × components of 0 and 1, which assign each point to the nearest of some random ones."""
    centres = points[np.random.default_rng(0).permutation(len(points))[:_COMPONENTS]]
    nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
    return np.asarray(np.eye(len(centres))[nearest])


def _log_gaussians(sums: Floats) -> Floats:
    """From each component's sums of the monomials, its log weight and density as a polynomial in them."""
    sizes = sums[:, 0] + 1e-9
    means, moments = sums[:, 1:5] / sizes[:, None], np.zeros((len(sums), 4, 4))
    moments[:, _PAIRS[0], _PAIRS[1]] = moments[:, _PAIRS[1], _PAIRS[0]] = sums[:, 5:] / sizes[:, None]
    covariances = moments - means[:, :, None] * means[:, None] + _LEAST_VARIANCE * np.eye(4)
    precisions = np.linalg.inv(covariances)
    linear = np.einsum("kij,kj->ki", precisions, means)
    log_norms = np.linalg.slogdet(2 * math.pi * covariances)[1] + (linear * means).sum(axis=1)
    quadratic = -precisions[:, _PAIRS[0], _PAIRS[1]] * np.where(_PAIRS[0] == _PAIRS[1], 0.5, 1)
    return np.column_stack([np.log(sizes / sizes.sum()) - log_norms / 2, linear, quadratic]).T


@vectorised
def _log_sums(densities: Floats, places: Integers, rare_elements: Floats) -> Floats:
    """Return each formula's log probability, summed over the components.

    `densities` has each formula's log density under each component's Gaussian, and is overwritten.
    """
    totals = np.empty(len(densities))
    for row in range(len(densities)):
        of_components = densities[row]
        for place in places[row]:
            for component in range(len(of_components)):
                of_components[component] += rare_elements[place, component]
        highest, total = -math.inf, 0.0
        for value in of_components:
            highest = max(highest, value)
        for value in of_components:
            if value > highest - _NEGLIGIBLE:
                total += math.exp(value - highest)
        totals[row] = highest + math.log(total)
    return totals

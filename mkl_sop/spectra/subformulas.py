"""The compiled search for each peak's most plausible subformula."""

import math

import numpy as np

from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled, inlined

# Costs are in natural-log units, beside a Gaussian mass error whose σ is a third of the tolerance.
SIGMAS_IN_TOLERANCE = 3.0
RADICAL_COST = 1.0
COMPOSITION_WEIGHT = 0.5
HYDROGEN_MASS = 1.00782503207


@inlined
def _log_choose(log_factorials: Floats, n: int, k: int) -> float:
    return float(log_factorials[n] - log_factorials[k] - log_factorials[n - k])


@compiled
def best_subformulas(
    masses: Floats, tolerances: Floats, parent: Integers, atom_masses: Floats, valences: Integers, most: int
) -> tuple[Integers, Floats, Floats]:
    """Return for each mass the `most` cheapest subformulas of `parent` within its tolerance, in Da.

    The results are the atom counts, of shape (masses, most, elements), and the mass errors in Da and the
    costs, each of shape (masses, most). The elements are C, H, then any others. A place without a subformula
    has a NaN error and an infinite cost.

    The cost adds a Gaussian mass error, a penalty for radical ions, and how unlikely the composition is as a
    random draw from the parent's heavy atoms.
    """
    elements = len(parent)
    best = np.zeros((len(masses), most, elements), np.int64)
    errors = np.full((len(masses), most), np.nan)
    costs = np.full((len(masses), most), np.inf)
    # The unsaturation is twice the rings plus double bonds, which is odd for an even-electron ion.
    parent_heavy, parent_unsaturation = -parent[1], 2
    for element in range(elements):
        parent_heavy += parent[element]
        parent_unsaturation += parent[element] * (valences[element] - 2)
    least_unsaturation = min(-1, parent_unsaturation)
    counts, log_factorials = np.zeros(elements, np.int64), np.empty(parent_heavy + 1)
    for number in range(len(log_factorials)):
        log_factorials[number] = math.lgamma(number + 1)
    while True:
        hetero_mass, hetero_atoms, hetero_unsaturation = 0.0, 0, 2
        for element in range(2, elements):
            hetero_mass += counts[element] * atom_masses[element]
            hetero_atoms += counts[element]
            hetero_unsaturation += counts[element] * (valences[element] - 2)
        # A loss may be several molecules, such as three of water, at most one for each heteroatom.
        least_lost = -2 * max(1, parent_heavy - parent[0] - hetero_atoms)
        for peak in range(len(masses)):
            rest = masses[peak] - hetero_mass
            most_carbon = min(parent[0], math.floor((rest + tolerances[peak]) * (1 / 12)))
            for carbon in range(most_carbon, -1, -1):
                hydrogen = math.floor((rest - 12.0 * carbon) * (1 / HYDROGEN_MASS) + 0.5)
                unsaturation = hetero_unsaturation + 2 * carbon - hydrogen
                if hydrogen > parent[1] or unsaturation < least_unsaturation:
                    break
                error = rest - 12.0 * carbon - hydrogen * HYDROGEN_MASS
                if abs(error) > tolerances[peak] or hydrogen < 0 or carbon + hetero_atoms == 0:
                    continue
                if parent_unsaturation - unsaturation + 2 < least_lost:
                    continue
                surprise = _log_choose(log_factorials, parent_heavy, carbon + hetero_atoms)
                surprise -= _log_choose(log_factorials, parent[0], carbon)
                for element in range(2, elements):
                    surprise -= _log_choose(log_factorials, parent[element], counts[element])
                cost = (SIGMAS_IN_TOLERANCE * error / tolerances[peak]) ** 2 / 2
                cost += COMPOSITION_WEIGHT * surprise + (RADICAL_COST if unsaturation % 2 == 0 else 0.0)
                place = most - 1
                if cost >= costs[peak, place]:
                    continue
                while place and cost < costs[peak, place - 1]:
                    costs[peak, place], errors[peak, place] = costs[peak, place - 1], errors[peak, place - 1]
                    for element in range(elements):
                        best[peak, place, element] = best[peak, place - 1, element]
                    place -= 1
                costs[peak, place], errors[peak, place] = cost, error
                for element in range(2, elements):
                    best[peak, place, element] = counts[element]
                best[peak, place, 0], best[peak, place, 1] = carbon, hydrogen
        element = 2
        while element < elements and counts[element] == parent[element]:
            counts[element] = 0
            element += 1
        if element == elements:
            return best, errors, costs
        counts[element] += 1

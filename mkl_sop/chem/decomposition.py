"""Every organic formula that has a given mass."""

from functools import cache
from itertools import combinations, product

import numpy as np

from mkl_sop.chem.valence import atom_masses, twice_unsaturation
from mkl_sop.support.arrays import Floats, Integers

ELEMENTS = ("C", "H", "N", "O", "P", "S", "F", "Cl", "Br", "I")
MOST_ATOMS = {"N": 12, "O": 30, "P": 3, "S": 4, "F": 17, "Cl": 6, "Br": 4, "I": 4}
MOST_RARE_ELEMENTS = 2
_MASSES = atom_masses(ELEMENTS)
_MOST_CARBON = 100
# Saturated, and with a hydrogen more for each nitrogen, phosphorus and charge.
_HYDROCARBONS = np.array([(c, h) for c in range(1, _MOST_CARBON + 1) for h in range(2 * c + 27)])
_HYDROCARBON_MASSES = _HYDROCARBONS @ _MASSES[:2]


def decompose(low: float, high: float, charge: int) -> Integers:
    """Rows of counts of `ELEMENTS`: closed-shell molecules with this charge, and a mass in the range."""
    hetero, hetero_masses, hetero_unsaturation = _heteroatoms()
    is_light_enough = high >= _HYDROCARBON_MASSES
    skeletons = _HYDROCARBONS[is_light_enough]
    rests = np.array([[low], [high]]) - _HYDROCARBON_MASSES[is_light_enough]
    first, last = (
        np.searchsorted(hetero_masses, rests[0], "left"),
        np.searchsorted(hetero_masses, rests[1], "right"),
    )
    sizes = np.maximum(last - first, 0)
    rows = np.arange(sizes.sum()) + np.repeat(first - np.cumsum(sizes) + sizes, sizes)
    doubled = hetero_unsaturation[rows] + np.repeat(2 * skeletons[:, 0] - skeletons[:, 1], sizes) + charge
    is_closed_shell = (doubled >= 0) & (doubled % 2 == 0)
    counts = hetero[rows[is_closed_shell]].astype(np.int64)
    counts[:, :2] = skeletons[np.arange(len(sizes)).repeat(sizes)[is_closed_shell]]
    return np.asarray(counts)


@cache
def _heteroatoms() -> tuple[Integers, Floats, Integers]:
    """In order of mass, with the masses and with twice the unsaturation."""
    rare = ELEMENTS[4:]
    rare_counts = [
        [dict(zip(chosen, amounts, strict=True)).get(symbol, 0) for symbol in rare]
        for size in range(MOST_RARE_ELEMENTS + 1)
        for chosen in combinations(rare, size)
        for amounts in product(*(range(1, MOST_ATOMS[symbol] + 1) for symbol in chosen))
    ]
    common = [(0, 0, n, o) for n in range(MOST_ATOMS["N"] + 1) for o in range(MOST_ATOMS["O"] + 1)]
    first, second = np.array(common, np.int8), np.array(rare_counts, np.int8)
    masses = np.add.outer(first @ _MASSES[:4], second @ _MASSES[4:]).ravel()
    unsaturation = np.add.outer(twice_unsaturation(first, ELEMENTS[:4]), twice_unsaturation(second, rare) - 2)
    order = np.argsort(masses)
    counts = np.hstack([first[order // len(second)], second[order % len(second)]])
    return counts, masses[order], unsaturation.ravel()[order].astype(np.int8)

"""Every organic formula that has a given mass.

A formula has 1 to 100 carbons, at most `MOST_ATOMS` of each heteroatom, and at most `MOST_RARE_ELEMENTS` of
the elements P, S, F, Cl, Br and I.
"""

from functools import cache
from itertools import combinations, product

import numpy as np

from mkl_sop.chem.valence import atom_masses, twice_unsaturation
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

ELEMENTS = ("C", "H", "N", "O", "P", "S", "F", "Cl", "Br", "I")
MOST_ATOMS = {"N": 12, "O": 30, "P": 3, "S": 4, "F": 17, "Cl": 6, "Br": 4, "I": 4}
MOST_RARE_ELEMENTS = 2
_MASSES = atom_masses(ELEMENTS)
_MOST_CARBON = 100
_BIN = 0.005
# All counts of C and H, up to saturation plus one hydrogen for each possible nitrogen, phosphorus and charge.
_HYDROCARBONS = np.array([(c, h) for c in range(1, _MOST_CARBON + 1) for h in range(2 * c + 27)])
_HYDROCARBON_MASSES = _HYDROCARBONS @ _MASSES[:2]


def decompose(low: float, high: float, charge: int) -> Integers:
    """Return the formulas with a mass from `low` to `high` Da, as formulas × counts of `ELEMENTS`.

    Only closed-shell molecules of this charge are listed, whose rings plus double bonds are not negative.
    """
    hetero, masses, unsaturation, first_in_bin = _heteroatoms()
    skeletons, rows = _pairs(
        _HYDROCARBONS, _HYDROCARBON_MASSES, masses, unsaturation, first_in_bin, low, high, charge
    ).T
    counts = hetero.take(rows, axis=0).astype(np.int64)
    counts[:, :2] = _HYDROCARBONS.take(skeletons, axis=0)
    return np.asarray(counts)


@compiled
def _pairs(
    skeletons: Integers,
    skeleton_masses: Floats,
    masses: Floats,
    unsaturation: Integers,
    first_in_bin: Integers,
    low: float,
    high: float,
    charge: int,
) -> Integers:
    """For each molecule, its row of the skeletons and its row of the heteroatoms."""
    pairs, count = np.empty((0, 2), np.int64), 0
    # The first pass counts the molecules, and the second lists them.
    for is_listing in (False, True):
        pairs, count = np.empty((count, 2), np.int64), 0
        for skeleton in range(len(skeletons)):
            if 12 * skeletons[skeleton, 0] > high:
                break
            least, most = low - skeleton_masses[skeleton], high - skeleton_masses[skeleton]
            own = 2 * skeletons[skeleton, 0] - skeletons[skeleton, 1] + charge
            row = first_in_bin[int(min(max(least / _BIN - 1, 0), len(first_in_bin) - 1))]
            while row < len(masses) and masses[row] <= most:
                doubled = own + unsaturation[row]
                if masses[row] >= least and doubled >= 0 and doubled % 2 == 0:
                    if is_listing:
                        pairs[count, 0], pairs[count, 1] = skeleton, row
                    count += 1
                row += 1
    return pairs


@cache
def _heteroatoms() -> tuple[Integers, Floats, Integers, Integers]:
    """Return all combinations of heteroatoms as rows of counts, in order of mass.

    With them come their masses, twice their unsaturation, and the first row of each mass bin of `_BIN` Da.
    """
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
    first_in_bin = masses[order].searchsorted(np.arange(0, masses.max(), _BIN)).astype(np.int32)
    return counts, masses[order], unsaturation.ravel()[order].astype(np.int8), first_in_bin

"""The log-linear model's features of fragment structures, and the peak formulas that each can explain.

A feature is a place in one table of weights. Models of format 2 depend on the places, so they never change.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mkl_sop.chem.cleavage import Cleavage, cleave, heavy_formula_codes
from mkl_sop.predictors.fragmentation import TABLE_SIZE
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Integers
from mkl_sop.support.compiled import compiled

# A shift is the ion's hydrogens less those that its atoms have in the molecule: from −5 to 4.
SHIFT_COUNT = 10
_LEAST_SHIFT = -5
_SMALL_SIDE = 7


@dataclass(frozen=True, eq=False)
class Features:
    """One molecule's fragment structures, with their features as places in the table of weights."""

    cleavage: Cleavage
    sides: Integers
    """A row for each side: features of its cut, filled up with −1."""
    side_shifts: Integers
    """A row for each side: where its weights for the shifts start, filled up with −1."""
    contents: Integers
    """A row for each structure: features of what it holds."""
    content_shifts: Integers
    formulas: Integers
    hydrogens: Integers

    @property
    def arrays(self) -> tuple[Integers, ...]:
        """The structures and their features, as the tuple that `log_linear`'s compiled functions take."""
        return self.cleavage.structures, self.sides, self.side_shifts, self.contents, self.content_shifts

    def matches(self, fragments: Fragments) -> Integers:
        """Return a row for each way to explain a fragment: the structure, the fragment and the shift.

        The shifts from −5 to 4 are numbered from 0.
        """
        formulas = fragments.counts @ heavy_formula_codes(fragments.elements)
        order = np.argsort(formulas)
        return _match(self.formulas, self.hydrogens, formulas[order], fragments.counts[order, 1], order)


@lru_cache(maxsize=2048)
def features_of(smiles: str) -> Features:
    """Fragment a structure in silico, and return the features of its cuts and fragment structures."""
    cleavage = cleave(smiles)
    traits = cleavage.lost_traits, cleavage.traits
    of_sides = _side_features(cleavage.atoms, cleavage.orders, cleavage.bonds, *traits)
    return Features(cleavage, *of_sides, *_content_features(cleavage.structures, *traits))


@compiled
def _mixed(code: int, value: int) -> int:
    # Signed overflow is undefined in compiled code, and compilers' results differ; unsigned wraps around.
    factor = np.uint64(0x2545F4914F6CDD1D)
    mixed = np.int64((np.uint64(code) * factor + np.uint64(value) + np.uint64(0x632BE59BD9B4E019)) * factor)
    return int(mixed ^ (mixed >> 29))


@compiled
def _place(kind: int, first: int, second: int, third: int) -> int:
    return _mixed(_mixed(_mixed(kind, first), second), third) % (TABLE_SIZE - SHIFT_COUNT)


@compiled
def _side_features(
    atoms: Integers, orders: Integers, bonds: Integers, lost: Integers, whole: Integers
) -> tuple[Integers, Integers]:
    """Return the `sides` and `side_shifts` of `Features`.

    Atoms are described at three levels of detail, so that a rare bond falls back on a common kind.
    """
    plain, typed, surrounded = np.zeros((3, len(atoms)), np.int64)
    for atom in range(len(atoms)):
        plain[atom] = 2 * atoms[atom, 0] + atoms[atom, 2]
    for atom in range(len(atoms)):
        around, multiple = 0, 0
        for other in range(len(atoms)):
            order = orders[atom, other]
            around += _mixed(plain[other], order) if order else 0
            multiple += _mixed(plain[other], order) if order > 3 else 0
        typed[atom] = _mixed(_mixed(plain[atom], atoms[atom, 1]), multiple)
        surrounded[atom] = _mixed(typed[atom], around)
    sides, shifts = np.full((len(bonds), 12), -1, np.int32), np.full((len(bonds), 4), -1, np.int32)
    for side in range(len(bonds)):
        ring = int(bonds[side, 1, 0] >= 0)
        for which in range(1 + ring):
            stays, leaves = bonds[side, which]
            bond = 2 * int(orders[stays, leaves]) + ring
            sides[side, 5 * which] = _place(0, bond, 0, 0)
            sides[side, 5 * which + 1] = _place(1, bond, plain[stays], plain[leaves])
            sides[side, 5 * which + 2] = _place(2, bond, typed[stays], typed[leaves])
            sides[side, 5 * which + 3] = _place(3, bond, surrounded[stays], plain[leaves])
            sides[side, 5 * which + 4] = _place(4, bond, plain[stays], surrounded[leaves])
            shifts[side, 2 * which] = _place(5, bond, plain[stays], plain[leaves])
            shifts[side, 2 * which + 1] = _place(6, bond, typed[stays], typed[leaves])
        if lost[side, 2] <= _SMALL_SIDE:
            sides[side, 10] = _place(7, ring, lost[side, 1], lost[side, 0])
        if whole[2] - lost[side, 2] <= _SMALL_SIDE:
            sides[side, 11] = _place(8, ring, whole[1] - lost[side, 1], whole[0] - lost[side, 0])
    return sides, shifts


@compiled
def _content_features(
    structures: Integers, lost: Integers, whole: Integers
) -> tuple[Integers, Integers, Integers, Integers]:
    contents, shifts = np.empty((len(structures), 5), np.int32), np.empty((len(structures), 2), np.int32)
    formulas, hydrogens, held = (
        np.empty(len(structures), np.int64),
        np.empty(len(structures), np.int16),
        whole.copy(),
    )
    for structure in range(len(structures)):
        first, second, third = structures[structure, 0], structures[structure, 1], structures[structure, 2]
        for trait in range(len(whole)):
            held[trait] = whole[trait] - lost[first, trait] - lost[second, trait] - lost[third, trait]
        hydrogens[structure], formulas[structure] = held[0], held[1]
        cuts, size = 1 + int(second >= 0) + int(third >= 0), held[2]
        contents[structure, 0] = _place(9, cuts, min(size, 10 + size // 5), 0)
        contents[structure, 1] = _place(10, cuts, 8 * size // whole[2], 0)
        contents[structure, 2] = _place(11, min(held[3], 2), min(held[4], 3), min(held[5] // 5, 2))
        contents[structure, 3] = _place(
            12, min(held[6], 1) + min(whole[6], 1), min(held[7], 1) + min(whole[7], 1), 0
        )
        contents[structure, 4] = _place(13, held[1], held[0], 0)
        shifts[structure, 0] = _place(14, cuts, min(held[3], 1), min(held[5], 1))
        shifts[structure, 1] = _place(15, held[1], held[0], 0)
    return contents, shifts, formulas, hydrogens


@compiled
def _match(
    structure_formulas: Integers,
    structure_hydrogens: Integers,
    formulas: Integers,
    hydrogens: Integers,
    rows: Integers,
) -> Integers:
    found = [(0, 0, 0)][:0]
    for structure, place in enumerate(np.searchsorted(formulas, structure_formulas)):
        while place < len(formulas) and formulas[place] == structure_formulas[structure]:
            shift = hydrogens[place] - structure_hydrogens[structure] - _LEAST_SHIFT
            if 0 <= shift < SHIFT_COUNT:
                found.append((structure, rows[place], shift))
            place += 1
    matches = np.empty((len(found), 3), np.int32)
    for row, match in enumerate(found):
        matches[row, 0], matches[row, 1], matches[row, 2] = match
    return matches

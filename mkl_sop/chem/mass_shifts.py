"""The simplest change of formula that explains a difference in mass."""

import math
from functools import cache
from itertools import product

import numpy as np

from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.valence import atom_masses
from mkl_sop.support.arrays import Floats, Integers

_ELEMENTS = ("C", "H", "N", "O", "S", "P", "F", "Cl")
# For each element but H: the most atoms that a change adds or takes, and how unusual one such atom is.
_REACH = {"C": (14, 1), "N": (3, 2), "O": (7, 1), "S": (1, 4), "P": (1, 4), "F": (1, 5), "Cl": (1, 4)}
# Exchanges of atoms can fit almost any mass, so only the simplest are tried.
_EXCHANGE_COST, _MOST_COST, _MOST_COST_OF_EXCHANGE = 3, 18, 8
_METALS_FOR_PROTONS = {"Na": 1, "K": 1, "Fe": 3}


def formula_of_shift(shift: float, tolerance: float, start: Formula | None = None) -> str:
    """Return the simplest change of formula within `tolerance` of a mass shift, both in Da.

    The text is like +CH2O, -H2 or +O-NH, and empty if nothing fits. An exchange of protons for Na, K or Fe is
    tried first. Any other change takes no atoms that `start` lacks. The answer rests on the mass alone, so it
    is a guess, and more so for a large shift.
    """
    for metal, protons in _METALS_FOR_PROTONS.items():
        change = (parse_formula(metal) - parse_formula("H") * protons) * (1 if shift > 0 else -1)
        if abs(change.mass - shift) <= tolerance:
            return written_change(change)
    masses, counts, costs = _changes()
    rows = np.arange(*masses.searchsorted([shift - tolerance, shift + tolerance]))
    for row in sorted(rows, key=lambda row: costs[row] + 2 * abs(masses[row] - shift) / tolerance):
        change = Formula.from_row(_ELEMENTS, counts[row])
        if start is None or (start + change).is_physical:
            return written_change(change)
    return ""


def cost_of_change(change: Formula) -> float:
    """Return how unusual a change is between related compounds: 1 for H2O or CH2, infinite if far-fetched."""
    masses, counts, costs = _changes()
    rows = range(*masses.searchsorted([change.mass - 1e-6, change.mass + 1e-6]))
    return next(
        (float(costs[row]) for row in rows if Formula.from_row(_ELEMENTS, counts[row]) == change), math.inf
    )


def written_change(change: Formula) -> str:
    """Return a change of formula as the atoms gained and then the atoms lost, such as +O-NH."""
    sides = (
        (sign, Formula.of({symbol: side * count for symbol, count in change.atoms if side * count > 0}))
        for sign, side in (("+", 1), ("-", -1))
    )
    return "".join(f"{sign}{atoms}" for sign, atoms in sides if atoms.atoms)


@cache
def _changes() -> tuple[Floats, Integers, Integers]:
    """The mass, element counts and cost of each change that turns a molecule into another, by mass."""
    reaches, atom_costs = np.array(list(_REACH.values())).T
    heavy = np.array(list(product(*(range(-reach, reach + 1) for reach in reaches))))
    gained, lost = heavy.clip(min=0).sum(axis=1), (-heavy).clip(min=0).sum(axis=1)
    exchanged = np.minimum(gained, lost)
    costs = np.abs(heavy) @ atom_costs + _EXCHANGE_COST * exchanged
    carbon, nitrogen, _, _, phosphorus, fluorine, chlorine = heavy.T
    saturated = 2 * carbon + nitrogen + phosphorus - fluorine - chlorine
    counts, all_costs = [], []
    for unsaturation in range(-8, 9):
        # What is added brings its own rings and double bonds, and may add or take up to two more.
        is_possible = (-2 - 0.7 * lost <= unsaturation) & (unsaturation <= 2 + 0.7 * gained)
        kept = is_possible & (costs <= np.where(exchanged, _MOST_COST_OF_EXCHANGE, _MOST_COST))
        counts.append(np.insert(heavy[kept], 1, saturated[kept] - 2 * unsaturation, axis=1))
        all_costs.append(costs[kept])
    masses = np.vstack(counts) @ atom_masses(_ELEMENTS)
    order = np.argsort(masses, kind="stable")
    return masses[order], np.vstack(counts)[order], np.concatenate(all_costs)[order]

"""Elements' masses and common valences as arrays, and the rings plus double bonds that follow."""

from functools import cache

import numpy as np

from mkl_sop.chem.formula import ATOM_MASS
from mkl_sop.support.arrays import Floats, Integers

HALOGENS = ("F", "Cl", "Br", "I")
ALKALI_METALS = ("Li", "Na", "K")
ADDUCT_METALS = (*ALKALI_METALS, "Mg", "Ca", "Al", "Mn", "Fe", "Co", "Ni", "Cu", "Zn", "Ga", "Ag")
_VALENCES = {"C": 4, "Si": 4, "Sn": 4, "N": 3, "P": 3, "B": 3, "As": 3}
_VALENCES |= dict.fromkeys(("H", *HALOGENS, *ALKALI_METALS), 1)


@cache
def atom_masses(elements: tuple[str, ...]) -> Floats:
    """Return the mass in Da of each element's commonest isotope."""
    return np.array([ATOM_MASS[symbol] for symbol in elements])


@cache
def valences(elements: tuple[str, ...]) -> Integers:
    """Return each element's usual valence. An element that is not listed, such as O or S, gets 2."""
    return np.array([_VALENCES.get(symbol, 2) for symbol in elements])


def twice_unsaturation(counts: Integers, elements: tuple[str, ...]) -> Integers:
    """Return twice the rings plus double bonds of each row of counts. It is odd for an even-electron ion."""
    return np.asarray(2 + counts @ (valences(elements) - 2))

"""Usual valences, and the rings plus double bonds that follow from them."""

from collections.abc import Sequence

import numpy as np

from mkl_sop.support.arrays import Integers

ALKALI_METALS = ("Li", "Na", "K")
_VALENCES = {"C": 4, "Si": 4, "Sn": 4, "N": 3, "P": 3, "B": 3, "As": 3}
_VALENCES |= dict.fromkeys(("H", "F", "Cl", "Br", "I", *ALKALI_METALS), 1)


def valences(elements: Sequence[str]) -> Integers:
    return np.array([_VALENCES.get(symbol, 2) for symbol in elements])


def twice_unsaturation(counts: Integers, elements: Sequence[str]) -> Integers:
    """For each row of counts. It is odd for an even-electron ion."""
    return np.asarray(2 + counts @ (valences(elements) - 2))

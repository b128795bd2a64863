"""Features that count the formulas of fragments, of losses and of the molecule.

A formula's key is Σ count × (a fixed 64-bit key of the element), with wrap-around. That is linear,
so the key of a loss is the difference of two keys, and any element may occur.
"""

from bisect import bisect_right
from functools import cache, lru_cache

import numpy as np

from mkl_sop.kernels.vectors import SparseVector, highest, key_of
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

_PAIRED_FRAGMENTS = 60
_ELEMENT_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 23, 26, 30, 35, 40, 50)


@cache
def element_keys(elements: tuple[str, ...], view: str = "exact") -> Integers:
    """Return a 64-bit key for each element, of which the first two must be C and H.

    `view` says which formulas get the same key. "exact" tells all apart, "heavy atoms" ignores hydrogens, and
    "homologues" ignores CH2 units.
    """
    keys = np.array([key_of(symbol) for symbol in elements], np.int64)
    if view == "heavy atoms":
        keys[1] = 0
    elif view == "homologues":
        keys[:1] = keys[1:2] * -2
    return keys


def fragment_formulas(view: str, power: float, fragments: Fragments) -> SparseVector:
    """Return a feature for each fragment formula under `view`, with its highest intensity^`power`."""
    return highest(fragments.counts @ element_keys(fragments.elements, view), fragments.intensity**power)


def precursor_losses(view: str, power: float, fragments: Fragments) -> SparseVector:
    """Return a feature for each loss from the precursor under `view`, with its highest intensity^`power`."""
    losses = fragments.precursor - fragments.counts
    return highest(losses @ element_keys(fragments.elements, view), fragments.intensity**power)


def pair_losses(fragments: Fragments) -> SparseVector:
    """Return a feature for each loss between two of the 60 strongest fragments.

    One fragment's formula must contain the other's. The value is the highest product of two such fragments'
    intensities, to the power 0.2.
    """
    strongest = (-fragments.intensity).argsort(kind="stable")[:_PAIRED_FRAGMENTS]
    counts, intensity = fragments.counts[strongest], fragments.intensity[strongest]
    losses, values = _pairs(counts, counts @ element_keys(fragments.elements), intensity)
    return highest(losses.view(np.int64), values)


@compiled
def _pairs(counts: Integers, keys: Integers, intensity: Floats) -> SparseVector:
    most = len(keys) * len(keys)
    losses, values, count = np.empty(most, np.uint64), np.empty(most), 0
    for larger in range(len(keys)):
        for smaller in range(len(keys)):
            contains = larger != smaller
            for element in range(counts.shape[1]):
                contains &= counts[larger, element] >= counts[smaller, element]
            if contains:
                losses[count] = np.uint64(keys[larger]) - np.uint64(keys[smaller])
                values[count] = (intensity[larger] * intensity[smaller]) ** 0.2
                count += 1
    return losses[:count], values[:count]


def element_counts(fragments: Fragments) -> SparseVector:
    """Return a feature for each pair of true statements about the precursor, such as "at least 3 N".

    That is a quadratic kernel on the counts of heavy atoms and the unsaturation. It uses no peaks.
    """
    amounts = dict(zip(fragments.elements, fragments.precursor.tolist(), strict=True))
    amounts["unsaturation"] = fragments.unsaturation
    del amounts["H"]
    return _statement_pairs(tuple((name, bisect_right(_ELEMENT_STEPS, n)) for name, n in amounts.items()))


@lru_cache(maxsize=4096)
def _statement_pairs(steps_reached: tuple[tuple[str, int], ...]) -> SparseVector:
    statements = [f"{name}>={step}" for name, reached in steps_reached for step in _ELEMENT_STEPS[:reached]]
    keys = np.array([key_of(statement) for statement in statements], np.int64)
    sums = np.add.outer(keys, keys).ravel()
    return highest(sums, np.ones(len(sums)))

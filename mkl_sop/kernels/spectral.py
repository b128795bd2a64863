"""Spectral kernels, each as an exact sparse feature map over formulas.

A formula's key is Σ count × (a fixed 64-bit code of the element), with wrap-around. That is linear,
so the key of a loss is the difference of two keys, and any element may occur. Stored models depend
on these keys: a change of meaning needs a new kernel name.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers

SparseVector = tuple[Integers, Floats]
_PAIRED_FRAGMENTS = 60
_ELEMENT_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 23, 26, 30, 35, 40, 50)


@dataclass(frozen=True)
class Kernel:
    description: str
    features: Callable[[Fragments], SparseVector]

    def unit_vector(self, fragments: Fragments) -> SparseVector:
        """Distinct keys in order, with values of length one. No features give the zero vector."""
        keys, values = self.features(fragments)
        order = np.lexsort((-values, keys))
        keys, first = np.unique(keys[order], return_index=True)
        values = values[order][first]
        return keys, values / (np.linalg.norm(values) or 1.0)


@cache
def _code(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little", signed=True)


@cache
def _codes(elements: tuple[str, ...], view: str) -> Integers:
    """A view gives the same key to the formulas that it does not tell apart."""
    codes = np.array([_code(symbol) for symbol in elements], np.int64)
    if view == "heavy atoms":
        codes[1] = 0
    elif view == "homologues":
        codes[:1] = codes[1:2] * -2
    return codes


def _formulas(fragments: Fragments, *, view: str, as_loss: bool, power: float) -> SparseVector:
    counts = fragments.precursor - fragments.counts if as_loss else fragments.counts
    return counts @ _codes(fragments.elements, view), fragments.intensity**power


def _pair_losses(fragments: Fragments) -> SparseVector:
    strongest = np.argsort(-fragments.intensity, kind="stable")[:_PAIRED_FRAGMENTS]
    counts, intensity = fragments.counts[strongest], fragments.intensity[strongest]
    contains = (counts[:, None] >= counts[None]).all(axis=2) & ~np.eye(len(counts), dtype=bool)
    larger, smaller = np.nonzero(contains)
    keys = counts @ _codes(fragments.elements, "exact")
    return keys[larger] - keys[smaller], (intensity[larger] * intensity[smaller]) ** 0.2


def _element_counts(fragments: Fragments) -> SparseVector:
    """Statements such as "at least 3 N" and all their pairs: a quadratic kernel on element counts."""
    amounts = dict(zip(fragments.elements, fragments.precursor.tolist(), strict=True))
    amounts["unsaturation"] = fragments.unsaturation
    del amounts["H"]
    statements = [f"{name}>={step}" for name, n in amounts.items() for step in _ELEMENT_STEPS if n >= step]
    codes = np.array([_code(statement) for statement in statements], np.int64)
    first, second = np.triu_indices(len(codes))
    return codes[first] + codes[second], np.ones(len(first))


def _formula_kernel(description: str, view: str, as_loss: bool, power: float) -> Kernel:
    return Kernel(description, partial(_formulas, view=view, as_loss=as_loss, power=power))


KERNELS = {
    "NB": _formula_kernel("fragment formulas, by presence", "exact", False, 0.0),
    "NI": _formula_kernel("fragment formulas, by intensity", "exact", False, 0.5),
    "RLB": _formula_kernel("precursor losses, by presence", "exact", True, 0.0),
    "RLI": _formula_kernel("precursor losses, by intensity", "exact", True, 0.5),
    "PL": Kernel("losses between fragments", _pair_losses),
    "NH": _formula_kernel("fragments' heavy atoms", "heavy atoms", False, 0.25),
    "RLH": _formula_kernel("losses' heavy atoms", "heavy atoms", True, 0.25),
    "NS": _formula_kernel("fragments' CH2 series", "homologues", False, 0.25),
    "CEC": Kernel("the molecule's element counts", _element_counts),
}
KERNELS_WITHOUT_PEAKS = ("CEC",)

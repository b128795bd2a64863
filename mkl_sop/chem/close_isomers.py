"""Isomers that are so alike that a spectrum seldom tells them apart.

Close isomers have the same formula, and a Tanimoto similarity of at least `LEAST_TANIMOTO` between their
substructure counts. Most positional isomers are close.
"""

from collections.abc import Sequence

import numpy as np

from mkl_sop.chem.fingerprints import Fingerprint
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure
from mkl_sop.support.arrays import Floats

LEAST_TANIMOTO = 0.6


class CloseIsomers:
    """A list of structures, prepared so that the close isomers of many others can be found in it."""

    def __init__(self, structures: Sequence[Structure]) -> None:
        self._structures = structures
        self._places: dict[Formula, list[int]] = {}
        for place, structure in enumerate(structures):
            self._places.setdefault(structure.formula, []).append(place)
        self._fingerprints: dict[Formula, CountFingerprints] = {}

    def close_to(self, one: Structure) -> np.ndarray:
        """Return for each structure whether it is the same compound as `one`, or a close isomer of it."""
        is_close = np.zeros(len(self._structures), bool)
        if places := self._places.get(one.formula):
            isomers = [self._structures[place] for place in places]
            if one.formula not in self._fingerprints:
                self._fingerprints[one.formula] = CountFingerprints(
                    [isomer.fingerprint for isomer in isomers]
                )
            similarities = self._fingerprints[one.formula].tanimoto(one.fingerprint).tolist()
            is_close[places] = [
                similarity >= LEAST_TANIMOTO or isomer.is_same_compound(one)
                for isomer, similarity in zip(isomers, similarities, strict=True)
            ]
        return is_close


def are_close(one: Structure, others: Sequence[Structure]) -> np.ndarray:
    """Return for each of `others` whether it is the same compound as `one`, or a close isomer of it."""
    return CloseIsomers(others).close_to(one)


class CountFingerprints:
    """Several fingerprints in flat arrays, so that another is compared with all of them at once."""

    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        self._owners = np.repeat(np.arange(len(fingerprints)), [len(own.bits) for own in fingerprints])
        self._bits = np.concatenate([own.bits for own in fingerprints])
        self._counts = np.concatenate([own.counts for own in fingerprints])
        self._totals = np.bincount(self._owners, self._counts)

    def tanimoto(self, one: Fingerprint) -> Floats:
        """Return each fingerprint's similarity to `one`: Σ min / Σ max of the substructures' counts."""
        places = one.bits[:-1].searchsorted(self._bits)
        in_both = np.minimum(self._counts, one.counts[places]) * (one.bits[places] == self._bits)
        shared = np.bincount(self._owners, in_both)
        return np.asarray(shared / (int(one.counts.sum()) + self._totals - shared))

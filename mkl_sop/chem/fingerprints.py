"""Unfolded Morgan fingerprints."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from rdkit.Chem import rdFingerprintGenerator

from mkl_sop.chem.tautomers import Mol
from mkl_sop.support.arrays import Integers


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Sorted 32-bit codes of substructures, and how often each occurs."""

    bits: Integers
    counts: Integers


@dataclass(frozen=True)
class FingerprintDefinition:
    kind: str = "morgan"
    radius: int = 2

    def compute(self, mol: Mol) -> Fingerprint:
        found = _generator(self.radius).GetSparseCountFingerprint(mol).GetNonzeroElements()
        bits = np.fromiter(found.keys(), np.uint32, len(found))
        counts = np.fromiter(found.values(), np.uint8, len(found))
        order = np.argsort(bits)
        return Fingerprint(bits[order], counts[order])


@cache
def _generator(radius: int) -> Mol:
    return rdFingerprintGenerator.GetMorganGenerator(radius=radius)

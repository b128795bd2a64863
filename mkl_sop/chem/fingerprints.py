"""Unfolded fingerprints, and weighted mixtures of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from mkl_sop.chem.tautomers import Mol
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.errors import ParseError, quoted

# In a mixture the highest bits of a code say which part it belongs to.
_CODE_BITS = 29
MOST_PARTS = 2 ** (32 - _CODE_BITS)
_MOST_COUNT = 255
_MACCS_KEYS = 167
# For each kind that has a reach: the name of that setting, its default and its largest value.
_REACHES = {
    "morgan": ("radius", 2, 6),
    "feature-morgan": ("radius", 2, 6),
    "paths": ("length", 5, 8),
    "atom-pairs": ("distance", 8, 30),
}
KINDS = (*_REACHES, "maccs", "smarts")


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Sorted 32-bit codes of substructures, and how often each occurs."""

    bits: Integers
    counts: Integers


@dataclass(frozen=True)
class Part:
    """One kind of fingerprint with its settings, alone or as a part of a mixture."""

    kind: str = "morgan"
    reach: int = 2
    """The Morgan radius, the longest path or the greatest distance of an atom pair, in bonds."""
    patterns: tuple[str, ...] = ()
    weight: float = 1.0

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> "Part":
        """Return the part for a mapping such as {"kind": "morgan", "radius": 2}, or raise `ParseError`."""
        kind, weight = described.get("kind"), described.get("weight", 1.0)
        if kind not in KINDS:
            raise ParseError(f"kind must be one of {', '.join(KINDS)}, not {quoted(str(kind))}")
        key, default, most = _REACHES.get(kind, ("patterns" if kind == "smarts" else "kind", 0, 0))
        if unknown := described.keys() - {"kind", "weight", key}:
            raise ParseError(f"a {kind} part has no setting {quoted(min(unknown))}")
        if type(weight) not in (int, float) or not 1e-6 <= weight <= 1e6:
            raise ParseError(f"weight must be a positive number, not {weight!r}")
        reach = described.get(key, default) if most else 0
        if most and (type(reach) is not int or not 1 <= reach <= most):
            raise ParseError(f"{key} must be a whole number from 1 to {most}, not {reach!r}")
        patterns = described.get("patterns", [])
        if kind == "smarts" and not (patterns and isinstance(patterns, list)):
            raise ParseError("a smarts part needs a list of patterns")
        for pattern in patterns:
            smarts_query(str(pattern))
        return cls(kind, reach, tuple(map(str, patterns)), float(weight))

    def described(self) -> dict[str, Any]:
        """Return the settings as JSON types, which `from_description` reads back."""
        described: dict[str, Any] = {"kind": self.kind}
        if self.kind in _REACHES:
            described[_REACHES[self.kind][0]] = self.reach
        described |= {"patterns": list(self.patterns)} if self.patterns else {}
        return described | ({"weight": self.weight} if self.weight != 1 else {})

    @property
    def key_count(self) -> int | None:
        """The number of possible codes for MACCS or SMARTS keys, and `None` for the other kinds."""
        return {"maccs": _MACCS_KEYS, "smarts": len(self.patterns) + 1}.get(self.kind)

    def count(self, mol: Mol) -> dict[int, int]:
        """Return how often each substructure occurs in a molecule, by its code.

        A molecule without any gets the code 0, so that no fingerprint is empty.
        """
        found: dict[int, int]
        if self.kind == "maccs":
            found = dict.fromkeys(rdMolDescriptors.GetMACCSKeysFingerprint(mol).GetOnBits(), 1)
        elif self.kind == "smarts":
            matches = (mol.GetSubstructMatches(smarts_query(pattern)) for pattern in self.patterns)
            found = {code: len(some) for code, some in enumerate(matches, 1) if some}
        else:
            found = generator(self.kind, self.reach).GetSparseCountFingerprint(mol).GetNonzeroElements()
        return found or {0: 1}

    def __str__(self) -> str:
        detail = f" of {_REACHES[self.kind][0]} {self.reach}" if self.kind in _REACHES else ""
        return f"{len(self.patterns)} SMARTS keys" if self.patterns else self.kind + detail


@dataclass(frozen=True)
class FingerprintDefinition:
    """Which fingerprint to compute: one part or a weighted mixture. The default is Morgan of radius 2."""

    parts: tuple[Part, ...] = (Part(),)

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> "FingerprintDefinition":
        """Return the definition for one part's description or for {"parts": [...]}, or raise `ParseError`."""
        return cls(tuple(map(Part.from_description, described.get("parts", [described]))))

    def described(self) -> dict[str, Any]:
        """Return the definition as JSON types, which `from_description` reads back."""
        parts = [part.described() for part in self.parts]
        return {"parts": parts} if len(parts) > 1 else parts[0]

    @cached_property
    def shares(self) -> Floats:
        """The parts' weights, scaled to add up to one."""
        weights = np.array([part.weight for part in self.parts])
        return np.asarray(weights / weights.sum())

    def part_of(self, bits: Integers) -> Integers:
        """Return for each substructure code the index of the part that it belongs to."""
        return (bits >> _CODE_BITS).astype(np.int64) if len(self.parts) > 1 else np.zeros(len(bits), np.int64)

    def code(self, part: int, own_code: int) -> int:
        """Return the code that a part's own substructure code has in the whole fingerprint."""
        return own_code if len(self.parts) == 1 else (part << _CODE_BITS) + own_code % 2**_CODE_BITS

    def compute(self, mol: Mol) -> Fingerprint:
        """Return the fingerprint of a molecule as it is drawn. Counts are capped at 255."""
        found = self.parts[0].count(mol) if len(self.parts) == 1 else self._mixed_counts(mol)
        bits = np.fromiter(found.keys(), np.uint64, len(found)).astype(np.uint32)
        counts = np.minimum(np.fromiter(found.values(), np.int64, len(found)), _MOST_COUNT).astype(np.uint8)
        order = bits.argsort()
        return Fingerprint(bits[order], counts[order])

    def _mixed_counts(self, mol: Mol) -> dict[int, int]:
        return {
            self.code(index, code): count
            for index, part in enumerate(self.parts)
            for code, count in part.count(mol).items()
        }

    def __str__(self) -> str:
        shared = (f"{share:.2g} × {part}" for share, part in zip(self.shares, self.parts, strict=True))
        return " + ".join(shared) if len(self.parts) > 1 else str(self.parts[0])


def tanimoto(one: Fingerprint, others: Sequence[Fingerprint]) -> Floats:
    """Return the Tanimoto similarity of `one` to each of `others`, by presence and not by count."""
    sizes = np.array([len(other.bits) for other in others])
    bits = np.concatenate([other.bits for other in others])
    is_shared = one.bits[np.searchsorted(one.bits, bits).clip(max=len(one.bits) - 1)] == bits
    shared = np.bincount(np.repeat(np.arange(len(others)), sizes), is_shared, len(others))
    return np.asarray(shared / (len(one.bits) + sizes - shared))


@cache
def smarts_query(pattern: str) -> Mol:
    """Return the RDKit query for a SMARTS pattern, or raise `ParseError`."""
    with rdBase.BlockLogs():
        # RDKit takes what follows a space for a name.
        query = Chem.MolFromSmarts(pattern) if pattern.isascii() and pattern.split() == [pattern] else None
    if query is None:
        raise ParseError(f"{quoted(pattern)} is not a valid SMARTS pattern")
    return query


@cache
def generator(kind: str, reach: int) -> Mol:
    """Return RDKit's generator for paths, atom pairs, Morgan or feature Morgan of this reach."""
    if kind == "paths":
        return rdFingerprintGenerator.GetRDKitFPGenerator(
            maxPath=reach, branchedPaths=False, numBitsPerFeature=1
        )
    if kind == "atom-pairs":
        return rdFingerprintGenerator.GetAtomPairGenerator(maxDistance=reach)
    roles = rdFingerprintGenerator.GetMorganFeatureAtomInvGen() if kind == "feature-morgan" else None
    return rdFingerprintGenerator.GetMorganGenerator(radius=reach, atomInvariantsGenerator=roles)

"""Structures whose SMILES and InChIKey are worked out only if asked for.

Those take two thirds of the time to standardise, and most members of a long list are never shown.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure, formula_of, inchi_of, names_of, parse_structure, rdkit_errors
from mkl_sop.chem.tautomers import Mol, canonical_form, settle
from mkl_sop.support.arrays import Floats
from mkl_sop.support.compiled import compiled

_NAMES = ("smiles", "inchikey", "tautomer_key")
_STRUCTURES_KEPT = 20_000


class LazyStructure(Structure):
    """A neutral structure that computes its SMILES, InChIKey and tautomer key when they are first read."""

    _text: str
    connectivity_hash: int

    def __init__(self, text: str, formula: Formula, fingerprint: Fingerprint, connectivity_hash: int) -> None:
        vars(self).update(
            _text=text,
            formula=formula,
            charge=0,
            fingerprint=fingerprint,
            connectivity_hash=connectivity_hash,
        )

    def __getattr__(self, name: str) -> Any:
        if name not in _NAMES:
            raise AttributeError(name)
        with rdBase.BlockLogs():
            mol = parse_structure(self._text)
            # Fragmenting needs only the SMILES, and that needs no InChI unless a hydrogen moves.
            if name == "smiles" and settle(mol) is mol:
                vars(self)[name] = Chem.MolToSmiles(mol)
            else:
                vars(self).update(zip(_NAMES, names_of(mol)[0], strict=True))
        return getattr(self, name)

    @property
    def identity(self) -> str:
        """The SMILES as it was given, which tells merged candidates apart without computing an InChI."""
        return self._text

    @property
    def is_inner_salt(self) -> bool:
        """Always false, as a plain SMILES has no charges outside nitro groups."""
        return False

    def is_same_compound(self, other: Structure) -> bool:
        """Return whether both are one compound. Keys are computed only if their connectivities agree."""
        return self.connectivity_hash == connectivity_hash_of(other) and super().is_same_compound(other)


# The lists of features of one mass have most of their rows in common.
@lru_cache(maxsize=_STRUCTURES_KEPT)
def standardise_lazily(text: str, definition: FingerprintDefinition) -> LazyStructure:
    """Return the structure of a SMILES that `is_plain`, as `standardise` does, but defer its keys."""
    with rdkit_errors(text):
        mol = parse_structure(text)
        settled = settle(mol)
        fingerprint = definition.compute(canonical_form(settled, lambda: inchi_of(settled)))
        return LazyStructure(text, formula_of(mol), fingerprint, _connectivity_hash(mol))


def connectivity_hash_of(structure: Structure) -> int:
    """Return a hash of the heavy atoms and their connections, which all drawings of a compound share."""
    return (
        structure.connectivity_hash
        if isinstance(structure, LazyStructure)
        else _connectivity_hash_of_smiles(structure.smiles)
    )


@lru_cache(maxsize=1024)
def _connectivity_hash_of_smiles(smiles: str) -> int:
    with rdBase.BlockLogs():
        return _connectivity_hash(Chem.MolFromSmiles(smiles, sanitize=False))


def _connectivity_hash(mol: Mol) -> int:
    return _hashed(Chem.GetDistanceMatrix(mol, useAtomWts=True))


@compiled
def _hashed(distances: Floats) -> int:
    """Return a hash of a matrix of distances in bonds that does not depend on the order of the atoms.

    The diagonal holds 6 divided by each atom's atomic number.
    """
    total = np.uint64(0)
    for atom in range(len(distances)):
        around = np.uint64(1000 * distances[atom, atom])
        for other in range(len(distances)):
            around += _scrambled(np.uint64(1e6 * distances[atom, other] + 1000 * distances[other, other]))
        total += _scrambled(around)
    return int(np.int64(total))


@compiled
def _scrambled(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)

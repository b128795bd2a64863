"""Which atoms of a molecule each code of its fingerprint stands for."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from rdkit import Chem, rdBase
from rdkit.Chem import MACCSkeys, rdFingerprintGenerator

from mkl_sop.chem.fingerprints import FingerprintDefinition, Part, generator, smarts_query
from mkl_sop.chem.structures import fingerprinted_form
from mkl_sop.chem.tautomers import Mol

Places: TypeAlias = dict[int, list[tuple[int, ...]]]


def locate_substructures(mol: Mol, definition: FingerprintDefinition) -> Places:
    """Return for each fingerprint code the atoms of each occurrence in `mol`, a standardised structure."""
    with rdBase.BlockLogs():
        form, atom_of = form_and_atoms(mol)
        return {
            definition.code(index, code): places
            if form is mol
            else [tuple(atom_of[atom] for atom in atoms) for atoms in places]
            for index, part in enumerate(definition.parts if atom_of else ())
            for code, places in _locate(part, form).items()
        }


def form_and_atoms(mol: Mol) -> tuple[Mol, Sequence[int]]:
    """Return the tautomer that is scored and, for each of its atoms, the index of that atom in `mol`.

    The indices are empty if the two cannot be matched.
    """
    form = fingerprinted_form(mol)
    if form is mol:
        return form, range(mol.GetNumAtoms())
    loose = Chem.AdjustQueryParameters.NoAdjustments()
    loose.makeBondsGeneric = True
    return form, mol.GetSubstructMatch(Chem.AdjustQueryProperties(form, loose))


def in_surroundings(mol: Mol, atoms: Sequence[int]) -> str:
    """Return these atoms as SMILES, with a * for each neighbour.

    The words "in a ring" follow if the atoms lie in a non-aromatic ring, and the SMILES shows no ring.
    """
    inner = [mol.GetAtomWithIdx(atom) for atom in atoms]
    bonds = {bond.GetIdx() for atom in inner for bond in atom.GetBonds()}
    symbols = ["*"] * mol.GetNumAtoms()
    for atom in inner:
        symbols[atom.GetIdx()] = atom.GetSmarts(isomericSmiles=False)
    text = Chem.MolFragmentToSmiles(
        mol, sorted({*atoms, *_ends(mol, bonds)}), sorted(bonds), symbols, isomericSmiles=False
    )
    is_in_ring = any(atom.IsInRing() and not atom.GetIsAromatic() for atom in inner)
    return str(text) + " in a ring" * (is_in_ring and "1" not in text)


def _locate(part: Part, mol: Mol) -> Places:
    if part.kind in ("maccs", "smarts"):
        patterns = dict(enumerate(part.patterns, 1)) or {
            key: pattern[0] for key, pattern in MACCSkeys.smartsPatts.items()
        }
        present = (code for code in part.count(mol) if patterns.get(code, "?") != "?")
        return {code: list(mol.GetSubstructMatches(smarts_query(patterns[code]))) for code in present}
    found = rdFingerprintGenerator.AdditionalOutput()
    found.AllocateBitInfoMap()
    found.AllocateBitPaths()
    generator(part.kind, part.reach).GetSparseCountFingerprint(mol, additionalOutput=found)
    if part.kind == "paths":
        return {code: [_ends(mol, path) for path in paths] for code, paths in found.GetBitPaths().items()}
    if part.kind == "atom-pairs":
        return {code: list(pairs) for code, pairs in found.GetBitInfoMap().items()}
    distances = Chem.GetDistanceMatrix(mol)
    return {
        code: [tuple((distances[centre] <= radius).nonzero()[0].tolist()) for centre, radius in places]
        for code, places in found.GetBitInfoMap().items()
    }


def _ends(mol: Mol, bonds: Iterable[int]) -> tuple[int, ...]:
    chosen = map(mol.GetBondWithIdx, bonds)
    return tuple(sorted({end for bond in chosen for end in (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())}))

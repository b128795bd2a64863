"""A molecule as the network reads it: its atoms, bonds, cuts and fragment structures as rows of embeddings.

Stored networks depend on what each row means: changed features need a new model format.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from rdkit import Chem

from mkl_sop.chem.cleavage import Cleavage, cleave_molecule
from mkl_sop.chem.structures import scored_form
from mkl_sop.chem.tautomers import Mol
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

# How many values each feature of an atom has.
_ATOM_FEATURES = {
    "element": 12,
    "hydrogens": 4,
    "aromatic": 2,
    "neighbours": 5,
    "smallest ring": 8,
    "rings": 4,
    "charge": 3,
    "basic": 2,
    "acidic": 2,
    "hybridisation": 5,
}
_ATOM_SIZES = np.array(list(_ATOM_FEATURES.values()))
_ELEMENT_ROWS = np.zeros(128, np.int64)
_ELEMENT_ROWS[[6, 7, 8, 9, 15, 16, 17, 35, 53, 14, 5]] = np.arange(1, 12)
_FIRST_ATOM_ROWS = _ATOM_SIZES.cumsum() - _ATOM_SIZES
ATOM_ROWS = int(_ATOM_SIZES.sum())
# Single, aromatic, double or triple, each in no ring, in one or in more.
BOND_ROWS = 12
_ORDER_ROWS = np.array([0, 0, 0, 1, 2, 2, 3, 3, 3])
# In the tables of sides and of contents, the rows from these on stand for formulas, by hash.
CUT_ROWS, COARSE_CONTENT_ROWS = 32, 560
_SMALL_SIDE, _SMALL_STRUCTURE = 8, 12
FORMULA_HASHES = 4096


@dataclass(frozen=True, eq=False)
class MoleculeGraph:
    """A molecule's cleavage, with the embedding rows of its atoms, bonds, sides and fragment structures."""

    cleavage: Cleavage
    atoms: Integers
    """Atoms × features."""
    bonds: Integers
    """Each bond in both directions: its first atom, its second atom, and its kind."""
    side_bonds: Integers
    """Sides × 2: the bonds that are cut, from the atom that stays. A chain cut's second is −1."""
    cuts: Integers
    """Sides × 1: the shape of the cut."""
    side_formulas: Integers
    """Sides × 2: the hashes of the lost and of the kept formula, or −1 where that is large."""
    contents: Integers
    """Fragment structures × 3: coarse features of what each holds."""
    content_formulas: Integers
    """Fragment structures × 2: the hashes of its formula and of all that it has lost, or −1."""
    formulas: Integers
    """For each fragment structure, the code of its heavy atoms."""
    hydrogens: Integers
    """For each fragment structure, the hydrogens that its atoms have in the molecule."""


@lru_cache(maxsize=2048)
def graph_of(smiles: str) -> MoleculeGraph:
    """Fragment a structure in silico, and return its graph.

    The graph is of the tautomer that is fingerprinted, so the way a structure was drawn does not matter.
    """
    mol = scored_form(smiles)
    cleavage = cleave_molecule(mol)
    orders, cut_bonds, traits = cleavage.orders, cleavage.bonds, (cleavage.lost_traits, cleavage.traits)
    smallest_ring, rings_of_atom, rings_of_bond = _rings(mol)
    bonds, side_bonds = _bond_rows(orders, rings_of_bond, cut_bonds)
    return MoleculeGraph(
        cleavage,
        _atom_rows(cleavage, smallest_ring, rings_of_atom),
        bonds,
        side_bonds,
        *_side_rows(cut_bonds, Chem.GetDistanceMatrix(mol), *traits),
        *_content_rows(cleavage.structures, cut_bonds, orders, *traits),
    )


def _rings(mol: Mol) -> tuple[list[int], list[int], Integers]:
    """Return each atom's smallest ring size less 2, or 0; and how many rings each atom and bond is in."""
    count = mol.GetNumAtoms()
    smallest, of_atom, of_bond = [0] * count, [0] * count, np.zeros((count, count), np.int32)
    for ring in sorted(mol.GetRingInfo().AtomRings(), key=len, reverse=True):
        for place, atom in enumerate(ring):
            smallest[atom] = len(ring) - 2
            of_atom[atom] += 1
            of_bond[atom, ring[place - 1]] += 1
    return smallest, of_atom, of_bond + of_bond.T


def _atom_rows(cleavage: Cleavage, smallest_ring: list[int], rings: list[int]) -> Integers:
    numbers, hydrogens, is_aromatic = cleavage.atoms.T
    charges, hybridisations = cleavage.atom_states.T
    features = [
        _ELEMENT_ROWS[numbers],
        hydrogens,
        is_aromatic,
        (cleavage.orders > 0).sum(axis=1),
        smallest_ring,
        rings,
        charges + 1,
        *cleavage.atom_traits[:, 6:].T,
        hybridisations - 1,
    ]
    values = np.minimum(np.maximum(np.array(features).T, 0), _ATOM_SIZES - 1)
    return np.ascontiguousarray(values + _FIRST_ATOM_ROWS, np.int32)


@compiled
def _bond_rows(orders: Integers, rings: Integers, cut_bonds: Integers) -> tuple[Integers, Integers]:
    """Return a graph's `bonds` and `side_bonds`."""
    bonds, count = np.empty((orders.size, 3), np.int32), 0
    bond_between = np.empty(orders.shape, np.int32)
    for first in range(len(orders)):
        for second in range(len(orders)):
            if orders[first, second]:
                kind = 3 * _ORDER_ROWS[min(orders[first, second], 8)] + min(rings[first, second], 2)
                bonds[count, 0], bonds[count, 1], bonds[count, 2] = first, second, kind
                bond_between[first, second] = count
                count += 1
    side_bonds = np.empty((len(cut_bonds), 2), np.int32)
    for side in range(len(cut_bonds)):
        for which in range(2):
            stays, leaves = cut_bonds[side, which, 0], cut_bonds[side, which, 1]
            side_bonds[side, which] = bond_between[stays, leaves] if stays >= 0 else -1
    return bonds[:count].copy(), side_bonds


@compiled
def _hashed(kind: int, formula: int, hydrogens: int) -> int:
    # Signed overflow is undefined in compiled code, and unsigned wraps around.
    code = (np.uint64(formula) + np.uint64(1000 * kind + hydrogens)) * np.uint64(0x2545F4914F6CDD1D)
    return int((code >> np.uint64(40)) % np.uint64(FORMULA_HASHES))


@compiled
def _side_rows(
    bonds: Integers, distances: Floats, lost: Integers, whole: Integers
) -> tuple[Integers, Integers]:
    """Return a graph's `cuts` and `side_formulas`.

    A ring cut's shape is how far apart its bonds lie, on the side that stays and on the other.
    """
    cuts, formulas = np.zeros((len(bonds), 1), np.int32), np.full((len(bonds), 2), -1, np.int32)
    for side in range(len(bonds)):
        is_ring = int(bonds[side, 1, 0] >= 0)
        if is_ring:
            staying = distances[bonds[side, 0, 0], bonds[side, 1, 0]]
            leaving = distances[bonds[side, 0, 1], bonds[side, 1, 1]]
            cuts[side, 0] = 1 + 5 * int(min(staying, 4.0)) + int(min(leaving, 4.0))
        if lost[side, 2] <= _SMALL_SIDE:
            formulas[side, 0] = _hashed(is_ring, lost[side, 1], lost[side, 0])
        if whole[2] - lost[side, 2] <= _SMALL_SIDE:
            formulas[side, 1] = _hashed(2 + is_ring, whole[1] - lost[side, 1], whole[0] - lost[side, 0])
    return cuts, formulas


@compiled
def _content_rows(
    structures: Integers, bonds: Integers, orders: Integers, lost: Integers, whole: Integers
) -> tuple[Integers, Integers, Integers, Integers]:
    """Return a graph's `contents`, `content_formulas`, `formulas` and `hydrogens`.

    The columns of `lost` and `whole` are the cleavage's `TRAITS`.
    """
    broken_orders = np.zeros(len(bonds) + 1, np.int64)
    for side in range(len(bonds)):
        for which in range(2):
            if bonds[side, which, 0] >= 0:
                broken_orders[side] += orders[bonds[side, which, 0], bonds[side, which, 1]]
    count, held = len(structures), whole.copy()
    contents, hashes = np.empty((count, 3), np.int16), np.full((count, 2), -1, np.int16)
    formulas, hydrogens = np.empty(count, np.int64), np.empty(count, np.int16)
    for structure in range(count):
        first, second, third = structures[structure, 0], structures[structure, 1], structures[structure, 2]
        for trait in range(len(whole)):
            held[trait] = whole[trait] - lost[first, trait] - lost[second, trait] - lost[third, trait]
        hydrogens[structure], formulas[structure], size = held[0], held[1], held[2]
        further_cuts = int(second >= 0) + int(third >= 0)
        broken = broken_orders[first] + broken_orders[second] + broken_orders[third]
        atoms = (min(held[3], 2) * 4 + min(held[4], 3)) * 3 + min(held[5] // 5, 2)
        # Whether the molecule has a basic site and the structure keeps one, and likewise an acidic site.
        sites = 3 * (min(held[6], 1) + min(whole[6], 1)) + min(held[7], 1) + min(whole[7], 1)
        # The three features have 42, 192 and 324 values.
        contents[structure, 0] = 14 * further_cuts + min(broken, 13)
        contents[structure, 1] = 42 + 8 * min(size, 10 + size // 5, 23) + min(8 * size // whole[2], 7)
        contents[structure, 2] = 234 + 9 * atoms + sites
        if size <= _SMALL_STRUCTURE:
            hashes[structure, 0] = _hashed(4, held[1], held[0])
        if further_cuts and whole[2] - size <= _SMALL_SIDE:
            hashes[structure, 1] = _hashed(5, whole[1] - held[1], whole[0] - held[0])
    return contents, hashes, formulas, hydrogens

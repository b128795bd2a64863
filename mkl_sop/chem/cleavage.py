"""In-silico fragmentation: the fragment structures that cleaving a molecule's bonds can give.

A cut is one chain bond, or two bonds of a ring, whose breaking splits the molecule. It has two sides. A
fragment structure is what remains when one to three sides that do not overlap are lost.
"""

from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from rdkit import Chem

from mkl_sop.chem.formula import ATOMIC_NUMBER
from mkl_sop.chem.structures import scored_form
from mkl_sop.chem.tautomers import Mol
from mkl_sop.support.arrays import Integers
from mkl_sop.support.compiled import compiled, inlined

# These limits bound the time for any molecule. Cuts of chain bonds, and fragment structures with fewer cuts,
# are listed first, so the limits drop the others. A third cut is made only if all three are in chains.
MOST_SIDES = 800
MOST_FRAGMENT_STRUCTURES = 12_000
MOST_CUTS = 3
# Quantities that add up over atoms. "formula" is a 64-bit code of the heavy atoms, and the others are counts.
TRAITS = ("hydrogens", "formula", "heavy atoms", "N", "O", "aromatic", "basic", "acidic")
_BASIC = Chem.MolFromSmarts("[$([NX3;!$(N[!C]);!$(NC=[O,S])]),$([NX2]=C),$([nX2]),$([N+;!$(N[O-])])]")
_ACIDIC = Chem.MolFromSmarts("[$([OH,O-][C,S,P]=O),$([OH]c),$([NH,NH2][C,S]=O),$([nH])]")


@dataclass(frozen=True, eq=False)
class Cleavage:
    """A molecule's graph, the sides of its cuts, and the fragment structures that these give."""

    atoms: Integers
    """A row for each heavy atom: its atomic number, hydrogens, and whether it is aromatic."""
    atom_states: Integers
    """A row for each heavy atom: its charge and its hybridisation."""
    atom_traits: Integers
    """Atoms × `TRAITS`."""
    orders: Integers
    """Atoms × atoms: 0, or twice the bond's order."""
    lost_atoms: np.ndarray
    """Sides × atoms: whether the atom leaves with that side. Sides 2i and 2i + 1 belong to one cut."""
    bonds: Integers
    """Sides × 2 × (the atom that stays, the atom that leaves). A chain cut's second bond is (−1, −1)."""
    lost_traits: Integers
    """Sides × `TRAITS`, and a last row of zeros that stands for no side."""
    traits: Integers
    """The `TRAITS` of the whole molecule."""
    structures: Integers
    """Fragment structures × `MOST_CUTS`: the sides that each has lost, padded with −1."""

    def atoms_of(self, structure: int) -> list[int]:
        """Return the indices of the atoms that remain in a row of `structures`."""
        sides = self.structures[structure]
        return list(np.flatnonzero(~self.lost_atoms[sides[sides >= 0]].any(axis=0)).tolist())


_ELEMENT_CODES = np.random.Generator(np.random.PCG64(0)).bit_generator.random_raw(128).view(np.int64)
_TRAITS_OF_ELEMENT = np.zeros((128, len(TRAITS)), np.int64)
_TRAITS_OF_ELEMENT[:, 1], _TRAITS_OF_ELEMENT[1:, 2] = _ELEMENT_CODES, 1
_TRAITS_OF_ELEMENT[7, 3] = _TRAITS_OF_ELEMENT[8, 4] = 1


@cache
def heavy_formula_codes(elements: tuple[str, ...]) -> Integers:
    """Return a 64-bit code for each element, and 0 for hydrogen.

    A row of element counts times these codes gives the trait "formula".
    """
    return np.array([0 if symbol == "H" else _ELEMENT_CODES[ATOMIC_NUMBER[symbol]] for symbol in elements])


def formula_codes(counts: Integers, elements: tuple[str, ...]) -> Integers:
    """Return a 64-bit code for each row of element counts. The second element must be hydrogen."""
    return np.asarray(counts @ codes_with_hydrogen(elements))


@cache
def codes_with_hydrogen(elements: tuple[str, ...]) -> Integers:
    """Return `heavy_formula_codes`, but with the code 1 for hydrogen, which must be the second element."""
    return np.asarray(heavy_formula_codes(elements) + (np.arange(len(elements)) == 1))


def cleave(smiles: str) -> Cleavage:
    """Return the cuts and fragment structures of a standardised SMILES.

    The tautomer that is fingerprinted is cleaved, so the way a structure was drawn does not matter.
    """
    return cleave_molecule(scored_form(smiles))


def cleave_molecule(mol: Mol) -> Cleavage:
    """Return the cuts and fragment structures of a molecule as it is drawn, with its own atom numbers."""
    described = [
        (
            atom.GetAtomicNum(),
            atom.GetTotalNumHs(),
            atom.GetIsAromatic(),
            atom.GetFormalCharge(),
            atom.GetHybridization(),
        )
        for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
    ]
    table = np.fromiter(chain.from_iterable(described), np.int64).reshape(len(described), -1)
    atoms, states = table[:, :3].copy(), table[:, 3:]
    orders = (2 * Chem.GetAdjacencyMatrix(mol, useBO=True)).astype(np.int8)
    traits = _TRAITS_OF_ELEMENT[atoms[:, 0]]
    traits[:, 0], traits[:, 5] = atoms[:, 1], atoms[:, 2]
    for column, pattern in ((6, _BASIC), (7, _ACIDIC)):
        for (atom,) in mol.GetSubstructMatches(pattern):
            traits[atom, column] = 1
    lost_atoms, bonds, rings = _sides(orders)
    lost_traits = np.zeros((len(lost_atoms) + 1, len(TRAITS)), np.int64)
    np.matmul(lost_atoms, traits, out=lost_traits[:-1])
    return Cleavage(
        atoms,
        states,
        traits,
        orders,
        lost_atoms,
        bonds,
        lost_traits,
        traits.sum(axis=0),
        _fragment_structures(lost_atoms, bonds, rings),
    )


@compiled
def _sides(orders: Integers) -> tuple[np.ndarray, Integers, Integers]:
    """Return each side's lost atoms, broken bonds and ring label, from the matrix of bond orders.

    Each bond is labelled with the rings of a spanning tree that run through it. A chain bond has none, and
    two ring bonds are a cut exactly if their labels are equal.
    """
    count = len(orders)
    parents, visited, reached = np.full(count, -1), np.zeros(count, np.int64), 1
    parents[0] = 0
    for place in range(count):
        for other in range(count):
            if place < reached and orders[visited[place], other] and parents[other] < 0:
                parents[other], visited[reached] = visited[place], other
                reached += 1
    labels, below = np.zeros(count, np.int64), np.zeros((count, count), np.bool_)
    edges, rings = [(0, 0, 0)][:0], 0
    for atom in range(count):
        below[atom, atom] = True
        for other in range(atom):
            if orders[atom, other] and parents[atom] != other and parents[other] != atom:
                ring = 1 << (rings % 62)
                labels[atom], labels[other], rings = labels[atom] ^ ring, labels[other] ^ ring, rings + 1
                edges.append((atom, other, ring))
    for place in range(reached - 1, 0, -1):
        atom = visited[place]
        labels[parents[atom]] ^= labels[atom]
        for other in range(count):
            below[parents[atom], other] |= below[atom, other]
        edges.append((atom, parents[atom], labels[atom]))
    cuts = [(first, -1) for first in range(len(edges)) if edges[first][2] == 0]
    for first in range(len(edges)):
        for second in range(first):
            if edges[first][2] and edges[first][2] == edges[second][2]:
                cuts.append((first, second))
    sides = min(2 * len(cuts), MOST_SIDES)
    lost, bonds = np.zeros((sides, count), np.bool_), np.full((sides, 2, 2), -1)
    ring_labels = np.zeros(sides, np.int64)
    for side in range(0, sides, 2):
        cut = cuts[side // 2]
        ring_labels[side] = ring_labels[side + 1] = edges[cut[0]][2]
        for edge in cut:
            if edge >= 0 and parents[edges[edge][0]] == edges[edge][1]:
                for atom in range(count):
                    lost[side, atom] ^= below[edges[edge][0], atom]
        for atom in range(count):
            lost[side + 1, atom] = not lost[side, atom]
        for which in range(2):
            if cut[which] >= 0:
                one, other, _ = edges[cut[which]]
                stays, leaves = (other, one) if lost[side, one] else (one, other)
                bonds[side, which, 0] = bonds[side + 1, which, 1] = stays
                bonds[side, which, 1] = bonds[side + 1, which, 0] = leaves
    return lost, bonds, ring_labels


@inlined
def _cuts_into(bonds: Integers, side: int, lost: np.ndarray, other: int) -> bool:
    """Whether a bond of one side ends in an atom that the other loses."""
    for which in range(2):
        if bonds[side, which, 0] >= 0 and (
            lost[other, bonds[side, which, 0]] or lost[other, bonds[side, which, 1]]
        ):
            return True
    return False


@compiled
def _fragment_structures(lost: np.ndarray, bonds: Integers, rings: Integers) -> Integers:
    """Return the sets of one to three sides that can be lost together, a row each, padded with −1.

    Three sides are lost only if all are of chain cuts.
    """
    count = len(lost)
    apart = np.zeros((count, count), np.bool_)
    for side in range(count):
        for other in range(side):
            # Two cuts of one ring would leave two structures.
            is_same_ring = rings[side] != 0 and rings[side] == rings[other]
            apart[side, other] = not (
                is_same_ring or _cuts_into(bonds, side, lost, other) or _cuts_into(bonds, other, lost, side)
            )
    structures, used, chain_sides = np.empty((MOST_FRAGMENT_STRUCTURES, MOST_CUTS), np.int16), count, 0
    for side in range(count):
        structures[side, 0], structures[side, 1], structures[side, 2] = side, -1, -1
        chain_sides += bonds[side, 1, 0] < 0
        for other in range(side):
            if apart[side, other] and used < MOST_FRAGMENT_STRUCTURES:
                structures[used, 0], structures[used, 1], structures[used, 2] = side, other, -1
                used += 1
    for side in range(chain_sides):
        for other in range(side):
            for third in range(other if apart[side, other] else 0):
                if apart[side, third] and apart[other, third] and used < MOST_FRAGMENT_STRUCTURES:
                    structures[used, 0], structures[used, 1], structures[used, 2] = side, other, third
                    used += 1
    return structures[:used].copy()

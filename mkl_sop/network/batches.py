"""Several molecules, each with the fragments to be explained, as the arrays that the network takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from mkl_sop.chem.valence import atom_masses
from mkl_sop.network.graphs import COARSE_CONTENT_ROWS, MoleculeGraph
from mkl_sop.network.outcomes import OUTCOMES, find_matches
from mkl_sop.network.vocabulary import Vocabulary
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled


@dataclass(frozen=True, eq=False)
class Targets:
    """The fragments whose probabilities are wanted. The isomers of one formula share them."""

    fragments: Fragments
    entries: Integers
    """The vocabulary's entries that the precursor can give."""
    places: Integers
    """Fragments × 2: the place among those entries of each as an ion and as a loss, or −1."""

    @classmethod
    def of(cls, fragments: Fragments, vocabulary: Vocabulary) -> "Targets":
        """Return the fragments as targets, each looked up in the vocabulary as an ion and as a loss."""
        entries, own = (
            vocabulary.within(fragments.precursor, fragments.elements),
            vocabulary.entries_of(fragments),
        )
        return cls(fragments, entries, np.where(own < 0, -1, np.searchsorted(entries, own)))


@dataclass(frozen=True, eq=False)
class Molecule:
    """One input of the network: a structure's graph, its kind of ion, and the fragments to explain."""

    graph: MoleculeGraph
    ion_rows: tuple[int, int]
    targets: Targets

    @cached_property
    def matches(self) -> tuple[Integers, Integers]:
        """The fragment structures that explain any target, and the rows of `find_matches`.

        In those rows, a structure is given by its place in the first array.
        """
        fragments = self.targets.fragments
        matches = find_matches(self.graph, fragments.counts, fragments.elements)
        return _renumbered(matches), matches


def spectrum_shape(fragments: Fragments) -> Floats:
    """Return six features of a spectrum that indicate its collision energy, each from about −1 to 1.

    They are the fragments' weighted mean mass, highest intensity, number and lowest mass, the precursor's
    mass, and the fragments' highest mass. The spectrum must have at least one fragment.
    """
    masses = atom_masses(fragments.elements)
    mz, precursor, weights = fragments.counts @ masses, fragments.precursor @ masses, fragments.intensity**0.5
    return np.array(
        [
            4 * (weights @ mz / weights.sum() / precursor - 0.5),
            0.5 * np.log(fragments.intensity.max()) + 0.5,
            np.log(len(mz)) - 2.5,
            2 * np.log(mz.min() / 90),
            2 * np.log(precursor / 330),
            3 * (mz.max() / precursor - 0.75),
        ],
        np.float32,
    )


class Batch:
    """The graphs and targets of several molecules, joined into the index arrays of one forward pass.

    Each array of rows points into the batch's atoms, bonds, sides or structures, with −1 for none. An array
    of bounds has each molecule's first row, and then the total.
    """

    def __init__(self, molecules: Sequence[Molecule]) -> None:
        graphs = [molecule.graph for molecule in molecules]
        self.count = len(molecules)
        atom_bounds, bond_bounds, side_bounds = (
            _bounds([getattr(graph, name) for graph in graphs]) for name in ("atoms", "bonds", "cuts")
        )
        self.atoms = np.concatenate([graph.atoms for graph in graphs])
        self.molecule_of_atom = _owners(atom_bounds)
        self.atom_shares = (1 / np.diff(atom_bounds)[:, None]).astype(np.float32)
        self.ions = np.array([molecule.ion_rows for molecule in molecules], np.int32)[
            self.molecule_of_atom[:, 0]
        ]
        ends = _joined([graph.bonds[:, :2] for graph in graphs], atom_bounds)
        self.first_atoms, self.second_atoms = ends[:, :1].copy(), ends[:, 1:].copy()
        self.bond_kinds = np.concatenate([graph.bonds[:, 2:] for graph in graphs])

        self.side_bonds = _joined([graph.side_bonds for graph in graphs], bond_bounds)
        self.side_shapes = np.concatenate([graph.cuts for graph in graphs])
        self.side_formulas = np.concatenate([graph.side_formulas for graph in graphs])
        self.lost_atoms = np.full((side_bounds[-1], np.diff(atom_bounds).max()), -1, np.int32)
        for graph, first_side, first_atom in zip(
            graphs, side_bounds.tolist(), atom_bounds.tolist(), strict=False
        ):
            _list_atoms(graph.cleavage.lost_atoms, first_atom, self.lost_atoms[first_side:])
        # The two sides of a cut are neighbours, and each keeps what the other loses.
        self.other_sides = np.arange(side_bounds[-1], dtype=np.int32)[:, None] ^ 1

        self.structure_bounds = _bounds([graph.contents for graph in graphs])
        self.structures = np.empty((self.structure_bounds[-1], 9), np.int32)
        """Rows of one table: the sides, the molecules, the coarse contents and the hashed formulas."""
        starts = zip(graphs, side_bounds.tolist(), self.structure_bounds.tolist(), strict=False)
        for molecule, (graph, first_side, first_structure) in enumerate(starts):
            _list_structures(
                graph.cleavage.structures,
                graph.contents,
                graph.content_formulas,
                (first_side, int(side_bounds[-1]) + molecule, int(side_bounds[-1]) + self.count),
                self.structures[first_structure:],
            )
        self._add_targets(molecules)

    def _add_targets(self, molecules: Sequence[Molecule]) -> None:
        targets = [molecule.targets for molecule in molecules]
        matched, matches = zip(*(molecule.matches for molecule in molecules), strict=True)
        self.target_bounds = _bounds([own.places for own in targets])
        self.molecule_of_target = _owners(self.target_bounds)
        self.matched = _joined(matched, self.structure_bounds)
        """The structures that explain any target."""
        places = _joined([own[:, :1] for own in matches], _bounds(matched))
        self.structure_of_match = self.matched[places]
        self.outcome_of_match = len(OUTCOMES) * places + np.concatenate([own[:, 2:] for own in matches])
        self.target_of_match = _joined([own[:, 1:2] for own in matches], self.target_bounds)
        self.entry_bounds = _bounds([own.entries for own in targets])
        self.entries = np.concatenate([own.entries for own in targets], dtype=np.int32)[:, None]
        is_listed = np.bincount(self.entries[:, 0]) > 0
        self.distinct_entries = np.flatnonzero(is_listed).astype(np.int32)[:, None]
        self.distinct_of_entry = (is_listed.cumsum(dtype=np.int32) - 1)[self.entries]
        self.molecule_of_entry = _owners(self.entry_bounds)
        self.entries_of_target = _joined([own.places for own in targets], self.entry_bounds)


@compiled
def _renumbered(matches: Integers) -> Integers:
    """Return the distinct structures of matches that are sorted by structure.

    The first column of `matches` is overwritten with each structure's place among those.
    """
    distinct, count = np.empty(len(matches), np.int32), 0
    for row in range(len(matches)):
        if not count or matches[row, 0] != distinct[count - 1]:
            distinct[count] = matches[row, 0]
            count += 1
        matches[row, 0] = count - 1
    return distinct[:count]


@compiled
def _list_atoms(is_lost: np.ndarray, first_atom: int, rows: Integers) -> None:
    for side in range(len(is_lost)):
        for atom in range(is_lost.shape[1]):
            if is_lost[side, atom]:
                rows[side, atom] = first_atom + atom


@compiled
def _list_structures(
    sides: Integers, contents: Integers, formulas: Integers, firsts: tuple[int, int, int], rows: Integers
) -> None:
    """Fill `rows` with one molecule's part of `Batch.structures`.

    `firsts` are the table's rows of the molecule's first side, of the molecule, and of the first content.
    """
    first_side, molecule, first_content = firsts
    for structure in range(len(sides)):
        rows[structure, 3] = molecule
        for place in range(3):
            side = sides[structure, place]
            rows[structure, place] = first_side + side if side >= 0 else -1
            rows[structure, 4 + place] = first_content + contents[structure, place]
        for place in range(2):
            formula = formulas[structure, place]
            rows[structure, 7 + place] = first_content + COARSE_CONTENT_ROWS + formula if formula >= 0 else -1


def _bounds(parts: Sequence[Integers]) -> Integers:
    return np.fromiter(accumulate(map(len, parts), initial=0), np.int32)


def _owners(bounds: Integers) -> Integers:
    """Return a column with the part that each row belongs to."""
    return np.arange(len(bounds) - 1, dtype=np.int32).repeat(np.diff(bounds))[:, None]


def _joined(parts: Sequence[Integers], firsts: Integers) -> Integers:
    """Return the parts' indices in one array, each shifted by its part's entry of `firsts`. −1 stays −1."""
    rows = np.concatenate(parts, dtype=np.int32)
    offsets = firsts[:-1].repeat([part.size for part in parts])
    return np.asarray(rows + (rows >= 0) * offsets.reshape(rows.shape))

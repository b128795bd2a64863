"""The forward pass, for training and for ranking alike. Each result has a column for each energy."""

from dataclasses import dataclass

import numpy as np

from mkl_sop.network.batches import Batch
from mkl_sop.network.operations import Array, Operations
from mkl_sop.network.outcomes import OUTCOMES
from mkl_sop.network.weights import ENERGIES, LAYERS, NetworkWeights
from mkl_sop.support.arrays import Integers


@dataclass(frozen=True, eq=False)
class TargetProbabilities:
    """The probabilities of a batch's target fragments, each array with a column for each energy."""

    matches: Array
    """A row for each match, which is a fragment structure that gives a target by one outcome."""
    by_cuts: Array
    """A row for each target: its probability if no fragment came from a rearrangement."""
    total: Array
    """A row for each target: its probability by cuts and rearrangements together."""


class ForwardPass:
    """The network applied to one batch.

    The constructor computes the probabilities of the fragment structures and of the vocabulary's entries. The
    outcomes are computed only for the structures that are asked for.
    """

    def __init__(self, weights: NetworkWeights, batch: Batch, operations: Operations) -> None:
        self._weights, self.batch, self._do = weights, batch, operations
        atoms = self._atoms()
        pooled = operations.sigmoid(2 * self._linear(atoms, "side.pool") - 2)
        whole = operations.log1p(operations.scatter(pooled, batch.molecule_of_atom, batch.count))
        summary = operations.concatenate([whole, self._means(atoms)], axis=1)
        self._molecules = operations.dropout(operations.silu(self._linear(summary, "molecule.up")))
        self._table = operations.concatenate(
            [
                self._sides(atoms, pooled),
                self._linear(self._molecules, "molecule.down"),
                weights["structure.contents"],
                weights["structure.formulas"],
            ]
        )
        logits = operations.gather_logits(self._table, batch.structures, weights["structure.logits"])
        self.structures = operations.softmax(logits, batch.structure_bounds)
        """The probability of each fragment structure."""
        self.entries = self._entries()
        """The probability of each of the vocabulary's entries that the batch lists."""
        self.rearranged = operations.sigmoid(self._linear(self._molecules, "common.share"))
        """For each molecule, the share of the probability that those entries get."""

    def outcomes(self, structures: Integers) -> Array:
        """Return the probability of each outcome of each of these fragment structures in turn.

        The result is (structures × outcomes) × energies.
        """
        vectors = self._do.gather(self._table, self.batch.structures[structures])
        logits = self._linear(self._do.silu(self._linear(vectors, "outcome.up")), "outcome.logits")
        bounds = len(OUTCOMES) * np.arange(len(structures) + 1, dtype=np.int32)
        return self._do.softmax(logits.reshape((-1, ENERGIES)), bounds)

    def targets(self) -> TargetProbabilities:
        """Return the probability of each target, summed over all the ways in which it can arise."""
        batch, do = self.batch, self._do
        matches = do.gather(self.structures, batch.structure_of_match)
        matches = matches * do.gather(self.outcomes(batch.matched), batch.outcome_of_match)
        by_cuts = do.scatter(matches, batch.target_of_match, len(batch.molecule_of_target))
        common = do.gather(self.entries, batch.entries_of_target)
        share = do.gather(self.rearranged, batch.molecule_of_target)
        return TargetProbabilities(matches, by_cuts, by_cuts + share * (common - by_cuts))

    def _atoms(self) -> Array:
        batch, do = self.batch, self._do
        atoms = self._embedded("input.atoms", batch.atoms) + self._embedded("input.ions", batch.ions)
        for layer in (f"layer{number}" for number in range(LAYERS)):
            own = do.layer_norm(atoms)
            messages = do.gather(own, batch.second_atoms) + self._embedded(f"{layer}.bonds", batch.bond_kinds)
            around = do.scatter(do.silu(messages), batch.first_atoms, len(batch.atoms))
            overall = do.gather(self._linear(self._means(own), f"{layer}.mean"), batch.molecule_of_atom)
            hidden = do.silu(self._linear(own + around + overall, f"{layer}.up"))
            atoms = atoms + do.dropout(self._linear(hidden, f"{layer}.down"))
        return do.layer_norm(atoms)

    def _sides(self, atoms: Array, pooled: Array) -> Array:
        batch, do = self.batch, self._do
        bonds = do.gather(self._linear(atoms, "cut.stays"), batch.first_atoms)
        bonds = bonds + do.gather(self._linear(atoms, "cut.leaves"), batch.second_atoms)
        bonds = self._linear(do.silu(bonds + self._embedded("cut.bonds", batch.bond_kinds)), "cut.down")
        lost = do.log1p(do.gather(pooled, batch.lost_atoms))
        sides = (
            do.gather(bonds, batch.side_bonds)
            + self._linear(lost, "side.lost")
            + self._linear(do.gather(lost, batch.other_sides), "side.kept")
            + self._embedded("side.shapes", batch.side_shapes)
            + self._embedded("side.formulas", batch.side_formulas)
        )
        return self._linear(do.dropout(do.silu(sides)), "side.down")

    def _entries(self) -> Array:
        batch, do = self.batch, self._do
        queries = self._linear(self._molecules, "common.queries").reshape((batch.count * ENERGIES, -1))
        products = (self._embedded("common.entries", batch.distinct_entries) @ queries.T).reshape(
            (-1, ENERGIES)
        )
        logits = do.gather(products, batch.count * batch.distinct_of_entry + batch.molecule_of_entry)
        return do.softmax(logits + self._embedded("common.bias", batch.entries), batch.entry_bounds)

    def _means(self, atoms: Array) -> Array:
        batch = self.batch
        return self._do.scatter(atoms, batch.molecule_of_atom, batch.count) * batch.atom_shares

    def _linear(self, inputs: Array, name: str) -> Array:
        return self._do.linear(inputs, self._weights[name])

    def _embedded(self, name: str, rows: Integers) -> Array:
        return self._do.gather(self._weights[name], rows)


def energy_shares(weights: NetworkWeights, shapes: Array, operations: Operations) -> Array:
    """Return each spectrum's mix of the energies, spectra × energies, from its row of `spectrum_shape`."""
    hidden = operations.silu(operations.linear(shapes, weights["energy.shapes"]))
    logits = operations.linear(hidden, weights["energy.logits"]).reshape((-1, 1))
    bounds = ENERGIES * np.arange(len(shapes) + 1, dtype=np.int32)
    return operations.softmax(logits, bounds).reshape((-1, ENERGIES))

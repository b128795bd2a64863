"""The fragments that the network finds likeliest for a structure, alone or beside a measured spectrum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.cleavage import formula_codes
from mkl_sop.chem.structures import Structure
from mkl_sop.network.forward import ForwardPass
from mkl_sop.network.graphs import MoleculeGraph, graph_of
from mkl_sop.network.network import MOLECULES_PER_BATCH, FragmentedIon, Network, one_thread
from mkl_sop.network.operations import scatter
from mkl_sop.network.outcomes import OUTCOMES
from mkl_sop.network.simulation import as_spectrum, entry_counts, is_fragment, no_fragments, outcome_counts
from mkl_sop.network.weights import ENERGIES
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.parallel import batches

# A peak's height is the square of its probability, so the many unlikely structures and entries do not show.
_LIKELIEST, _NEGLIGIBLE = 100, 1e-5
_EVERY_ENERGY = np.full(ENERGIES, 1 / ENERGIES, np.float32)


@dataclass(frozen=True, eq=False)
class Interpretation:
    """How one structure explains a measured spectrum, and the spectrum that is predicted for it."""

    probabilities: Floats
    """The probability of each measured fragment."""
    likeliest_structures: dict[int, list[int]]
    """The atoms of the likeliest fragment structure, by the row of each measured fragment that has one."""
    predicted: Fragments | None = None
    """The predicted spectrum, at the mix of energies that the measured fragments suggest."""


def interpret(
    network: Network, isomers: Sequence[str], ion: FragmentedIon, precursor_mz: float
) -> list[Interpretation]:
    """Return an `Interpretation` of the ion's measured fragments for each of the isomers' SMILES.

    Without any measured fragment, the spectra are predicted at the network's typical energies.
    """
    energies = network.energies_of(ion.fragments) if len(ion.fragments.counts) else network.typical_energies
    interpretations: list[Interpretation] = []
    with one_thread():
        for forward in network.passes([(isomers, ion)]):
            graphs = list(map(graph_of, isomers[len(interpretations) :][: forward.batch.count]))
            targets = forward.targets()
            measured = targets.total.reshape(len(graphs), -1, ENERGIES)
            for molecule, structures in enumerate(
                _likeliest_structures(forward, graphs, targets.matches @ energies)
            ):
                counts, by_energy = _likeliest_fragments(network, forward, molecule, graphs[molecule], ion)
                merged, by_energy = _merged(ion, measured[molecule], counts, by_energy)
                predicted = as_spectrum(merged, (by_energy @ energies).astype(float), precursor_mz)
                interpretations.append(Interpretation(measured[molecule] @ energies, structures, predicted))
    return interpretations


def fragments_by_energy(
    network: Network, asked: Sequence[tuple[Structure, Adduct]]
) -> Iterator[tuple[FragmentedIon, Floats]]:
    """Yield for each structure and adduct its likeliest fragments, and their probabilities.

    The probabilities are fragments × energies.
    """
    for some in batches(asked, MOLECULES_PER_BATCH):
        ions = [FragmentedIon(adduct, own.charge, no_fragments(own, adduct)) for own, adduct in some]
        with one_thread():
            (forward,) = network.passes(
                [([own.smiles], ion) for (own, _), ion in zip(some, ions, strict=True)]
            )
        for molecule, ((structure, _), ion) in enumerate(zip(some, ions, strict=True)):
            graph = graph_of(structure.smiles)
            counts, by_energy = _likeliest_fragments(network, forward, molecule, graph, ion)
            yield _merged(ion, by_energy[:0], counts, by_energy)


def _likeliest_structures(
    forward: ForwardPass, graphs: list[MoleculeGraph], of_matches: Floats
) -> Iterator[dict[int, list[int]]]:
    batch, order = forward.batch, np.argsort(of_matches, kind="stable")
    pairs = batch.target_of_match[order, 0].tolist(), batch.structure_of_match[order, 0].tolist()
    structure_of = dict(zip(*pairs, strict=True))
    for molecule, graph in enumerate(graphs):
        first_structure = batch.structure_bounds[molecule]
        yield {
            row: graph.cleavage.atoms_of(structure_of[target] - first_structure)
            for row, target in enumerate(range(*batch.target_bounds[molecule : molecule + 2]))
            if target in structure_of
        }


def _likeliest_fragments(
    network: Network, forward: ForwardPass, molecule: int, graph: MoleculeGraph, ion: FragmentedIon
) -> tuple[Integers, Floats]:
    """Return one molecule's likeliest formulas, which may repeat, and their probabilities by energy."""

    def likeliest(probabilities: Floats, bounds: Integers) -> Integers:
        own = probabilities[bounds[molecule] : bounds[molecule + 1]] @ _EVERY_ENERGY
        least = np.partition(own, -_LIKELIEST)[-_LIKELIEST] if len(own) > _LIKELIEST else 0
        return np.asarray(bounds[molecule] + np.flatnonzero(own >= least))

    batch, rearranged = forward.batch, forward.rearranged[molecule]
    structures = likeliest(forward.structures, batch.structure_bounds)
    entries = likeliest(forward.entries, batch.entry_bounds)
    by_cuts = forward.structures[structures].repeat(len(OUTCOMES), axis=0) * forward.outcomes(structures)
    counts = [
        outcome_counts(graph, structures - batch.structure_bounds[molecule], ion.fragments.elements),
        entry_counts(network.vocabulary, batch.entries[entries, 0], ion.fragments),
    ]
    probabilities = np.vstack([(1 - rearranged) * by_cuts, rearranged * forward.entries[entries]])
    kept = np.flatnonzero(probabilities @ _EVERY_ENERGY > _NEGLIGIBLE)
    return np.vstack(counts).take(kept, axis=0), probabilities.take(kept, axis=0)


def _merged(
    ion: FragmentedIon, measured: Floats, counts: Integers, probabilities: Floats
) -> tuple[FragmentedIon, Floats]:
    """Join the measured and the predicted fragments, and add up the probabilities of equal formulas.

    A measured fragment keeps the whole probability that the score gave it.
    """
    fragments, is_kept = ion.fragments, is_fragment(counts, ion.fragments)
    counts = np.vstack([fragments.counts, counts[is_kept]])
    codes = formula_codes(counts, fragments.elements)
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    parts = np.concatenate([measured, probabilities[is_kept]])
    totals = scatter(parts, places.astype(np.int32)[:, None], len(firsts))
    totals[places[: len(measured)]] = measured
    return replace(ion, fragments=replace(fragments, counts=counts[firsts])), totals

"""The spectrum that a network expects of a structure."""

from dataclasses import replace

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.cleavage import formula_codes
from mkl_sop.chem.formula import ATOMIC_NUMBER, ELECTRON_MASS
from mkl_sop.chem.structures import Structure
from mkl_sop.chem.valence import atom_masses, twice_unsaturation
from mkl_sop.network import outcomes, vocabulary
from mkl_sop.network.graphs import Graph, graph_of
from mkl_sop.network.network import FragmentedIon, Network
from mkl_sop.spectra.annotation import Fragments, annotate
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support import defaults
from mkl_sop.support.arrays import Integers

_MOST_FRAGMENTS = 60
_LEAST_INTENSITY = 1e-3
_NO_PEAKS = Peaks(np.empty(0), np.empty(0))


def simulate(network: Network, structure: Structure, adduct: Adduct) -> Fragments:
    """The strongest fragments, as a spectrum merged over collision energies would have them."""
    empty = annotate(_NO_PEAKS, structure.formula, structure.charge, adduct, defaults.FRAGMENT_PPM).fragments
    counts = _possible_fragments(graph_of(structure.smiles), network.vocabulary, empty)
    if not len(counts):
        return empty
    ion = FragmentedIon(adduct, structure.charge, replace(empty, counts=counts))
    (probabilities,) = network.probabilities([structure.smiles], ion, network.typical_energies)
    # Training weighs each fragment by the root of its intensity.
    intensity = (probabilities / max(probabilities.max(), 1e-30)) ** 2
    kept = np.argsort(-intensity, kind="stable")[:_MOST_FRAGMENTS]
    kept = kept[intensity[kept] >= _LEAST_INTENSITY]
    mz = counts[kept] @ atom_masses(empty.elements) - adduct.sign * ELECTRON_MASS
    peaks = np.column_stack([mz, adduct.mz(structure.formula.mass) - mz, intensity[kept]])
    return replace(empty, counts=counts[kept], intensity=intensity[kept], errors=0 * mz, peaks=peaks)


def _possible_fragments(graph: Graph, common: vocabulary.Vocabulary, empty: Fragments) -> Integers:
    """Each distinct formula that the network gives a probability, and that is a part of the precursor."""
    elements, precursor = empty.elements, empty.precursor
    changes = _over(elements, outcomes.OUTCOMES, outcomes.ELEMENTS)
    entries = common.within(precursor, elements)
    listed = _over(elements, common.counts[entries], vocabulary.ELEMENTS)
    counts = np.vstack(
        [
            (_structure_formulas(graph, elements)[:, None] + changes).reshape(-1, len(elements)),
            np.where(common.is_loss[entries, None], precursor - listed, listed),
        ]
    )
    is_part = ((counts >= 0) & (counts <= precursor)).all(axis=1) & (counts != precursor).any(axis=1)
    has_heavy_atoms = counts.sum(axis=1) > counts[:, 1]
    is_valent = twice_unsaturation(counts, elements) >= np.minimum(
        -1, twice_unsaturation(precursor, elements)
    )
    counts = counts[is_part & has_heavy_atoms & is_valent]
    return np.asarray(counts[np.unique(formula_codes(counts, elements), return_index=True)[1]])


def _structure_formulas(graph: Graph, elements: tuple[str, ...]) -> Integers:
    """The distinct formulas of the fragment structures, with the hydrogens that they have in the molecule."""
    cleavage = graph.cleavage
    atoms = (cleavage.atoms[:, :1] == [ATOMIC_NUMBER[symbol] for symbol in elements]).astype(np.int64)
    atoms[:, 1] += cleavage.atoms[:, 1]
    # The last row serves the −1 of a side that is not lost.
    lost = np.vstack([cleavage.lost_atoms @ atoms, 0 * atoms[0]])
    distinct = np.unique(graph.formulas + graph.hydrogens, return_index=True)[1]
    return np.asarray(atoms.sum(axis=0) - lost[cleavage.structures[distinct]].sum(axis=1))


def _over(elements: tuple[str, ...], counts: Integers, own_elements: tuple[str, ...]) -> Integers:
    """The rows of counts that need no other elements, with a column for each of `elements`."""
    is_same = np.array(own_elements)[:, None] == np.array(elements)
    return np.asarray(counts[~counts[:, ~is_same.any(axis=1)].any(axis=1)].astype(np.int64) @ is_same)

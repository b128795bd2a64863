"""The spectrum that a network expects of a structure."""

from dataclasses import replace

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.cleavage import formula_codes
from mkl_sop.chem.formula import ATOMIC_NUMBER, ELECTRON_MASS
from mkl_sop.chem.structures import Structure
from mkl_sop.chem.valence import atom_masses, twice_unsaturation
from mkl_sop.network import outcomes, vocabulary
from mkl_sop.network.graphs import MoleculeGraph, graph_of
from mkl_sop.network.network import FragmentedIon, Network
from mkl_sop.spectra.annotation import Fragments, annotate
from mkl_sop.spectra.peaks import NO_PEAKS
from mkl_sop.support import defaults
from mkl_sop.support.arrays import Floats, Integers

_MOST_FRAGMENTS = 60
_LEAST_INTENSITY = 1e-3


def simulate(network: Network, structure: Structure, adduct: Adduct) -> Fragments:
    """Return the predicted spectrum of a structure's ion, with at most 60 fragments.

    It is predicted at the library's mean mix of energies, so it is like a spectrum merged over energies.
    """
    empty = no_fragments(structure, adduct)
    counts = _possible_fragments(graph_of(structure.smiles), network.vocabulary, empty)
    if not len(counts):
        return empty
    ion = FragmentedIon(adduct, structure.charge, replace(empty, counts=counts))
    (probabilities,) = network.probabilities([structure.smiles], ion, network.typical_energies)
    return as_spectrum(ion, probabilities, adduct.mz(structure.formula.mass))


def no_fragments(structure: Structure, adduct: Adduct) -> Fragments:
    """Return a spectrum of this ion without peaks, which still has the precursor's element counts."""
    return annotate(NO_PEAKS, structure.formula, structure.charge, adduct, defaults.FRAGMENT_PPM).fragments


def as_spectrum(ion: FragmentedIon, probabilities: Floats, precursor_mz: float) -> Fragments:
    """Return the ion's likeliest fragments as a spectrum, with squared probabilities as relative heights."""
    # Training weighs each fragment by the root of its intensity.
    intensity = (probabilities / probabilities.max(initial=1e-30)) ** 2
    kept = np.argsort(-intensity, kind="stable")[:_MOST_FRAGMENTS]
    kept = kept[intensity[kept] >= _LEAST_INTENSITY]
    fragments, electron = ion.fragments, ion.adduct.sign * ELECTRON_MASS
    mz = fragments.counts[kept] @ atom_masses(fragments.elements) - electron
    peaks = np.column_stack([mz, precursor_mz - mz, intensity[kept]])
    return replace(
        fragments, counts=fragments.counts[kept], intensity=intensity[kept], errors=0 * mz, peaks=peaks
    )


def _possible_fragments(graph: MoleculeGraph, common: vocabulary.Vocabulary, empty: Fragments) -> Integers:
    """Return each distinct formula that the network gives a probability, if it is part of the precursor."""
    distinct = np.unique(graph.formulas + graph.hydrogens, return_index=True)[1]
    entries = common.within(empty.precursor, empty.elements)
    counts = np.vstack(
        [outcome_counts(graph, distinct, empty.elements), entry_counts(common, entries, empty)]
    )
    counts = counts[is_fragment(counts, empty)]
    return np.asarray(counts[np.unique(formula_codes(counts, empty.elements), return_index=True)[1]])


def outcome_counts(graph: MoleculeGraph, structures: Integers, elements: tuple[str, ...]) -> Integers:
    """Return the formula of each outcome of each of these fragment structures in turn.

    The result is (structures × outcomes) × `elements`.
    """
    cleavage = graph.cleavage
    atoms = (cleavage.atoms[:, :1] == [ATOMIC_NUMBER[symbol] for symbol in elements]).astype(np.int64)
    atoms[:, 1] += cleavage.atoms[:, 1]
    # The last row serves the −1 of a side that is not lost.
    lost = np.vstack([cleavage.lost_atoms @ atoms, 0 * atoms[0]])
    held = atoms.sum(axis=0) - lost[cleavage.structures[structures]].sum(axis=1)
    changes = _over(elements, outcomes.OUTCOMES, outcomes.ELEMENTS)
    return np.asarray((held[:, None] + changes).reshape(-1, len(elements)))


def entry_counts(common: vocabulary.Vocabulary, entries: Integers, of: Fragments) -> Integers:
    """Return the formula of the ion that each of these vocabulary entries gives, entries × elements.

    An entry that is a loss is subtracted from the precursor of the spectrum `of`.
    """
    listed = _over(of.elements, common.counts[entries], vocabulary.ELEMENTS)
    return np.where(common.is_loss[entries, None], of.precursor - listed, listed)


def is_fragment(counts: Integers, of: Fragments) -> np.ndarray:
    """Return whether each row of counts is a proper part of the precursor that can be an ion."""
    precursor, elements = of.precursor, of.elements
    is_part = ((counts >= 0) & (counts <= precursor)).all(axis=1) & (counts != precursor).any(axis=1)
    has_heavy_atoms = counts.sum(axis=1) > counts[:, 1]
    is_valent = twice_unsaturation(counts, elements) >= np.minimum(
        -1, twice_unsaturation(precursor, elements)
    )
    return np.asarray(is_part & has_heavy_atoms & is_valent)


def _over(elements: tuple[str, ...], counts: Integers, own_elements: tuple[str, ...]) -> Integers:
    """Return the counts with a column for each of `elements`. A row that needs another element is −1000."""
    is_same = np.array(own_elements)[:, None] == np.array(elements)
    is_impossible = counts[:, ~is_same.any(axis=1)].any(axis=1, keepdims=True)
    return np.where(is_impossible, -1000, counts.astype(np.int64) @ is_same)

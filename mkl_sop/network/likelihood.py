"""What training maximises: Σ w log(1 + probability / floor) over the fragments of each spectrum.

The sum runs over each ion's merged spectrum and up to eight single ones. It is like the fragment score of
ranking, but w follows √intensity, and the floor is the same for all fragments. The floor is the probability
that an ion arose in a way that the network does not model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mkl_sop.chem.cleavage import formula_codes
from mkl_sop.network.batches import Batch, Molecule, Targets, spectrum_shape
from mkl_sop.network.forward import ForwardPass, energy_shares
from mkl_sop.network.graphs import MoleculeGraph
from mkl_sop.network.operations import Array, Operations
from mkl_sop.network.vocabulary import Vocabulary
from mkl_sop.network.weights import NetworkWeights
from mkl_sop.spectra.annotation import Fragments, merge
from mkl_sop.support.arrays import Floats, Integers

_FLOOR = 2e-4
# The probabilities by cuts alone get a term of their own. Otherwise the network would explain peaks by common
# ions and losses, which say less about a structure.
_WEIGHT_OF_CUTS = 0.3
_MOST_SINGLE_SPECTRA = 8


@dataclass(frozen=True, eq=False)
class Case:
    """One ion of one compound. Its merged spectrum and some single ones share a forward pass."""

    molecule: Molecule
    shapes: Floats
    """The `spectrum_shape` of each spectrum, as a row."""
    peaks: Integers
    """A row for each fragment of each spectrum: the spectrum, and the molecule's target."""
    peak_weights: Floats
    """Each peak's √intensity, divided by the root of their sum in its spectrum and by the number of spectra.

    So a spectrum with many peaks counts more than one with few, but not in proportion.
    """

    @classmethod
    def of(
        cls,
        graph: MoleculeGraph,
        ion_rows: tuple[int, int],
        singles: Sequence[Fragments],
        vocabulary: Vocabulary,
    ) -> "Case":
        """Return the case of one ion's spectra: their merged one and, if there are several, the first 8."""
        merged = merge(singles)
        spectra = [merged, *singles[:_MOST_SINGLE_SPECTRA]] if len(singles) > 1 else [merged]
        codes = [formula_codes(spectrum.counts, spectrum.elements).tolist() for spectrum in spectra]
        target_of = {code: target for target, code in enumerate(codes[0])}
        roots = [np.sqrt(spectrum.intensity / spectrum.intensity.max()) for spectrum in spectra]
        return cls(
            Molecule(graph, ion_rows, Targets.of(merged, vocabulary)),
            np.array([spectrum_shape(spectrum) for spectrum in spectra]),
            np.array([(place, target_of[code]) for place, own in enumerate(codes) for code in own], np.int32),
            np.concatenate([own / own.sum() ** 0.5 / len(spectra) for own in roots], dtype=np.float32),
        )


def likelihood(weights: NetworkWeights, cases: Sequence[Case], operations: Operations) -> Array:
    """Return the objective's mean over the cases, as a scalar that autograd can differentiate."""
    batch = Batch([case.molecule for case in cases])
    first_spectra = np.cumsum([0, *(len(case.shapes) for case in cases)])
    firsts = np.column_stack([first_spectra, batch.target_bounds])
    peaks = np.concatenate(
        [case.peaks + first for case, first in zip(cases, firsts, strict=False)], dtype=np.int32
    )
    spectra, targets = peaks[:, :1].copy(), peaks[:, 1:].copy()
    shapes = np.concatenate([case.shapes for case in cases])
    shares = operations.gather(energy_shares(weights, shapes, operations), spectra)
    probabilities = ForwardPass(weights, batch, operations).targets()
    total, by_cuts = (
        operations.log1p((shares * operations.gather(by_energy, targets)).sum(axis=1) / _FLOOR)
        for by_energy in (probabilities.total, probabilities.by_cuts)
    )
    peak_weights = np.concatenate([case.peak_weights for case in cases]) / len(cases)
    return (peak_weights * (total + _WEIGHT_OF_CUTS * by_cuts)).sum()

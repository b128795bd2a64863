"""Classes of natural products from a spectrum and its formula alone, without any candidate.

The weights are bundled, and serve every model. They were learned from library spectra, and from spectra that
the network simulates for labelled structures. A perceptron is used because, with the same features, it got
the superclass right more often than a multiple-kernel model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mkl_sop.chem.formula import Formula
from mkl_sop.kernels.formulas import fragment_formulas, pair_losses, precursor_losses
from mkl_sop.kernels.vectors import SparseVector, as_matrix, key_of, unit
from mkl_sop.predictors.perceptron import Perceptron
from mkl_sop.predictors.structure_classes import formula_features
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix, softmax
from mkl_sop.support.files import BUNDLED

BUNDLED_SPECTRUM_CLASSES = BUNDLED / "spectrum_classes.npz"
_MOST_FRAGMENTS, _PAIRED_FRAGMENTS, _INTENSITY_POWER = 60, 12, 0.3
_POLARITY_SCALE = 0.2
# The model learned mostly from simulated spectra, so it is too sure, and libraries hold more synthetic
# compounds than studies do. These corrections suit held-out library spectra of natural products.
_SHARPNESS, _SYNTHETIC_LOG_ODDS = 0.8, -1.0


class ReadSpectrum(NamedTuple):
    """A spectrum as one formula explains it."""

    fragments: Fragments
    formula: Formula
    sign: int


@dataclass(frozen=True, eq=False)
class SpectrumClassModel(Perceptron):
    """A perceptron that classifies a spectrum by its `fragment_features`, its formula and its polarity."""

    vocabulary: Integers
    """The keys of the commonest `fragment_features`, in order."""

    def encode(self, spectra: Sequence[ReadSpectrum]) -> SparseMatrix:
        """Return a sparse row of inputs for each spectrum: vocabulary, formula features and polarity."""
        of_peaks = as_matrix([fragment_features(own.fragments, own.sign) for own in spectra], self.vocabulary)
        of_formulas = formula_features([own.formula for own in spectra])
        others = np.column_stack([of_formulas, [_POLARITY_SCALE * own.sign for own in spectra]])
        return sparse.hstack([of_peaks, sparse.csr_array(others)], "csr", np.float32)

    def of_spectra(self, spectra: Sequence[ReadSpectrum]) -> Floats:
        """Return class probabilities as spectra × the `leaves` of the `ClassModel`."""
        logits = _SHARPNESS * self.logits(self.encode(spectra))
        logits[:, 0] += _SYNTHETIC_LOG_ODDS
        return softmax(logits)


@cache
def bundled_spectrum_classes() -> SpectrumClassModel:
    """Return the class model of spectra that comes with the package. It is read only once."""
    return SpectrumClassModel.read(BUNDLED_SPECTRUM_CLASSES)


def fragment_features(fragments: Fragments, sign: int) -> SparseVector:
    """Return the features of six spectral kernels side by side, each block of unit length."""
    fragments = _strongest(fragments, _MOST_FRAGMENTS)
    # Losses and heavy atoms mean the same in both polarities, so those share their keys.
    blocks = {
        f"fragments {sign}": fragment_formulas("exact", _INTENSITY_POWER, fragments),
        f"series {sign}": fragment_formulas("homologues", _INTENSITY_POWER, fragments),
        "heavy atoms": fragment_formulas("heavy atoms", _INTENSITY_POWER, fragments),
        "losses": precursor_losses("exact", _INTENSITY_POWER, fragments),
        "lost heavy atoms": precursor_losses("heavy atoms", _INTENSITY_POWER, fragments),
        "pairs": pair_losses(_strongest(fragments, _PAIRED_FRAGMENTS)),
    }
    keys = [own[0] + key_of(name) for name, own in blocks.items()]
    return np.concatenate(keys), np.concatenate([unit(own)[1] for own in blocks.values()])


def _strongest(fragments: Fragments, count: int) -> Fragments:
    kept = np.argsort(-fragments.intensity, kind="stable")[:count]
    return replace(fragments, counts=fragments.counts[kept], intensity=fragments.intensity[kept])

"""The kernel method's trained predictor: from a spectrum's fragments to a fingerprint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from itertools import accumulate, pairwise
from weakref import WeakKeyDictionary

import numpy as np

from mkl_sop.chem.fingerprints import Fingerprint
from mkl_sop.kernels.inputs import InputMap
from mkl_sop.kernels.outputs import OutputMap
from mkl_sop.kernels.spectral import KERNELS
from mkl_sop.kernels.vectors import SparseVector, add_rows
from mkl_sop.predictors.row_sums import RowSums
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix

_row_sums: WeakKeyDictionary["FingerprintPredictor", RowSums] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class FingerprintScores:
    """How each candidate's fingerprint ψ(y) compares with the prediction p = h(x) + mean ψ."""

    kernel: Floats
    """The kernel score ⟨p, ψ(y)⟩ of each candidate."""
    prediction_norms: Floats
    """The length ‖p‖ of the prediction that each candidate is compared with."""
    novelty: Callable[[], Floats]
    """Counts each candidate's substructures that the library lacks. Only models of format 2 ask for it."""

    @property
    def cosines(self) -> Floats:
        """The cosine between the prediction and each candidate's ψ(y), which has unit length."""
        return np.asarray(self.kernel / np.maximum(self.prediction_norms, 1e-9))

    @property
    def squared_residuals(self) -> Floats:
        """The squared distance ‖ψ(y) − p‖² of each candidate from the prediction."""
        return np.asarray(1 - 2 * self.kernel + self.prediction_norms**2)

    def __getitem__(self, rows: slice) -> "FingerprintScores":
        return FingerprintScores(self.kernel[rows], self.prediction_norms[rows], lambda: self.novelty()[rows])


class CandidateFingerprints:
    """Candidates' fingerprints, encoded once to be compared with any number of predictions."""

    def __init__(self, output: OutputMap, fingerprints: Sequence[Fingerprint]) -> None:
        self._output, self._encoded = output, output.encode(fingerprints)
        self._novelty = partial(output.novelty, fingerprints, self._encoded)

    def compare(self, predictions: Floats, prediction_of: Integers) -> FingerprintScores:
        """Return the scores of each candidate against the row of `predictions` given by `prediction_of`."""
        kernel = self._output.scores(self._encoded, predictions, prediction_of)
        return FingerprintScores(kernel, np.linalg.norm(predictions, axis=1)[prediction_of], self._novelty)


@dataclass(frozen=True, eq=False)
class FingerprintPredictor:
    """The linear map h from the spectral kernels' features to a fingerprint's ψ, for one polarity."""

    inputs: tuple[InputMap, ...]
    output: OutputMap
    load_weights: Callable[[], SparseMatrix]
    """Loads `weights` when they are first used. That is slow, and most runs need only one polarity's."""
    biases: Floats
    """A row for each kernel: what centring its features takes off the prediction."""
    output_mean: Floats

    def __getstate__(self) -> dict[str, object]:
        """Pickle the fields without the cached `weights`, which `load_weights` holds already."""
        return {column.name: getattr(self, column.name) for column in fields(self)}

    @cached_property
    def weights(self) -> SparseMatrix:
        """The sparse weights, with a row for each feature of each kernel in turn, and the columns of ψ."""
        return self.load_weights()

    def predict(self, spectra: Sequence[Fragments]) -> Floats:
        """Return h(x) + mean ψ as spectra × columns of ψ. A row's product with ψ(y) is the kernel score."""
        predicted = np.tile(self.offset, (len(spectra), 1))
        for kernel, input_map in enumerate(self.inputs):
            if input_map.kernel == KERNELS["CEC"]:
                for spectrum, row in zip(spectra, predicted, strict=True):
                    row += self._from_formula(kernel, spectrum)
            else:
                for entries, row in zip(input_map.entries(spectra), predicted, strict=True):
                    self._add(kernel, entries, row)
        return predicted

    def predict_by_kernel(self, spectrum: Fragments) -> Floats:
        """Return each kernel's part of one prediction, as kernels × columns of ψ. The rows add up to h(x)."""
        predicted = self.biases.astype(np.float64)
        for kernel, input_map in enumerate(self.inputs):
            self._add(kernel, input_map.entries([spectrum])[0], predicted[kernel])
        return predicted

    def weights_by_kernel(self) -> list[SparseMatrix]:
        """Return `weights` split into one matrix for each kernel, of its features × columns of ψ."""
        return [self.weights[start:end] for start, end in pairwise(self._first_rows)]

    @cached_property
    def offset(self) -> Floats:
        """The prediction for a spectrum without features."""
        return np.asarray(self.output_mean + self.biases.sum(axis=0, dtype=np.float64))

    def _from_formula(self, kernel: int, spectrum: Fragments) -> Floats:
        """Return the part of the prediction that comes from CEC, the kernel on element counts.

        Its many features all have one value, so sums of their weights can be reused between formulas.
        """
        ((features, values),) = self.inputs[kernel].entries([spectrum])
        if self not in _row_sums:
            _row_sums[self] = RowSums(self.weights[self._first_rows[kernel] : self._first_rows[kernel + 1]])
        return _row_sums[self].of(features) * float(values.max(initial=0))

    def _add(self, kernel: int, entries: SparseVector, total: Floats) -> None:
        weights = self.weights
        add_rows(weights.indptr[self._first_rows[kernel] :], weights.indices, weights.data, *entries, total)

    @cached_property
    def _first_rows(self) -> list[int]:
        return list(accumulate(map(len, self.inputs), initial=0))

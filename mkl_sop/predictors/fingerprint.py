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
    """⟨p, ψ(y)⟩."""
    prediction_norms: Floats
    """‖p‖."""
    novelty: Callable[[], Floats]
    """Counts each candidate's substructures that the library lacks. Only models of format 2 ask for it."""

    @property
    def cosines(self) -> Floats:
        return np.asarray(self.kernel / np.maximum(self.prediction_norms, 1e-9))

    @property
    def squared_residuals(self) -> Floats:
        return np.asarray(1 - 2 * self.kernel + self.prediction_norms**2)

    def __getitem__(self, rows: slice) -> "FingerprintScores":
        return FingerprintScores(self.kernel[rows], self.prediction_norms[rows], lambda: self.novelty()[rows])


class CandidateFingerprints:
    """Candidates' fingerprints, encoded once to be compared with any number of predictions."""

    def __init__(self, output: OutputMap, fingerprints: Sequence[Fingerprint]) -> None:
        self._output, self._encoded = output, output.encode(fingerprints)
        self._novelty = partial(output.novelty, fingerprints, self._encoded)

    def compare(self, predictions: Floats, prediction_of: Integers) -> FingerprintScores:
        """`prediction_of` has each candidate's row of `predictions`."""
        kernel = self._output.scores(self._encoded, predictions, prediction_of)
        return FingerprintScores(kernel, np.linalg.norm(predictions, axis=1)[prediction_of], self._novelty)


@dataclass(frozen=True, eq=False)
class FingerprintPredictor:
    inputs: tuple[InputMap, ...]
    output: OutputMap
    load_weights: Callable[[], SparseMatrix]
    """They are slow to unpack, and most runs need only one polarity's."""
    biases: Floats
    """A row for each kernel: what centring its features takes off the prediction."""
    output_mean: Floats

    def __getstate__(self) -> dict[str, object]:
        """A worker gets the weights only once, as `load_weights` holds them."""
        return {column.name: getattr(self, column.name) for column in fields(self)}

    @cached_property
    def weights(self) -> SparseMatrix:
        """A row for each feature of each kernel in turn, a column for each of ψ."""
        return self.load_weights()

    def predict(self, spectra: Sequence[Fragments]) -> Floats:
        """h(x) + mean ψ, a row for each spectrum. Its product with ψ(y) is the kernel score."""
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
        """A row for each kernel. They add up to h(x)."""
        predicted = self.biases.astype(np.float64)
        for kernel, input_map in enumerate(self.inputs):
            self._add(kernel, input_map.entries([spectrum])[0], predicted[kernel])
        return predicted

    def weights_by_kernel(self) -> list[SparseMatrix]:
        return [self.weights[start:end] for start, end in pairwise(self._first_rows)]

    @cached_property
    def offset(self) -> Floats:
        """The prediction for a spectrum without features."""
        return np.asarray(self.output_mean + self.biases.sum(axis=0, dtype=np.float64))

    def _from_formula(self, kernel: int, spectrum: Fragments) -> Floats:
        """The part of the kernel on element counts, whose many features all have one value."""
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

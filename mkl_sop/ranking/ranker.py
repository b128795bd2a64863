"""The trained predictor of one polarity: from a spectrum's fragments to a score for any structure."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from mkl_sop.kernels.inputs import InputMap
from mkl_sop.kernels.outputs import OutputMap
from mkl_sop.kernels.vectors import SparseVector, add_rows
from mkl_sop.predictors.fragmentation import FragmentationModel
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, SparseMatrix


@dataclass(frozen=True)
class ScoreWeights:
    """The score is the sum of its terms times these, in natural-log odds."""

    kernel: float
    formula_fit: float
    fragments: float = 0.0
    precursor: float = 0.0
    novelty: float = 0.0
    isotopes: float = 0.0

    @cached_property
    def vector(self) -> Floats:
        """In the order of `TERMS`."""
        return np.array([*astuple(self), 1.0])


TERMS = ("kernel", "formula_fit", "fragments", "precursor", "novelty", "isotopes", "ion")
NOT_IN_FAST = ("fragments", "novelty")
# About what the MassBank library gives. They are the prior, and serve a library too small to fit its own.
USUAL_SCORE_WEIGHTS = ScoreWeights(kernel=20.0, formula_fit=8.0)
USUAL_FULL_WEIGHTS = ScoreWeights(
    kernel=14.0, formula_fit=5.0, fragments=1.4, precursor=2.0, novelty=0.1, isotopes=1.0
)
USUAL_FORMULA_WEIGHTS = {
    "formula_fit": 7.0,
    "precursor": 2.0,
    "composition": 0.5,
    "known": 2.0,
    "usual_ions": 0.5,
    "usual_losses": 0.5,
    "has_candidates": -1.0,
    "structure": 0.3,
}


@dataclass(frozen=True, eq=False)
class Ranker:
    inputs: tuple[InputMap, ...]
    output: OutputMap
    weights: SparseMatrix
    """A row for each feature of each kernel in turn, a column for each of ψ."""
    biases: Floats
    """A row for each kernel: what centring its features takes off the prediction."""
    output_mean: Floats
    score_weights: ScoreWeights
    breaking: FragmentationModel | None = None
    formula_weights: dict[str, float] = field(default_factory=USUAL_FORMULA_WEIGHTS.copy)
    calibration: dict[str, float] | None = None

    def predict(self, spectra: Sequence[Fragments]) -> Floats:
        """h(x) + mean ψ, a row for each spectrum. Its product with ψ(y) is the kernel score."""
        predicted = self.offset[None].repeat(len(spectra), axis=0)
        for kernel, one in enumerate(self.inputs):
            for entries, row in zip(one.entries(spectra), predicted, strict=True):
                self._add(kernel, entries, row)
        return predicted

    def predict_by_kernel(self, spectrum: Fragments) -> Floats:
        """A row for each kernel. They add up to h(x)."""
        predicted = self.biases.astype(np.float64)
        for kernel, one in enumerate(self.inputs):
            self._add(kernel, one.entries([spectrum])[0], predicted[kernel])
        return predicted

    def weights_by_kernel(self) -> list[SparseMatrix]:
        return [self.weights[start:end] for start, end in pairwise(self._first_rows)]

    def _add(self, kernel: int, entries: SparseVector, total: Floats) -> None:
        weights = self.weights
        add_rows(weights.indptr[self._first_rows[kernel] :], weights.indices, weights.data, *entries, total)

    @cached_property
    def _first_rows(self) -> list[int]:
        return list(accumulate(map(len, self.inputs), initial=0))

    @cached_property
    def kernel_only(self) -> "Ranker":
        """For `--fast`. The terms that remain beside the kernel score are the same for all isomers."""
        weights = replace(self.score_weights, **dict.fromkeys(NOT_IN_FAST, 0.0))
        return replace(self, score_weights=weights, breaking=None, calibration=None)

    @cached_property
    def offset(self) -> Floats:
        return np.asarray(self.output_mean + self.biases.sum(axis=0, dtype=np.float64))

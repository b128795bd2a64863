"""The trained predictor of one polarity: from a spectrum's fragments to a score for any structure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mkl_sop.kernels.maps import InputMap, OutputMap
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, SparseMatrix


@dataclass(frozen=True)
class ScoreWeights:
    """score = kernel × kernel_score + formula_fit × fit, in natural-log odds."""

    kernel: float
    formula_fit: float


@dataclass(frozen=True, eq=False)
class Ranker:
    inputs: tuple[InputMap, ...]
    output: OutputMap
    weights: SparseMatrix
    """A row for each feature of each kernel in turn, a column for each fingerprint bit."""
    biases: Floats
    """A row for each kernel: what centring its features takes off the prediction."""
    output_mean: Floats
    score_weights: ScoreWeights

    def predict(self, spectra: Sequence[Fragments]) -> Floats:
        """h(x) + mean ψ, a row for each spectrum. Its product with ψ(y) is the kernel score."""
        features = sparse.hstack([one.transform(spectra) for one in self.inputs], format="csr")
        used = np.unique(features.indices)
        return np.asarray((features[:, used] @ self.weights[used]).toarray() + self._offset)

    @cached_property
    def _offset(self) -> Floats:
        return np.asarray(self.output_mean + self.biases.sum(axis=0, dtype=np.float64))

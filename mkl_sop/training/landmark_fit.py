"""A fit on landmarks, for a library whose ℓ × ℓ matrices would not fit in memory.

`mkl_sop.learn.nystrom` derives the system. Here m compounds are drawn, whose fingerprints are its Ψ_m. Every
compound joins the drawn one whose structure is most like its own, and each group's mean input is a landmark.

The kernel weights come from a sample of the kernels' columns, which estimates the inner products of the
kernel matrices up to a common factor. One γ is selected by leave-one-out on at most 1,500 compounds. λ is
selected on the validation set, for IOKR too.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from mkl_sop.chem.structures import Structure
from mkl_sop.kernels.inputs import ExplicitInput
from mkl_sop.kernels.vectors import products
from mkl_sop.learn.leave_one_out import GAMMA_GRID, Eigenbasis, leave_one_out_errors
from mkl_sop.learn.nystrom import CandidateSets, NystromSystem, PrimalSystem, Span
from mkl_sop.learn.pruning import Pruner
from mkl_sop.learn.weights import WEIGHT_RULES, alignments
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, SparseMatrix, stable_hash
from mkl_sop.training.fitting import LAMBDA_GRID, Fit
from mkl_sop.training.kernel_cache import Inputs, KernelCache
from mkl_sop.training.settings import TrainingSettings

_ROWS_PER_BLOCK = 4096
_LEAST_COLUMNS_TO_ALIGN = 256
_MOST_TO_SELECT_GAMMA = 1500


class LandmarkFit(Fit):
    """IOKR, or MP-IOKR with one γ, solved on landmarks. All kernels must have lists of features."""

    def __init__(
        self, cache: KernelCache, settings: TrainingSettings, gammas: Floats | None = None, threads: int = 1
    ) -> None:
        super().__init__(cache, settings, gammas, threads)
        examples = cache.examples
        self.landmarks = max(round((settings.landmark_share or 1) * len(examples)), 1)
        drawn = draw_landmarks([example.structure for example in examples], self.landmarks)
        self.mu, self.alignments = self._weigh(drawn)
        self._by_kernel = [inputs.features.raw for inputs in self.inputs]
        """Each kernel's features, with a row for each spectrum that the landmarks are averaged from."""
        self._system = self._build(drawn)

    def _build(self, drawn: np.ndarray) -> PrimalSystem:
        features, outputs = self._joined(self._by_kernel), self.outputs.features.raw
        self._place_landmarks(features, group_means(outputs, drawn))
        candidates = self._candidate_sets(features, drawn) if self.settings.method.startswith("mp-") else None
        inputs = self._coordinates(features)
        del features
        return NystromSystem(inputs, outputs, candidates, self.threads)

    def _place_landmarks(self, features: SparseMatrix, averaging: SparseMatrix) -> None:
        centres = averaging @ features
        self._span = Span.of(_kernel(centres, centres))
        self._averaging, self._centres = averaging[self._span.kept], centres[self._span.kept]

    def ridges(self) -> Sequence[float]:
        """Return the whole grid of λ, as a fit on landmarks has no leave-one-out error to choose by."""
        return LAMBDA_GRID

    def _centred_predictions(self, spectra: Sequence[Fragments], ridges: Sequence[float]) -> Iterator[Floats]:
        return self._system.predict(self._coordinates(self._joined(self._transformed(spectra))), ridges)

    def _transformed(self, spectra: Sequence[Fragments]) -> list[SparseMatrix]:
        maps = (inputs.map for inputs in self.inputs)
        return [input_map.transform(spectra) for input_map in maps if isinstance(input_map, ExplicitInput)]

    def _weights(self, ridge: float, pruner: Pruner) -> tuple[list[Inputs], list[SparseMatrix]]:
        coefficients, used = self._system.coefficients(self._span, ridge), []
        for inputs, features, weight in zip(self.inputs, self._by_kernel, self.mu.tolist(), strict=True):
            if weight:
                used.append(inputs)
                counts = np.bincount(inputs.features.raw.indices, minlength=len(inputs.map))
                pruner.add(weight * (self._averaging @ features), coefficients, counts)
        return used, []

    def _weigh(self, drawn: np.ndarray) -> tuple[Floats, Floats]:
        """Return the kernels' weights and alignments, estimated on a sample of their columns.

        The samples together take about the memory of one ℓ × m matrix.
        """
        columns = drawn[: max(len(drawn) // len(self.inputs), _LEAST_COLUMNS_TO_ALIGN)]
        sides = [*(inputs.features.raw for inputs in self.inputs), self.outputs.features.raw]
        *kernels, target = (_centred(_kernel(side, side[columns])) for side in sides)
        return WEIGHT_RULES[self.settings.mkl](kernels, target), alignments(kernels, target)

    def _candidate_sets(self, features: SparseMatrix, drawn: np.ndarray) -> CandidateSets | None:
        outputs, some = self.outputs.features.raw, drawn[:_MOST_TO_SELECT_GAMMA]
        if self.gammas is None and len(some) < 2:
            self.gammas = np.ones(len(self.mu))
        elif self.gammas is None:
            source, target = (_centred(products(side[some], side[some])) for side in (outputs, features))
            errors = leave_one_out_errors(Eigenbasis.of(source), [target], GAMMA_GRID)
            self.gammas = np.full(len(self.mu), GAMMA_GRID[errors.argmin()])
        candidates, sets = self.outputs.candidates(self.settings.training_candidates)
        if not sets.nnz:
            return None
        return CandidateSets(candidates.astype(np.float32), sets, outputs[drawn], float(self.gammas[0]))

    def _joined(self, by_kernel: Sequence[SparseMatrix]) -> SparseMatrix:
        """Return the kernels' features side by side, scaled so that their products are Σ μ_k K_k."""
        pairs = zip(self.mu.tolist(), by_kernel, strict=True)
        return sparse.hstack(
            [(mu**0.5 * features).astype(np.float32) for mu, features in pairs if mu], format="csr"
        )

    def _coordinates(self, features: SparseMatrix) -> Floats:
        return self._span.coordinates(_kernel(features, self._centres))


def draw_landmarks(structures: Sequence[Structure], count: int) -> np.ndarray:
    """Return the indices of `count` structures, drawn by a hash of their SMILES and so repeatably."""
    # Training holds out the skeletons with the lowest hashes, so this draw must be another.
    return np.argsort([stable_hash(f"landmark {structure.smiles}") for structure in structures])[:count]


def group_means(outputs: SparseMatrix, drawn: np.ndarray) -> SparseMatrix:
    """Return the m × ℓ matrix that averages the compounds whose structure is most like each drawn one.

    As landmarks, such means rank better than the drawn compounds alone, or groups of like spectra.
    """
    group = _kernel(outputs, outputs[drawn]).argmax(axis=1)
    group[drawn] = np.arange(len(drawn))
    return sparse.csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group)))), dtype=np.float32)


def _kernel(features: SparseMatrix, landmarks: SparseMatrix) -> Floats:
    kernel = np.empty((features.shape[0], landmarks.shape[0]), np.float32)
    for start in range(0, len(kernel), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        kernel[rows] = products(features[rows], landmarks)
    return kernel


def _centred(kernel: Floats) -> Floats:
    for axis in (0, 1):
        kernel -= kernel.mean(axis=axis, dtype=np.float64, keepdims=True).astype(kernel.dtype)
    return kernel

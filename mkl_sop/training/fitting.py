"""One method, with its kernel weights, on the examples of one polarity."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mkl_sop.learn.iokr import RidgeSystem
from mkl_sop.learn.leave_one_out import best_gammas
from mkl_sop.learn.mp_iokr import reverse_system
from mkl_sop.learn.pruning import Pruner
from mkl_sop.learn.sosc import CompressionSystem
from mkl_sop.learn.systems import System
from mkl_sop.learn.weights import WEIGHT_RULES, alignments
from mkl_sop.predictors.fingerprint import FingerprintPredictor
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, SparseMatrix
from mkl_sop.training.kernel_cache import Inputs, KernelCache
from mkl_sop.training.settings import TrainingSettings

# In each grid the first value serves where nothing can be selected, and an earlier one wins a tie.
LAMBDA_GRID = (1.0, 0.3, 3.0, 0.1)
SOSC_GRID = (0.1, 0.01, 1.0, 0.001)
LEAVE_ONE_OUT_GRID = (1.0, 0.3, 3.0, 0.1, 10.0, 0.03)
# Weights are rounded to this many significant bits, an error under 1%, so that the file packs well.
_WEIGHT_BITS = 7


class Fit(ABC):
    """A kernel method's system, ready to be solved for any ridge."""

    mu: Floats
    alignments: Floats
    landmarks: int | None = None

    def __init__(
        self, cache: KernelCache, settings: TrainingSettings, gammas: Floats | None = None, threads: int = 1
    ) -> None:
        """Learn μ_k, select the γ_k unless they are given, and build the system."""
        self.cache, self.settings, self.gammas, self.threads = cache, settings, gammas, threads
        self.inputs = [cache.inputs(kernel) for kernel in settings.kernels]
        self.outputs = cache.outputs(settings.fingerprint, settings.fingerprint_kernel)

    @abstractmethod
    def ridges(self) -> Sequence[float]:
        """Return the values of λ, or of SOSC's ℓβ, for the validation set to choose from."""

    def predict(self, spectra: Sequence[Fragments], ridges: Sequence[float]) -> Iterator[Floats]:
        """Yield for each ridge the predictions h(x) + mean ψ, spectra × d, without pruning."""
        for predicted in self._centred_predictions(spectra, ridges):
            predicted += self.outputs.features.mean
            yield predicted

    def predictor(self, ridge: float) -> FingerprintPredictor:
        """Return the fit as one pruned, rounded weight matrix from spectral features to substructures.

        Kernels whose μ_k is zero are left out.
        """
        pruner = Pruner(self.settings.most_weights, len(self.outputs.map), self.threads)
        used, whole = self._weights(ridge, pruner)
        pruned = pruner.weights()
        mantissa, exponent = np.frexp(pruned.data)
        pruned.data = np.ldexp(np.round(mantissa * 2**_WEIGHT_BITS), exponent - _WEIGHT_BITS)
        weights = sparse.vstack([pruned, *whole], format="csr")
        # The file stores half precision; rounding here makes the saved model score as the fitted one.
        weights.data = weights.data.astype(np.float16).astype(np.float32)
        starts = np.cumsum([0, *(len(inputs.map) for inputs in used)])
        biases = [
            -inputs.features.mean.astype(np.float64) @ weights[starts[k] : starts[k + 1]]
            for k, inputs in enumerate(used)
        ]
        maps, mean = tuple(inputs.map for inputs in used), self.outputs.features.mean
        load = partial(sparse.csr_array, weights)
        return FingerprintPredictor(maps, self.outputs.map, load, np.array(biases, np.float32), mean)

    def describe(self, ridge: float) -> dict[str, Any]:
        """Return what was selected and learned, such as λ, μ_k and γ_k, as JSON types."""
        names = [kernel.name for kernel in self.settings.kernels]
        return {
            "compounds": len(self.cache.examples),
            **self.outputs.describe_candidates(self.settings.candidate_rule),
            **({"fitted_on_landmarks": self.landmarks} if self.landmarks else {}),
            "lambda": ridge,
            "mu": dict(zip(names, self.mu.tolist(), strict=True)),
            "gamma": {} if self.gammas is None else dict(zip(names, self.gammas.tolist(), strict=True)),
        }

    @abstractmethod
    def _centred_predictions(
        self, spectra: Sequence[Fragments], ridges: Sequence[float]
    ) -> Iterator[Floats]: ...

    @abstractmethod
    def _weights(self, ridge: float, pruner: Pruner) -> tuple[list[Inputs], list[SparseMatrix]]:
        """Give the weights to the pruner. Return the kernels in use, and any weights that are not pruned.

        The kernels whose weights are not pruned come last.
        """


class ExactFit(Fit):
    """IOKR, MP-IOKR or SOSC, solved on the full ℓ × ℓ kernel matrices."""

    def __init__(
        self, cache: KernelCache, settings: TrainingSettings, gammas: Floats | None = None, threads: int = 1
    ) -> None:
        super().__init__(cache, settings, gammas, threads)
        self.kernels = [inputs.kernel for inputs in self.inputs]
        self.mu = WEIGHT_RULES[settings.mkl](self.kernels, self.outputs.kernel)
        self.alignments = alignments(self.kernels, self.outputs.kernel)
        self.system = self._system()

    def _system(self) -> System:
        outputs, method = self.outputs, self.settings.method
        if method == "iokr":
            return RidgeSystem(outputs.features.raw, self.kernels, self.mu)
        if method == "sosc":
            return CompressionSystem(outputs.features.raw, outputs.basis, self.kernels, self.mu)
        if self.gammas is None:
            errors = outputs.reverse_errors(self.inputs)
            self.gammas = best_gammas(errors, self.mu, jointly=method == "mp-iokr-joint")
        contrasts = outputs.contrasts(self.settings.training_candidates)
        return reverse_system(contrasts, outputs.basis, self.kernels, self.mu, self.gammas)

    def ridges(self) -> Sequence[float]:
        """Return the method's grid or, for IOKR, the one λ with the least leave-one-out error."""
        if isinstance(self.system, RidgeSystem):
            errors = self.system.leave_one_out(self.outputs.kernel, LEAVE_ONE_OUT_GRID)
            return [LEAVE_ONE_OUT_GRID[errors.argmin()]]
        return SOSC_GRID if isinstance(self.system, CompressionSystem) else LAMBDA_GRID

    def _centred_predictions(self, spectra: Sequence[Fragments], ridges: Sequence[float]) -> Iterator[Floats]:
        return self.system.predict(
            [self.cache.cross_kernel(inputs, spectra) for inputs in self.inputs], ridges
        )

    def _weights(self, ridge: float, pruner: Pruner) -> tuple[list[Inputs], list[SparseMatrix]]:
        """Prune only the kernels that have a list of features, as the others' weights cancel each other."""
        explicit, others, whole = [], [], []
        for inputs, weight, coefficients in zip(
            self.inputs, self.mu, self.system.coefficients(ridge), strict=True
        ):
            if weight and inputs.map.kernel.is_explicit:
                explicit.append(inputs)
                pruner.add(inputs.features.raw, coefficients - coefficients.mean(axis=0))
            elif weight:
                others.append(inputs)
                whole.append(sparse.csr_array(coefficients - coefficients.mean(axis=0)))
        return explicit + others, whole

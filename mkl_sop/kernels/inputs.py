"""A spectral kernel's features with fixed columns: the same code serves training and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mkl_sop.kernels.spectral import Kernel
from mkl_sop.kernels.vectors import SparseVector, as_matrix, common_keys, known_entries, products
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix


@dataclass(frozen=True, eq=False)
class ExplicitInput:
    """φ_k: unit vectors, cut to the features that training saw often enough."""

    kernel: Kernel
    vocabulary: Integers

    def __len__(self) -> int:
        return len(self.vocabulary)

    def entries(self, spectra: Sequence[Fragments]) -> list[SparseVector]:
        """Each spectrum's columns and values."""
        return [known_entries(self.vocabulary, *self.kernel.encode(spectrum)) for spectrum in spectra]

    def transform(self, spectra: Sequence[Fragments]) -> SparseMatrix:
        return as_matrix([self.kernel.encode(spectrum) for spectrum in spectra], self.vocabulary)

    def kernel_with(self, training: SparseMatrix, spectra: Sequence[Fragments]) -> Floats:
        return products(training, self.transform(spectra))


@dataclass(frozen=True, eq=False)
class LandmarkInput:
    """For a kernel without a feature map: its values with every training compound, which is exact."""

    kernel: Kernel
    landmarks: list[SparseVector]

    def __len__(self) -> int:
        return len(self.landmarks)

    def entries(self, spectra: Sequence[Fragments]) -> list[SparseVector]:
        return [(np.arange(len(self)), row.astype(np.float64)) for row in self.kernel_with(None, spectra).T]

    def kernel_with(self, training: object, spectra: Sequence[Fragments]) -> Floats:
        return self.kernel.matrix(self.landmarks, [self.kernel.encode(spectrum) for spectrum in spectra])


InputMap: TypeAlias = ExplicitInput | LandmarkInput


def learn_input(
    kernel: Kernel, spectra: Sequence[Fragments], min_occurrences: int
) -> tuple[InputMap, SparseMatrix | Floats]:
    """The map, and the spectra under it."""
    vectors = [kernel.encode(spectrum) for spectrum in spectra]
    if not kernel.is_explicit:
        return LandmarkInput(kernel, vectors), kernel.matrix(vectors, vectors)
    vocabulary = common_keys(vectors, min_occurrences)
    return ExplicitInput(kernel, vocabulary), as_matrix(vectors, vocabulary)

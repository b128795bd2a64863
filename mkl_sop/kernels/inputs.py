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
    """The feature map φ_k of one kernel: unit vectors, cut to the features that training saw often enough."""

    kernel: Kernel
    vocabulary: Integers

    def __len__(self) -> int:
        return len(self.vocabulary)

    def entries(self, spectra: Sequence[Fragments]) -> list[SparseVector]:
        """Return each spectrum's features as columns of the vocabulary and their values."""
        return [known_entries(self.vocabulary, *self.kernel.encode(spectrum)) for spectrum in spectra]

    def transform(self, spectra: Sequence[Fragments]) -> SparseMatrix:
        """Return the features as a sparse matrix of spectra × vocabulary."""
        return as_matrix([self.kernel.encode(spectrum) for spectrum in spectra], self.vocabulary)

    def kernel_with(self, training: SparseMatrix, spectra: Sequence[Fragments]) -> Floats:
        """Return the kernel as training spectra × `spectra`. `training` holds the former's `transform`."""
        return products(training, self.transform(spectra))


@dataclass(frozen=True, eq=False)
class LandmarkInput:
    """The features of a kernel without a feature map: its values with every training compound.

    That is exact, but the model must store each training compound's spectral features as a landmark. It is
    then larger and slower, and contains data of the library.
    """

    kernel: Kernel
    landmarks: list[SparseVector]

    def __len__(self) -> int:
        return len(self.landmarks)

    def entries(self, spectra: Sequence[Fragments]) -> list[SparseVector]:
        """Return each spectrum's kernel values with all landmarks, as columns and values."""
        return [(np.arange(len(self)), row.astype(np.float64)) for row in self.kernel_with(None, spectra).T]

    def kernel_with(self, training: object, spectra: Sequence[Fragments]) -> Floats:
        """Return the kernel as landmarks × `spectra`. `training` is unused, as the landmarks are stored."""
        return self.kernel.matrix(self.landmarks, [self.kernel.encode(spectrum) for spectrum in spectra])


InputMap: TypeAlias = ExplicitInput | LandmarkInput


def learn_input(
    kernel: Kernel, spectra: Sequence[Fragments], min_occurrences: int
) -> tuple[InputMap, SparseMatrix | Floats]:
    """Return a kernel's input map for these training spectra, and a row for each spectrum under that map.

    An explicit map keeps the features that at least `min_occurrences` spectra have, and its rows are sparse.
    For landmarks, the rows are the dense kernel matrix.
    """
    vectors = [kernel.encode(spectrum) for spectrum in spectra]
    if not kernel.is_explicit:
        return LandmarkInput(kernel, vectors), kernel.matrix(vectors, vectors)
    vocabulary = common_keys(vectors, min_occurrences)
    return ExplicitInput(kernel, vocabulary), as_matrix(vectors, vocabulary)

"""Feature maps with a fixed vocabulary: the same code serves training and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mkl_sop.chem.fingerprints import Fingerprint
from mkl_sop.kernels.spectral import KERNELS, SparseVector
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix


@dataclass(frozen=True, eq=False)
class InputMap:
    """φ_k: a spectral kernel's unit vectors, cut to the features that training saw often enough."""

    kernel: str
    vocabulary: Integers

    @classmethod
    def learn(
        cls, kernel: str, examples: Sequence[Fragments], least_count: int
    ) -> tuple["InputMap", SparseMatrix]:
        """The map, and the examples under it."""
        vectors = [KERNELS[kernel].unit_vector(example) for example in examples]
        distinct, counts = np.unique(np.concatenate([keys for keys, _ in vectors]), return_counts=True)
        learnt = cls(kernel, distinct[counts >= least_count])
        return learnt, learnt._matrix(vectors)

    def transform(self, examples: Sequence[Fragments]) -> SparseMatrix:
        return self._matrix([KERNELS[self.kernel].unit_vector(example) for example in examples])

    def _matrix(self, vectors: Sequence[SparseVector]) -> SparseMatrix:
        keys, values = zip(*vectors, strict=True)
        rows = np.repeat(np.arange(len(keys)), [len(some) for some in keys])
        columns, known = _look_up(self.vocabulary, np.concatenate(keys))
        entries = np.concatenate(values)[known], (rows[known], columns[known])
        return sparse.csr_array(entries, shape=(len(keys), len(self.vocabulary)))


@dataclass(frozen=True, eq=False)
class OutputMap:
    """ψ: √count × variance^(−1/4) for each substructure, of unit length over all of them.

    Bits outside the vocabulary have no column, but still count towards the length. The linear kernel
    on these vectors is the fingerprint kernel.
    """

    vocabulary: Integers
    scales: Floats
    """One for each bit of the vocabulary, then one for all other bits."""

    @classmethod
    def learn(cls, fingerprints: Sequence[Fingerprint], least_count: int) -> "OutputMap":
        distinct, counts = np.unique(np.concatenate([one.bits for one in fingerprints]), return_counts=True)
        kept = counts >= least_count
        share = (np.append(counts[kept], 1) + 1) / (len(fingerprints) + 2)
        return cls(distinct[kept], ((share * (1 - share)) ** -0.25).astype(np.float32))

    def transform(self, fingerprints: Sequence[Fingerprint]) -> SparseMatrix:
        rows = np.repeat(np.arange(len(fingerprints)), [len(one.bits) for one in fingerprints])
        columns, known = _look_up(self.vocabulary, np.concatenate([one.bits for one in fingerprints]))
        counts = np.concatenate([one.counts for one in fingerprints]).astype(np.float64)
        values = np.sqrt(counts) * self.scales[np.where(known, columns, -1)]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        entries = values[known], (rows[known], columns[known])
        return sparse.csr_array(entries, shape=(len(fingerprints), len(self.vocabulary)))


def _look_up(vocabulary: Integers, keys: Integers) -> tuple[Integers, np.ndarray]:
    columns = np.searchsorted(vocabulary, keys)
    known = columns < len(vocabulary)
    known[known] = vocabulary[columns[known]] == keys[known]
    return columns, known

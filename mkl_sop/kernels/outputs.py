"""Fingerprint kernels, as maps ψ of unit length. A mixture's kernel is the weighted sum of its parts'.

The choices of `--fingerprint-kernel` are:
- `linear`: the cosine of √count × variance^(−1/4), where the variance is that of the substructure's presence
  among the training structures.
- `cosine`: the cosine of presence alone.
- `tanimoto`, `minmax`: shared substructures over all substructures, by presence and by count.
- `gaussian[=g]`: exp(−g (2 − 2 × Tanimoto)).

The last three store the training structures' fingerprints as landmarks. MP-IOKR then sees its training
candidates only as projected on those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse

from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.kernels.forms import Form
from mkl_sop.kernels.vectors import look_up, products, row_products
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix
from mkl_sop.support.errors import MklSopError, quoted

EXPLICIT_KERNELS = ("linear", "cosine")
_ROWS_PER_BLOCK = 4096
_LEAST_EIGENVALUE = 1e-4


def output_kernel_name(text: str) -> str:
    """Return the canonical spelling of a fingerprint kernel's name, or raise an error."""
    name = str(text).strip().lower()
    if name.startswith("gaussian"):
        return str(Form.parse(name))
    if name not in (*EXPLICIT_KERNELS, "tanimoto", "minmax"):
        known = "linear, cosine, tanimoto, minmax or gaussian[=G]"
        raise MklSopError(f"the fingerprint kernel must be {known}, not {quoted(name)}")
    return name


def _flat(fingerprints: Sequence[Fingerprint]) -> tuple[Integers, Integers, Integers]:
    """The row, code and count of every substructure."""
    rows = np.repeat(np.arange(len(fingerprints)), [len(fingerprint.bits) for fingerprint in fingerprints])
    bits = np.concatenate([np.empty(0, np.uint32), *(fingerprint.bits for fingerprint in fingerprints)])
    return (
        rows,
        bits,
        np.concatenate([np.empty(0, np.uint8), *(fingerprint.counts for fingerprint in fingerprints)]),
    )


@dataclass(frozen=True, eq=False)
class ExplicitOutput:
    """The map ψ of the kernels `linear` and `cosine`, with a column for each known substructure.

    Before scaling to unit length, the value is √count × variance^(−1/4) if linear, and 1 for the cosine.
    Substructures outside the vocabulary have no column, but still count towards the length.
    """

    definition: FingerprintDefinition
    kernel: str
    vocabulary: Integers
    scales: Floats
    """The factor for each substructure of the vocabulary, then one factor for all other substructures."""

    def __len__(self) -> int:
        return len(self.vocabulary)

    def encode(self, fingerprints: Sequence[Fingerprint]) -> SparseMatrix:
        """Return ψ(y) as a sparse matrix of structures × vocabulary."""
        rows, values, columns, known = self._entries(fingerprints)
        starts = np.searchsorted(rows[known], np.arange(len(fingerprints) + 1))
        return sparse.csr_array((values[known], columns[known], starts), (len(fingerprints), len(self)))

    def novelty(self, fingerprints: Sequence[Fingerprint], encoded: SparseMatrix) -> Floats:
        """Return how many of each structure's substructures are outside the vocabulary."""
        return np.asarray(
            [len(fingerprint.bits) for fingerprint in fingerprints] - np.diff(encoded.indptr), float
        )

    def effects(self, fingerprint: Fingerprint, prediction: Floats, baseline: float) -> Floats:
        """Return each substructure's part in the score, ψ_b (h_b − baseline × ψ_b) for the prediction h.

        The parts add up to the score less the baseline.
        """
        _, values, columns, known = self._entries([fingerprint])
        predicted = np.zeros(len(values))
        predicted[known] = prediction[columns[known]]
        return np.asarray(values * (predicted - baseline * values))

    def _entries(self, fingerprints: Sequence[Fingerprint]) -> tuple[Integers, Floats, Integers, np.ndarray]:
        rows, bits, counts = _flat(fingerprints)
        columns, known = look_up(self.vocabulary, bits)
        values = self.scales[np.where(known, columns, -1)].astype(np.float64)
        if self.kernel == "linear":
            values *= np.sqrt(counts, dtype=np.float64)
        shares, parts = self.definition.shares, self.definition.part_of(bits)
        groups = rows * len(shares) + parts
        values *= np.sqrt(shares[parts] / np.bincount(groups, values**2)[groups])
        return rows, values, columns, known

    def features(self, encoded: SparseMatrix) -> SparseMatrix:
        """Return ψ(y) for the result of `encode`, which for these kernels is ψ(y) already."""
        return encoded

    def gram(self, features: SparseMatrix) -> Floats:
        """Return the dense kernel matrix, structures × structures, of the result of `features`."""
        return products(features, features)

    def scores(self, encoded: SparseMatrix, predictions: Floats, prediction_of: Integers) -> Floats:
        """Return ⟨prediction, ψ(y)⟩ for each structure. `prediction_of` has its row of `predictions`."""
        return row_products(encoded.indptr, encoded.indices, encoded.data, predictions, prediction_of)


@dataclass(frozen=True, eq=False)
class LandmarkOutput:
    """The map ψ(y) = K^(−1/2) k(y) of `tanimoto`, `minmax` and `gaussian` (Nyström's method).

    k(y) holds the kernel of y with each training structure, or landmark, and K is the landmarks' own kernel
    matrix. Products with a landmark's ψ are exact.
    """

    definition: FingerprintDefinition
    kernel: str
    landmarks: list[Fingerprint]

    def __len__(self) -> int:
        return len(self.landmarks)

    def encode(self, fingerprints: Sequence[Fingerprint]) -> SparseMatrix:
        """Return a sparse row for each structure, from which its kernel with the landmarks follows.

        A row starts with the structure's number of items in each part of the fingerprint. Then it has a one
        for each of the landmarks' items that the structure has. An item is a substructure or, for `minmax`,
        one occurrence of it.
        """
        rows, items = self._items(fingerprints)
        parts = self.definition.part_of(items >> 8)
        columns, known = look_up(self._vocabulary, items)
        count = len(self.definition.parts)
        places = np.append(rows, rows[known]), np.append(parts, count + columns[known])
        shape = len(fingerprints), count + len(self._vocabulary)
        return sparse.csr_array((np.ones(len(places[0]), np.float32), places), shape)

    def features(self, encoded: SparseMatrix) -> Floats:
        """Return ψ(y) as a dense matrix of structures × landmarks, for the result of `encode`."""
        blocks = (block @ self._whitening for _, block in self.kernel_blocks(encoded))
        return np.vstack([self._whitening[:0], *blocks])

    def gram(self, features: Floats) -> Floats:
        """Return the kernel matrix, structures × structures, of the result of `features`."""
        return features @ features.T

    def scores(self, encoded: SparseMatrix, predictions: Floats, prediction_of: Integers) -> Floats:
        """Return ⟨prediction, ψ(y)⟩ for each structure. `prediction_of` has its row of `predictions`."""
        dual, scores = predictions.astype(np.float32) @ self._whitening, np.empty(len(prediction_of))
        for rows, block in self.kernel_blocks(encoded):
            scores[rows] = (block * dual[prediction_of[rows]]).sum(axis=1)
        return scores

    def novelty(self, fingerprints: Sequence[Fingerprint], encoded: SparseMatrix) -> Floats:
        """Return how many of each structure's items no landmark has."""
        count = len(self.definition.parts)
        return np.asarray(encoded[:, :count].sum(axis=1) - encoded[:, count:].sum(axis=1), float)

    def effects(self, fingerprint: Fingerprint, prediction: Floats, baseline: float) -> Floats:
        """Return for each substructure how much the score falls without it.

        These kernels are no sum over substructures, so the effects need not add up to the score.
        """
        bits, counts = fingerprint.bits, fingerprint.counts
        without = [
            Fingerprint(np.delete(bits, place), np.delete(counts, place)) for place in range(len(bits))
        ]
        scores = self.scores(
            self.encode([fingerprint, *without]), prediction[None], np.zeros(len(bits) + 1, int)
        )
        return np.asarray(scores[0] - scores[1:])

    def kernel_blocks(self, encoded: SparseMatrix) -> Iterator[tuple[slice, Floats]]:
        """Yield slices of the encoded structures, each with its kernel values as structures × landmarks."""
        count, landmarks = len(self.definition.parts), self._encoded_landmarks
        part_of_column = self.definition.part_of(self._vocabulary >> 8)
        for start in range(0, encoded.shape[0], _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            block = encoded[rows]
            total = np.zeros((block.shape[0], len(self)), np.float32)
            for part, share in enumerate(self.definition.shares.tolist()):
                columns = count + np.flatnonzero(part_of_column == part)
                shared = products(block[:, columns], landmarks[:, columns])
                total += (
                    share * shared / (block[:, [part]].toarray() + landmarks[:, [part]].toarray().T - shared)
                )
            yield rows, Form.parse(self.kernel)(total) if self.kernel.startswith("gaussian") else total

    def _items(self, fingerprints: Sequence[Fingerprint]) -> tuple[Integers, Integers]:
        """Return the row and the code of every item, with the substructure's code above the lowest 8 bits.

        MinMax is Tanimoto on sets that hold the first, second, … occurrence of each substructure.
        """
        rows, bits, counts = _flat(fingerprints)
        repeats = counts.astype(np.int64) if self.kernel == "minmax" else np.ones(len(bits), np.int64)
        occurrence = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
        return np.repeat(rows, repeats), np.repeat(bits.astype(np.int64) << 8, repeats) + occurrence

    @cached_property
    def _vocabulary(self) -> Integers:
        return np.unique(self._items(self.landmarks)[1])

    @cached_property
    def _encoded_landmarks(self) -> SparseMatrix:
        return self.encode(self.landmarks)

    @cached_property
    def _whitening(self) -> Floats:
        # The symmetric root does not depend on the signs or order of eigenvectors, so it need not be stored.
        kernel = np.vstack([block for _, block in self.kernel_blocks(self._encoded_landmarks)])
        values, vectors = linalg.eigh(kernel.astype(np.float64), driver="evd")
        root = (vectors * np.maximum(values, _LEAST_EIGENVALUE) ** -0.25).astype(np.float32)
        return np.asarray(root @ root.T)


OutputMap: TypeAlias = ExplicitOutput | LandmarkOutput


def learn_output(
    definition: FingerprintDefinition, kernel: str, fingerprints: Sequence[Fingerprint], min_occurrences: int
) -> OutputMap:
    """Return the map ψ of a fingerprint kernel, fitted to the training structures' fingerprints.

    An explicit map keeps the substructures that at least `min_occurrences` structures have.
    """
    if kernel not in EXPLICIT_KERNELS:
        return LandmarkOutput(definition, kernel, list(fingerprints))
    distinct, counts = np.unique(_flat(fingerprints)[1], return_counts=True)
    kept = counts >= min_occurrences
    share = (np.append(counts[kept], 1) + 1) / (len(fingerprints) + 2)
    scales = (share * (1 - share)) ** (-0.25 if kernel == "linear" else 0)
    return ExplicitOutput(definition, kernel, distinct[kept], scales.astype(np.float32))

"""Sparse vectors over 64-bit keys, and matrices of them."""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from mkl_sop.support.arrays import Floats, Integers, SparseMatrix
from mkl_sop.support.compiled import bisected, compiled

SparseVector = tuple[Integers, Floats]
# A column filled beyond this share is quicker in a dense product than in a sparse one.
_DENSE_SHARE = 0.03
_DENSE_COLUMNS_PER_BLOCK = 4096


@lru_cache(maxsize=2**16)
def key_of(name: str) -> int:
    """Return a signed 64-bit hash of a name, which is the same in every process and on every machine."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little", signed=True)


def scramble(keys: Integers) -> Integers:
    """Return the keys with their bits mixed (SplitMix64).

    A sum of plain keys ignores their order. Scrambling before each addition gives a key for a sequence.
    """
    mixed = keys.view(np.uint64)
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return np.asarray(mixed ^ (mixed >> 31)).view(np.int64)


def highest(keys: Integers, values: Floats) -> SparseVector:
    """Return the distinct keys in ascending order, each with the highest of its values."""
    return _highest(keys, values, keys.argsort())


@compiled
def _highest(keys: Integers, values: Floats, order: Integers) -> SparseVector:
    distinct, tops, count = np.empty(len(keys), np.int64), np.empty(len(keys)), 0
    for place in order:
        if count and keys[place] == distinct[count - 1]:
            tops[count - 1] = max(tops[count - 1], values[place])
        else:
            distinct[count], tops[count] = keys[place], values[place]
            count += 1
    return distinct[:count].copy(), tops[:count].copy()


def summed(keys: Integers, values: Floats) -> SparseVector:
    """Return the distinct keys in ascending order, each with the sum of its values."""
    distinct, place = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(place, values, len(distinct)).astype(np.float64)


def unit(vector: SparseVector) -> SparseVector:
    """Return the vector scaled to a Euclidean length of one. A zero vector stays zero."""
    keys, values = vector
    return keys, values / (math.sqrt(values.dot(values)) or 1.0)


def look_up(vocabulary: Integers, keys: Integers) -> tuple[Integers, np.ndarray]:
    """Return each key's place in the sorted vocabulary, and whether the key is really there."""
    columns = np.searchsorted(vocabulary, keys)
    known = columns < len(vocabulary)
    known[known] = vocabulary[columns[known]] == keys[known]
    return columns, known


@compiled
def known_entries(vocabulary: Integers, keys: Integers, values: Floats) -> SparseVector:
    """Return the columns and values of the keys that the vocabulary has, as in a row of `as_matrix`."""
    columns, kept, count = np.empty(len(keys), np.int64), np.empty(len(keys)), 0
    for place in range(len(keys)):
        column = bisected(vocabulary, keys[place])
        if column < len(vocabulary) and vocabulary[column] == keys[place]:
            columns[count], kept[count] = column, values[place]
            count += 1
    return columns[:count], kept[:count]


@compiled
def add_rows(
    starts: Integers, columns: Integers, weights: Floats, rows: Integers, factors: Floats, total: Floats
) -> None:
    """Add Σ factor × row to `total` in place, for these rows of a CSR matrix.

    `starts`, `columns` and `weights` are the matrix's `indptr`, `indices` and `data`.
    """
    for place, row in enumerate(rows):
        factor = factors[place]
        # Unsigned indices spare the loop a test for negative ones.
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total[np.uint64(columns[entry])] += factor * weights[entry]


@compiled
def row_products(
    starts: Integers, columns: Integers, values: Floats, others: Floats, other_of: Integers
) -> Floats:
    """Return the dot product of each row i of a CSR matrix with the row `other_of[i]` of `others`."""
    sums = np.zeros(len(other_of))
    for row, other in enumerate(other_of):
        for entry in range(starts[row], starts[row + 1]):
            sums[row] += values[entry] * others[other, columns[entry]]
    return sums


def common_keys(vectors: Sequence[SparseVector], min_occurrences: int) -> Integers:
    """Return the sorted keys that occur in at least `min_occurrences` of the vectors."""
    distinct, counts = np.unique(np.concatenate([keys for keys, _ in vectors]), return_counts=True)
    return np.asarray(distinct[counts >= min_occurrences])


def as_matrix(vectors: Sequence[SparseVector], vocabulary: Integers) -> SparseMatrix:
    """Return a sparse matrix of vectors × vocabulary. Keys that the vocabulary lacks are left out."""
    keys, values = zip(*vectors, strict=True)
    columns, known = look_up(vocabulary, np.concatenate(keys))
    starts = np.append(0, np.cumsum(known))[np.cumsum([0, *map(len, keys)])]
    entries = np.concatenate(values)[known], columns[known], starts
    return sparse.csr_array(entries, shape=(len(keys), len(vocabulary)))


def products(first: SparseMatrix, second: SparseMatrix) -> Floats:
    """Return first @ secondᵀ as a dense matrix in single precision."""
    first, second = (matrix.astype(np.float32).tocsc() for matrix in (first, second))
    shares = np.diff(first.indptr) / first.shape[0] * np.diff(second.indptr) / second.shape[0]
    is_common = shares > _DENSE_SHARE**2
    result = np.zeros((first.shape[0], second.shape[0]), np.float32)
    rows, columns = first[:, ~is_common].tocsr(), second[:, ~is_common]
    _add_products(*_as_arrays(rows), *_as_arrays(columns), result)
    common = np.flatnonzero(is_common)
    for start in range(0, len(common), _DENSE_COLUMNS_PER_BLOCK):
        block = common[start : start + _DENSE_COLUMNS_PER_BLOCK]
        result += first[:, block].toarray() @ second[:, block].toarray().T
    return result


def _as_arrays(matrix: SparseMatrix) -> tuple[Integers, Integers, Floats]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data


@compiled
def _add_products(
    row_starts: Integers,
    keys: Integers,
    values: Floats,
    key_starts: Integers,
    others: Integers,
    other_values: Floats,
    result: Floats,
) -> None:
    """Add the product of a CSR matrix and a transposed CSC matrix to the dense `result`.

    SciPy would first build that product as a sparse matrix.
    """
    for row in range(len(result)):
        first, last = row_starts[row], row_starts[row + 1]
        add_rows(key_starts, others, other_values, keys[first:last], values[first:last], result[row])

"""Sums of many rows of a weight matrix, where one set of rows is much like an earlier one."""

import numpy as np

from mkl_sop.kernels.vectors import add_rows
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix

_SUMS_KEPT = 128


class RowSums:
    """A cache of sums of rows. A new sum starts from the kept one that differs in the fewest rows.

    Weights have half precision, so their sums are exact in double precision, whatever came before.
    """

    def __init__(self, weights: SparseMatrix) -> None:
        self._weights = weights
        self._kept: dict[int, tuple[np.ndarray, Floats]] = {}
        """Which rows were summed, as the bits of a number and as an array; and their sum."""

    def of(self, rows: Integers) -> Floats:
        """Return the sum of these rows of the weights. The array stays in the cache, so do not change it."""
        is_wanted = np.zeros(self._weights.shape[0], np.int8)
        is_wanted[rows] = 1
        bits = int.from_bytes(np.packbits(is_wanted))
        kept = self._kept.pop(bits, None) or (is_wanted, self._from_nearest(bits, is_wanted))
        self._kept[bits] = kept
        if len(self._kept) > _SUMS_KEPT:
            del self._kept[next(iter(self._kept))]
        return kept[1]

    def _from_nearest(self, bits: int, is_wanted: np.ndarray) -> Floats:
        weights = self._weights
        nearest = min([0, *self._kept], key=lambda other: (other ^ bits).bit_count())
        is_summed, total = self._kept.get(nearest) or (0, np.zeros(weights.shape[1]))
        changes, total = is_wanted - is_summed, total.copy()
        rows = np.flatnonzero(changes)
        add_rows(weights.indptr, weights.indices, weights.data, rows, changes[rows].astype(float), total)
        return total

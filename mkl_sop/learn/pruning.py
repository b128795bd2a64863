"""From dual coefficients to one sparse weight matrix, without holding the dense one."""

import numpy as np
from scipy import sparse

from mkl_sop.learn.blocks import column_blocks, in_threads
from mkl_sop.learn.features import Array, Matrix

_COUNT_POWER = 0.25


class Pruner:
    """Keeps the `most` important entries of W, whose rows are the kernels' features in turn.

    Importance is |w| × (the number of examples with that input feature)^(1/4).
    """

    def __init__(self, most: int, width: int, threads: int = 1) -> None:
        self._most, self._width, self._threads = most, width, threads
        self._rows, self._threshold = 0, 0.0
        self._found = [(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.float32))]
        """Positions, values and importances."""

    def add(self, features: Matrix, coefficients: Array, counts: np.ndarray | None = None) -> None:
        """Add one kernel's rows W_k = Φ_kᵀC_k, from sparse ℓ × p features and ℓ × d coefficients.

        Where the ℓ are only landmarks, `counts` says how many of all the examples have each feature.
        """
        by_feature = features.T.tocsr().astype(coefficients.dtype)
        own_counts = np.diff(by_feature.indptr)
        rows = np.flatnonzero(own_counts)
        by_feature = by_feature[rows]
        scales = ((own_counts if counts is None else counts)[rows, None] ** _COUNT_POWER).astype(np.float32)

        def important(block: slice) -> tuple[np.ndarray, Array, Array]:
            weights = by_feature @ np.ascontiguousarray(coefficients[:, block])
            importance = np.abs(weights)
            importance *= scales
            chosen = np.flatnonzero(importance > self._threshold)
            row, column = np.divmod(chosen, weights.shape[1])
            positions = (self._rows + rows[row]) * self._width + block.start + column
            return positions, weights.ravel()[chosen], importance.ravel()[chosen]

        for found in in_threads(important, column_blocks(len(rows), self._width), self._threads):
            self._found.append(found)
            if sum(len(some[0]) for some in self._found) > 2 * self._most:
                self._cut()
        self._rows += features.shape[1]

    def weights(self) -> Matrix:
        """Return the pruned W, sparse, with a row for each feature that was added and `width` columns."""
        self._cut()
        positions, values, _ = self._found[0]
        return sparse.csr_array(
            (values, np.divmod(positions, max(self._width, 1))), (self._rows, self._width)
        )

    def _cut(self) -> None:
        positions, values, importances = map(np.concatenate, zip(*self._found, strict=True))
        if len(positions) > self._most:
            bar = float(np.partition(importances, -self._most - 1)[-self._most - 1])
            self._threshold = max(self._threshold, bar)
        kept = importances > self._threshold
        self._found = [(positions[kept], values[kept], importances[kept])]

"""From dual coefficients to one sparse weight matrix, without holding the dense one."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from mkl_sop.learn.features import Array, Centred, Sparse

_BLOCK_WEIGHTS = 8_000_000
_COUNT_POWER = 0.25


def pruned_weights(inputs: Sequence[Centred], coefficients: Iterable[Array], most: int) -> Sparse:
    """The `most` important entries of W, whose rows are the kernels' features in turn: W_k = Φ_kᵀ C_k.

    Importance is |w| × (the number of examples with that input feature)^(1/4).
    """
    positions, values, importances = np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.float32)
    threshold, row, width = 0.0, 0, 0
    for features, coefficient in zip(inputs, coefficients, strict=True):
        width = coefficient.shape[1]
        by_feature = features.raw.T.tocsr().astype(coefficient.dtype)
        centred = coefficient - coefficient.mean(axis=0)
        step = max(1, _BLOCK_WEIGHTS // max(width, 1))
        for start in range(0, by_feature.shape[0], step):
            block = by_feature[start : start + step]
            weights = block @ centred
            importance = np.abs(weights) * (np.diff(block.indptr)[:, None] ** _COUNT_POWER).astype(np.float32)
            chosen = np.flatnonzero(importance > threshold)
            positions = np.concatenate([positions, chosen + row * width])
            values = np.concatenate([values, weights.ravel()[chosen]])
            importances = np.concatenate([importances, importance.ravel()[chosen]])
            row += block.shape[0]
            if len(positions) > most:
                threshold = float(np.partition(importances, -most - 1)[-most - 1])
                kept = importances > threshold
                positions, values, importances = positions[kept], values[kept], importances[kept]
    return sparse.csr_array((values, np.divmod(positions, max(width, 1))), shape=(row, width))

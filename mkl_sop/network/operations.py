"""The array operations that the network is made of. Training replaces them with differentiable ones.

All arrays of values are float32. In an array of rows, −1 stands for none.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mkl_sop.support.arrays import Integers
from mkl_sop.support.compiled import vectorised

Array: TypeAlias = Any
"""A NumPy array or, in training, one that records what is done to it."""
# Lambert's continued fraction to its 11th term, as two polynomials in x², and the x at which it reaches 1.
_TANH_ABOVE = np.array([1, 2145, 675675, 64324260, 1964187225, 13749310575], np.float32)
_TANH_BELOW = np.array([66, 45045, 7567560, 413513100, 6547290750, 13749310575], np.float32)
_WIDEST_TANH = np.float32(7.6)


def linear(inputs: Array, matrix: Array) -> Array:
    """Return an affine map of the inputs' rows. The matrix's last row is the bias."""
    outputs = inputs @ matrix[:-1]
    outputs += matrix[-1]
    return outputs


def sigmoid(values: Array) -> Array:
    """Return 1 / (1 + exp(−x)) for each value, by way of tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


@vectorised
def silu(values: Array) -> Array:
    """Return x × sigmoid(x) for each value, with an error of at most 1e-6 of x.

    It uses a continued fraction for tanh, which is several times as quick as NumPy's.
    """
    outputs = np.empty(values.shape, values.dtype)
    flat, flat_outputs = values.ravel(), outputs.ravel()
    for place in range(len(flat)):
        half = np.float32(0.5) * flat[place]
        bounded = min(max(half, -_WIDEST_TANH), _WIDEST_TANH)
        square, above, below = bounded * bounded, np.float32(0), np.float32(0)
        for power in range(len(_TANH_ABOVE)):
            above, below = above * square + _TANH_ABOVE[power], below * square + _TANH_BELOW[power]
        flat_outputs[place] = half + half * bounded * above / below
    return outputs


@vectorised
def layer_norm(values: Array) -> Array:
    """Return each row scaled to mean 0 and variance 1, without a learned gain or bias."""
    outputs, width = np.empty_like(values), np.float32(values.shape[1])
    for row in range(len(values)):
        mean, square = np.float32(0), np.float32(0)
        for column in range(values.shape[1]):
            mean += values[row, column]
        mean /= width
        for column in range(values.shape[1]):
            square += (values[row, column] - mean) ** 2
        scale = np.float32(1 / math.sqrt(square / width + 1e-5))
        for column in range(values.shape[1]):
            outputs[row, column] = (values[row, column] - mean) * scale
    return outputs


@vectorised
def gather(table: Array, rows: Integers) -> Array:
    """Return for each line of `rows` the sum of the table's rows that it lists."""
    sums = np.zeros((len(rows), table.shape[1]), table.dtype)
    for line in range(len(rows)):
        for place in range(rows.shape[1]):
            row = rows[line, place]
            if row >= 0:
                for column in range(table.shape[1]):
                    sums[line, column] += table[row, column]
    return sums


@vectorised
def scatter(values: Array, rows: Integers, count: int) -> Array:
    """Return a table of `count` rows, with each line of `values` added to the rows that `rows` lists for it.

    This is the transpose of `gather`.
    """
    table = np.zeros((count, values.shape[1]), values.dtype)
    for line in range(len(rows)):
        for place in range(rows.shape[1]):
            row = rows[line, place]
            if row >= 0:
                for column in range(values.shape[1]):
                    table[row, column] += values[line, column]
    return table


@vectorised
def gather_logits(table: Array, rows: Integers, matrix: Array) -> Array:
    """Return ReLU(z) @ matrix.T, plus the first columns of z as a linear path, for z = gather(table, rows).

    z has a row for each of very many fragment structures, so it is never held in memory.
    """
    logits, summed = np.empty((len(rows), len(matrix)), table.dtype), np.empty(table.shape[1], table.dtype)
    for line in range(len(rows)):
        summed[:] = 0
        for place in range(rows.shape[1]):
            row = rows[line, place]
            if row >= 0:
                for column in range(len(summed)):
                    summed[column] += table[row, column]
        for output in range(len(matrix)):
            total = summed[output]
            for column in range(len(summed)):
                total += max(summed[column], np.float32(0)) * matrix[output, column]
            logits[line, output] = total
    return logits


def softmax(logits: Array, bounds: Integers) -> Array:
    """Return the softmax of each column, within each group of rows from one bound to the next."""
    # A tuple's length is known to the compiler, which can then treat a whole row at once.
    columns = (0,) * logits.shape[1]
    shares = _below_highest(logits, bounds, columns)
    # NumPy's exponential is several times as quick as a compiled loop's.
    return _normalised(np.exp(shares, out=shares), bounds, columns)


@vectorised
def _below_highest(logits: Array, bounds: Integers, columns: tuple[int, ...]) -> Array:
    lowered, highest = np.empty_like(logits), np.empty(len(columns), logits.dtype)
    for group in range(len(bounds) - 1):
        rows = range(np.uint64(bounds[group]), np.uint64(bounds[group + 1]))
        for column in range(len(columns)):
            highest[column] = -1e30
        for row in rows:
            for column in range(len(columns)):
                highest[column] = max(highest[column], logits[row, column])
        for row in rows:
            for column in range(len(columns)):
                # The bound keeps numbers from becoming denormal, which is slow.
                lowered[row, column] = max(logits[row, column] - highest[column], np.float32(-25))
    return lowered


@vectorised
def _normalised(values: Array, bounds: Integers, columns: tuple[int, ...]) -> Array:
    totals = np.empty(len(columns), values.dtype)
    for group in range(len(bounds) - 1):
        rows = range(np.uint64(bounds[group]), np.uint64(bounds[group + 1]))
        for column in range(len(columns)):
            totals[column] = 0
        for row in rows:
            for column in range(len(columns)):
                totals[column] += values[row, column]
        for column in range(len(columns)):
            totals[column] = 1 / totals[column]
        for row in rows:
            for column in range(len(columns)):
                values[row, column] *= totals[column]
    return values


@dataclass(frozen=True)
class Operations:
    """The operations that a forward pass calls. The defaults serve prediction, and have no dropout."""

    linear: Callable[..., Array] = linear
    sigmoid: Callable[..., Array] = sigmoid
    silu: Callable[..., Array] = silu
    layer_norm: Callable[..., Array] = layer_norm
    gather: Callable[..., Array] = gather
    scatter: Callable[..., Array] = scatter
    gather_logits: Callable[..., Array] = gather_logits
    softmax: Callable[..., Array] = softmax
    log1p: Callable[..., Array] = np.log1p
    concatenate: Callable[..., Array] = np.concatenate
    dropout: Callable[..., Array] = lambda values: values

"""The network's operations in a form that autograd can differentiate."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import autograd.numpy as anp
import numpy as np
from autograd.extend import defvjp_argnums, primitive

from mkl_sop.network import operations as plain
from mkl_sop.network.operations import Array, Operations
from mkl_sop.support.arrays import Integers
from mkl_sop.support.compiled import vectorised

Gradients: TypeAlias = dict[int, Array]
"""An operation's gradients, by the position of the argument."""


def differentiable(dropout_rate: float, rng: np.random.Generator) -> Operations:
    """Return the operations for training, which autograd can differentiate, and which apply dropout."""

    def dropout(values: Array) -> Array:
        is_kept = rng.integers(0, 256, values.shape, np.uint8) >= round(256 * dropout_rate)
        return values * (is_kept * np.float32(1 / (1 - dropout_rate)))

    return Operations(**_PRIMITIVES, log1p=anp.log1p, concatenate=anp.concatenate, dropout=dropout)


# Each function below takes the gradient of an operation's result, that result, and its arguments. It returns
# the gradients of those arguments.


def _linear(gradient: Array, _: Array, inputs: Array, matrix: Array) -> Gradients:
    return {0: gradient @ matrix[:-1].T, 1: np.vstack([inputs.T @ gradient, gradient.sum(axis=0)])}


def _sigmoid(gradient: Array, result: Array, _: Array) -> Gradients:
    return {0: gradient * result * (1 - result)}


@vectorised
def _silu_slopes(gradient: Array, result: Array, values: Array) -> Array:
    slopes = np.empty_like(gradient)
    for place in range(len(values)):
        sigmoid = result[place] / values[place] if abs(values[place]) > np.float32(1e-20) else np.float32(0.5)
        slopes[place] = gradient[place] * (sigmoid + result[place] * (np.float32(1) - sigmoid))
    return slopes


def _silu(gradient: Array, result: Array, values: Array) -> Gradients:
    return {0: _silu_slopes(gradient.ravel(), result.ravel(), values.ravel()).reshape(values.shape)}


@vectorised
def _layer_norm_slopes(gradient: Array, result: Array, values: Array) -> Array:
    slopes, width = np.empty_like(values), np.float32(values.shape[1])
    for row in range(len(values)):
        mean, along, deviation, square = np.float32(0), np.float32(0), np.float32(0), np.float32(0)
        for column in range(values.shape[1]):
            mean += gradient[row, column]
            along += gradient[row, column] * result[row, column]
            deviation += values[row, column] * result[row, column]
            square += result[row, column] ** 2
        mean, along, scale = mean / width, along / width, square / deviation
        for column in range(values.shape[1]):
            slopes[row, column] = (gradient[row, column] - mean - result[row, column] * along) * scale
    return slopes


def _layer_norm(gradient: Array, result: Array, values: Array) -> Gradients:
    return {0: _layer_norm_slopes(gradient, result, values)}


def _gather(gradient: Array, _: Array, table: Array, rows: Integers) -> Gradients:
    return {0: plain.scatter(gradient, rows, len(table))}


def _scatter(gradient: Array, _: Array, values: Array, rows: Integers, count: int) -> Gradients:
    return {0: plain.gather(gradient, rows)}


@vectorised
def _logit_slopes(gradient: Array, table: Array, rows: Integers, matrix: Array) -> tuple[Array, Array]:
    of_table, of_matrix = np.zeros_like(table), np.zeros_like(matrix)
    summed, slopes = np.empty(table.shape[1], table.dtype), np.empty(table.shape[1], table.dtype)
    for line in range(len(rows)):
        summed[:], slopes[:] = 0, 0
        for place in range(rows.shape[1]):
            row = rows[line, place]
            if row >= 0:
                for column in range(len(summed)):
                    summed[column] += table[row, column]
        for output in range(len(matrix)):
            pull = gradient[line, output]
            for column in range(len(summed)):
                active = pull * np.float32(summed[column] > 0)
                of_matrix[output, column] += active * summed[column]
                slopes[column] += active * matrix[output, column]
        for output in range(len(matrix)):
            slopes[output] += gradient[line, output]
        for place in range(rows.shape[1]):
            row = rows[line, place]
            if row >= 0:
                for column in range(len(summed)):
                    of_table[row, column] += slopes[column]
    return of_table, of_matrix


def _gather_logits(gradient: Array, _: Array, table: Array, rows: Integers, matrix: Array) -> Gradients:
    return dict(zip((0, 2), _logit_slopes(gradient, table, rows, matrix), strict=True))


@vectorised
def _softmax_slopes(gradient: Array, shares: Array, bounds: Integers) -> Array:
    slopes, means = np.empty_like(shares), np.empty(shares.shape[1], shares.dtype)
    for group in range(len(bounds) - 1):
        means[:] = 0
        for row in range(bounds[group], bounds[group + 1]):
            for column in range(len(means)):
                means[column] += gradient[row, column] * shares[row, column]
        for row in range(bounds[group], bounds[group + 1]):
            for column in range(len(means)):
                slopes[row, column] = shares[row, column] * (gradient[row, column] - means[column])
    return slopes


def _softmax(gradient: Array, shares: Array, _: Array, bounds: Integers) -> Gradients:
    return {0: _softmax_slopes(gradient, shares, bounds)}


def _with_gradient(operation: Callable[..., Array], backward: Callable[..., Gradients]) -> Any:
    def pull_back_of(
        places: Sequence[int], result: Array, arguments: Sequence[Any], _: object
    ) -> Callable[[Array], list[Array]]:
        def pull_back(gradient: Array) -> list[Array]:
            gradients = backward(np.ascontiguousarray(gradient), result, *arguments)
            return [gradients[place] for place in places]

        return pull_back

    traced = primitive(operation)
    defvjp_argnums(traced, pull_back_of)
    return traced


_PRIMITIVES = {
    "linear": _with_gradient(plain.linear, _linear),
    "sigmoid": _with_gradient(plain.sigmoid, _sigmoid),
    "silu": _with_gradient(plain.silu, _silu),
    "layer_norm": _with_gradient(plain.layer_norm, _layer_norm),
    "gather": _with_gradient(plain.gather, _gather),
    "scatter": _with_gradient(plain.scatter, _scatter),
    "gather_logits": _with_gradient(plain.gather_logits, _gather_logits),
    "softmax": _with_gradient(plain.softmax, _softmax),
}

"""Gradient steps: Muon (Jordan et al., 2024) for the hidden matrices, and AdamW for the other weights."""

import math
from collections.abc import Callable

import numpy as np

from mkl_sop.network.operations import Array
from mkl_sop.network.weights import NetworkWeights, is_hidden_matrix
from mkl_sop.support.compiled import vectorised

_MUON_RATE, _ADAM_RATE, _WEIGHT_DECAY = 0.01, 0.006, 0.05
_MUON_MOMENTUM, _ADAM_MOMENTUM, _ADAM_MEMORY = 0.95, 0.9, 0.99
_LONGEST_GRADIENT = 5.0
_NEWTON_SCHULZ_STEPS, _NEWTON_SCHULZ = 4, (3.4445, -4.7750, 2.0315)


class Optimiser:
    """Updates the weights in place: by Muon those whose name `is_hidden` accepts, and the rest by AdamW."""

    def __init__(self, weights: NetworkWeights, is_hidden: Callable[[str], bool] = is_hidden_matrix) -> None:
        self._weights, self._is_hidden, self._steps = weights, is_hidden, 0
        self._momenta = {name: np.zeros_like(array) for name, array in weights.items()}
        self._squares = {name: np.zeros_like(array) for name, array in weights.items()}

    def step(self, gradients: NetworkWeights, pace: float) -> None:
        """Take one step down the clipped gradients, with the learning rates multiplied by `pace`.

        Gradients of weights that this optimiser does not hold count towards the clipping only.
        """
        self._steps += 1
        length = math.sqrt(sum(float(np.vdot(gradient, gradient)) for gradient in gradients.values()))
        clipping = min(_LONGEST_GRADIENT / (length + 1e-9), 1.0)
        unbiased = math.sqrt(1 - _ADAM_MEMORY**self._steps) / (1 - _ADAM_MOMENTUM**self._steps)
        for name, weights in self._weights.items():
            gradient, momentum = gradients[name] * clipping, self._momenta[name]
            if self._is_hidden(name):
                momentum *= _MUON_MOMENTUM
                momentum += gradient
                rate = pace * _MUON_RATE
                weights *= 1 - rate * _WEIGHT_DECAY
                weights -= (
                    rate * 0.2 * max(weights.shape) ** 0.5 * _orthogonal(gradient + _MUON_MOMENTUM * momentum)
                )
            else:
                rate = pace * _ADAM_RATE
                moments = momentum.ravel(), self._squares[name].ravel()
                _adam_step(
                    weights.ravel(), gradient.ravel(), *moments, rate * unbiased, 1 - rate * _WEIGHT_DECAY
                )


def _orthogonal(matrix: Array) -> Array:
    """Return the matrix with all its singular values set to roughly one, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    first, third, fifth = _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        square = matrix @ matrix.T
        matrix = first * matrix + (third * square + fifth * square @ square) @ matrix
    return matrix


@vectorised
def _adam_step(
    weights: Array, gradient: Array, momenta: Array, squares: Array, rate: float, kept: float
) -> None:
    step, decay = np.float32(rate), np.float32(kept)
    for place in range(len(weights)):
        # The small terms keep the moments of unused rows from becoming denormal, which is slow.
        slope = gradient[place] + np.float32(1e-15)
        momenta[place] += np.float32(1 - _ADAM_MOMENTUM) * (slope - momenta[place])
        squares[place] += np.float32(1 - _ADAM_MEMORY) * (slope * slope - squares[place])
        weights[place] = decay * weights[place] - step * momenta[place] / (
            np.sqrt(squares[place]) + np.float32(1e-7)
        )

"""Fitting a perceptron: it minimises the cross-entropy, by Adam with dropout."""

from collections.abc import Iterable

import numpy as np

from mkl_sop.network.optimiser import Optimiser
from mkl_sop.predictors.perceptron import Perceptron
from mkl_sop.support.arrays import Floats, SparseMatrix, softmax

EXAMPLES_PER_STEP = 512
_DROPOUT = 0.2


def random_weights(
    features: int, width: int, outputs: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return a perceptron's initial `inputs`, features × width, and `outputs`, (width + 1) × outputs."""
    shapes = (features, width), (width + 1, outputs)
    inputs, to_outputs = (rng.normal(0, 0.05, shape).astype(np.float32) for shape in shapes)
    return inputs, to_outputs


def fit_perceptron(
    model: Perceptron,
    batches: Iterable[tuple[SparseMatrix, Floats]],
    steps: int,
    pace: float,
    rng: np.random.Generator,
) -> None:
    """Minimise the cross-entropy, and change the model's weights in place.

    There are `steps` batches, each of features and target probabilities. The factor on the learning rate
    falls linearly from `pace` to zero.
    """
    optimiser = Optimiser({"inputs": model.inputs, "outputs": model.outputs}, is_hidden=lambda _: False)
    for step, (features, targets) in enumerate(batches):
        sums = features @ model.inputs
        slopes = ((sums > 0) & (rng.random(sums.shape) > _DROPOUT)).astype(np.float32) / (1 - _DROPOUT)
        hidden = np.column_stack([sums * slopes, np.ones(len(sums), np.float32)])
        errors = ((softmax(hidden @ model.outputs) - targets) / len(targets)).astype(np.float32)
        by_inputs = features.T @ (errors @ model.outputs[:-1].T * slopes)
        optimiser.step({"inputs": by_inputs, "outputs": hidden.T @ errors}, pace * (1 - step / steps))

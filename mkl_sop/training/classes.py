"""Learning the classes of natural products from labelled structures."""

import math
from collections.abc import Sequence

import numpy as np
import scipy
from scipy import sparse

from mkl_sop.chem.structures import Structure
from mkl_sop.io.class_tables import Leaf
from mkl_sop.network.optimiser import Optimiser
from mkl_sop.predictors.classes import FORMULA_FEATURES, NO_CLASS, ClassModel, formula_features
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix, logistic
from mkl_sop.support.monitor import Monitor

NO_LEAF = (NO_CLASS, NO_CLASS, NO_CLASS)
_MOST_BITS, _LEAST_STRUCTURES_PER_BIT, _WIDTH = 12_000, 3, 128
_EPOCHS, _STRUCTURES_PER_STEP, _PACE, _DROPOUT = 8, 512, 3.0, 0.2
# An epoch draws about so many of a class, as thousands of lipids differ in their chains alone.
_MOST_PER_LEAF = 600
# Of the prior of the formulas' weights.
_VARIANCE = 10.0


def train_classes(
    structures: Sequence[Structure], labels: Sequence[Leaf], monitor: Monitor, epochs: int = _EPOCHS
) -> ClassModel:
    """Minimise the cross-entropy of the leaves. The structures have Morgan fingerprints of radius 2."""
    rng, leaves = np.random.default_rng(0), [NO_LEAF, *sorted(set(labels) - {NO_LEAF})]
    place_of = {leaf: place for place, leaf in enumerate(leaves)}
    targets = np.array([place_of[label] for label in labels])
    sizes = np.bincount(targets)[targets]
    draw_shares = np.where(targets == 0, 1, np.minimum(1, _MOST_PER_LEAF / sizes))
    of_formula = formula_features([structure.formula for structure in structures])
    natural_formulas = _fit_logistic(of_formula, targets > 0, draw_shares)
    bits, scales = _vocabulary(structures)
    inputs = rng.normal(0, 0.1, (len(bits) + FORMULA_FEATURES + 1, _WIDTH)).astype(np.float32)
    outputs = rng.normal(0, 0.05, (_WIDTH + 1, len(leaves))).astype(np.float32)
    model = ClassModel(
        np.array(leaves), bits, scales, inputs, outputs, natural_formulas, np.empty(0, np.uint64)
    )
    encoded = model.encode([structure.fingerprint for structure in structures])
    features = sparse.hstack([encoded, sparse.csr_array(of_formula)], "csr", np.float32)
    steps = []
    for _ in range(epochs):
        drawn = rng.permutation(np.flatnonzero(rng.random(len(targets)) < draw_shares))
        steps += np.array_split(drawn, math.ceil(len(drawn) / _STRUCTURES_PER_STEP))
    weights = {"inputs": inputs, "outputs": outputs}
    optimiser = Optimiser(weights, is_hidden=lambda _: False)
    for step, rows in enumerate(monitor.track(steps, "Learning the classes", len(steps))):
        optimiser.step(_gradients(model, features[rows], targets[rows], rng), _PACE * (1 - step / len(steps)))
    return model


def _fit_logistic(features: Floats, is_true: np.ndarray, counts: Floats) -> Floats:
    """The likeliest w, if P(true) = logistic(features @ w) and each row counts as `counts` says."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = features @ weights
        value = counts @ (np.logaddexp(0, log_odds) - is_true * log_odds) + weights @ weights / (
            2 * _VARIANCE
        )
        return float(value), (counts * (logistic(log_odds) - is_true)) @ features + weights / _VARIANCE

    return np.asarray(
        scipy.optimize.minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    )


def _vocabulary(structures: Sequence[Structure]) -> tuple[Integers, Floats]:
    """The commonest substructures, and scales that favour the rarer of them. The last is for all others."""
    every = np.concatenate([structure.fingerprint.bits for structure in structures])
    bits, counts = np.unique(every, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_BITS])
    kept = kept[counts[kept] >= _LEAST_STRUCTURES_PER_BIT]
    scales = np.sqrt(np.log1p(len(structures) / counts[kept]))
    return bits[kept], np.append(scales, 1).astype(np.float32)


def _gradients(
    model: ClassModel, features: SparseMatrix, targets: Integers, rng: np.random.Generator
) -> dict[str, Floats]:
    sums = features @ model.inputs
    slopes = ((sums > 0) & (rng.random(sums.shape) > _DROPOUT)).astype(np.float32) / (1 - _DROPOUT)
    hidden = np.column_stack([sums * slopes, np.ones(len(sums), np.float32)])
    errors = scipy.special.softmax(hidden @ model.outputs, axis=1)
    errors[np.arange(len(targets)), targets] -= 1
    errors /= len(targets)
    return {"inputs": features.T @ (errors @ model.outputs[:-1].T * slopes), "outputs": hidden.T @ errors}

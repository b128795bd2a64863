"""Learning the classes of natural products from labelled structures."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from mkl_sop.chem.structures import Structure
from mkl_sop.io.structures.class_labels import Leaf
from mkl_sop.predictors.structure_classes import (
    FORMULA_FEATURES,
    MORGAN,
    NO_CLASS,
    ClassModel,
    formula_features,
)
from mkl_sop.support.arrays import Floats, Integers, logistic
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.perceptron import EXAMPLES_PER_STEP, fit_perceptron, random_weights

NO_LEAF = (NO_CLASS, NO_CLASS, NO_CLASS)
_MOST_BITS, _LEAST_STRUCTURES_PER_BIT, _WIDTH = 12_000, 3, 128
_EPOCHS, _PACE = 8, 3.0
# An epoch draws about so many of a class, as thousands of lipids differ in their chains alone.
_MOST_PER_LEAF = 600
# The variance of the Gaussian prior on the weights that tell natural products by their formula.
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
    weights = random_weights(len(bits) + FORMULA_FEATURES + 1, _WIDTH, len(leaves), rng)
    model = ClassModel(*weights, np.array(leaves), bits, scales, natural_formulas, np.empty(0, np.uint64))
    features, certain = model.encode(structures, MORGAN), np.eye(len(leaves), dtype=np.float32)
    steps = []
    for _ in range(epochs):
        drawn = rng.permutation(np.flatnonzero(rng.random(len(targets)) < draw_shares))
        steps += np.array_split(drawn, math.ceil(len(drawn) / EXAMPLES_PER_STEP))
    batches = ((features[rows], certain[targets[rows]]) for rows in steps)
    fit_perceptron(model, monitor.track(batches, "Learning the classes", len(steps)), len(steps), _PACE, rng)
    return model


def _fit_logistic(features: Floats, is_true: np.ndarray, counts: Floats) -> Floats:
    """Return the likeliest w, if P(true) = logistic(features @ w) and each row counts as `counts` says."""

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
    """Return the commonest substructures, and scales that favour the rarer of them.

    The last scale is for all other substructures.
    """
    every = np.concatenate([structure.fingerprint.bits for structure in structures])
    bits, counts = np.unique(every, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_BITS])
    kept = kept[counts[kept] >= _LEAST_STRUCTURES_PER_BIT]
    scales = np.sqrt(np.log1p(len(structures) / counts[kept]))
    return bits[kept], np.append(scales, 1).astype(np.float32)

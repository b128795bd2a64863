"""The network's weights by name, and their values before training."""

from typing import TypeAlias

import numpy as np

from mkl_sop.network import graphs
from mkl_sop.network.ion_kinds import ION_ROWS
from mkl_sop.network.operations import Array
from mkl_sop.network.outcomes import IS_SHIFT, OUTCOMES
from mkl_sop.support.arrays import Floats

NetworkWeights: TypeAlias = dict[str, Array]
LAYERS = 5
ENERGIES = 8
SHAPE_FEATURES = 6
_ENERGY_WIDTH = 16
_EMBEDDINGS = ("atoms", "ions", "bonds", "shapes", "formulas", "contents", "entries", "bias")
_OUTPUTS = ("logits", "share")


def shapes_of(width: int, entries: int) -> dict[str, tuple[int, int]]:
    """Return the shape of each of the network's weight matrices, by name.

    `width` is that of an atom's vector, and `entries` the size of the vocabulary. A matrix that `linear`
    applies has one more row than inputs, for the bias.
    """
    half, narrow = width // 2, 2 * width // 3
    layer = {
        "bonds": (graphs.BOND_ROWS, width),
        "mean": (width + 1, width),
        "up": (width + 1, 2 * width),
        "down": (2 * width + 1, width),
    }
    return {
        "input.atoms": (graphs.ATOM_ROWS, width),
        "input.ions": (ION_ROWS, width),
        **{f"layer{number}.{name}": shape for number in range(LAYERS) for name, shape in layer.items()},
        "cut.stays": (width + 1, width),
        "cut.leaves": (width + 1, width),
        "cut.bonds": (graphs.BOND_ROWS, width),
        "cut.down": (width + 1, width),
        "side.pool": (width + 1, half),
        "side.lost": (half + 1, width),
        "side.kept": (half + 1, width),
        "side.shapes": (graphs.CUT_ROWS, width),
        "side.formulas": (graphs.FORMULA_HASHES, width),
        "side.down": (width + 1, narrow),
        "molecule.up": (half + width + 1, 2 * width),
        "molecule.down": (2 * width + 1, narrow),
        "structure.contents": (graphs.COARSE_CONTENT_ROWS, narrow),
        "structure.formulas": (graphs.FORMULA_HASHES, narrow),
        "structure.logits": (ENERGIES, narrow),
        "outcome.up": (narrow + 1, narrow),
        "outcome.logits": (narrow + 1, len(OUTCOMES) * ENERGIES),
        "common.queries": (2 * width + 1, ENERGIES * half),
        "common.entries": (entries, half),
        "common.bias": (entries, 1),
        "common.share": (2 * width + 1, ENERGIES),
        "energy.logits": (_ENERGY_WIDTH + 1, ENERGIES),
        "energy.shapes": (SHAPE_FEATURES + 1, _ENERGY_WIDTH),
    }


def is_hidden_matrix(name: str) -> bool:
    """Return whether the weights of this name are neither an embedding nor an output layer."""
    return not name.endswith((*_EMBEDDINGS, *_OUTPUTS))


def initial_weights(width: int, compounds_by_entry: Floats, rng: np.random.Generator) -> NetworkWeights:
    """Return random weights to start training from.

    `compounds_by_entry` says how often each entry of the vocabulary occurs, and its log is the entry's bias.
    The other output biases favour cuts over rearrangements, and hydrogen shifts over further losses.
    """
    weights = {}
    for name, (rows, columns) in shapes_of(width, len(compounds_by_entry)).items():
        if name.endswith(("formulas", "contents")):
            # These start at zero, so that a row that training never reaches has no effect.
            spread = 0.0
        elif name.endswith(_EMBEDDINGS):
            spread = 0.05 if name == "common.entries" else 0.3
        else:
            spread = (0.3 if name.endswith((*_OUTPUTS, "down")) else 1) / (rows + columns) ** 0.5
        weights[name] = rng.normal(0, spread, (rows, columns)).astype(np.float32)
    weights["common.bias"][:, 0] = np.log(compounds_by_entry)
    weights["common.share"][-1] = -1
    weights["outcome.logits"][-1] = np.where(IS_SHIFT, 0, -2).repeat(ENERGIES)
    return weights

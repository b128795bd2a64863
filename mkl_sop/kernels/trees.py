"""Kernels on fragmentation trees (Shen, Dührkop, Böcker and Rousu, Bioinformatics 30, 2014)."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from mkl_sop.kernels.formulas import element_keys
from mkl_sop.kernels.vectors import SparseVector, highest, scramble, summed
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.spectra.trees import MOST_PEAKS, Tree, tree_of
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled


def _loss_keys(tree: Tree) -> Integers:
    return np.asarray(tree.losses @ element_keys(tree.elements))


def edge_losses(power: float, fragments: Fragments) -> SparseVector:
    """Return a feature for each loss in the tree, with its strongest product ion's intensity^`power`."""
    tree = tree_of(fragments)
    return highest(_loss_keys(tree), tree.intensity[1:] ** power)


def _paths(tree: Tree) -> Iterator[Integers]:
    """The keys of all downward paths of one edge, then of two, and so on."""
    losses = np.append(0, _loss_keys(tree))
    keys, tops = losses[1:], tree.parents[1:]
    while len(keys):
        yield keys
        keys, tops = keys[tops > 0], tops[tops > 0]
        keys, tops = scramble(keys) + losses[tops], tree.parents[tops]


def path_counts(shortest: int, longest: int | None, fragments: Fragments) -> SparseVector:
    """Return how often each sequence of losses occurs as a downward path in the tree.

    A path has `shortest` to `longest` edges. `None` sets no upper limit.
    """
    keys = np.concatenate([np.empty(0, np.int64), *islice(_paths(tree_of(fragments)), shortest - 1, longest)])
    return summed(keys, np.ones(len(keys)))


def edge_list(fragments: Fragments) -> SparseVector:
    """Return for each node but the root the key of its loss and its parent's number.

    This is no feature vector, but the form in which `common_subtrees` takes a tree.
    """
    tree = tree_of(fragments)
    return _loss_keys(tree), tree.parents[1:].astype(np.float64)


def common_subtrees(first: Sequence[SparseVector], second: Sequence[SparseVector]) -> Floats:
    """Return normalised counts of the pairs of subtrees with the same losses, as `first` × `second`.

    Each tree is an `edge_list`. A node with n children has 2ⁿ subtrees, so there is no feature map to list.
    """
    trees = [*first, *second]
    losses = np.unique(np.concatenate([keys for keys, _ in trees]), return_inverse=True)[1]
    parents = np.concatenate([values for _, values in trees]).astype(np.int64)
    starts = np.cumsum([0, *(len(keys) for keys, _ in trees)])
    return _normalised_counts(losses, parents, starts, len(first))


@compiled
def _normalised_counts(losses: Integers, parents: Integers, starts: Integers, rows: int) -> Floats:
    trees = len(starts) - 1
    result, lengths = np.zeros((rows, trees - rows), np.float32), np.ones(trees)
    # The edges of the tree in hand that have one loss form a chain.
    first_edge, next_edge = np.full(len(losses), -1), np.full(len(losses), -1)
    subtrees = np.ones((MOST_PEAKS + 1, MOST_PEAKS + 1))
    touched = np.empty((MOST_PEAKS**2, 2), np.int64)
    for tree in range(trees):
        for edge in range(starts[tree], starts[tree + 1]):
            next_edge[edge], first_edge[losses[edge]] = first_edge[losses[edge]], edge
        for step in range(1 + (rows if tree >= rows else 0)):
            other, total, used = (step - 1 if step else tree), 0.0, 0
            # subtrees[u, v] counts the common subtrees rooted at u and v, the one without edges included.
            for edge in range(starts[other + 1] - 1, starts[other] - 1, -1):
                twin = first_edge[losses[edge]]
                while twin >= 0:
                    u, v = parents[edge], parents[twin]
                    added = subtrees[u, v] * subtrees[edge - starts[other] + 1, twin - starts[tree] + 1]
                    subtrees[u, v] += added
                    total += added
                    touched[used, 0], touched[used, 1] = u, v
                    used += 1
                    twin = next_edge[twin]
            for index in range(used):
                subtrees[touched[index, 0], touched[index, 1]] = 1.0
            if step:
                result[other, tree - rows] = total / lengths[other] / lengths[tree]
            elif total:
                lengths[tree] = np.sqrt(total)
        for edge in range(starts[tree], starts[tree + 1]):
            first_edge[losses[edge]] = -1
    return result

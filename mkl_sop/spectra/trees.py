"""Fragmentation trees: a heavy colourful subtree of the graph of the peaks' possible formulas.

A tree gives each of the strongest fragments one of its best formulas, or none, and a parent. It maximises the
sum of scores for the peak's intensity, the formula's cost and the loss. Common losses gain, while heavy
losses, radicals and losses of a single element lose. The search is local, so it can miss the best tree.

The problem and the kinds of score follow Böcker and Rasche (Bioinformatics 24, 2008). The numbers are rough
log odds, set by judgement.
"""

import math
from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.valence import atom_masses, valences
from mkl_sop.spectra.annotation import Fragments, search_subformulas, tolerances_at
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

MOST_PEAKS = 60
FORMULAS_PER_PEAK = 4
_PEAK_REWARD = 4.0
_COMMON_LOSS_REWARD = 1.0
_RADICAL_LOSS_COST = 1.5
_ONE_ELEMENT_LOSS_COST = 4.0
# A smaller gain may be a rounding error.
_LEAST_GAIN = 1e-9
_FREE_LOSS_MASS = 28.0
_COMMON_LOSSES = (
    "H2 H2O CH4 C2H2 C2H4 C3H6 C4H8 C5H8 C6H6 CO CO2 CH2O CH4O CH2O2 C2H2O C2H4O2 C3H2O3 C5H8O4 C6H10O4 "
    "C6H10O5 C6H8O6 NH3 N2 CHN CH3N CH5N C2H3N C2H7N C3H9N CHNO CH2N2 CH4N2O C2H3NO H2S S SO2 SO3 H2SO4 CH4S "
    "HPO3 H3PO4 HF HCl HBr HI CH3 OH NO NO2 CH3O Cl Br I CF3"
)


@dataclass(frozen=True, eq=False)
class FragmentationGraph:
    """The possible formulas of a spectrum's peaks as nodes, and the losses between them as edges.

    Node 0 is the precursor. Nodes are in order of falling mass, so every edge leads to a later one.
    """

    counts: Integers
    colours: Integers
    """The fragment, as a row of `Fragments`, whose peak each node would explain; −1 for the precursor."""
    weights: Floats
    """Shape (nodes, nodes): the score of the loss from row to column, plus that of the column's node.

    It is −∞ where the column is no subformula of the row.
    """


@dataclass(frozen=True, eq=False)
class Tree:
    """A fragmentation tree, with each node's atom counts, parent and intensity, and its total score.

    Node 0 is the precursor, and a parent comes before its children.
    """

    elements: tuple[str, ...]
    counts: Integers
    parents: Integers
    intensity: Floats
    weight: float

    @property
    def losses(self) -> Integers:
        """The atom counts lost from its parent by each node but the first, of shape (nodes − 1, elements)."""
        return np.asarray(self.counts[self.parents[1:]] - self.counts[1:])


_trees: WeakKeyDictionary[Fragments, Tree] = WeakKeyDictionary()


def tree_of(fragments: Fragments) -> Tree:
    """Return the fragmentation tree of the fragments.

    The tree is cached for as long as the fragments exist, since several kernels ask for it.
    """
    if fragments not in _trees:
        graph = fragment_graph(fragments)
        nodes = np.flatnonzero(_heavy_selection(graph))
        weights = graph.weights[np.ix_(nodes, nodes)]
        intensity = np.append(fragments.intensity, 0.0)[graph.colours[nodes]]
        total = float(weights[:, 1:].max(axis=0).sum())
        _trees[fragments] = Tree(
            fragments.elements, graph.counts[nodes], weights.argmax(axis=0), intensity, total
        )
    return _trees[fragments]


def fragment_graph(fragments: Fragments) -> FragmentationGraph:
    """Return the scored graph of the best few formulas of each of the strongest fragments."""
    elements, precursor = fragments.elements, fragments.precursor
    strongest = np.argsort(-fragments.intensity, kind="stable")[:MOST_PEAKS]
    masses = (fragments.counts @ atom_masses(elements) + fragments.errors)[strongest]
    tolerances = tolerances_at(masses, fragments.ppm)
    options, _, costs = search_subformulas(masses, tolerances, precursor, elements, FORMULAS_PER_PEAK)
    peaks, places = np.nonzero(np.isfinite(costs) & (options != precursor).any(axis=2))
    # A formula that fits two peaks goes to the one that needs it more.
    order = np.lexsort((costs[peaks, places], places))
    order = order[np.unique(options[peaks, places][order], axis=0, return_index=True)[1]]
    order = order[np.argsort(-options[peaks, places][order] @ atom_masses(elements), kind="stable")]
    peaks, places = peaks[order], places[order]

    colours, counts = strongest[peaks], np.vstack([precursor, options[peaks, places]])
    node_scores = _PEAK_REWARD + np.log1p(100 * fragments.intensity[colours]) - costs[peaks, places]
    loss_scores = _loss_scores(counts, atom_masses(elements), valences(elements), _common_losses(elements))
    return FragmentationGraph(counts, np.append(-1, colours), loss_scores + np.append(0.0, node_scores))


@cache
def _common_losses(elements: tuple[str, ...]) -> Floats:
    """Return the masses of the common losses that consist of these elements only."""
    formulas = map(parse_formula, _COMMON_LOSSES.split())
    possible = [loss for loss in formulas if all(symbol in elements for symbol, _ in loss.atoms)]
    return np.array([loss.mass for loss in possible])


@compiled
def _loss_scores(counts: Integers, masses: Floats, valence: Integers, common_masses: Floats) -> Floats:
    nodes, elements = counts.shape
    scores = np.full((nodes, nodes), -np.inf)
    for parent in range(nodes):
        for child in range(parent + 1, nodes):
            mass, unsaturation, kinds, is_part = 0.0, 2, 0, True
            for element in range(elements):
                lost = counts[parent, element] - counts[child, element]
                is_part &= lost >= 0
                mass += lost * masses[element]
                unsaturation += lost * (valence[element] - 2)
                kinds += lost > 0
            if not is_part:
                continue
            score = -1 - 1.5 * math.log(max(1.0, mass / _FREE_LOSS_MASS)) + min(0, unsaturation + 1)
            score -= _RADICAL_LOSS_COST * (unsaturation % 2) + _ONE_ELEMENT_LOSS_COST * (kinds == 1)
            for known in common_masses:
                if abs(known - mass) < 1e-7:
                    score = _COMMON_LOSS_REWARD
            scores[parent, child] = score
    return scores


def _heavy_selection(graph: FragmentationGraph) -> np.ndarray:
    """Return a mask of the nodes of a high-scoring tree, with at most one node of each colour (peak).

    Each node takes its best chosen parent, so the nodes decide the tree. The search is local, from two
    starts: no peak, and every peak. In turn, each peak takes the formula, or none, that is best for the whole
    tree.
    """
    weights, colours = graph.weights, graph.colours
    # The root has the lowest colour.
    nodes = np.argsort(colours, kind="stable")[1:]
    bounds = np.append(np.flatnonzero(np.diff(colours[nodes], prepend=-1)), len(nodes))
    every_peak = colours < 0
    every_peak[np.lexsort((-weights[0], colours))[1:][bounds[:-1]]] = True
    best, best_total = colours < 0, 0.0
    for chosen in (colours < 0, every_peak):
        while _improve(weights, nodes, bounds, chosen):
            pass
        total = _incoming(weights, chosen)[1:][chosen[1:]].sum()
        if total > best_total + _LEAST_GAIN:
            best, best_total = chosen, total
    return np.asarray(best)


@compiled
def _incoming(weights: Floats, chosen: np.ndarray) -> Floats:
    """Return for each node the weight of its heaviest edge from a chosen node."""
    heaviest = np.full(len(chosen), -np.inf)
    for parent in range(len(chosen)):
        if chosen[parent]:
            for child in range(parent + 1, len(chosen)):
                heaviest[child] = max(heaviest[child], weights[parent, child])
    return heaviest


@compiled
def _improve(weights: Floats, nodes: Integers, bounds: Integers, chosen: np.ndarray) -> bool:
    """Give each peak in turn its best node in `chosen`, and return whether any choice changed.

    The `nodes` from one bound to the next are one peak's. The node −1 stands for leaving the peak out.
    """
    improved = False
    for peak in range(len(bounds) - 1):
        kept, kept_gain, best, best_gain = -1, 0.0, -1, -np.inf
        for place in range(bounds[peak], bounds[peak + 1]):
            if chosen[nodes[place]]:
                kept, chosen[nodes[place]] = nodes[place], False
        incoming = _incoming(weights, chosen)
        for place in range(bounds[peak], bounds[peak + 1]):
            node = nodes[place]
            gain = incoming[node]
            for other in range(1, len(chosen)):
                if chosen[other]:
                    gain += max(0.0, weights[node, other] - incoming[other])
            if node == kept:
                kept_gain = gain
            if gain > best_gain:
                best, best_gain = node, gain
        if best_gain < 0:
            best, best_gain = -1, 0.0
        if best_gain > kept_gain + _LEAST_GAIN:
            kept, improved = best, True
        if kept >= 0:
            chosen[kept] = True
    return improved

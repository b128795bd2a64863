import numpy as np
import pytest

from benchmarks.tree_gap import best_weight
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.peaks import NO_PEAKS, Peaks
from mkl_sop.spectra.trees import fragment_graph, tree_of
from tests.composed import CAFFEINE_PEAKS, random_fragments


def caffeine(peaks):
    return annotate(peaks, parse_formula("C8H10N4O2"), 0, protonated(1), 15).fragments


def test_caffeine_loses_methyl_isocyanate_then_co_then_hcn():
    mz, intensity = np.array(CAFFEINE_PEAKS).T
    tree = tree_of(caffeine(Peaks(mz, intensity / 1000)))
    losses = [str(Formula.of(dict(zip(tree.elements, row, strict=True)))) for row in tree.losses.tolist()]
    assert (tree.parents[1:].tolist(), losses) == ([0, 1, 2], ["C2H3NO", "CO", "CHN"])


def test_without_fragments_the_tree_is_its_root():
    tree = tree_of(caffeine(NO_PEAKS))
    assert (len(tree.counts), len(tree.losses), tree.weight) == (1, 0, 0)


def test_the_heuristic_gives_colourful_trees_near_the_integer_programs():
    gaps, choices = [], 0
    for seed in range(20):
        fragments = random_fragments(seed, "C20H22ClFN4O6S", peaks=10)
        graph, tree = fragment_graph(fragments), tree_of(fragments)
        nodes = [graph.counts.tolist().index(row) for row in tree.counts.tolist()]
        assert len(set(graph.colours[nodes])) == len(nodes)
        assert (tree.losses >= 0).all()
        assert graph.weights[np.array(nodes)[tree.parents[1:]], nodes[1:]].sum() == pytest.approx(tree.weight)
        gaps.append(1 - tree.weight / best_weight(graph))
        choices += len(graph.colours) - len(set(graph.colours))
    assert choices > 200
    assert min(gaps) > -1e-9
    assert np.mean(gaps) < 0.01

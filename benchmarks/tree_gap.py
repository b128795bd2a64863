"""How far the heuristic's fragmentation trees fall short of the best ones, and how much quicker they are.

python benchmarks/tree_gap.py LIBRARY [SPECTRA]
"""

import sys
import time
from pathlib import Path

import cvxpy
import numpy as np
from scipy import sparse

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from
from mkl_sop.libraries.cleaning import clean_library
from mkl_sop.spectra.trees import FragmentationGraph, fragment_graph, tree_of
from mkl_sop.support import defaults
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.monitor import SilentMonitor


def best_weight(graph: FragmentationGraph) -> float:
    """The integer program: at most one edge into each colour, and an edge only from a node that has one."""
    parents, children = np.nonzero(np.isfinite(graph.weights))
    edges = np.arange(len(parents))
    into_node = sparse.csr_array((np.ones(len(edges)), (children, edges)), (len(graph.colours), len(edges)))
    into_colour = sparse.csr_array((np.ones(len(edges)), (graph.colours[children], edges)))
    used, is_reached = cvxpy.Variable(len(edges), boolean=True), cvxpy.Variable(len(graph.colours))
    is_root = graph.colours < 0
    rules = [into_colour @ used <= 1, is_reached == into_node @ used + is_root, used <= is_reached[parents]]
    problem = cvxpy.Problem(cvxpy.Maximize(graph.weights[parents, children] @ used), rules)
    return float(problem.solve(solver=cvxpy.HIGHS, mip_rel_gap=0))


def main(library: Path, count: int) -> None:
    blocks = blocks_from(library, MetadataDefaults(), SilentMonitor())
    some = (block for block in blocks if stable_hash(block.spectrum.mz.data) % 20 == 0)
    records = clean_library(some, set(), FingerprintDefinition(), defaults.FRAGMENT_PPM).records
    spectra = [one.fragments for one in records if one.fragments and len(one.fragments.counts) >= 5]
    warm_up, *spectra = sorted(spectra, key=lambda one: stable_hash(one.peaks.data))[: count + 1]
    tree_of(warm_up)
    start = time.process_time()
    found = np.array([tree_of(one).weight for one in spectra])
    middle = time.process_time()
    best = np.array([best_weight(fragment_graph(one)) for one in spectra])
    ratio = (time.process_time() - middle) / (middle - start)
    gaps = (best - found) / np.maximum(best, 1e-9)
    print(f"{len(spectra)} spectra, median {np.median([len(one.counts) for one in spectra]):g} fragments")
    print(f"best tree for {np.mean(gaps < 1e-6):.1%}; mean gap {gaps.mean():.4%}, largest {gaps.max():.2%}")
    print(f"the integer program takes {ratio:.0f} times as long")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 500)

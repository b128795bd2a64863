"""Fragment structures against trying every set of bonds."""

from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from mkl_sop.chem import cleavage
from mkl_sop.chem.cleavage import cleave

SHAPES = [
    "C",
    "CC",
    "CC(C)(C)OC(=O)CCl",
    "Cc1ccccc1",
    "C1CC12CCC2O",
    "OC1CC2CCC1C2",
    "Cn1cnc2ccccc12",
    "C12C3C4C1C5C2C3C45",
]


def parts_without(orders, bonds):
    graph = orders.copy()
    for one, other in bonds:
        graph[one, other] = graph[other, one] = 0
    count, labels = connected_components(graph)
    return [frozenset(np.flatnonzero(labels == part).tolist()) for part in range(count)]


def structures_by_trying_all(orders):
    bonds = list(zip(*np.triu(orders).nonzero(), strict=True))
    chain = [(bond,) for bond in bonds if len(parts_without(orders, [bond])) == 2]
    pairs = combinations([bond for bond in bonds if (bond,) not in chain], 2)
    cuts = chain + [pair for pair in pairs if len(parts_without(orders, pair)) == 2]
    found = set()
    for chosen in [*combinations(cuts, 1), *combinations(cuts, 2), *combinations(chain, 3)]:
        broken = [bond for cut in chosen for bond in cut]
        parts = parts_without(orders, broken)
        if len(set(broken)) == len(broken) and len(parts) == len(chosen) + 1:
            found |= {
                part for part in parts if all((one in part) != (other in part) for one, other in broken)
            }
    return found


@pytest.mark.parametrize("smiles", SHAPES)
def test_the_fragment_structures_are_those_of_trying_every_set_of_cuts(smiles):
    found = cleave(smiles)
    structures = [frozenset(found.atoms_of(structure)) for structure in range(len(found.structures))]
    assert len(set(structures)) == len(structures)
    assert set(structures) == structures_by_trying_all(found.orders)


@pytest.mark.parametrize("smiles", ["C1" + "C" * 248 + "C1", "F" + "C(F)(F)" * 82 + "F", "C1CCC(CC1)" * 39])
def test_the_largest_molecules_stay_within_the_bounds(smiles):
    found = cleave(smiles)
    assert 300 < len(found.structures) <= cleavage.MOST_FRAGMENT_STRUCTURES
    assert len(found.bonds) <= cleavage.MOST_SIDES

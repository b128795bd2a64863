"""Fragment structures against trying every set of bonds, and the gradient against finite differences."""

from itertools import combinations

import numpy as np
import pytest
from mkl_sop.predictors.fragment_features import SHIFT_COUNT, TABLE_SIZE, features_of
from rdkit import Chem
from scipy.sparse.csgraph import connected_components

from mkl_sop.chem import cleavage
from mkl_sop.chem.cleavage import cleave
from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.ions import protonated
from mkl_sop.predictors.fragmentation import FragmentationModel, _forward, add_gradient
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.peaks import Peaks
from tests import composed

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


def fragments_of(smiles):
    mz, intensity = np.array(composed.peaks_of(smiles)).T
    return annotate(
        Peaks(mz, intensity / 100), parse_formula(composed.formula_of(smiles)), 0, protonated(1), 10
    ).fragments


@pytest.fixture
def table():
    return np.random.default_rng(0).normal(0, 0.3, TABLE_SIZE)


def test_the_probabilities_of_all_structures_and_shifts_add_up_to_one(table):
    features = features_of(composed.CAFFEINE)
    every = np.array(
        [
            (structure, 0, shift)
            for structure in range(len(features.formulas))
            for shift in range(SHIFT_COUNT)
        ],
        np.int32,
    )
    assert _forward(table, features.arrays, every)[0].sum() == pytest.approx(1)


def test_a_match_has_its_fragments_atoms_and_hydrogens():
    smiles = "CCCNC(=O)c1ccc(Cl)cc1"
    features, fragments, mol = features_of(smiles), fragments_of(smiles), Chem.MolFromSmiles(smiles)
    matches = features.matches(fragments)
    assert set(matches[:, 1]) == set(range(len(fragments.counts)))
    for structure, row, shift in matches:
        atoms = [mol.GetAtomWithIdx(atom) for atom in features.cleavage.atoms_of(structure)]
        counts = [sum(atom.GetSymbol() == symbol for atom in atoms) for symbol in fragments.elements]
        counts[1] = sum(atom.GetTotalNumHs() for atom in atoms) + shift - 5
        assert counts == fragments.counts[row].tolist()


def test_compiled_places_equal_those_of_exact_arithmetic():
    """Stored models depend on the places, whichever compiler made them."""

    def mixed(code, value):
        factor = 0x2545F4914F6CDD1D
        code = ((code * factor + value + 0x632BE59BD9B4E019) * factor + 2**63) % 2**64 - 2**63
        return code ^ (code >> 29)

    features = features_of("CCCCO")
    for sides, contents in zip(features.cleavage.structures, features.contents, strict=True):
        size = 5 - int(features.cleavage.lost_traits[sides, 2].sum())
        expected = mixed(mixed(mixed(10, int((sides >= 0).sum())), 8 * size // 5), 0)
        assert contents[1] == expected % (TABLE_SIZE - SHIFT_COUNT)


def test_the_gradient_equals_finite_differences(table):
    smiles = "CCCNC(=O)c1ccc(Cl)cc1"
    features, fragments = features_of(smiles), fragments_of(smiles)
    model = FragmentationModel(table, np.zeros(TABLE_SIZE), np.zeros(TABLE_SIZE))
    problem = features.arrays, features.matches(fragments), fragments.intensity**0.3, model.floors(fragments)
    gradient, step = np.zeros(TABLE_SIZE), np.random.default_rng(1).normal(0, 1e-6, TABLE_SIZE)
    assert add_gradient(table, *problem, gradient) == pytest.approx(
        model.fragment_score(smiles, fragments, 1)
    )
    up, down = (add_gradient(table + side * step, *problem, np.zeros(TABLE_SIZE)) for side in (1, -1))
    assert gradient @ step == pytest.approx((up - down) / 2, rel=1e-5)
    assert set(np.flatnonzero(gradient)) <= set(features.places())


def test_training_learns_which_bonds_break_and_tells_isomers_apart(model):
    fragmentation = model._rankers[1].predictors.fragmentation
    amide, reversed_amide = "CCCCNC(=O)c1ccccc1", "CCCCC(=O)Nc1ccccc1"
    for right, wrong in ((amide, reversed_amide), (reversed_amide, amide)):
        assert fragmentation.fragment_score(
            right, fragments_of(right), 1
        ) > 1.3 * fragmentation.fragment_score(wrong, fragments_of(right), 1)
    features = features_of(amide)
    shares = _forward(fragmentation.weights, features.arrays, np.empty((0, 3), np.int32))[1]
    chain_sides = (features.cleavage.bonds[:, 1, 0] < 0).sum()
    assert chain_sides < 0.1 * len(shares)
    assert shares[:chain_sides].sum() > 0.8

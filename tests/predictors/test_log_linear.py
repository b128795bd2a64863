"""The fragmentation model of format 2."""

import numpy as np
import pytest
from rdkit import Chem

from mkl_sop.legacy.log_linear import _probabilities
from mkl_sop.legacy.log_linear_features import SHIFT_COUNT, TABLE_SIZE, features_of
from tests import composed
from tests.composed import fragments_of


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
    assert _probabilities(table, features.arrays, every).sum() == pytest.approx(1)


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

import pytest
from rdkit import Chem

from mkl_sop.chem.decoys import decoy_isomers, neighbourhoods
from tests import composed

PLAUSIBLE = set().union(*map(neighbourhoods, composed.MOLECULES))


@pytest.mark.parametrize("smiles", ["CCCCNC(=O)c1ccc(Cl)cc1", "OCC(O)COCCOC1CCOCC1"])
def test_made_up_isomers_are_distinct_plausible_and_the_same_each_time(smiles):
    isomers = decoy_isomers(smiles, 8, range(2**32))
    assert len(set(map(Chem.CanonSmiles, isomers))) == 8
    assert set(map(composed.formula_of, isomers)) == {composed.formula_of(smiles)}
    assert "." not in "".join(isomers)
    assert decoy_isomers(smiles, 8, range(2**32)) == isomers
    allowed = PLAUSIBLE | neighbourhoods(smiles) | neighbourhoods(isomers[0])
    plausible = decoy_isomers(smiles, 8, allowed)
    assert plausible != isomers
    assert set().union(*map(neighbourhoods, plausible)) <= allowed


@pytest.mark.parametrize("smiles", ["C", "c1ccccc1", "CC", "C[N+](C)(C)C"])
def test_a_structure_with_nothing_to_move_has_none(smiles):
    assert decoy_isomers(smiles, 8, PLAUSIBLE) == []

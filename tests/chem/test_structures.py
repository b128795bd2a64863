from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from mkl_sop.chem.decomposition import ELEMENTS, MOST_RARE_ELEMENTS, decompose
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import ATOM_MASS
from mkl_sop.chem.structures import skeleton, standardise
from mkl_sop.support.errors import ParseError

WARFARIN = "CC(=O)CC(c1ccccc1)c1c(O)c2ccccc2oc1=O", "CC(=O)CC(c1ccccc1)c1c(O)oc2ccccc2c1=O"


def structure(text):
    return standardise(text, FingerprintDefinition())[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("CCN.Cl", "CCN"),
        ("CC[NH3+].[Cl-]", "CCN"),
        ("CCC(=O)[O-].[Na+]", "CCC(=O)O"),
        ("CCC(=O)O[Na]", "CCC(=O)O"),
        ("CCN.Cc1ccc(S(=O)(=O)O)cc1", "CCN"),
        ("C[C@H]([NH3+])C(=O)[O-]", "CC(N)C(=O)O"),
        ("C[N+](C)(C)CC(=O)O", "C[N+](C)(C)CC(=O)[O-]"),
        ("C[S+]([O-])C", "CS(C)=O"),
        ("InChI=1S/C2H5NO/c1-2(3)4/h1H3,(H2,3,4)", "CC(N)=O"),
        ("Oc1ccccn1", "O=c1cccc[nH]1"),
        ("CC(O)=CC(C)=O", "CC(=O)CC(C)=O"),
        ("Cc1c[nH]cn1", "Cc1cnc[nH]1"),
        ("Nc1nc(O)c2[nH]cnc2n1", "Nc1nc2[nH]cnc2c(=O)[nH]1"),
        ("Oc1cc(O)nc(O)n1", "O=C1CC(=O)NC(=O)N1"),
        ("Oc1cc2ccccc2[nH]1", "O=C1Cc2ccccc2N1"),
        ("Cc1cc(O)n(-c2ccccc2)n1", "CC1=NN(c2ccccc2)C(=O)C1"),
        ("Cc1cc(=O)n(-c2ccccc2)[nH]1", "CC1=NN(c2ccccc2)C(=O)C1"),
        ("CCO.OC(=O)CC(O)(CC(=O)O)C(=O)O", "OC(=O)CC(O)(CC(=O)O)C(=O)O"),
        ("CC1OC1P(=O)(O)O.NC(CO)(CO)CO", "CC1OC1P(=O)(O)O"),
        WARFARIN,
    ],
)
def test_forms_of_one_compound_get_one_key_and_one_fingerprint(one, other):
    first, second = structure(one), structure(other)
    assert first.tautomer_key == second.tautomer_key
    assert first.fingerprint.bits.tolist() == second.fingerprint.bits.tolist()


@pytest.mark.parametrize(("one", "other"), [("CC=CCC", "C=CCCC"), ("CCC=O", "CC(C)=O"), ("C=CCO", "CCC=O")])
def test_isomers_stay_apart(one, other):
    assert not structure(one).is_same_compound(structure(other))


def test_the_skeleton_joins_tautomers_that_the_inchikey_does_not():
    first, second = map(structure, WARFARIN)
    assert first.block != second.block
    assert skeleton(first) == skeleton(second) != skeleton(structure("CCO"))


def test_a_permanent_cation_keeps_its_charge():
    assert structure("C[N+](C)(C)CCO.[Cl-]").formula_text == "C5H14NO+"


def test_the_order_of_atoms_changes_nothing():
    for smiles in (*WARFARIN, "OC(=O)C[N+](C)(C)CCC(=O)O", "Oc1nc(O)c2[nH]c(O)nc2n1"):
        shuffled = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 8, randomSeed=1)
        assert len({(one.smiles, one.fingerprint.bits.tobytes()) for one in map(structure, shuffled)}) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("C1CC", "not a valid SMILES"),
        ("CC O", "not a valid SMILES"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("CC*", "generic"),
        ("[2H]OC", "isotope-labelled"),
        ("C" * 251, "heavy atoms"),
        ("C" * 6000, "longer than"),
        ("InChI=1S/C2H6O/c1-9", "InChI"),
    ],
)
def test_an_unusable_structure_is_refused_with_its_cause(text, cause):
    with pytest.raises(ParseError, match=cause):
        structure(text)


@given(
    st.lists(
        st.sampled_from([*"CNOcn1()=.#", "[H]", "[Na+]", "[O-]", "[N+]", "[Fe]", "[U]", "[Og]"]), max_size=9
    )
)
def test_any_text_is_a_structure_or_a_parse_error(pieces):
    with suppress(ParseError):
        assert len(structure("".join(pieces)).inchikey) == 27


@pytest.mark.parametrize("charge", [0, 1])
def test_decomposition_equals_trying_every_formula(charge):
    low, high = 104.0, 104.11
    expected = set()
    heavy = [symbol for symbol in ELEMENTS if symbol != "H"]
    for amounts in product(*(range(int(high // ATOM_MASS[symbol]) + 1) for symbol in heavy)):
        rest = sum(ATOM_MASS[symbol] * n for symbol, n in zip(heavy, amounts, strict=True))
        c, n, _, p, _, *halogens = amounts
        if c and rest <= high and sum(map(bool, amounts[3:])) <= MOST_RARE_ELEMENTS:
            saturated = 2 * c + 2 + n + p - sum(halogens) + charge
            fitting = (h for h in range(saturated, -1, -2) if low <= rest + h * ATOM_MASS["H"] <= high)
            expected |= {(c, h, *amounts[1:]) for h in fitting}
    assert len(expected) > 5
    assert set(map(tuple, decompose(low, high, charge).tolist())) == expected


@pytest.mark.parametrize(
    "smiles",
    [
        "Nc1nc(N)c2nc(-c3ccccc3)c(N)nc2n1",
        "C[N+](C)(C)C(Cc1c[nH]c(=S)[nH]1)C(=O)[O-]",
        "C[N+](C)(C)CCOP(=O)([O-])OP(=O)(O)OCc1ccc([N+](=O)[O-])cc1",
        "C[N+](C)(C)CCOP(=O)(O)OP(=O)([O-])OCc1ccc([N+](=O)[O-])cc1",
    ],
    ids=["triamterene", "ergothioneine", "inner salt", "the other inner salt"],
)
def test_a_smiles_and_its_inchi_give_one_structure(smiles):
    drawn, from_inchi = structure(smiles), structure(Chem.MolToInchi(Chem.MolFromSmiles(smiles)))
    assert (drawn.charge, drawn.smiles) == (0, from_inchi.smiles)
    assert drawn.fingerprint.bits.tolist() == from_inchi.fingerprint.bits.tolist()

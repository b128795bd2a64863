import pytest
from rdkit import Chem

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import standardise

PORPHINE_DIANION = "C1=Cc2cc3ccc(cc4nc(cc5ccc(cc1n2)[n-]5)C=C4)[n-]3"
IRON_PORPHINE = "C1=Cc2cc3ccc4cc5nc(cc6ccc(cc1n2)n6[Fe]n43)C=C5"


def standardised(text):
    return standardise(text, FingerprintDefinition())[0]


def test_a_porphyrin_keeps_its_metal_however_it_is_drawn():
    drawings = IRON_PORPHINE, f"{PORPHINE_DIANION}.[Fe+2]", Chem.MolToInchi(Chem.MolFromSmiles(IRON_PORPHINE))
    structures = list(map(standardised, drawings))
    assert {structure.formula_text for structure in structures} == {"C20H12FeN4"}
    assert len({structure.inchikey for structure in structures}) == 1


@pytest.mark.parametrize(
    ("salt", "formula"),
    [
        ("CC(=O)[O-].CC(=O)[O-].[Zn+2]", "C2H4O2"),
        ("[O-]C(=O)CC(O)(CC([O-])=O)C([O-])=O.[Fe+3]", "C6H8O7"),
        ("CC[n+]1ccn(C)c1.F[P-](F)(F)(F)(F)F", "C6H11N2+"),
        ("CC[n+]1ccn(C)c1.F[B-](F)(F)F", "C6H11N2+"),
        ("C[N+](C)(C)C.F[Sb-](F)(F)(F)(F)F", "C4H12N+"),
    ],
)
def test_a_salt_gives_its_organic_part(salt, formula):
    assert standardised(salt).formula_text == formula

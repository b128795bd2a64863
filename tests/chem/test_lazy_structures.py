"""The short cuts for plain SMILES, against standardising everything in full."""

import pickle

import pytest
from rdkit import Chem

from mkl_sop.chem import structures
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.lazy_structures import LazyStructure, standardise_lazily
from mkl_sop.chem.structures import is_plain, standardise
from mkl_sop.databases.candidates import listed_candidates, merge_duplicates, separate, to_candidate
from mkl_sop.io.structures.tables import StructureRow
from tests import composed

DEFINITION = FingerprintDefinition()
PLAIN = [
    *(
        "C[C@H](N)C(=O)O",
        "CC(N)C(=O)O",
        "C/C=C\\C",
        "CC=CC",
        "Oc1ccccn1",
        "O=c1cccc[nH]1",
        "CC(O)=C",
        "CC(C)=O",
    ),
    *(
        "Cc1c[nH]cn1",
        "Cc1cnc[nH]1",
        "c1ccccc1[N+](=O)[O-]",
        "O=[N+]([O-])c1ccccc1",
        "O=N(=O)c1ccccc1",
        "CN=N#N",
    ),
    *(
        "O=n1ccccc1",
        "OCl(=O)(=O)=O",
        "C[S@](=O)CC",
        "OC(=O)CC[N+]([O-])=O",
        "C=P(=O)C",
        "Cc1ccccn1",
        "Cc1cccnc1",
    ),
]
OTHERS = [
    *(
        "CC(N)C(=O)O.Cl",
        "CC([NH3+])C(=O)[O-]",
        "[2H]Oc1ccccn1",
        "C[S+]([O-])CC",
        "C[N+](C)(C)CC(=O)[O-]",
        "C[Hg]C",
    ),
    *(
        "[CH3:1]C(C)=O",
        "InChI=1S/C4H8/c1-3-4-2/h3-4H,1-2H3",
        "[H]OC(C)=C",
        "*CC",
        "[O-][n+]1ccccc1",
        "C[CH2]",
    ),
]


def described(structure):
    fingerprint = structure.fingerprint.bits.tolist(), structure.fingerprint.counts.tolist()
    names = structure.smiles, structure.inchikey, structure.tautomer_key
    return *names, structure.formula_text, structure.is_inner_salt, *fingerprint


@pytest.mark.parametrize("smiles", PLAIN)
def test_a_sketch_is_the_standardised_structure(smiles, monkeypatch):
    assert is_plain(smiles)
    sketched = pickle.loads(pickle.dumps(standardise_lazily(smiles, DEFINITION)))
    monkeypatch.setattr(structures, "is_plain", lambda _: False)
    expected, altered = standardise(smiles, DEFINITION)
    assert described(sketched) == described(expected)
    assert sketched.is_same_compound(expected)
    assert not altered


def test_a_list_of_sketches_merges_and_rejects_as_a_standardised_one_does():
    redrawn = [
        Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(one), 1, 7)[0] for one in composed.MOLECULES[::9]
    ]
    texts = [*PLAIN, *OTHERS, *composed.MOLECULES, *redrawn, "C1CC", "CC(C)(C)(C)C"]
    rows = [StructureRow("a.csv", n, f"id{n}", f"name {n}", (text,)) for n, text in enumerate(texts)]
    found, rejections = listed_candidates(rows, DEFINITION)
    unnamed = [
        one
        for one in found
        if isinstance(one.structure, LazyStructure) and "inchikey" not in vars(one.structure)
    ]
    assert len(unnamed) > len(found) / 2
    full, expected_rejections = separate(to_candidate(row, DEFINITION, drop_isotopes=True) for row in rows)
    expected = merge_duplicates(full)
    assert len(expected) < len(full) - len(redrawn)
    assert {one.id: described(one.structure) for one in found} == {
        one.id: described(one.structure) for one in expected
    }
    assert rejections == expected_rejections != []
    assert not any(map(is_plain, OTHERS))

"""Each fingerprint kernel against its formula, on dictionaries of substructures."""

import math
from pathlib import Path

import numpy as np
import pytest
from rdkit import Chem

from mkl_sop import MklSopError
from mkl_sop.chem.fingerprints import FingerprintDefinition, Part, tanimoto
from mkl_sop.chem.structures import fingerprints_of, standardise
from mkl_sop.io.definitions import read_definition
from mkl_sop.kernels.outputs import learn_output
from mkl_sop.learn.features import dense
from tests import composed

FILES = sorted((Path(__file__).parents[2] / "fingerprints").glob("*.toml"))
MIXTURE = FingerprintDefinition((Part(weight=3), Part("paths", 3), Part("smarts", 0, ("Cl", "[OH]", "S=O"))))
TRAINING = [Chem.MolFromSmiles(smiles) for smiles in composed.MOLECULES[::9]]
OTHERS = [Chem.MolFromSmiles(smiles) for smiles in (composed.CAFFEINE, "C", *composed.MOLECULES[4::40])]


def of_one_part(kernel, part, first, second):
    a, b = part.count(first), part.count(second)
    keys = a.keys() | b.keys()
    if kernel == "minmax":
        pairs = [(a.get(key, 0), b.get(key, 0)) for key in keys]
        return sum(map(min, pairs)) / sum(map(max, pairs))
    shared = a.keys() & b.keys()
    if kernel == "cosine":
        return len(shared) / math.sqrt(len(a) * len(b))
    if kernel != "linear":
        return len(shared) / len(keys)
    seen = [part.count(mol) for mol in TRAINING]
    share = {key: (max(1, sum(key in one for one in seen)) + 1) / (len(seen) + 2) for key in keys}
    a, b = (
        {key: n**0.5 * (share[key] * (1 - share[key])) ** -0.25 for key, n in one.items()} for one in (a, b)
    )
    return sum(a[key] * b[key] for key in shared) / math.hypot(*a.values()) / math.hypot(*b.values())


def slow(kernel, definition, first, second):
    total = sum(part.weight for part in definition.parts)
    value = sum(part.weight / total * of_one_part(kernel, part, first, second) for part in definition.parts)
    return math.exp(-0.7 * (2 - 2 * value)) if kernel.startswith("gaussian") else value


@pytest.mark.parametrize("definition", [FingerprintDefinition(), MIXTURE], ids=["morgan", "mixture"])
@pytest.mark.parametrize("kernel", ["linear", "cosine", "tanimoto", "minmax", "gaussian=0.7"])
def test_a_fingerprint_kernel_equals_its_formula(kernel, definition):
    molecules = TRAINING[::3] + OTHERS
    output = learn_output(
        definition, kernel, [definition.compute(mol) for mol in TRAINING], min_occurrences=1
    )
    encoded = output.encode([definition.compute(mol) for mol in molecules])
    features, known = dense(output.features(encoded)), len(TRAINING[::3])
    expected = np.array([[slow(kernel, definition, a, b) for b in molecules] for a in molecules])
    assert np.linalg.eigvalsh(expected).min() > -1e-9
    np.testing.assert_allclose(features[:known] @ features.T, expected[:known], atol=1e-4)
    np.testing.assert_allclose(
        output.scores(encoded, features[:2], np.ones(len(molecules), int)), expected[1], atol=1e-4
    )
    fingerprints = [definition.compute(mol) for mol in molecules]
    if kernel != "minmax":
        seen = {bit for mol in TRAINING for bit in definition.compute(mol).bits}
        assert output.novelty(fingerprints, encoded).tolist() == [
            len(set(one.bits) - seen) for one in fingerprints
        ]
    # What training has not seen still counts towards a structure's length.
    assert 0 < np.linalg.norm(features[known]) < 0.9


def test_tanimoto_of_one_fingerprint_with_many():
    first, *others = map(FingerprintDefinition().compute, TRAINING)
    expected = [of_one_part("tanimoto", Part(), TRAINING[0], mol) for mol in TRAINING[1:]]
    np.testing.assert_allclose(tanimoto(first, others), expected)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_definition_tells_isomers_apart_whatever_their_spelling(path):
    definition = read_definition(path)
    assert FingerprintDefinition.from_description(definition.described()) == definition
    one, respelt, isomer = (
        standardise(smiles, definition)[0]
        for smiles in ("COc1ccccc1C(N)=O", "OC(=N)c1c(OC)cccc1", "CC(=O)Nc1ccc(O)cc1")
    )
    assert (
        one.fingerprint.bits.tolist() == respelt.fingerprint.bits.tolist() != isomer.fingerprint.bits.tolist()
    )
    assert fingerprints_of(one.smiles, [definition])[0].bits.tolist() == one.fingerprint.bits.tolist()


def test_a_count_beyond_255_is_capped():
    counts = (
        read_definition(Path("atom-pairs")).compute(Chem.MolFromSmiles("C" + "C(F)(F)" * 80 + "C")).counts
    )
    assert (counts.max(), counts.min() > 0) == (255, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"at least one \[\[part"),
        ("[[part]]\nkind = morgan", r"not valid TOML.*line 2"),
        ('[[part]]\nkind = "maccs"\n\n[[part]]\nkind = "ecfp"', "line 4: kind must be one of"),
        ('[[part]]\nkind = "morgan"\nraduis = 3', "line 1: a morgan part has no setting 'raduis'"),
        ('[[part]]\nkind = "morgan"\nradius = 2.5', "radius must be a whole number"),
        ('[[part]]\nkind = "paths"\nweight = -1', "weight must be a positive number"),
        ('[[part]]\nkind = "smarts"', "needs a list of patterns"),
        ('[[part]]\nkind = "smarts"\npatterns = ["C O"]', "not a valid SMARTS"),
        ('[[part]]\nkind = "smarts"\nfile = "keys.txt"', r"keys.txt, line 3: '\[C' is not a valid SMARTS"),
        ('[[part]]\nkind = "smarts"\nfile = "gone.txt"', "gone.txt: cannot be read"),
        ('radius = 3\n[[part]]\nkind = "morgan"', "'radius' outside"),
        ('[[part]]\nkind = "maccs"\n' * 9, "has 9 parts"),
    ],
)
def test_a_faulty_definition_gets_its_place_and_cause(write, text, cause):
    write("keys.txt", "# keys\nC#N nitrile\n[C broken\n")
    with pytest.raises(MklSopError, match=cause):
        read_definition(write("mine.toml", text))

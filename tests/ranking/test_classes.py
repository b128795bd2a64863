"""Classes, the biological prior, and the levels that need no library."""

import numpy as np
import pytest

import mkl_sop
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.fingerprints import FingerprintDefinition, Part
from mkl_sop.chem.structures import standardise
from mkl_sop.model.model import BUNDLED_MODEL, read_network
from mkl_sop.predictors.spectrum_classes import ReadSpectrum, SpectrumClassModel, bundled_spectrum_classes
from mkl_sop.predictors.structure_classes import MORGAN, ClassModel, bundled_classes
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.spectrum_classes import simulated_sources, train_spectrum_classes
from mkl_sop.training.structure_classes import NO_LEAF, train_classes
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, block

APIGENIN = "O=c1cc(-c2ccc(O)cc2)oc2cc(O)cc(O)c12"
APIGENIN_PEAKS = [
    (91.0542, 10),
    (119.0491, 35),
    (121.0284, 12),
    (145.0284, 10),
    (153.0182, 100),
    (243.0652, 3),
]
ATRAZINE = "CCNc1nc(Cl)nc(NC(C)C)n1"
ATRAZINE_PEAKS = [
    (68.0243, 30),
    (79.0058, 25),
    (96.0556, 35),
    (104.001, 40),
    (132.0323, 25),
    (146.0228, 15),
    (174.0541, 100),
]
SPECTRA = block(APIGENIN_PEAKS, pepmass=271.0601, adduct="M+H") + block(
    ATRAZINE_PEAKS, pepmass=216.101, adduct="M+H"
)


def structures_of(molecules, definition=MORGAN):
    return [standardise(smiles, definition)[0] for smiles in molecules]


def _leaf(smiles):
    if "Cl" in smiles:
        return NO_LEAF
    return ("P", "Sulfur", "Thiophene") if "s" in smiles else ("P", "Other", "Other")


def test_training_learns_classes_that_hold_for_unseen_structures(tmp_path):
    trained = train_classes(
        structures_of(composed.SEEN), list(map(_leaf, composed.SEEN)), Monitor(), epochs=60
    )
    trained.write(tmp_path / "classes.npz")
    model = ClassModel.read(tmp_path / "classes.npz")
    predicted = model.leaves[model.of_structures(structures_of(composed.UNSEEN), MORGAN).argmax(axis=1)]
    assert list(map(tuple, predicted)) == list(map(_leaf, composed.UNSEEN))


def test_classes_that_are_learned_from_simulated_spectra_hold_for_unseen_measured_ones(tmp_path):
    labelled = [
        (own, _leaf(smiles)) for own, smiles in zip(structures_of(composed.SEEN), composed.SEEN, strict=True)
    ]
    classes = train_classes(*zip(*labelled, strict=True), Monitor(), epochs=1)
    sources = list(simulated_sources(labelled, read_network(BUNDLED_MODEL), classes, Monitor()))
    train_spectrum_classes(sources, Monitor(), epochs=60).write(tmp_path / "spectra.npz")
    model, spectra = SpectrumClassModel.read(tmp_path / "spectra.npz"), []
    for smiles, structure in zip(composed.UNSEEN, structures_of(composed.UNSEEN), strict=True):
        peaks = Peaks(*np.array(sorted(composed.peaks_of(smiles))).T)
        fragments = annotate(peaks, structure.formula, 0, protonated(1), 10).fragments
        spectra.append(ReadSpectrum(fragments, structure.formula, 1))
    predicted = classes.leaves[model.of_spectra(spectra).argmax(axis=1)]
    assert list(map(tuple, predicted)) == list(map(_leaf, composed.UNSEEN))


def test_the_bundled_models_share_their_leaves_and_spell_them_as_npclassifier_does():
    leaves = bundled_classes().leaves
    assert bundled_spectrum_classes().outputs.shape[1] == len(leaves)
    assert {"β-lactams", "Sphingolipids", "Carotenoids (C40, β-β)"} <= set(leaves.ravel())
    assert all(letter.isascii() or "α" <= letter.lower() <= "ω" for name in leaves.ravel() for letter in name)


def test_a_structures_classes_do_not_depend_on_the_models_fingerprint():
    model, other = bundled_classes(), FingerprintDefinition((Part("paths", 5),))
    own, recomputed = (model.of_structures(structures_of([APIGENIN], kind), kind) for kind in (MORGAN, other))
    np.testing.assert_allclose(own, recomputed)
    assert model.leaves[own.argmax()].tolist() == [
        "Shikimates and Phenylpropanoids",
        "Flavonoids",
        "Flavones",
    ]


@pytest.mark.parametrize("db", [[APIGENIN, ATRAZINE], ["CCO"]], ids=["with candidates", "without"])
def test_a_feature_gets_its_classes_or_none(write, db):
    best = mkl_sop.identify(
        write("a.mgf", SPECTRA + block([(CAFFEINE_MZ, 1)], pepmass=CAFFEINE_MZ)), db=db
    ).best_hits
    assert best.superclass.tolist() == ["Flavonoids", "none", ""]
    assert best.pathway[0] == "Shikimates and Phenylpropanoids"
    assert (
        1 > best.pathway_probability[0] >= best.superclass_probability[0] >= best.class_probability[0] > 0.1
    )


def test_a_formula_gives_level_4_only_if_it_has_no_rival(write):
    spectra = write("a.mgf", block(ATRAZINE_PEAKS, pepmass=216.101, adduct="M+H"))
    # C13H13NO2 is 4 ppm away, and explains some of the peaks too.
    assert mkl_sop.identify(spectra, db=["CCO"]).best_hits.level.item() == "5"
    assert mkl_sop.identify(spectra, db=["CCO"], elements="CHNCl").best_hits.level.item() == "4"


def test_a_hit_that_explains_no_peak_has_only_its_mass(write):
    spectra = block(pepmass=CAFFEINE_MZ) + block([(70.5, 1), (99.71, 1)], pepmass=CAFFEINE_MZ)
    assert mkl_sop.identify(write("a.mgf", spectra), db=[CAFFEINE]).best_hits.level.tolist() == ["3", "5"]


def test_the_biological_preset_is_soft_and_is_named(write, tmp_path):
    spectra = write("a.mgf", SPECTRA)
    plain = mkl_sop.identify(spectra).best_hits
    biological = mkl_sop.identify(spectra, preset="biological", out=tmp_path / "out").best_hits
    assert biological.formula.tolist() == ["C15H10O5", "C8H14ClN5"]
    natural, synthetic = biological.score - plain.score
    assert natural > -1
    assert -7.1 < synthetic < -4
    assert "like those of natural products" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_halogenated_hit_without_evidence_is_listed_but_not_named(write):
    unexplained = block([(61.3142, 40), (88.7253, 100), (150.5127, 20)], pepmass=216.101, adduct="M+H")
    results = mkl_sop.identify(write("a.mgf", unexplained), db=[ATRAZINE], preset="biological")
    assert results.best_hits.formula.tolist() == ["C8H14ClN5"]
    assert results.annotated[["name", "level"]].to_numpy().tolist() == [["", "5"]]

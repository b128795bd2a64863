"""Formulas, confidence, and how their accuracy is measured."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

import mkl_sop
from mkl_sop.chem.close_isomers import CountFingerprints, are_close
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import standardise
from mkl_sop.evaluation.calibration import describe_calibration
from mkl_sop.predictors import fragmentation
from mkl_sop.ranking.levels import is_tentative
from mkl_sop.training import tuning
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, block, spectrum_block

GLUCOSIDE = "COC1OC(CO)C(O)C(O)C1O"
CHLORIDE = "CCCCCCCC(=O)Nc1ccccc1Cl"


def structures_of(molecules):
    return [standardise(smiles, FingerprintDefinition())[0] for smiles in molecules]


def test_the_count_tanimoto_is_rdkits():
    first, *others = structures = structures_of(composed.MOLECULES[::7])
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    own, *rest = (morgan.GetSparseCountFingerprint(Chem.MolFromSmiles(one.smiles)) for one in structures)
    np.testing.assert_allclose(
        CountFingerprints([other.fingerprint for other in others]).tanimoto(first.fingerprint),
        DataStructs.BulkTanimotoSimilarity(own, rest),
    )


def test_a_close_isomer_has_the_same_formula_and_a_similar_structure():
    para, ortho, homologue, unlike = (
        "CCCCCCCC(=O)Nc1ccc(Cl)cc1",
        CHLORIDE,
        "C" + CHLORIDE,
        "ClCC1CCN(CC1)CCOc1ccccc1",
    )
    structures = structures_of([para, ortho, homologue, unlike])
    assert composed.formula_of(unlike) == composed.formula_of(para)
    assert are_close(structures[0], structures).tolist() == [True, True, False, False]


def test_close_isomers_share_the_confidence_but_not_confidence_close(bundled):
    isomers = [CHLORIDE, "CCCCCCCC(=O)Nc1ccc(Cl)cc1", "CCCCCCCC(=O)Nc1cccc(Cl)c1"]
    peaks = [(57.0699, 30), (93.0573, 10), (109.1012, 8), (127.1117, 15), (128.0262, 100)]
    spectrum = block(peaks, pepmass=254.1306, adduct="M+H")
    hits = bundled(spectrum, isomers).identifications
    assert hits.confidence.max() < 0.6
    assert hits.confidence.sum() <= hits.confidence_close.min() + 1e-3
    assert 0.7 < hits.confidence_close.min() <= hits.confidence_close.max() < 1


def test_the_calibration_error_weighs_each_bin_by_its_size():
    ranks = pd.DataFrame({"polarity": "positive", "adduct": ["[M+H]+"] * 3 + ["[M+Na]+"] * 2})
    ranks["confidence"], ranks["right"] = [1.0, 0.9, 0.95, 0.2, np.nan], [1, 0, 1, 1, None]
    errors = describe_calibration(ranks).set_index("subset").calibration_error
    assert errors["all"] == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.8, abs=1e-4)
    assert errors["rare adducts"] == 0.8


def test_a_small_library_gives_no_confidence_and_says_why(world, write, caplog):
    small = mkl_sop.train(
        write("a.mgf", composed.library_text(composed.SEEN[:60], ["[M+H]+"])), db=world / "structures.tsv"
    )
    assert "too small to calibrate" in caplog.text
    hits = mkl_sop.identify(world / "queries.mgf", model=small, db=world / "structures.tsv").identifications
    assert len(hits) > 20
    assert hits.confidence.isna().all()


def test_a_users_model_is_calibrated_and_less_sure_without_the_answer(world, write, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "LEAST_TO_CALIBRATE", 10)
    mkl_sop.train(world / "library.mgf", db=world / "structures.tsv", out=tmp_path / "a.model")
    means = []
    for molecules in (composed.MOLECULES, composed.SEEN):
        table = write("db.tsv", composed.table_text(molecules))
        hits = mkl_sop.identify(
            world / "queries.mgf", model=tmp_path / "a.model", db=table, top_k=0
        ).identifications
        rated = hits.groupby("feature_id").confidence
        assert rated.sum().max() <= 1.001
        assert rated.diff().max() <= 0
        means.append(rated.first().mean())
    # It falls no further, as it expects the answer in nine lists of ten and these isomers are much alike.
    assert means[0] > 0.85 > means[1]
    assert means[0] - means[1] > 0.1


@pytest.fixture
def bundled(write):
    def bundled(spectra, molecules):
        return mkl_sop.identify(write("a.mgf", spectra), db=write("a.tsv", composed.table_text(molecules)))

    return bundled


def test_noise_an_empty_spectrum_and_a_lone_misfit_do_not_look_confident(bundled):
    rng, ion = np.random.default_rng(0), {"pepmass": CAFFEINE_MZ, "adduct": "M+H"}
    noise = [
        block(zip(rng.uniform(50, 190, n).round(4), rng.random(n), strict=True), **ion) for n in (3, 20, 200)
    ]
    spectra = block(**ion) + block([(CAFFEINE_MZ, 9)], **ion) + "".join(noise)
    real, *others = bundled(spectra, [CAFFEINE]).identifications.confidence
    others.append(bundled(block(**ion), [GLUCOSIDE]).identifications.confidence.item())
    assert real > 0.7
    assert max(others) <= 0.2


def test_a_formula_that_no_database_holds_is_ranked_and_pointed_out(bundled):
    results = bundled(block(pepmass=CAFFEINE_MZ, adduct="M+H"), [GLUCOSIDE])
    first = results.formulas.iloc[0]
    assert (first.formula, first.n_candidates, first.probability > 0.7) == ("C8H10N4O2", 0, True)
    assert results.formulas.query("n_candidates == 1").formula.tolist() == ["C7H14O6"]
    assert "the compound may be missing" in results.features.reason.item()
    assert bundled(block(pepmass=CAFFEINE_MZ), ["CCO"]).formulas.formula[0] == "C8H10N4O2"


def test_an_isotope_pattern_enters_the_scores_of_structures_and_formulas(model, write):
    precursor = round(composed.mass_of(CHLORIDE) + 1.007276, 4)
    table, scores, fits = write("a.tsv", composed.table_text([CHLORIDE])), [], []
    for heights in ([], [100, 16, 33], [100, 16, 1.5]):
        pattern = tuple((precursor + step, height) for step, height in enumerate(heights))
        spectrum = mkl_sop.Spectrum(
            [57.0699], [1], precursor_mz=precursor, adduct="M+H", isotope_pattern=pattern
        )
        results = mkl_sop.identify(spectrum, model=model, db=table)
        formula = results.formulas.set_index("formula").loc["C14H20ClNO"]
        scores.append([results.identifications.score.item(), formula.score])
        fits.append(formula.isotope_fit)
    right, wrong = np.array(scores[1:]) - scores[0]
    np.testing.assert_allclose([right, wrong], [[fits[1]] * 2, [fits[2]] * 2], atol=0.01)
    assert fits[1] > -1 > -3.5 > fits[2]


def test_only_leading_candidates_are_fragmented_and_the_rest_stay_behind(rank, monkeypatch):
    spectrum = spectrum_block(composed.UNSEEN[3])
    whole = rank(spectrum, composed.MOLECULES, ppm=1000, top_k=0).identifications
    monkeypatch.setattr(fragmentation, "NETWORK_SCORING", replace(fragmentation.NETWORK_SCORING, shortlist=2))
    cut = rank(spectrum, composed.MOLECULES[::-1], ppm=1000, top_k=0).identifications
    assert len(cut) == len(whole) > 3
    assert (cut.fragment_score[2:] == cut.fragment_score[:2].min()).all()
    assert (
        cut.fragment_score[:2].tolist() == whole.set_index("smiles").fragment_score[cut.smiles[:2]].tolist()
    )


def test_each_peak_gets_the_substructure_that_explains_it(rank):
    amide = "CCCCNC(=O)c1ccc(Cl)cc1"
    peaks = rank(spectrum_block(amide), [amide]).peaks.set_index("formula").substructure
    assert [Chem.CanonSmiles(peaks[ion]) for ion in ("C6H6Cl+", "C4H12N+")] == ["Clc1ccccc1", "CCCCN"]
    pieces = rank(block(CAFFEINE_PEAKS, pepmass=CAFFEINE_MZ), [CAFFEINE]).peaks.substructure
    assert Chem.MolFromSmiles(pieces[2]).GetNumAtoms() == 10


def test_larger_weights_do_not_decide_an_unknown_polarity(model, write, monkeypatch):
    positive, negative = (
        composed.UNSEEN[0],
        next(
            one
            for one in composed.MOLECULES
            if abs(composed.mass_of(one) - composed.mass_of(composed.UNSEEN[0]) - 2.0157) < 1e-3
        ),
    )
    spectra, table = (
        write("a.mgf", spectrum_block(positive, adduct=None)),
        write("a.tsv", composed.table_text([positive, negative])),
    )
    tilted = model._rankers[-1].score_weights | {"precursor": 60, "formula_fit": 0.1}
    monkeypatch.setitem(model._rankers, -1, replace(model._rankers[-1], score_weights=tilted))
    hits = mkl_sop.identify(spectra, model=model, db=table, ppm=30).identifications
    assert hits.adduct.tolist() == ["[M+H]+", "[M-H]-"]


@pytest.mark.parametrize(
    ("formula_fit", "confidence_close", "is_named"),
    [
        (0.9, 0.5, True),
        (0.9, 0.49, False),
        (0.3, 0.8, False),
        (0.3, 0.95, True),
        (0.0, 1.0, False),
        (0.4, None, True),
        (0.3, None, False),
    ],
)
def test_a_poor_fit_needs_a_higher_confidence_and_the_mass_alone_names_nothing(
    formula_fit, confidence_close, is_named
):
    assert is_tentative(formula_fit, confidence_close) == is_named

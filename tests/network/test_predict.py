"""Predicted spectra, from the command and from Python."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.structures import standardise
from mkl_sop.network.interpretation import interpret
from mkl_sop.network.network import FragmentedIon
from mkl_sop.network.simulation import simulate
from tests import composed
from tests.composed import CAFFEINE


def cosine(spectrum, peaks):
    predicted = dict(zip(spectrum.mz.round(2), spectrum.intensity**0.5, strict=True))
    shared = sum(predicted.get(round(mz, 2), 0) * height**0.5 for mz, height in peaks)
    return shared / (spectrum.intensity.sum() * sum(height for _, height in peaks)) ** 0.5


def test_a_predicted_spectrum_is_like_that_of_an_unseen_compound(model):
    for adduct in ("[M+H]+", "[M-H]-"):
        spectra = mkl_sop.predict(composed.UNSEEN, adduct=adduct, model=model)
        measured = [composed.peaks_of(smiles, adduct) for smiles in composed.UNSEEN]
        assert np.median(list(map(cosine, spectra, measured))) > 0.8
        assert np.median(list(map(cosine, spectra, measured[::-1]))) < 0.4


def test_the_bundled_model_knows_caffeines_loss_of_methyl_isocyanate():
    (spectrum,) = mkl_sop.predict([CAFFEINE])
    assert spectrum.precursor_mz == pytest.approx(composed.CAFFEINE_MZ, abs=1e-4)
    assert spectrum.mz[spectrum.intensity.argmax()] == pytest.approx(138.0662, abs=1e-4)


def test_the_library_is_marked_and_is_read_back_as_it_was_predicted(cli, model, world, write, tmp_path):
    table, out = write("a.tsv", composed.table_text([*composed.UNSEEN[:3], "C1CC"])), tmp_path / "a.msp"
    adducts = ["[M+Na]+", "[M-H]-"]
    command = ["predict", table, "--out", out, "--model", world / "world.model"]
    command += [word for adduct in adducts for word in ("--adduct", adduct)]
    assert [cli(*command).code, cli(*command).code] == [0, 0]
    read, predicted = mkl_sop.read_spectra(out), mkl_sop.predict(table, adduct=adducts, model=model)
    assert [spectrum.adduct for spectrum in read] == adducts * 3
    for one, other in zip(read, predicted, strict=True):
        assert (one.name, one.structure, one.metadata["predicted"]) == (other.name, other.structure, "true")
        np.testing.assert_allclose([one.mz, one.intensity], [other.mz, other.intensity])
    assert pd.read_csv(tmp_path / "a.msp.rejected.tsv", sep="\t").structure.tolist() == ["C1CC"]


def test_a_users_own_library_is_not_replaced(model, write, tmp_path):
    mkl_sop.predict([CAFFEINE], model=model, out=tmp_path / "a.msp")
    measured = "Name: mine\nNum Peaks: 1\n100 1\n"
    for text in (measured, (tmp_path / "a.msp").read_text() + measured):
        with pytest.raises(mkl_sop.MklSopError, match=r"a\.msp"):
            mkl_sop.predict([CAFFEINE], model=model, out=write("a.msp", text))
        assert (tmp_path / "a.msp").read_text() == text


def test_training_on_predicted_spectra_says_so(model, world, tmp_path, caplog):
    mkl_sop.predict(composed.SEEN[:12], model=model, out=tmp_path / "a.msp")
    mkl_sop.train(tmp_path / "a.msp", db=world / "structures.tsv")
    assert "12 of the spectra are predicted, not measured" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": Path(__file__).parents[1] / "stored/format_2/tiny.model"}, "earlier release"),
        ({"adduct": "[M+Xx]+"}, "Xx"),
        ({"out": "a.mgf"}, r"must end in \.msp"),
    ],
)
def test_what_cannot_be_predicted_is_an_error(model, options, cause):
    with pytest.raises(mkl_sop.MklSopError, match=cause):
        mkl_sop.predict([CAFFEINE], **{"model": model} | options)


def test_the_reports_quick_prediction_is_the_whole_one_and_its_probabilities_are_the_scores(model):
    network = model._rankers[1].predictors.fragmentation.predictor
    isomers, adduct = ["CCCC(=O)Nc1ccccc1", "CCCNC(=O)c1ccccc1"], parse_adduct("[M+H]+")
    structures = [standardise(smiles, model._definition)[0] for smiles in isomers]
    measured = FragmentedIon(adduct, 0, composed.fragments_of(isomers[0]))
    at_its_energies = replace(network, typical_energies=network.energies_of(measured.fragments))
    interpretations = interpret(network, [own.smiles for own in structures], measured, 164.107)
    scored = network.probabilities([own.smiles for own in structures], measured)
    for structure, interpretation, probabilities in zip(structures, interpretations, scored, strict=True):
        np.testing.assert_allclose(interpretation.probabilities, probabilities, rtol=1e-5)
        quick, whole = (
            {round(mz, 3): height for mz, _, height in own.peaks if height > 0.02}
            for own in (interpretation.predicted, simulate(at_its_energies, structure, adduct))
        )
        assert quick == pytest.approx(whole, abs=0.02)


def test_a_notice_says_what_was_predicted_in_place_of_a_complex(cli, model, world, write, tmp_path):
    table = write("a.csv", "name,smiles\nferrocene,[Fe+2].c1cc[cH-]c1.c1cc[cH-]c1\n")
    run = cli("predict", table, "--model", world / "world.model", "--out", tmp_path / "a.msp")
    assert "line 2: 'ferrocene' is a salt, complex or ion, so C5H6" in run.err

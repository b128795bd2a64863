"""Training on landmarks, and the choice of it by memory."""

from dataclasses import replace

import numpy as np
import pytest

import mkl_sop
from mkl_sop.support.monitor import SilentMonitor
from mkl_sop.training import kernel_cache as workbench
from mkl_sop.training import landmark_fit, memory
from mkl_sop.training.fitting import ExactFit
from mkl_sop.training.landmark_fit import LandmarkFit
from mkl_sop.training.settings import TrainingSettings
from tests import composed
from tests.training.test_train import cleaned


@pytest.fixture
def only_matrices_count(monkeypatch):
    for name in ("_PROGRAM", "_PER_SPECTRUM", "_PER_COMPOUND"):
        monkeypatch.setattr(memory, name, 0)
    monkeypatch.setattr(memory, "LEAST_LANDMARKS", 10)


@pytest.mark.parametrize("method", ["iokr", "mp-iokr-joint"])
def test_with_all_compounds_as_landmarks_the_fit_is_the_exact_one(method, cache_and_queries, monkeypatch):
    monkeypatch.setattr(landmark_fit, "_ROWS_PER_BLOCK", 25)
    cache, spectra = cache_and_queries
    settings = TrainingSettings(method, landmark_share=1)
    exact, fit = ExactFit(cache, settings), LandmarkFit(cache, settings)
    np.testing.assert_allclose(fit.mu, exact.mu, atol=1e-3)
    np.testing.assert_allclose(fit.alignments, exact.alignments, atol=1e-4)
    np.testing.assert_allclose(
        next(fit.predict(spectra, [0.3])), next(exact.predict(spectra, [0.3])), atol=2e-3
    )


def test_the_weight_matrix_predicts_as_the_system_does(cache_and_queries):
    cache, spectra = cache_and_queries
    fit = LandmarkFit(cache, TrainingSettings(landmark_share=0.25))
    (expected,) = fit.predict(spectra, [0.3])
    error = fit.predictor(0.3).predict(spectra) - expected
    assert np.abs(error).max() < 0.01 * np.abs(expected - fit.outputs.features.mean).max()


def test_little_memory_trains_on_landmarks_without_a_whole_kernel(
    cli, world, library, tmp_path, monkeypatch, only_matrices_count
):
    monkeypatch.setattr(workbench.Centring, "of", lambda _: pytest.fail("an ℓ × ℓ kernel was formed"))
    path, structures = tmp_path / "a.model", world / "structures.tsv"
    run = cli("train", library, "--db", structures, "--memory", "0.2MB", "--out", path)
    info = mkl_sop.load_model(path).info
    landmarks = info["polarities"]["positive"]["fitted_on_landmarks"]
    assert 10 <= landmarks < len(composed.SEEN) / 2
    assert f"fitted on {landmarks} landmarks" in run.err
    assert "Fitted on landmarks" in run.out
    assert not info["landmarks"]
    hits = mkl_sop.identify(world / "queries.mgf", model=path, db=structures, fast=True).identifications
    first = hits.drop_duplicates("feature_id")
    answers = [composed.UNSEEN[int(name[1:])] for name in first.feature_id]
    assert (first.smiles == answers).sum() > 1.3 * (1 / hits.groupby("feature_id").size()).sum()


def test_more_memory_buys_more_landmarks_and_then_the_exact_fit(library, only_matrices_count):
    whole = cleaned(library)

    def share(size, **options):
        settings = TrainingSettings().with_options(memory=size, **options)
        return memory.within_memory(settings, whole.examples, whole, SilentMonitor()).landmark_share

    assert 0 < share("0.1MB") < share("0.3 MiB") < 1
    assert share(1) is None
    for options in ({"method": "sosc"}, {"kernels": "CSC"}, {"fingerprint_kernel": "tanimoto"}):
        assert share("0.1MB", **options) is None
    with pytest.raises(mkl_sop.MklSopError, match="need a --memory of at least"):
        share("0.001MB")


def test_a_method_without_landmarks_is_refused_a_large_library(library, monkeypatch):
    monkeypatch.setattr(memory, "MOST_FOR_AN_EXACT_FIT", 50)
    whole, settings = cleaned(library), TrainingSettings()
    assert memory.within_memory(settings, whole.examples, whole, SilentMonitor()).landmark_share
    with pytest.raises(mkl_sop.MklSopError, match="SOSC takes at most 50"):
        memory.within_memory(replace(settings, method="sosc"), whole.examples, whole, SilentMonitor())


@pytest.mark.parametrize(
    ("given", "size"),
    [("16", 16e9), (1.5, 1.5e9), ("16GB", 16e9), ("500 mb", 5e8), ("2G", 2e9), ("1GiB", 2**30)],
)
def test_memory_is_read_with_its_unit(given, size):
    assert TrainingSettings().with_options(memory=given).memory == size


@pytest.mark.parametrize("given", ["", "lots", "0", "-1", "1,5", "16kB", None, float("nan"), True])
def test_a_memory_that_is_no_size_is_refused(given):
    with pytest.raises(mkl_sop.MklSopError, match="memory must be a size"):
        TrainingSettings().with_options(memory=given)

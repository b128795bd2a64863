"""Every method, kernel and fingerprint, from training through the model's file to `identify`."""

import json
import sys
from dataclasses import dataclass
from operator import attrgetter, methodcaller

import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.learn import IOKR, MPIOKR, SOSC, pac_bayes_bound
from mkl_sop.learn.features import dense
from mkl_sop.predictors.formula_prior import MixturePrior
from mkl_sop.predictors.shared import IonModel, Predictors
from mkl_sop.ranking.evidence import CandidateList
from mkl_sop.ranking.scoring import gather_evidence
from mkl_sop.training import batches
from mkl_sop.training.fitting import ExactFit
from mkl_sop.training.queries import labelled_query
from mkl_sop.training.risks import describe_risks
from mkl_sop.training.settings import METHODS, TrainingSettings
from tests import composed
from tests.training.test_train import cleaned

CHOICES = [
    *(
        {"method": method, "mkl": mkl}
        for method, mkl in zip(
            METHODS, ["uniform", "align", "alignf", "align", "alignf", "uniform"], strict=True
        )
    ),
    {"kernels": "all,NI:gaussian,CSC:poly", "mkl": "uniform"},
    {"fingerprint_kernel": "minmax", "training_candidates": "similar:4"},
    {"fingerprint_kernel": "gaussian=0.5", "method": "sosc"},
    {"fingerprint": "paths", "training_candidates": "none"},
]


def identified(model, world, **options):
    return mkl_sop.identify(
        world / "queries.mgf", model=model, db=world / "structures.tsv", **options
    ).identifications


@pytest.mark.parametrize("options", CHOICES, ids=lambda options: " ".join(options.values()))
def test_a_choice_ranks_unseen_compounds_and_survives_its_file(options, world, library, tmp_path):
    model = mkl_sop.train(library, db=world / "structures.tsv", out=tmp_path / "a.model", **options)
    hits = identified(model, world)
    pd.testing.assert_frame_equal(identified(tmp_path / "a.model", world), hits)
    # Isomers share their formula's terms, so under --fast only the kernel predictor can tell them apart.
    kernel_alone = identified(model, world, fast=True)
    first = kernel_alone.query("rank == 1 and n_tied == 1")
    right = (first.smiles == [composed.UNSEEN[int(name[1:])] for name in first.feature_id]).sum()
    by_chance = (1 / kernel_alone.groupby("feature_id").size()).sum()
    assert right > 1.3 * by_chance
    assert bool(model.info["landmarks"]) == ("kernels" in options or "fingerprint_kernel" in options)


@pytest.mark.parametrize("options", CHOICES[:-1], ids=lambda options: " ".join(options.values()))
def test_the_weight_matrix_predicts_as_the_system_does(options, cache_and_queries):
    cache, spectra = cache_and_queries
    fit = ExactFit(cache, TrainingSettings().with_options(**options))
    (expected,) = fit.predict(spectra, [0.3])
    error = fit.predictor(0.3).predict(spectra) - expected
    # Weights are rounded to seven bits.
    assert np.abs(error).max() < 0.01 * np.abs(expected - fit.outputs.features.mean).max()


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("iokr", IOKR(ridge=0.3)),
        ("sosc", SOSC(beta=0.3 / 60)),
        ("mp-iokr", MPIOKR(ridge=0.3)),
        ("mp-iokr-joint", MPIOKR(ridge=0.3, joint=True)),
    ],
)
def test_each_method_is_the_public_estimator_of_its_name(method, estimator, cache_and_queries):
    cache, spectra = cache_and_queries
    fit = ExactFit(cache, TrainingSettings(method, mkl="align").with_options(training_candidates="random:3"))
    structures = [one.structure for one in cache.examples]
    sets = cache.candidates.sets(fit.settings.training_candidates, structures)
    psi = dense(fit.outputs.map.encode([one.fingerprint for some in [structures, *sets] for one in some]))
    kernels = [dense(one.features.raw @ one.features.raw.T) for one in fit.inputs]
    if isinstance(estimator, MPIOKR):
        estimator.set_params(mkl="align").fit(kernels, psi[:60] @ psi.T, np.arange(60, 240).reshape(60, 3))
    else:
        estimator.set_params(mkl="align").fit(kernels, psi[:60] @ psi[:60].T)
    weights = estimator.transform([one.map.kernel_with(one.features.raw, spectra).T for one in fit.inputs])
    np.testing.assert_allclose(
        next(fit.predict(spectra, [0.3])), weights @ psi[: weights.shape[1]], atol=1e-4
    )


def test_an_unpruned_fit_gives_the_evidence_that_a_stored_model_would(
    cache_and_queries, library, monkeypatch
):
    monkeypatch.setattr(batches, "_SPECTRA_PER_BATCH", 20)
    cache, _ = cache_and_queries
    fit, lists = ExactFit(cache, TrainingSettings()), []
    for example in cleaned(library).examples[60:]:
        labelled = labelled_query(example.samples[0], example.structure, cache.candidates.databases)
        lists.append(
            CandidateList(
                labelled.query, labelled.candidates, Predictors(MixturePrior.of(["CH4"]), IonModel({})), 15
            )
        )
    for ridge, batched in zip((0.3, 3), batches.BatchedLists(lists).evidence(fit, [0.3, 3]), strict=True):
        predictor = fit.predictor(ridge)
        for evidence in batched:
            expected = gather_evidence(evidence.listed, predictor).fingerprints
            for values_of in (attrgetter("kernel"), attrgetter("prediction_norms"), methodcaller("novelty")):
                np.testing.assert_allclose(values_of(evidence.fingerprints), values_of(expected), atol=3e-3)


def test_the_recorded_risks_are_those_of_the_stored_weights(cache_and_queries, monkeypatch):
    cache, _ = cache_and_queries
    fit = ExactFit(cache, TrainingSettings("iokr", mkl="uniform").with_options(kernels="NI,RLI:poly"))
    predictor, calls = fit.predictor(0.3), []
    monkeypatch.setattr(
        "mkl_sop.training.risks.pac_bayes_bound",
        lambda *given: calls.append(given) or pac_bayes_bound(*given),
    )
    risks = describe_risks(fit, predictor)
    psi, kernel = dense(fit.outputs.encoded), sum(fit.kernels) / 2
    dual = np.linalg.solve(kernel + 0.3 * np.eye(60), psi - psi.mean(0))
    assert risks["quadratic_risk"] == pytest.approx(np.sum((0.3 * dual) ** 2) / 60, abs=1e-3)
    assert calls[0][2] == pytest.approx(
        np.sum(dual * (kernel @ dual)) + predictor.offset @ predictor.offset, rel=0.01
    )


@dataclass
class Nominal:
    name: str = "NOM"
    decimals: int = 0

    def features(self, spectrum):
        assert spectrum.precursor["C"] >= max(
            counts.get("C", 0) for counts, _ in [({}, 0), *spectrum.fragments]
        )
        return {
            f"{mz:.{self.decimals}f}": height
            for mz, height in zip(spectrum.mz, spectrum.intensity, strict=True)
        }


def test_a_users_kernel_trains_and_its_model_needs_it_unchanged(cli, world, library, tmp_path):
    path, kernel = tmp_path / "a.model", Nominal()
    model = mkl_sop.train(
        library, db=world / "structures.tsv", kernels=[kernel, "NOM:poly"], mkl="uniform", out=path
    )
    assert model.kernel_weights == {"positive": {"NOM": 0.5, "NOM:poly": 0.5}}
    held_out = model.info["polarities"]["positive"]["held_out"]
    assert held_out["top_1"] > held_out["top_1_no_peaks"]
    pd.testing.assert_frame_equal(
        identified(mkl_sop.load_model(path, kernels=[kernel]), world), identified(model, world)
    )
    assert "NOM:poly" in cli("model", "info", path).out
    with pytest.raises(mkl_sop.MklSopError, match=r"a\.model: needs the kernel NOM"):
        mkl_sop.load_model(path)
    with pytest.raises(mkl_sop.MklSopError, match="other features than it did in training"):
        mkl_sop.load_model(path, kernels=[Nominal(decimals=1)])


def test_an_installed_kernel_works_on_the_command_line(cli, write, world, library, tmp_path, monkeypatch):
    write("site/nominal-1.dist-info/METADATA", "Name: nominal\nVersion: 1\n")
    write(
        "site/nominal-1.dist-info/entry_points.txt",
        "[mkl_sop.kernels]\nNOM = tests.training.test_methods:Nominal\n",
    )
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
    run = cli(
        "train",
        library,
        "--kernels",
        "NOM,CEC",
        "--db",
        world / "structures.tsv",
        "--out",
        tmp_path / "a.model",
    )
    assert run.code == 0
    assert list(json.loads(cli("model", "info", tmp_path / "a.model", "--json").out)["kernels"]) == [
        "NOM",
        "CEC",
    ]


@pytest.mark.parametrize(
    ("features", "cause"), [([1, 2], "a mapping"), ({1: 1}, "from text"), ({"a": np.nan}, "NaN")]
)
def test_a_users_kernel_that_returns_nonsense_is_named(world, library, features, cause):
    kernel = Nominal()
    kernel.features = lambda spectrum: features
    with pytest.raises(mkl_sop.MklSopError, match=f"kernel NOM.*{cause}"):
        mkl_sop.train(library, db=world / "structures.tsv", kernels=[kernel])


def test_model_info_says_when_a_bound_is_vacuous_or_does_not_apply(cli, world, model, library, tmp_path):
    run = cli("model", "info", world / "world.model", "--figure", tmp_path / "mu.svg")
    assert all(
        text in run.out
        for text in ("μ_k", "(vacuous)", "does not apply", "the kernel weights", "no spectrum")
    )
    assert "Alignment" in (tmp_path / "mu.svg").read_text(encoding="utf-8")
    fixed = {"mkl": "uniform", "fingerprint": "maccs", "fingerprint_kernel": "cosine", "kernels": "CSC"}
    mkl_sop.train(library, db=world / "structures.tsv", out=tmp_path / "a.model", **fixed)
    run = cli("model", "info", tmp_path / "a.model")
    assert all(text in run.out for text in ("bound applies", "each training compound's spectral features"))

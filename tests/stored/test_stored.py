"""Files of every released format, made from composed data. They are never written again."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import mkl_sop
from mkl_sop.databases import store
from mkl_sop.model import model as model_file
from mkl_sop.predictors import formula_prior
from mkl_sop.ranking import terms, unlisted_weights
from mkl_sop.results import runs
from mkl_sop.training.settings import TrainingSettings

FOLDERS = sorted(path for path in Path(__file__).parent.glob("format_*"))
MODEL = FOLDERS[0] / "tiny.model"


def test_each_current_format_has_a_stored_sample():
    newest = max(module.FORMAT_VERSION for module in (store, model_file, runs))
    assert [folder.name for folder in FOLDERS] == [f"format_{n}" for n in range(1, newest + 1)]


@pytest.mark.parametrize("database", ["tiny.db", "without_fingerprints.db"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_model_and_database_give_the_stored_results(folder, database, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    tables = {path.stem: path.name for path in folder.glob("*.csv")}
    mkl_sop.identify("spectra.mgf", model="tiny.model", db=database, out=tmp_path, **tables)
    for name in [path.name for path in (folder / "results").glob("*.tsv")]:
        stored, new = (pd.read_csv(where / name, sep="\t") for where in (folder / "results", tmp_path))
        # Classes come from the bundled weights, and not from the stored model.
        assert list(new)[: stored.shape[1]] == list(stored)
        stored = stored.drop(columns=stored.filter(regex="^(pathway|superclass|class)").columns)
        pd.testing.assert_frame_equal(new[list(stored)], stored, atol=1e-4)
    stored, new = (json.loads((where / "run.json").read_bytes()) for where in (folder / "results", tmp_path))
    assert stored.keys() <= new.keys()
    assert stored["settings"].items() <= new["settings"].items()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_model_that_is_saved_again_gives_the_same_results(folder, tmp_path):
    mkl_sop.load_model(folder / "tiny.model").save(tmp_path / "again.model")
    stored, again = (
        mkl_sop.identify(folder / "spectra.mgf", model=path, db=folder / "tiny.db")
        for path in (folder / "tiny.model", tmp_path / "again.model")
    )
    for name in ("identifications", "formulas", "compounds"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(stored, name))


def test_a_stored_model_with_landmarks_and_a_mixture_gives_the_stored_scores(monkeypatch):
    monkeypatch.chdir(FOLDERS[1])
    hits = mkl_sop.identify("spectra.mgf", model="landmarks.model", db="tiny.db").identifications
    stored = pd.read_csv("landmarks_scores.tsv", sep="\t")
    pd.testing.assert_frame_equal(hits[list(stored)], stored, atol=1e-3)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_stored_folders_and_models_still_open(folder, cli, tmp_path):
    for name, options in (("results", ["--export", "all"]), ("benchmark", [])):
        copy = shutil.copytree(folder / name, tmp_path / name)
        assert cli("report", copy, "--force", *options).code == 0
        assert (copy / "report.html").stat().st_size > 10_000
    stored = pd.read_csv(folder / "benchmark/summary.tsv", sep="\t")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "benchmark/summary.tsv", sep="\t"), stored)
    hits = pd.read_csv(folder / "results/identifications.tsv", sep="\t")
    assert mkl_sop.load_results(folder / "results").identifications.score.tolist() == hits.score.tolist()
    assert "μ_k" in cli("model", "info", folder / "tiny.model").out


def with_header(path, change):
    with zipfile.ZipFile(MODEL) as old, zipfile.ZipFile(path, "w") as new:
        header = json.loads(old.read("model.json"))
        change(header)
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "model.json" else old.read(name))
    return path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header: header.update(format_version=99), "format 99, from a newer mkl-sop"),
        (lambda header: header.update(format="other"), "is not an mkl-sop model"),
        (lambda header: header.pop("rankers"), "damaged"),
        (lambda header: header["rankers"]["positive"]["kernels"].append("XYZ"), "needs the kernel XYZ"),
        (lambda header: header["info"].update(fingerprint_probe=0), "computes other fingerprints"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(tmp_path, change, cause):
    with pytest.raises(mkl_sop.MklSopError, match=cause):
        mkl_sop.load_model(with_header(tmp_path / "odd.model", change))


def test_a_cut_or_corrupted_model_gets_a_one_line_error(write):
    whole = MODEL.read_bytes()
    middle = len(whole) // 2
    for content in (
        b"",
        whole[:1],
        whole[:middle],
        whole[:-9],
        whole[:middle] + bytes(200) + whole[middle + 200 :],
    ):
        with pytest.raises(mkl_sop.MklSopError, match=r"\A.*cut\.model: .*\Z"):
            mkl_sop.load_model(write("cut.model", content))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_model_depends_on_neither_todays_defaults_nor_todays_starter_database(folder, monkeypatch):
    def seen():
        results = mkl_sop.identify(folder / "spectra.mgf", model=folder / "tiny.model", db=folder / "tiny.db")
        return (
            results.formulas.score.tolist(),
            results.identifications.score.tolist(),
            results._run["model_info"],
        )

    before = seen()
    for term in terms.TERMS:
        monkeypatch.setitem(vars(term), "default_weight", 9.0)
    for weights in unlisted_weights.DEFAULT_UNLISTED_WEIGHTS.values():
        for name in weights:
            monkeypatch.setitem(weights, name, 9.0)
    monkeypatch.setattr(TrainingSettings, "described", lambda _: pytest.fail("today's settings were used"))
    monkeypatch.setattr(store.Database, "formulas", lambda _: pytest.fail("a database's formulas were used"))
    formula_prior.starter_formula_prior.cache_clear()
    assert seen() == before


def test_a_benchmarks_page_states_its_result_and_keeps_formulas_apart_from_methods(cli, tmp_path):
    copy = shutil.copytree(FOLDERS[2] / "benchmark", tmp_path / "benchmark")
    cli("report", copy, "--force")
    first = pd.read_csv(copy / "summary.tsv", sep="\t").iloc[0]
    page, share = (copy / "report.html").read_text(encoding="utf-8"), f"{first.hits / first.queries:.0%}"
    assert f"the right structure is first for {first.hits:.0f} ({share})" in page
    assert f"{first.hits:.0f} = {share} (" in page
    assert ("<td>formula</td>" in page, "<td>True formula</td>" in page) == (False, True)


def test_a_benchmarks_headings_name_their_data_set(cli, tmp_path):
    cli("report", copy := shutil.copytree(FOLDERS[-1] / "benchmark", tmp_path / "benchmark"), "--force")
    (subset,) = re.findall("<h2>Ablation: (.*)</h2>", (copy / "report.html").read_text(encoding="utf-8"))
    assert subset in set(pd.read_csv(copy / "comparison.tsv", sep="\t").subset)

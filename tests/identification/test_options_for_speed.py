"""`--fast`, `--tables-only`, and results that are written a part at a time."""

import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.api import identification
from mkl_sop.network import network
from mkl_sop.report import html
from mkl_sop.results import reading
from tests.runs import files_of, identify_command


@pytest.fixture
def identify(model, world):
    return lambda **options: mkl_sop.identify(
        world / "queries.mgf", model=model, db=world / "structures.tsv", top_k=0, jobs=1, **options
    )


def test_fast_ranks_isomers_by_the_kernel_score_alone(identify, monkeypatch, tmp_path):
    full = identify().identifications
    monkeypatch.setattr(network, "graph_of", lambda _: pytest.fail("a bond was broken"))
    results = identify(fast=True, out=tmp_path, export="all")
    fast, keys = results.identifications, ["feature_id", "smiles"]
    pd.testing.assert_series_equal(
        *(one.set_index(keys)["kernel_score"].sort_index() for one in (fast, full))
    )

    def follows_the_kernel(hits):
        return hits.groupby(["feature_id", "formula"])["kernel_score"].is_monotonic_decreasing.all()

    assert follows_the_kernel(fast)
    assert not follows_the_kernel(full)
    assert fast[["confidence", "fragment_score"]].isna().all(axis=None)
    assert results.formulas.empty
    page = (tmp_path / "report.html").read_text()
    assert "With --fast, no candidate was fragmented" in page
    assert "in-silico fragmentation" not in page


def test_tables_only_writes_the_same_tables_and_leaves_no_earlier_report(identify, cli, tmp_path):
    identify(out=tmp_path)
    whole = files_of(tmp_path)
    results = identify(out=tmp_path, force=True, tables_only=True)
    written = files_of(tmp_path)
    assert whole.keys() - written.keys() == {"report.html", "peaks.tsv", "evidence.jsonl.gz"}
    assert {name for name in written if written[name] != whole[name]} == {"run.json"}
    pd.testing.assert_frame_equal(mkl_sop.load_results(tmp_path).identifications, results.identifications)
    assert results.peaks.empty
    assert results.plot("q0").axes
    assert cli("report", tmp_path).code == 0
    assert "without --tables-only" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("export", [(), "all"])
def test_a_folder_written_in_parts_is_the_one_written_whole(export, identify, cli, monkeypatch, tmp_path):
    monkeypatch.setattr(html, "FEATURES_IN_A_REPORT", 6)
    identify().save(tmp_path / "whole", export=export)
    monkeypatch.setattr(identification, "FEATURES_PER_PART", 4)
    results = identify(out=tmp_path / "parts", export=export)
    whole, parts = files_of(tmp_path / "whole"), files_of(tmp_path / "parts")
    # These two are packed, with other breaks or another date.
    assert {name for name in whole if whole[name] != parts[name]} <= {"evidence.jsonl.gz", "results.xlsx"}
    assert b"the first 6 features" in parts["report.html"]
    pd.testing.assert_frame_equal(mkl_sop.load_results(tmp_path / "parts").peaks, results.peaks)
    monkeypatch.setattr(reading, "FEATURES_PER_PART", 5)
    assert cli("report", tmp_path / "parts", "--force", *["--export", export] * bool(export)).code == 0
    assert {name for name, data in files_of(tmp_path / "parts").items() if data != parts[name]} <= {
        "results.xlsx"
    }


def test_the_command_holds_only_the_features_of_the_report(cli, study, monkeypatch, tmp_path):
    monkeypatch.setattr(html, "FEATURES_IN_A_REPORT", 20)
    monkeypatch.setattr(identification, "FEATURES_PER_PART", 10)
    held = []
    monkeypatch.setattr(html, "write_report", lambda contents, *_: held.append(len(contents.features)))
    assert "320 of 320 ranked" in cli(*identify_command(study, tmp_path), "--fast", "--jobs", 1).out
    assert held == [20]


def test_numpy_numbers_pass_through_the_journal_and_into_tables(model, world, tmp_path):
    spectrum = mkl_sop.read_spectra(world / "queries.mgf")[0]
    spectrum.metadata["title"] = np.int64(7)
    options = {"model": model, "db": world / "structures.tsv", "top_k": np.int64(1), "ppm": np.float32(10)}
    results = mkl_sop.identify(spectrum, out=tmp_path, **options)
    assert results.features["title"].tolist() == ["7"]
    results.identifications["mine"] = np.float32(0.1)
    results.save(tmp_path, force=True)
    assert (tmp_path / "identifications.tsv").read_text().endswith("\t0.1\n")

import json
import re
import subprocess
import sys

import pandas as pd
import pytest

import mkl_sop
from mkl_sop.cli import console
from mkl_sop.io.catalogue import STARTER_DATABASE
from mkl_sop.model.model import BUNDLED_MODEL
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, block

EXAMPLE_FORMULAS = ["C8H10N4O2", "C11H12N2O2", "C8H14ClN5", "C7H16NO2+", "C6H8O7", "C15H10O7"]


def test_the_readmes_commands_identify_the_examples_from_any_folder(tmp_path):
    for arguments in (["example"], ["identify", "example.mgf", "--out", "results"]):
        subprocess.run(
            [sys.executable, "-m", "mkl_sop", *arguments], cwd=tmp_path, check=True, capture_output=True
        )
    hits = pd.read_csv(tmp_path / "results/identifications.tsv", sep="\t")
    best = hits.drop_duplicates("feature_id")
    assert best.formula.tolist() == EXAMPLE_FORMULAS
    assert best.name.iloc[0] == "caffeine"
    assert (tmp_path / "results/report.html").read_text(encoding="utf-8").count("<svg") == len(best)


def test_the_bundled_files_keep_to_their_bounds():
    assert BUNDLED_MODEL.stat().st_size <= 30e6
    assert STARTER_DATABASE.stat().st_size <= 6e6
    names = pd.read_parquet(STARTER_DATABASE, columns=["name"]).name
    assert (names != "").sum() == len(names) >= 80_000
    fits = mkl_sop.load_model().info["polarities"]
    assert [fit["least_compounds_per_feature"] for fit in fits.values()] == [3, 3]


def test_train_prints_its_weights_and_lists_what_it_dropped(cli, write, world, tmp_path):
    library = write("a.mgf", block(title="lost", pepmass=CAFFEINE_MZ) + composed.library_text(composed.SEEN))
    run = cli("train", library, "--db", world / "structures.tsv", "--out", tmp_path / "new/a.model")
    assert all(text in run.out for text in ("μ_k", "Dropped: no structure", "Held-out Top-1"))
    assert f"{mkl_sop.load_model(tmp_path / 'new/a.model').kernel_weights['positive']['CEC']:.3f}" in run.out
    dropped = pd.read_csv(tmp_path / "new/a.model.dropped.tsv", sep="\t")
    assert dropped[["line", "id", "reason"]].to_numpy().tolist() == [[1, "lost", "no structure"]]


def test_inspect_counts_spectra_before_merging_and_peaks_as_in_the_file(cli, write):
    fields = {"feature_id": "a", "pepmass": CAFFEINE_MZ, "adduct": "M+FA-H"}
    path = write(
        "a.mgf", block([(50.5, 0), (60.5, 1)], **fields) + block(**fields) + block([], title="empty")
    )
    seen = json.loads(cli("inspect", path, "--json", "--peaks").out)
    assert (seen["kind"], seen["count"], len(seen["warnings"])) == ("spectra", 2, 1)
    assert seen["items"][0] == {
        "id": "a",
        "feature_id": "a",
        "precursor_mz": CAFFEINE_MZ,
        "retention_time": None,
        "adduct": "[M+HCOO]-",
        "adduct_raw": "M+FA-H",
        "polarity": "negative",
        "n_peaks": 2,
        "peaks": [[50.5, 0], [60.5, 1]],
    }
    assert "Spectra: 2." in cli("inspect", path).out


def test_inspect_counts_structure_rows_before_merging(cli, write):
    seen = json.loads(cli("inspect", write("a.csv", "smiles\nCCO\nOCC\nC1C\n"), "--json").out)
    assert (seen["kind"], seen["count"]) == ("structures", 3)
    assert [item["status"] for item in seen["items"]] == ["ok", "ok", "rejected"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("identify missing.mgf --out out", "missing.mgf: cannot be read"),
        ("identify a.smi --out out", "a.smi: is not a spectrum file"),
        ("identify a.mgf --out a.smi", "a.smi: is not a folder"),
        ("identify a.mgf --out out --db a.mgf", "a.mgf: holds spectra, not structures"),
        ("identify a.mgf --out out --model a.smi", "a.smi: is not an mkl-sop model"),
        ("identify a.mgf --out out --candidates a.smi", "use --db"),
        ("identify a.mgf --out out --adduct M+H --ion-mode negative", "contradicts"),
        ("train a.mgf --out m --method svm", "must be one of iokr, mp-iokr"),
        ("train a.mgf --out a.mgf", "exists and is not a model"),
        ("train . --out a.mgf", "exists and is not a model"),
        ("db build a.smi --out a.mgf", "exists and is not a database"),
        ("db build a.smi --out .", "is a folder"),
        ("benchmark . --library a.mgf --out out", "solutions.tsv: cannot be read"),
        ("example --out a.mgf", "exists already"),
    ],
)
def test_bad_input_ends_with_status_2_and_one_line(cli, write, tmp_path, monkeypatch, command, cause):
    write("a.mgf", block(pepmass=CAFFEINE_MZ))
    write("a.smi", "CCO\n")
    monkeypatch.chdir(tmp_path)
    run = cli(*command.split())
    assert run.code == 2
    assert run.err.splitlines()[-1].startswith("Error: ")
    assert cause in run.err.splitlines()[-1]


def test_help_loads_no_heavy_library():
    code = "import sys, mkl_sop.cli.main; print({'numpy', 'pandas', 'rdkit', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow these names")
@pytest.mark.parametrize("folder", ["run:1", "données é", "l\udce9"], ids=["colon", "accents", "latin-1"])
def test_any_folder_name_works(cli, write, tmp_path, monkeypatch, folder):
    write(f"{folder}/a.mgf", block(pepmass=CAFFEINE_MZ))
    write(f"{folder}/a.smi", f"{composed.CAFFEINE}\nCCO\nC1CC\n")
    monkeypatch.chdir(tmp_path)
    for _ in ("built", "replaced"):
        assert cli("db", "build", f"{folder}/a.smi", "--out", f"{folder}/a.db").code == 0
    options = "--db", f"{folder}/a.db", "--db", f"{folder}/a.smi"
    assert "1 of 1 ranked" in cli("identify", f"{folder}/a.mgf", *options, "--out", folder).out


def test_each_hit_takes_one_line_of_the_terminal_and_a_cut_shows(cli, model, world, write, tmp_path):
    spectra = write(
        "a.mgf", block(feature_id="controllerType=0 controllerNumber=1 scan=1234", pepmass=CAFFEINE_MZ)
    )
    table = write("a.tsv", f"name\tsmiles\n{'tri' * 80}xanthine\t{CAFFEINE}\n")
    run = cli("identify", spectra, "--db", table, "--model", world / "world.model", "--out", tmp_path / "out")
    line, following = run.out.splitlines()[2:4]
    assert re.match(r"…r=1 scan=1234 +(tri){20}\w+… +C8H10N4O2", line)
    assert following.startswith("Features: 1 of 1")


@pytest.mark.parametrize("option", ["--suspects", "--model", "--ppm", "--top-k"])
def test_no_option_is_dropped_for_being_given_twice(cli, tmp_path, option):
    run = cli("identify", "a.mgf", "--out", tmp_path, option, 1, option, 2)
    assert run.code == 2
    assert f"'{option}': it takes one value, but is given 2 times" in run.err


def test_a_log_shows_progress_and_one_note_for_a_warning_of_many_features(
    cli, write, world, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LINES", 0)
    spectra = write(
        "a.mgf",
        "".join(
            block([*composed.CAFFEINE_PEAKS, (195.0877, 9)], feature_id=n, pepmass=195.1) for n in range(5)
        ),
    )
    options = "--model", world / "world.model", "--db", write("a.smi", CAFFEINE), "--out", tmp_path / "out"
    log = cli("identify", spectra, *options).err
    assert "Ranking candidates: 3/5" in log
    assert (log.count("is rounded"), log.count("5 features have the warning corrected_precursor")) == (1, 1)

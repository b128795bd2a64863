import base64
import csv
import gzip
import hashlib
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest

import mkl_sop
from mkl_sop import MklSopError
from mkl_sop.report import html
from mkl_sop.support.files import atomic_path
from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, HOSTILE, ISOMER, block

FIRST_FIELDS = "identifications", "features", "rejected_structures", "notices", "formulas", "warnings"


def details(folder):
    packed = re.search('id="data">(.*?)</script>', (folder / "report.html").read_text(encoding="utf-8"))[1]
    return [
        text and json.loads(gzip.decompress(base64.b64decode(text))) for text in json.loads(packed)["details"]
    ]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_users_text_stays_text_in_the_page_and_the_tables(model, write, tmp_path, cli, world):
    spectra = write("a.mgf", block(feature_id=f"{HOSTILE}\t[red]\x1b", pepmass=CAFFEINE_MZ))
    table = write("a.csv", f'name,smiles\n"@β<img src=x>\nsecond line",{CAFFEINE}\n')
    run = cli("identify", spectra, "--db", table, "--model", world / "world.model", "--out", tmp_path / "out")
    assert "[red]" in run.out
    assert "\x1b" not in run.out + run.err
    page = Page(tmp_path / "out/report.html")
    assert (page.tags.count("script"), page.tags.count("img")) == (2, 0)
    assert HOSTILE in page.text
    (hit,), (feature,) = rows(tmp_path / "out/identifications.tsv"), rows(tmp_path / "out/features.tsv")
    assert hit["name"] == "'@β<img src=x> second line"
    assert hit["feature_id"] == feature["feature_id"] == f"'{HOSTILE} [red]"


def test_each_hit_is_drawn_up_to_a_stated_limit(rank, tmp_path, monkeypatch):
    results = rank(block(pepmass=CAFFEINE_MZ) * 2, [CAFFEINE, ISOMER], out=tmp_path / "all")
    assert [len(one["hits"]) for one in details(tmp_path / "all")] == [2, 2]
    monkeypatch.setattr(html, "MOST_DRAWINGS", 1)
    monkeypatch.setattr(html, "FEATURES_IN_A_REPORT", 1)
    results.save(tmp_path / "some")
    assert [len(one["hits"]) for one in details(tmp_path / "some")] == [1]
    assert all(
        text in Page(tmp_path / "some/report.html").text
        for text in ("shows its first 1", "the first 1 features")
    )


def test_peaks_get_formulas_and_losses_once_however_many_spectra_hold_them(rank):
    peaks = [*CAFFEINE_PEAKS, (120.5, 10), (CAFFEINE_MZ, 500)]
    shifted = [(83.0614, 20), (110.0723, 100), (CAFFEINE_MZ, 1000)]
    results = rank(
        block(peaks, feature_id=1, pepmass=CAFFEINE_MZ) + block(shifted, feature_id=1, pepmass=CAFFEINE_MZ),
        [CAFFEINE],
    )
    assert results.peaks[["mz", "intensity", "formula", "loss"]].to_numpy().tolist() == [
        [83.0604, 4.5, "C4H7N2+", "C4H4N2O2"],
        [110.0713, 31.0, "C5H8N3+", "C3H3NO2"],
        [120.5, 1.0, "", ""],
        [138.0662, 100.0, "C6H8N3O+", "C2H3NO"],
    ]
    assert results.peaks.ppm_error.abs().max() < 1


def test_best_hits_has_a_row_for_every_feature(rank):
    results = rank(
        block(feature_id="007", pepmass=CAFFEINE_MZ) + block(feature_id="x", pepmass=300.1),
        [CAFFEINE, ISOMER],
    )
    best = results.best_hits
    assert best[["feature_id", "status", "smiles"]].to_numpy().tolist() == [
        ["007", "ranked", results.identifications.smiles[0]],
        ["x", "no_candidates", ""],
    ]


def test_the_evidence_adds_up_to_each_score(model, world, tmp_path):
    mkl_sop.identify(world / "queries.mgf", model=model, db=world / "structures.tsv", out=tmp_path)
    compared = 0
    for first, *others in (one["hits"] for one in details(tmp_path)):
        for hit in (first, *others):
            assert sum(hit["kernels"].values()) + sum(hit["terms"].values()) == pytest.approx(
                hit["score"], abs=2e-3
            )
            assert sum(hit["peak_scores"]) == pytest.approx(hit["terms"]["fragments"], abs=0.04)
            kernel_parts = [sum(one["kernels"].values()) + one["terms"]["prior"] for one in (hit, first)]
            assert sum(hit["marks"]) - sum(first["marks"]) == pytest.approx(
                kernel_parts[0] - kernel_parts[1], abs=0.02
            )
        compared += len(others)
    assert compared > 30


def test_report_rebuilds_the_same_files_without_model_or_spectra(rank, cli, tmp_path):
    out, spectra = tmp_path / "out", block(feature_id=HOSTILE, pepmass=CAFFEINE_MZ) + block(feature_id="NA")
    results = rank(spectra, [CAFFEINE, ISOMER, "C1CC"], out=out, export="sdf,mztab")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    run = json.loads(before["run.json"])
    assert run["inputs"][0]["sha256"] == hashlib.sha256(spectra.encode()).hexdigest()
    for path in (tmp_path / "spectra.mgf", out / "peaks.tsv", out / "results.sdf", out / "results.mztab"):
        path.unlink()
    (out / "report.html").write_bytes(cut := before["report.html"][:2000])
    assert (
        "Kept as they are: annotated.tsv, best_hits.tsv, network.graphml, report.html"
        in cli("report", out, "--export", "sdf,mztab").out
    )
    assert (out / "report.html").read_bytes() == cut
    assert cli("report", out, "--force").code == 0
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    loaded = mkl_sop.load_results(out)
    for name in ("identifications", "features", "rejected_structures", "peaks", "best_hits"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(results, name))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "identifications.tsv",
            lambda data: data.rsplit(b"\n", 2)[0] + b"\n",
            "has 1 rows, but 2 were written",
        ),
        (
            "identifications.tsv",
            lambda data: data.replace(b"\t", b";"),
            "line 1: .*column 'feature_id' is missing",
        ),
        (
            "features.tsv",
            lambda data: data.replace(b"195.0877", b"195,0877"),
            "line 2: is not as mkl-sop wrote",
        ),
        ("features.tsv", lambda data: data.replace(b"007", b"7"), "lacks the feature '007'"),
        ("evidence.jsonl.gz", lambda data: data[:-20], "cut short or damaged"),
        ("run.json", lambda data: data[:90], "line .*cut short"),
        ("run.json", lambda data: data.replace(b'"settings"', b'"other"'), "changed or damaged"),
        (
            "run.json",
            lambda data: data.replace(b'"format_version": ', b'"format_version": 9'),
            "newer mkl-sop",
        ),
    ],
)
def test_a_damaged_folder_is_refused(rank, cli, tmp_path, name, change, cause):
    rank(block(feature_id="007", pepmass=CAFFEINE_MZ), [CAFFEINE, ISOMER], out=tmp_path / "out")
    (tmp_path / "out" / name).write_bytes(change((tmp_path / "out" / name).read_bytes()))
    run = cli("report", tmp_path / "out", "--force")
    assert run.code == 2
    assert re.search(cause, run.err)


def test_a_failed_run_leaves_all_earlier_results(rank, tmp_path, monkeypatch, caplog):
    out = tmp_path / "out"
    rank(block(feature_id="old", pepmass=CAFFEINE_MZ), [CAFFEINE], out=out, export="sdf")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(html, "write_page", lambda *_, **__: 1 / 0)
        rank(block(feature_id="new", pepmass=CAFFEINE_MZ), [CAFFEINE], out=out, force=True)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    rank(block(feature_id="new", pepmass=CAFFEINE_MZ), [CAFFEINE], out=out, force=True)
    assert (out / "results.sdf").read_bytes() == before["results.sdf"]
    assert "results.sdf is left as it was" in caplog.text


def test_sorting_filtering_and_extending_the_tables_keeps_each_hits_evidence(model, world, tmp_path):
    results = mkl_sop.identify(
        world / "queries.mgf", model=model, db=world / "structures.tsv", ppm=1000, out=tmp_path / "a"
    )
    hits = results.identifications.query("rank > 1")
    seconds = hits.drop_duplicates("feature_id").query("feature_id != 'q0'").smiles.tolist()
    hits = hits.sort_values("name").assign(precursor_mz="mine", database_id=None)
    replace(results, identifications=hits, features=results.features[1:]).save(tmp_path / "b", export="all")
    loaded = mkl_sop.load_results(tmp_path / "b")
    assert list(filter(None, loaded.best_hits.smiles)) == seconds
    assert set(loaded.identifications.precursor_mz) == {"mine"}
    for whole, edited in zip(details(tmp_path / "a")[1:], details(tmp_path / "b"), strict=True):
        kept = [(hit["marks"], hit["reading"], hit["pieces"]) for hit in whole["hits"] if hit["rank"] > 1]
        assert [(hit["marks"], hit["reading"], hit["pieces"]) for hit in edited["hits"]] == kept


def test_ids_that_a_table_would_make_alike_keep_their_own_peaks(rank, tmp_path):
    names = ["a b", "a\tb", "'-3a", "-3a"]
    spectra = (
        block([(138.0662 - n, 1)], feature_id=name, pepmass=CAFFEINE_MZ) for n, name in enumerate(names)
    )
    rank("".join(spectra), [CAFFEINE], out=tmp_path / "out")
    peaks = mkl_sop.load_results(tmp_path / "out").peaks
    assert peaks.feature_id.tolist() == ["a b", "a b_2", "'-3a", "-3a"]
    assert peaks.mz.round().tolist() == [138, 137, 136, 135]


def test_a_feature_without_candidates_is_read_by_its_likeliest_formula(rank):
    results = rank(block(pepmass=CAFFEINE_MZ, adduct="M+H") + block(pepmass=2465.1983, adduct="M+H"), ["CCO"])
    assert results.peaks.formula.tolist() == ["C4H7N2+", "C5H8N3+", "C6H8N3O+", "", "", ""]
    assert results.formulas.feature_id.nunique() == 1


def test_results_never_replace_an_input(cli, write, tmp_path):
    spectra = write("peaks.tsv", "138.0662\t100\n")
    run = cli("identify", spectra, "--precursor-mz", CAFFEINE_MZ, "--out", tmp_path, "--force")
    assert (run.code, "is an input" in run.err) == (2, True)


def test_a_result_draws_a_feature_and_displays_in_a_notebook(rank, tmp_path):
    results = rank(block(feature_id=f"$\\x{HOSTILE}$", pepmass=CAFFEINE_MZ) + block(), [CAFFEINE, ISOMER])
    figure = results.plot(results.features.feature_id[0])
    figure.savefig(tmp_path / "figure.png")
    assert len(figure.axes) == 3
    assert "C₆H₈N₃O⁺" in [text.get_text() for text in figure.axes[0].texts]
    assert len(results.plot(results.features.feature_id[1]).axes) == 1
    with pytest.raises(MklSopError, match="no feature 'gone'"):
        results.plot("gone")
    (tmp_path / "cell.html").write_text(results._repr_html_(), encoding="utf-8")
    page = Page(tmp_path / "cell.html")
    assert (page.tags.count("svg"), page.tags.count("script"), HOSTILE in page.text) == (1, 0, True)


def test_a_run_without_hits_still_writes_its_tables_and_report(rank, tmp_path):
    rank(block(), [CAFFEINE], out=tmp_path / "out")
    assert (tmp_path / "out/identifications.tsv").read_text().startswith("feature_id\trank\t")
    assert "no precursor" in Page(tmp_path / "out/report.html").text


def test_earlier_results_are_replaced_only_by_force(rank, tmp_path):
    out = tmp_path / "out"
    rank(block(feature_id="old", pepmass=CAFFEINE_MZ), [CAFFEINE, "C1CC"], out=out)
    with pytest.raises(MklSopError, match="--force"):
        rank(block(feature_id="new", pepmass=CAFFEINE_MZ), [CAFFEINE], out=out)
    assert rows(out / "features.tsv")[0]["feature_id"] == "old"
    assert (out / "rejected_structures.tsv").exists()
    rank(block(feature_id="new", pepmass=CAFFEINE_MZ), [CAFFEINE], out=out, force=True)
    assert rows(out / "features.tsv")[0]["feature_id"] == "new"
    assert not (out / "rejected_structures.tsv").exists()


@pytest.mark.parametrize(("fault", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, MklSopError)])
def test_an_interrupted_write_leaves_the_earlier_file(write, tmp_path, fault, seen):
    path = write("kept", "whole")
    with pytest.raises(seen), atomic_path(path) as partial:
        partial.write_text("ha")
        raise fault
    assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [("kept", "whole")]


def test_rows_without_a_spectrum_never_crowd_spectra_out_of_the_page(rank, write, tmp_path, monkeypatch):
    monkeypatch.setattr(html, "FEATURES_IN_A_REPORT", 1)
    monkeypatch.setattr(html, "MOST_WITHOUT_SPECTRUM", 2)
    table = "row ID,row m/z,row retention time,a Peak area\n"
    table += "".join(f"{n},{mz},{n},5\n" for n, mz in enumerate([300, 400, 500, CAFFEINE_MZ]))
    spectrum = block(feature_id=3, pepmass=CAFFEINE_MZ, rtinseconds=180)
    rank(spectrum, [CAFFEINE], quant=write("quant.csv", table), out=tmp_path / "out")
    assert [detail and detail["feature"]["feature_id"] for detail in details(tmp_path / "out")] == [
        None,
        None,
        "3",
    ]


def test_results_are_constructed_as_in_the_first_releases(rank):
    whole = rank(block(feature_id=1, pepmass=CAFFEINE_MZ), [CAFFEINE])
    for own in (
        mkl_sop.Results(whole.identifications, whole.features, whole.rejected_structures, whole.notices),
        mkl_sop.Results(**{name: getattr(whole, name) for name in FIRST_FIELDS}),
    ):
        assert own.best_hits.smiles.tolist() == own.annotated.smiles.tolist() == [CAFFEINE]


def test_the_reasons_for_not_ranking_add_up(rank, tmp_path, monkeypatch):
    monkeypatch.setattr(html, "_REASONS_SHOWN", 1)
    spectra = (block(feature_id=n, pepmass=300.1234 if n > 3 else None) for n in range(13))
    statuses = rank("".join(spectra), [CAFFEINE], out=tmp_path / "out").features.status
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    listed = page.partition("Why features were not ranked")[2].partition("</ul>")[0]
    assert sum(map(int, re.findall("<li>([0-9]+):", listed))) == (statuses != "ranked").sum() == 13
    assert "other reasons" in listed


def test_the_methods_name_every_ion_that_the_results_use(rank, tmp_path):
    results = rank(
        block(pepmass=98.0475, adduct="[M+2H]2+"), [CAFFEINE], out=tmp_path / "out", export="mztab"
    )
    assert results.annotated.adduct.item() == "[M+2H]2+"
    for name in ("report.html", "results.mztab"):
        assert "also gave [M+2H]2+." in (tmp_path / "out" / name).read_text(encoding="utf-8")

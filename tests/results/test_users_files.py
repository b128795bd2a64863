"""Only what mkl-sop wrote is ever replaced, and a folder is replaced whole or not at all."""

import shutil
import stat
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.results.files import BENCHMARK_FILES, IDENTIFY_FILES, own_files
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, block
from tests.runs import files_of

EXPORTS = ("results.xlsx", "results.sdf", "results.mztab")
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def identify(cli, write, world, model, tmp_path):
    spectra, table = write("a.mgf", block(pepmass=CAFFEINE_MZ)), write("a.smi", f"{CAFFEINE}\nC1CC\n")
    inputs = spectra, "--model", world / "world.model", "--db", table
    return lambda *options: cli("identify", *inputs, "--out", tmp_path / "out", *options)


@pytest.mark.parametrize("name", [*IDENTIFY_FILES, *EXPORTS])
def test_force_does_not_replace_a_users_file_of_a_results_name(identify, world, write, tmp_path, name):
    write(f"out/{name}", "feature_id\tmine\n")
    areas = write("quant.csv", "row ID,row m/z,row retention time,a.mzML Peak area\n1,300.1,1.0,5\n")
    known = "--library", world / "library.mgf", "--suspects", world / "structures.tsv", "--quant", areas
    before, run = files_of(tmp_path / "out"), identify("--force", "--export", "all", *known)
    assert (run.code, f"{name}: was not written by mkl-sop" in run.err) == (2, True)
    assert files_of(tmp_path / "out") == before


def test_each_own_file_is_known_by_its_content_alone(identify, tmp_path):
    identify("--export", "all")
    for folder in (tmp_path / "out", *STORED.glob("format_*/results"), *STORED.glob("format_*/benchmark")):
        for path in folder.iterdir():
            (alone := tmp_path / "alone").mkdir()
            # The areas have a user's own headers, so only run.json tells that they are ours.
            if path.stem in ("quantities", "annotated", "compounds", "compound_areas"):
                shutil.copy(folder / "run.json", alone)
            shutil.copy(path, alone)
            assert own_files(alone, [path.name]) == [path.name]
            shutil.rmtree(alone)


def test_a_users_files_stay_where_a_run_does_not_write_them(identify, cli, write, tmp_path):
    mine = [write("out/report.html", "mine"), write("out/peaks.tsv", "138.0662\t100\n")]
    assert identify("--tables-only").code == identify("--tables-only", "--force").code == 0
    assert "did not write them: report.html" in cli("report", tmp_path / "out", "--force").out
    assert [path.read_text() for path in mine] == ["mine", "138.0662\t100\n"]


@pytest.mark.parametrize("name", ["annotated.tsv", "compounds.tsv", "best_hits.tsv"])
def test_a_table_with_a_column_of_the_users_is_theirs(identify, write, tmp_path, name):
    options = "--force", "--quant", write("quant.csv", "id,mz,rt,leaf\n1,195.0877,1.0,5\n")
    assert identify(*options).code == identify(*options).code == 0
    path = tmp_path / "out" / name
    pd.read_csv(path, sep="\t").assign(checked="yes").to_csv(path, sep="\t", index=False)
    assert f"{name}: was not written by mkl-sop, or has been added to" in identify(*options).err


@pytest.mark.parametrize("title", ["Notes", "Analogues", "Compounds 2", None])
def test_a_workbook_with_a_sheet_or_column_of_the_users_is_theirs(identify, tmp_path, title):
    identify("--export", "xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "out/results.xlsx")
    sheet = workbook.create_sheet(title) if title else workbook["Compounds"]
    sheet.cell(1, sheet.max_column + 1, "mine")
    workbook.save(tmp_path / "out/results.xlsx")
    assert "results.xlsx: was not written" in identify("--export", "xlsx", "--force").err


def test_an_input_inside_a_folder_is_not_replaced(cli, identify, write, tmp_path):
    write("in/peaks.tsv", "138.0662\t100\n")
    before = files_of(tmp_path / "in")
    assert (
        cli("identify", tmp_path / "in", "--precursor-mz", 195, "--out", tmp_path / "in", "--force").code == 2
    )
    assert files_of(tmp_path / "in") == before
    identify()
    assert "is an input" in identify("--db", tmp_path / "out", "--force").err


def test_a_database_or_model_replaces_no_file_that_only_looks_like_one(cli, write, world, tmp_path):
    pd.DataFrame({"mass": [1.0]}).to_parquet(tmp_path / "mine.parquet")
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        archive.writestr("model.json", '{"format": "layers-model"}')
    build, train = ("db", "build", write("a.smi", "CCO\n")), ("train", world / "library.mgf")
    for name in ("a.db.rejected.tsv", "a.model.report.html", "b.model.dropped.tsv"):
        write(name, "mine")
    before = files_of(tmp_path)
    for command, out in (
        (build, "mine.parquet"),
        (build, "a.db"),
        *((train, f) for f in ("mine.zip", "a.model", "b.model")),
    ):
        run = cli(*command, "--out", tmp_path / out)
        assert (run.code, "exists and is not" in run.err) == (2, True)
    assert files_of(tmp_path) == before


def test_mended_rejections_are_an_input_and_are_not_removed(cli, write, tmp_path):
    cli("db", "build", write("a.smi", "CCO\nC1CC\n"), "--out", tmp_path / "a.db")
    assert "is an input" in cli("db", "build", tmp_path / "a.db.rejected.tsv", "--out", tmp_path / "a.db").err


@pytest.mark.parametrize("locked", ["best_hits.tsv", "identifications.tsv", "run.json", "peaks.tsv"])
def test_a_file_that_cannot_be_replaced_leaves_the_earlier_run_whole(identify, tmp_path, monkeypatch, locked):
    identify()
    before, path = files_of(tmp_path / "out"), tmp_path / "out" / locked

    def refusing(method):
        def guarded(*arguments, **options):
            if path in arguments:
                raise PermissionError(13, "Permission denied")
            return method(*arguments, **options)

        return guarded

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    run = identify("--force", "--tables-only", "--adduct", "M+Na", "--export", "sdf")
    assert (run.code, f"{locked}: cannot be replaced" in run.err) == (2, True)
    assert files_of(tmp_path / "out") == before


def test_a_folder_that_could_not_be_put_back_is_refused_until_it_is_written_again(
    identify, cli, tmp_path, monkeypatch
):
    identify()
    move, moved = Path.replace, []

    def failing_from_the_second(source, target):
        if target.parent == tmp_path / "out" and moved.append(target) is None and len(moved) > 1:
            raise OSError(5, "Input/output error")
        return move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing_from_the_second)
        assert identify("--force", "--top-k", 1).code == 2
    assert "files of two runs" in cli("report", tmp_path / "out").err
    assert identify("--force").code == cli("report", tmp_path / "out").code == 0


def test_files_are_staged_with_the_rights_of_an_ordinary_folder(identify, tmp_path, monkeypatch):
    move, modes = Path.replace, set()

    def noting(source, target):
        modes.update(stat.S_IMODE(folder.stat().st_mode) for folder in source.parents[:2])
        return move(source, target)

    identify()
    monkeypatch.setattr(Path, "replace", noting)
    mkl_sop.load_results(tmp_path / "out").save(tmp_path / "copy")
    assert modes == {stat.S_IMODE((tmp_path / "copy").stat().st_mode)}


def test_a_forced_cross_validation_leaves_nothing_of_an_earlier_benchmark(cli, write, world, model, tmp_path):
    out = shutil.copytree(STORED / "format_2/benchmark", tmp_path / "out")
    shutil.copy(world / "world.model", out / "benchmark.model")
    library = write("a.mgf", composed.library_text(composed.SEEN[:8], ["[M+H]+"]))
    options = "--db", world / "structures.tsv", "--folds", 2, "--jobs", 1, "--force"
    assert cli("benchmark", "--library", library, *options, "--out", out).code == 0
    unwritten = {
        "benchmark.model",
        "calibration.tsv",
        "error_rates.tsv",
        "library_matching.tsv",
        "class_accuracy.tsv",
    }
    assert set(files_of(out)) == set(BENCHMARK_FILES) - unwritten


def test_candidate_lists_may_lie_in_the_output_folder(cli, write, world, model, tmp_path):
    listed = write("out/7.csv", composed.table_text([CAFFEINE]))
    spectra, folder = write("a.mgf", block(pepmass=CAFFEINE_MZ, feature_id=7)), listed.parent
    options = "--model", world / "world.model", "--candidates", folder, "--out", folder, "--force"
    assert cli("identify", spectra, *options).code == cli("identify", spectra, *options).code == 0
    assert listed.read_text() == composed.table_text([CAFFEINE])


@pytest.mark.parametrize("ending", ["svg", "png", "pdf"])
def test_a_figure_replaces_only_an_earlier_figure(cli, write, tmp_path, ending):
    figure, mine = tmp_path / f"a.{ending}", write(f"mine.{ending}", "mine")
    assert [cli("model", "info", "--figure", path).code for path in (figure, figure, mine)] == [0, 0, 2]
    assert mine.read_text() == "mine"

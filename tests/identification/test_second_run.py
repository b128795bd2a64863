"""A run uses an earlier one's work only where that gives the same files."""

import shutil
import subprocess
import sys

import pytest

import mkl_sop
from mkl_sop.api import run_inputs
from mkl_sop.identification import task_runner
from mkl_sop.identification.tasks import Tasks
from tests import composed
from tests.runs import files_of, identify_command
from tests.study import composed_study


@pytest.fixture
def run(cli, write, world, model, tmp_path, empty_cache, monkeypatch):
    """Gives the stages that did any work, and the files."""
    monkeypatch.setattr(task_runner, "_FEATURES_PER_TASK", 3)
    spectra = write("a.mgf", "".join(composed_study.SPECTRA))
    quant, worked = write("quant.csv", composed_study.mzmine_table(composed_study.ROWS)), set()
    table = shutil.copy(world / "structures.tsv", tmp_path)
    for task in (Tasks.identify, Tasks.rank_alone, Tasks.conclude):
        monkeypatch.setattr(
            Tasks, task.__name__, lambda *given, task=task: worked.add(task.__name__) or task(*given)
        )

    def run(*options, megabytes="10"):
        monkeypatch.setenv("MKL_SOP_KEPT_MB", megabytes)
        worked.clear()
        inputs = spectra, "--quant", quant, "--db", table, "--model", world / "world.model"
        assert cli("identify", *inputs, "--out", tmp_path / "out", "--force", "--jobs", 1, *options).code == 0
        return set(worked), files_of(tmp_path / "out")

    return run


@pytest.mark.parametrize("options", [(), ("--no-study",)])
def test_the_same_run_again_does_no_work_unless_the_cache_is_damaged(run, options, empty_cache):
    worked, files = run(*options)
    assert worked
    assert run(*options) == (set(), files)
    for path in (empty_cache / "rankings").iterdir():
        path.write_bytes(b"damaged" * 100)
    assert run(*options) == (worked, files)
    assert run(*options) == (set(), files)


def test_rankings_serve_other_metadata_and_outputs_but_no_other_search(run, write):
    run("--tables-only")
    options = "--top-k", 1, "--metadata", write("samples.tsv", composed_study.METADATA)
    assert run(*options) == ({"conclude"}, run(*options, megabytes="0")[1])
    assert "rank_alone" in run("--ppm", 8)[0]
    write("structures.tsv", composed.table_text(composed.MOLECULES[1:]))
    assert "rank_alone" in run("--tables-only")[0]


def test_spectra_that_are_saved_again_during_a_run_never_get_the_old_results(run, tmp_path, monkeypatch):
    spectra, open_databases = tmp_path / "a.mgf", run_inputs.open_databases
    shorter = "".join(composed_study.SPECTRA[:-1])

    def saving_again(*given):
        spectra.write_text(shorter)
        return open_databases(*given)

    with monkeypatch.context() as patch:
        patch.setattr(run_inputs, "open_databases", saving_again)
        _, of_old_file = run()
    assert run()[1] == run(megabytes="0")[1] != of_old_file


def test_a_file_that_changes_while_it_is_read_is_refused(world, model, write, monkeypatch):
    spectra = write("a.mgf", composed_study.SPECTRA[0])
    table, open_databases = write("b.tsv", composed.table_text(["CCO"])), run_inputs.open_databases
    monkeypatch.setattr(
        run_inputs,
        "open_databases",
        lambda *given: write("b.tsv", composed.table_text(["CCN"])) and open_databases(*given),
    )
    with pytest.raises(mkl_sop.MklSopError, match=r"b\.tsv: was changed while it was read"):
        mkl_sop.identify(spectra, db=table, model=model)


@pytest.mark.parametrize("task", ["rank_alone", "conclude"])
def test_a_cache_that_is_cleared_during_a_run_spoils_no_later_one(run, task, empty_cache, monkeypatch):
    monkeypatch.setattr(task_runner, "_FEATURES_PER_TASK", 1)
    expected, work, calls = run(megabytes="0")[1], getattr(Tasks, task), []

    def clearing(*given):
        if len(calls) == 1:
            shutil.rmtree(empty_cache / "rankings")
        calls.append(given)
        return work(*given)

    with monkeypatch.context() as patch:
        patch.setattr(Tasks, task, clearing)
        assert run()[1] == expected
        assert len(calls) > 2
        assert run()[1] == expected
        assert run() == (set(), expected)


def test_a_resumed_run_fills_the_cache_with_all_of_its_tasks(run, cli, monkeypatch):
    expected = run(megabytes="0")[1]
    with monkeypatch.context() as patch:
        patch.setattr(Tasks, "conclude", lambda *_: pytest.fail("stopped"))
        with pytest.raises(pytest.fail.Exception, match="stopped"):
            run(megabytes="0")
    assert run("--resume") == ({"conclude"}, expected)
    assert run() == (set(), expected)


def test_two_runs_at_once_share_the_cache(cli, study, tmp_path, empty_cache, monkeypatch):
    monkeypatch.setenv("MKL_SOP_KEPT_MB", "100")
    commands = (map(str, identify_command(study, tmp_path / name)) for name in "ab")
    runs = [subprocess.Popen([sys.executable, "-m", "mkl_sop", *own, "--jobs", "1"]) for own in commands]
    assert [run.wait(300) for run in runs] == [0, 0]
    assert "its work is used" in cli(*identify_command(study, tmp_path / "c")).err
    for name in "abc":
        assert files_of(tmp_path / name) == files_of(study / "results")

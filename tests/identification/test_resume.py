"""Nothing is lost when a run is stopped, and it goes on to the same result."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mkl_sop
from mkl_sop.identification.tasks import Tasks
from mkl_sop.support.task_store import unfinished_run
from tests.runs import build_command, files_of, identify_command

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits on files")
# The program as users run it, but for what happens once three tasks are stored.
STOPPED = """
import os, resource, signal
from mkl_sop.cli.main import main
from mkl_sop.support.task_store import UnfinishedRun
put = UnfinishedRun.put
def counted(self, stage, number, record):
    put(self, stage, number, record)
    if number == 2:
        {}
UnfinishedRun.put = counted
main()
"""
STOPS = {
    "Ctrl-C": ("os.killpg(0, signal.SIGINT)", 130),
    "kill": ("os.kill(os.getpid(), signal.SIGKILL)", -9),
    "full disk": ("resource.setrlimit(resource.RLIMIT_FSIZE, (self.path.stat().st_size, -1))", 2),
}


@posix_only
@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("command", [identify_command, build_command])
def test_a_stopped_run_leaves_earlier_results_and_resumes_to_the_same(command, stop, cli, study, tmp_path):
    if command is identify_command:
        arguments, expected = [*command(study, tmp_path), "--force"], files_of(study / "results")
        cli("identify", study / "one.mgf", "--model", study / "a.model", "--out", tmp_path)
    else:
        arguments = command(study, tmp_path / "built.db")
        expected = {name: data for name, data in files_of(study).items() if name.startswith("built.db")}
        shutil.copy(Path(__file__).parents[1] / "stored/format_1/tiny.db", tmp_path / "built.db")
    before, (action, code) = files_of(tmp_path), STOPS[stop]
    # Its output is read to the end, which comes only once its workers are gone too.
    run = subprocess.run(
        [sys.executable, "-c", STOPPED.format(action), *arguments, "--jobs", "2"],
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=300,
    )
    assert run.returncode == code, run.stderr
    assert "Traceback" not in run.stderr
    assert stop == "kill" or "--resume continues it" in run.stderr
    assert files_of(tmp_path) == before != expected
    assert cli(*arguments, "--resume", "--jobs", 1).code == 0
    assert files_of(tmp_path) == expected
    assert not list(tmp_path.glob("*.unfinished"))


@pytest.fixture
def tasks_done(monkeypatch):
    """Counts the tasks of `identify`, and fails at the fourth."""
    rows, done = Tasks.identify, []

    def counted(search, features):
        done.append(features[0].id)
        if len(done) == 4:
            raise mkl_sop.MklSopError("stopped")
        return rows(search, features)

    monkeypatch.setattr(Tasks, "identify", counted)
    return done


def test_resuming_repeats_no_finished_task_and_refuses_another_run(study, tmp_path, tasks_done):
    spectra = Path(shutil.copy(study / "many.mgf", tmp_path))
    options = {"db": study / "built.db", "model": study / "a.model", "out": tmp_path / "out", "jobs": 1}
    options |= {"fast": True, "tables_only": True}
    with pytest.raises(mkl_sop.MklSopError, match="stopped"):
        mkl_sop.identify(spectra, **options)
    with pytest.raises(mkl_sop.MklSopError, match="differs in its settings"):
        mkl_sop.identify(spectra, ppm=5, resume=True, **options)
    with pytest.raises(mkl_sop.MklSopError, match="only if its spectra and its model are files"):
        mkl_sop.identify(mkl_sop.read_spectra(spectra), resume=True, **options)
    spectra.write_text(spectra.read_text().replace("FEATURE_ID=7\n", "FEATURE_ID=seven\n"))
    with pytest.raises(mkl_sop.MklSopError, match="differs in its inputs"):
        mkl_sop.identify(spectra, resume=True, **options)
    shutil.copy(study / "many.mgf", spectra)
    results = mkl_sop.identify(spectra, resume=True, **options)
    # Of seven tasks, only the one that failed is begun twice.
    assert (len(tasks_done), len(set(tasks_done)), tasks_done[3]) == (8, 7, tasks_done[4])
    assert results.features["feature_id"].tolist() == list(map(str, range(320)))


def test_without_the_option_a_run_starts_again(cli, study, tmp_path, tasks_done):
    command = *identify_command(study, tmp_path), "--fast", "--tables-only", "--jobs", 1
    assert cli(*command).code == 2
    assert "An unfinished run is dropped" in cli(*command).err
    assert tasks_done.count("0") == 2


def test_unfinished_work_inside_an_input_folder_is_no_input(cli, study, tmp_path, tasks_done):
    shutil.copy(study / "many.mgf", tmp_path)
    options = "--db", study / "built.db", "--fast", "--tables-only", "--jobs", 1, "--resume"
    runs = [cli("identify", tmp_path, "--out", tmp_path / "out", *options) for _ in range(2)]
    assert [run.code for run in runs] == [2, 0]
    assert tasks_done.count("0") == 1


def test_ctrl_c_in_a_compiled_loop_is_an_ordinary_one(cli, study, tmp_path, monkeypatch):
    def interrupted(*_):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as stop:
            raise SystemError("returned a result with an exception set") from stop

    monkeypatch.setattr(Tasks, "identify", interrupted)
    assert cli(*identify_command(study, tmp_path), "--jobs", 1).code == 130
    with pytest.raises(KeyboardInterrupt):
        mkl_sop.identify(study / "one.mgf", db=study / "built.db", model=study / "a.model")


def test_two_runs_cannot_share_a_folder(cli, study, tmp_path):
    with unfinished_run(tmp_path / ".identify.unfinished", "ranking") as first:
        assert "is in use by another run" in cli(*identify_command(study, tmp_path)).err
        assert first.folder.exists()


@posix_only
def test_ctrl_c_while_results_are_replaced_waits_until_all_are(cli, study, tmp_path, monkeypatch):
    command = "identify", study / "one.mgf", "--db", study / "built.db", "--force", "--out"
    cli(*command, tmp_path / "expected")
    cli(*command, tmp_path / "out", "--top-k", 1)
    move = Path.replace

    def interrupted(path, target):
        if target.parent == tmp_path / "out":
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.05)
        return move(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert cli(*command, tmp_path / "out").code == 130
    assert files_of(tmp_path / "out") == files_of(tmp_path / "expected")


MATCHING = """
import os, signal, threading
from mkl_sop.support.interrupts import reliable_interrupts

with reliable_interrupts():
    from rdkit import Chem

    cage, path = Chem.MolFromSmiles("C1" + "C2CC(C2)" * 10 + "C1"), Chem.MolFromSmarts("*" * 25)
    stopped = 0
    for _ in range(10):
        try:
            threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
            while threading.active_count() > 2:
                cage.GetSubstructMatches(path, uniquify=False, maxMatches=5000)
            threading.Event().wait(0.5)
        except KeyboardInterrupt:
            stopped += 1
    print(stopped)
"""


@posix_only
def test_a_ctrl_c_while_rdkit_matches_substructures_is_not_lost():
    assert subprocess.run([sys.executable, "-c", MATCHING], capture_output=True, text=True).stdout == "10\n"

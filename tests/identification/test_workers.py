"""The same results from one process, several, and a Dask cluster."""

import json
import multiprocessing
import os
import pickle
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import chain
from pathlib import Path

import pytest

import mkl_sop
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.store import Database
from mkl_sop.identification import task_runner
from mkl_sop.support import cluster
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import SilentMonitor
from mkl_sop.support.parallel import map_tasks
from tests import composed
from tests.runs import build_command, files_of, identify_command, wait_until
from tests.study import composed_study
from tests.study.composed_study import ONE


def test_results_do_not_depend_on_the_number_of_jobs(cli, study, tmp_path):
    assert cli(*identify_command(study, tmp_path), "--jobs", 3).code == 0
    assert files_of(tmp_path) == files_of(study / "results")
    assert cli(*build_command(study, tmp_path / "a.db"), "--jobs", 3).code == 0
    assert (tmp_path / "a.db").read_bytes() == (study / "built.db").read_bytes()


def test_workers_start_by_spawning(study, tmp_path, write):
    script = write(
        "script.py",
        "import multiprocessing, loky.backend.context\n"
        "from mkl_sop.cli.main import main\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    loky.backend.context.set_start_method('spawn')\n"
        "    main()\n"
        "else:\n"
        f"    open({str(tmp_path / 'spawned')!r}, 'w').close()\n",
    )
    command = [sys.executable, script, *identify_command(study, tmp_path / "out"), "--jobs", "2"]
    subprocess.run(command, check=True, capture_output=True)
    assert (tmp_path / "spawned").exists()
    assert files_of(tmp_path / "out") == files_of(study / "results")


def test_a_slow_task_does_not_hold_up_the_others(tmp_path):
    def task(number):
        (tmp_path / str(number)).touch()
        deadline = time.monotonic() + 120
        while number == 0 and not (tmp_path / "20").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return number if number else (tmp_path / "20").exists()

    assert list(map_tasks(task, range(50), 2)) == [True, *range(1, 50)]


def test_a_worker_that_dies_is_an_error_and_the_next_run_works():
    with pytest.raises(mkl_sop.MklSopError, match="a worker was killed"):
        list(map_tasks(lambda _: os._exit(1), range(8), 2))
    assert list(map_tasks(abs, range(-8, 0), 2)) == list(range(8, 0, -1))


def test_a_worker_of_the_callers_own_pool_does_the_tasks_itself(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert set(map_tasks(lambda _: os.getpid(), range(8), 2)) == {os.getpid()}


def test_a_worker_refuses_other_files_than_the_run_began_with(study, write, tmp_path):
    path, listed = Path(shutil.copy(study / "built.db", tmp_path)), write("lists/1.csv", "smiles\nCCO\n")
    sent = [
        pickle.dumps(one) for one in (Database(path, FingerprintDefinition()), CandidateLists(listed.parent))
    ]
    assert len(pickle.loads(sent[0])) > 0
    assert "1" in pickle.loads(sent[1])
    shutil.copy(Path(__file__).parents[1] / "stored/format_1/tiny.db", path)
    listed.write_text("smiles\nCCCO\n")
    for one in sent:
        with pytest.raises(InputError, match="that the run began with"):
            pickle.loads(one)


class Cluster:
    """A real scheduler and workers, on loopback."""

    def __init__(self, folder):
        self.folder, self.processes, file = folder, [], folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self):
        return self._start("worker", self.address, "--no-nanny", "--nthreads", "2", "--memory-limit", "0")

    def _start(self, *arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))
        return self.processes[-1]


@pytest.fixture
def dask(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("dask"))
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


@pytest.mark.parametrize("command", [identify_command, build_command])
def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    command, cli, dask, study, tmp_path, monkeypatch
):
    from distributed import Client

    workers = [dask.add_worker(), dask.add_worker()]
    in_order, killed = cluster.in_order, []

    def kill_a_busy_worker(futures):
        for number, future in enumerate(futures):
            yield future
            busy = [address for address, tasks in client.processing().items() if tasks]
            if number >= 2 and busy and not killed:
                killed.append(next(one for one in workers if one.pid == pids[busy[0]]))
                killed[0].kill()

    monkeypatch.setattr(
        cluster,
        "in_order",
        lambda futures, _, result: in_order(kill_a_busy_worker(futures), lambda: 3, result),
    )
    with Client(dask.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        pids = client.run(os.getpid)
        run = cli(*command(study, tmp_path / "out"), "--scheduler", dask.address)
    assert run.code == 0, run.err
    assert [worker.poll() is not None for worker in workers].count(True) == len(killed) == 1
    if command is build_command:
        assert (tmp_path / "out").read_bytes() == (study / "built.db").read_bytes()
    else:
        assert files_of(tmp_path / "out") == files_of(study / "results")


def test_a_cluster_that_cannot_do_the_work_says_why(dask, tmp_path, monkeypatch):
    class Unseen:
        def __reduce__(self):
            return mkl_sop.load_model, (tmp_path / "absent.model",)

    def fail(_):
        raise InputError("a.csv", "is wrong", 3)

    monitor = SilentMonitor()
    monkeypatch.setattr(monitor, "show", lambda _: dask.add_worker())
    monkeypatch.setattr(cluster, "_RECOUNT_SECONDS", 0.2)
    with cluster.open_workers(None, dask.address, monitor) as workers:
        with pytest.raises(mkl_sop.MklSopError, match=r"a\.csv, line 3: is wrong"):
            list(map_tasks(fail, [1], workers))
        with pytest.raises(mkl_sop.MklSopError, match=r"must see the same files: .*absent\.model"):
            list(map_tasks(Unseen(), [1], workers))
        with (
            monkeypatch.context() as patch,
            pytest.raises(mkl_sop.MklSopError, match="this run needs another"),
        ):
            patch.setattr(cluster, "_versions", lambda: "another")
            list(map_tasks(abs, [1], workers))
        with pytest.raises(mkl_sop.MklSopError, match="the scheduler and every worker need mkl-sop"):
            list(map_tasks(import_module, ["not_installed"], workers))
        dask.scheduler.kill()
        with pytest.raises(mkl_sop.MklSopError, match="scheduler was lost"):
            list(map_tasks(time.sleep, [1] * 100, workers))


def test_a_scheduler_that_does_not_answer_is_an_error(cli, study, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        run = cli(*identify_command(study, tmp_path), "--scheduler", address)
    assert (run.code, list(tmp_path.iterdir())) == (2, [])
    assert "no Dask scheduler answers" in run.err
    assert "must be an address" in cli(*identify_command(study, tmp_path), "--scheduler", "").err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "the extra `dask`" in cli(*build_command(study, tmp_path / "a.db"), "--scheduler", address).err


def test_runs_that_need_one_cached_database_build_it_once(study, empty_cache, tmp_path):
    def run(name):
        command = (
            "identify",
            study / "one.mgf",
            "--db",
            study / "many.tsv",
            "--out",
            tmp_path / name,
            "--jobs",
            "1",
        )
        return subprocess.run(
            [sys.executable, "-m", "mkl_sop", *command], check=True, capture_output=True
        ).stderr

    with ThreadPoolExecutor() as pool:
        messages = list(pool.map(run, "abc"))
    assert sum(b"Standardising" in text for text in messages) == 1
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b") == files_of(tmp_path / "c")


def test_a_cluster_annotates_a_study_with_every_input_as_one_process_does(
    cli, dask, world, model, write, tmp_path, empty_cache, monkeypatch
):
    dask.add_worker()
    monkeypatch.setattr(task_runner, "_FEATURES_PER_TASK", 3)
    inputs = {
        "--quant": write("quant.csv", composed_study.mzmine_table(composed_study.ROWS)),
        "--metadata": write("samples.tsv", composed_study.METADATA),
        "--library": world / "library.mgf",
        "--standards": write("standards.mgf", composed.spectrum_block(ONE, smiles=ONE, rtinseconds=60)),
        "--suspects": write("suspects.smi", ONE),
        "--db": world / "structures.tsv",
        "--model": world / "world.model",
        "--preset": "biological",
    }
    command = ["identify", write("a.mgf", "".join(composed_study.SPECTRA)), *chain(*inputs.items()), "--out"]
    assert cli(*command, tmp_path / "here", "--jobs", 1).code == 0
    monkeypatch.setenv("MKL_SOP_KEPT_MB", "10")
    runs = [cli(*command, tmp_path / name, "--scheduler", dask.address) for name in ("there", "again")]
    assert ["its work is used" in run.err for run in runs] == [False, True]
    assert files_of(tmp_path / "there") == files_of(tmp_path / "again") == files_of(tmp_path / "here")

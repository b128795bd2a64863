"""A run uses an earlier one's work only where that gives the same files."""

import random
import shutil
import time

import pytest

from mkl_sop.identification import stages
from mkl_sop.identification.identifier import Identifier
from mkl_sop.support.kept_work import KeptWork
from tests import composed
from tests.runs import files_of
from tests.study import composed_study


@pytest.fixture
def run(cli, write, world, model, tmp_path, empty_cache, monkeypatch):
    """Gives the stages that did any work, and the files."""
    monkeypatch.setattr(stages, "_FEATURES_PER_TASK", 3)
    spectra = write("a.mgf", "".join(composed_study.SPECTRA))
    quant, worked = write("quant.csv", composed_study.mzmine_table(composed_study.ROWS)), set()
    table = shutil.copy(world / "structures.tsv", tmp_path)
    for task in (Identifier.identify, Identifier.rank_alone, Identifier.conclude):
        monkeypatch.setattr(
            Identifier, task.__name__, lambda *given, task=task: worked.add(task.__name__) or task(*given)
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
        path.write_bytes(path.read_bytes()[:-9])
    assert run(*options) == (worked, files)


def test_rankings_serve_other_metadata_and_outputs_but_no_other_search(run, write):
    run("--tables-only")
    options = "--top-k", 1, "--metadata", write("samples.tsv", composed_study.METADATA)
    assert run(*options) == ({"conclude"}, run(*options, megabytes="0")[1])
    assert "rank_alone" in run("--ppm", 8)[0]
    write("structures.tsv", composed.table_text(composed.MOLECULES[1:]))
    assert "rank_alone" in run("--tables-only")[0]


def test_the_oldest_work_makes_room_and_what_is_too_large_or_unfinished_is_not_kept(empty_cache, monkeypatch):
    monkeypatch.setenv("MKL_SOP_KEPT_MB", "1")
    works = [KeptWork({"number": number}) for number in range(5)]
    for work, size in zip(works, (400_000, 400_000, 400_000, 1_100_000), strict=False):
        list(work.keeping([random.Random(0).randbytes(size).hex()]))
        time.sleep(0.02)
    next(works[4].keeping([1, 2]))
    assert [work.earlier() is not None for work in works] == [False, True, True, False, False]
    assert len(list((empty_cache / "rankings").iterdir())) == 2

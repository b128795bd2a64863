"""A store gives back only what is whole, and any part of it may go at any time."""

import random
import time
import zlib

import pytest

from mkl_sop.support.monitor import SilentMonitor
from mkl_sop.support.task_store import CachedRun, stored_results, unfinished_run


def results_of(stores, tasks=range(5)):
    """The results, and the tasks that had to be done for them."""
    done = []
    return list(stored_results(lambda n: done.append(n) or [n, "é"], tasks, 1, "work", stores)), done


def test_a_damaged_store_is_never_believed(tmp_path):
    folder = tmp_path / "wörk ?#%"

    def run(resume):
        with unfinished_run(folder, "work") as store:
            store.open({"run": 1}, resume, SilentMonitor())
            return *results_of([store]), store.path.read_bytes()

    expected, _, whole = run(False)
    fourth = zlib.compress(b'[3,"\\u00e9"]', 1)
    damages = {whole: [], whole.replace(fourth, fourth[::-1]): [3, 4], whole[:100]: range(5), b"": range(5)}
    assert len(damages) == 4
    for content, repeated in damages.items():
        folder.mkdir()
        (folder / "tasks.sqlite").write_bytes(content)
        assert run(True)[:2] == (expected, list(repeated))


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize("kept", range(6))
def test_a_run_that_was_cut_short_saves_a_later_one_its_first_tasks(kept):
    store = CachedRun({"run": 1}, 10**6)
    results_of([store], range(kept))
    assert results_of([store]) == ([[n, "é"] for n in range(5)], list(range(kept, 5)))
    assert results_of([CachedRun({"run": 2}, 10**6)])[1] == list(range(5))


def test_the_oldest_work_makes_room_and_what_is_too_large_is_not_kept(empty_cache):
    stores = [CachedRun({"number": number}, 10**6) for number in range(4)]
    for store in stores[:3]:
        store.put("work", 0, random.Random(0).randbytes(400_000))
        time.sleep(0.02)
    assert [store.get("work", 0) is not None for store in stores[:3]] == [False, True, True]
    for number in range(4):
        stores[3].put("work", number, random.Random(0).randbytes(400_000))
    assert [stores[3].get("work", number) is not None for number in range(4)] == [True, True, False, False]
    assert sum(path.stat().st_size for path in (empty_cache / "rankings").iterdir()) <= 10**6

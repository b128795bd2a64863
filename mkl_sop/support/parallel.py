"""Ordered, lazy mapping over worker processes: this machine's, or a cluster's.

Local workers and Dask's run the same task functions. Callers cut their tasks without regard to the number of
workers, and get the results in order, which makes runs repeatable and resumable. Local workers are fresh
interpreters on every system, so a task and all that it holds must pickle.
"""

import atexit
import gc
import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeVar, runtime_checkable

from mkl_sop.support.errors import MklSopError
from mkl_sop.support.scratch import unusable_temporary_folder

T = TypeVar("T")
R = TypeVar("R")

# Fewer tasks than this finish sooner than workers start.
_LEAST_TASKS = 4
# So many tasks are handed out ahead, lest one slow task leave the other workers idle.
TASKS_AHEAD_PER_WORKER = 16
_IDLE_SECONDS = 60
_folders_read: list[Path] = []
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Loky would take a worker's filling caches for a leak, and replace it with a warning.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**60)}


@runtime_checkable
class Cluster(Protocol):
    """Workers that are not this process's own, such as those of a Dask scheduler."""

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """Yield the function's result for each task, in the order of the tasks."""
        ...


Workers: TypeAlias = int | Cluster | None
"""A number of local processes, `None` for every core, or a cluster."""


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield the items in lists of `size`, of which the last may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def count_jobs(jobs: int | None) -> int:
    """Return `jobs`, or the number of cores that this process may use if it is `None` or 0."""
    if jobs:
        return jobs
    from loky import cpu_count

    return int(cpu_count())


def map_tasks(function: Callable[[T], R], tasks: Iterable[T], workers: Workers) -> Iterator[R]:
    """Yield the function's result for each task, in order. The tasks are drawn only as they are needed.

    Without a cluster, the work stays in this process if there is one job or there are very few tasks.
    """
    if isinstance(workers, Cluster):
        yield from workers.map(function, tasks)
        return
    remaining = iter(tasks)
    first = list(islice(remaining, _LEAST_TASKS))
    if len(first) < _LEAST_TASKS or (count := _count_processes(workers)) == 1:
        yield from map(function, chain(first, remaining))
    else:
        yield from _map_in_processes(function, chain(first, remaining), count)


@contextmanager
def resident_worker(function: Callable[[T], R], jobs: int | None) -> Iterator[Callable[[T], Callable[[], R]]]:
    """Run one worker process that keeps the function, and its state, from task to task.

    The block gets a function that starts a task. That returns another function, which waits for the task's
    result. With one job, the tasks run in this process, when their results are asked for.
    """
    if _count_processes(jobs) == 1:
        yield lambda task: partial(function, task)
        return
    import loky

    pool = loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ENVIRONMENT)
    with pool, _submitting(pool, function) as submit:

        def start(task: T) -> Callable[[], R]:
            future = submit(task)
            # The pool's threads need the interpreter to send the task, and would otherwise wait for it.
            time.sleep(0.001)
            return lambda: future.result()

        yield start


def _count_processes(jobs: int | None) -> int:
    # A daemon, such as a worker of the caller's own pool, may not start processes.
    return 1 if multiprocessing.current_process().daemon else count_jobs(jobs)


def in_order(futures: Iterable[Any], ahead: Callable[[], int], result: Callable[[Any], R]) -> Iterator[R]:
    """Yield the results of the futures in order, with at most `ahead()` of them pending.

    `futures` must be lazy, so that drawing a future is what submits its task.
    """
    pending: deque[Any] = deque()
    for future in futures:
        pending.append(future)
        while pending and (len(pending) >= ahead() or pending[0].done()):
            yield result(pending.popleft())
    while pending:
        yield result(pending.popleft())


def _map_in_processes(function: Callable[[T], R], tasks: Iterable[T], count: int) -> Iterator[R]:
    import loky

    # Loky starts fresh interpreters on every system, and a caller's script needs no `__main__` guard.
    pool = loky.get_reusable_executor(
        count, timeout=_IDLE_SECONDS, initializer=_serve, initargs=(os.getpid(),), env=_ENVIRONMENT
    )
    with _submitting(pool, function) as submit:
        yield from in_order(
            map(submit, tasks), lambda: TASKS_AHEAD_PER_WORKER * count, lambda future: future.result()
        )


@contextmanager
def _submitting(pool: Any, function: Callable[[T], Any]) -> Iterator[Callable[[T], Any]]:
    """Provide a function that submits a task and returns its future. Any failure ends the pool's workers."""
    import cloudpickle
    import loky

    with tempfile.TemporaryDirectory() as folder:
        # The function may hold a whole model, so each worker reads it once, not with every task.
        shared = Path(folder) / "function"
        try:
            shared.write_bytes(cloudpickle.dumps(function))
        except OSError as error:
            raise unusable_temporary_folder(error) from error
        try:
            yield partial(pool.submit, _call_shared, shared, Path.cwd())
        except BaseException as error:
            pool.shutdown(kill_workers=True)
            if isinstance(error, loky.process_executor.TerminatedWorkerError):
                raise MklSopError(
                    "a worker was killed, perhaps for lack of memory; try fewer --jobs"
                ) from error
            raise


def free_memory_rarely() -> None:
    """Tune garbage collection and the allocator for speed. Call this only in a process of our own.

    The work makes many objects but few reference cycles, and many short-lived arrays.
    """
    # Once it has freed a block this large, glibc keeps the pages of smaller ones for the next array.
    bytes(31 << 20)
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _serve(parent: int) -> None:
    """Set up a worker: it leaves Ctrl-C to its parent, and tidies up and ends if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        for folder in _folders_read:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    free_memory_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


def _call_shared(path: Path, working_folder: Path, task: Any) -> Any:
    # Workers outlive a call, and would read relative paths from where an earlier one was made.
    os.chdir(working_folder)
    return _load_shared(path)(task)


@lru_cache(maxsize=1)
def _load_shared(path: Path) -> Any:
    _folders_read[:] = [path.parent]
    return pickle.loads(path.read_bytes())

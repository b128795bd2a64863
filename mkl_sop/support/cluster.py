"""The same tasks as local workers get, on a Dask cluster.

The scheduler and every worker need the same versions of mkl-sop and RDKit, and a worker must see the
databases, the cache and any candidate lists under the same paths. A worker process does one task at a time,
so it needs only one thread. Tasks travel as pickles, and whoever reaches a Dask port can run code there, so
the cluster belongs on a private network or behind TLS.
"""

import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import chdir, contextmanager, nullcontext
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from mkl_sop.support.errors import InputError, MklSopError, causes, first_line, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import TASKS_AHEAD_PER_WORKER, Workers, in_order

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5
# Neither RDKit's log switch nor our caches are made for threads, which would not be faster either.
_one_task_at_a_time = threading.Lock()
_loaded: dict[str, Callable[[Any], Any]] = {}


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None, monitor: Monitor) -> Iterator[Workers]:
    """Provide the Dask cluster at the address `scheduler` or, without one, `jobs` for local processes."""
    if scheduler is None:
        yield jobs
        return
    # Given no address, Dask would quietly start a cluster of its own.
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise MklSopError(f"the scheduler must be an address such as tcp://host:8786, not {scheduler!r}")
    try:
        from distributed import Client
    except ImportError as error:
        raise MklSopError("--scheduler needs Dask: install mkl-sop with the extra `dask`") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise MklSopError(
            f"no Dask scheduler answers at {quoted(scheduler)} ({first_line(error)})"
        ) from error
    with client:
        yield DaskCluster(client, monitor)


class DaskCluster:
    """A connection to a Dask scheduler, which `map_tasks` uses in place of local processes."""

    def __init__(self, client: Any, monitor: Monitor) -> None:
        self._client, self._monitor = client, monitor
        self._workers, self._counted_at = 1, -float("inf")

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """Yield the function's result for each task, in order. Dask repeats the tasks of a lost worker."""
        import cloudpickle
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        submit, run = self._client.submit, uuid.uuid4().hex
        try:
            # As the result of a task, unlike scattered data, it survives the workers that hold it.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                shared = submit(bytes, cloudpickle.dumps(function), key=f"mkl-sop-function-{run}")
            context = run, Path.cwd(), _versions()
            futures = (
                submit(_call, *context, shared, pickle.dumps(task), key=f"mkl-sop-{run}-{n}", priority=-n)
                for n, task in enumerate(tasks)
            )
            yield from in_order(futures, self._ahead, self._result)
        except KilledWorker as error:
            raise MklSopError("several workers died on one task, perhaps for lack of memory") from error
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or self._client.status != "running":
                raise MklSopError(f"the Dask scheduler was lost ({first_line(error)})") from error
            if any(isinstance(cause, ImportError) for cause in causes(error)) or "deserialization" in str(
                error
            ):
                raise MklSopError(f"the scheduler and every worker need {_versions()}") from error
            raise

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(_RECOUNT_SECONDS)
            except TimeoutError:
                # The task may have failed with a timeout of its own, or in another way since the wait ended.
                if future.status == "error":
                    return future.result()
                self._ahead()

    def _ahead(self) -> int:
        """Return how many tasks to keep submitted.

        The workers are counted again every few seconds, because a queueing system starts and ends them.
        """
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            before, self._workers, self._counted_at = (
                self._workers,
                len(self._client.nthreads()),
                time.monotonic(),
            )
            if before and not self._workers:
                self._monitor.show("The Dask cluster has no workers; waiting for one.")
        return TASKS_AHEAD_PER_WORKER * max(self._workers, 1)


@cache
def _versions() -> str:
    return f"mkl-sop {version('mkl-sop')} and RDKit {version('rdkit')}"


def _call(run: str, working_folder: Path, versions: str, function: bytes, task: bytes) -> Any:
    if versions != _versions():
        raise MklSopError(f"a worker has {_versions()}, but this run needs {versions}")
    with _one_task_at_a_time, chdir(working_folder) if working_folder.is_dir() else nullcontext():
        if run not in _loaded:
            _loaded.clear()
            try:
                _loaded[run] = pickle.loads(function)
            except InputError as error:
                raise MklSopError(f"on a worker, which must see the same files: {error}") from error
        return _loaded[run](pickle.loads(task))

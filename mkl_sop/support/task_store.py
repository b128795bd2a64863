"""The results of finished tasks in SQLite, so that no run does the same task twice.

A stopped run keeps its store beside its output, from which `--resume` continues. A finished run leaves one in
the cache, for a run that asks for the very same work.

A resumed run gives the same files as one that was never stopped, because a store is used only by a run of the
same identity: its inputs, settings and versions. The stores in the cache hold the user's spectra and results.
Together they take at most MKL_SOP_KEPT_MB megabytes, and with 0 none is kept or used.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from itertools import chain, count, takewhile
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from mkl_sop.support.cache import cache_path
from mkl_sop.support.errors import InputError, MklSopError, quoted
from mkl_sop.support.files import BUNDLED, locked, writing
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, map_tasks

T = TypeVar("T")
_ROOM_VARIABLE, _DEFAULT_MEGABYTES = "MKL_SOP_KEPT_MB", 1000
# A run with fewer finished tasks than this is not kept, so a small run that fails leaves nothing behind.
_LEAST_WORTH_KEEPING = 2
_IDENTITY = "identity"


class TaskStore:
    """An SQLite file of task results, by stage and task number.

    Each record stands by itself and has a checksum, so any part of a store is valid.
    """

    # The run has its own lock, and some clusters' file systems have none to give.
    _OPTIONS = "nolock=1"

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, stage: str, number: int) -> bytes | None:
        """Return a task's record, or `None` if it is missing or damaged, so that the task is done again."""
        with suppress(sqlite3.Error, TypeError):
            query = "SELECT record, checksum FROM tasks WHERE stage = ? AND number = ?"
            record, checksum = self._execute("rw", query, stage, number)
            return record if checksum == _checksum(stage, number, record) else None
        return None

    def put(self, stage: str, number: int, record: bytes) -> None:
        """Commit a task's record, replacing any earlier one. Raise `InputError` if it cannot be written."""
        try:
            self._put(stage, number, record)
        except sqlite3.Error as error:
            raise InputError(self.path, f"cannot be read or written ({error})") from error

    def _put(self, stage: str, number: int, record: bytes) -> None:
        table = "tasks (stage, number, record, checksum, PRIMARY KEY (stage, number))"
        self._execute("rwc", f"CREATE TABLE IF NOT EXISTS {table}")
        row = stage, number, record, _checksum(stage, number, record)
        self._execute("rw", "REPLACE INTO tasks VALUES (?, ?, ?, ?)", *row)

    def _execute(self, mode: str, statement: str, *values: object) -> Any:
        """Commit one statement, and return its first row."""
        address = f"file:{quote(os.fsencode(self.path), safe='')}?mode={mode}&{self._OPTIONS}"
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as connection:
            return connection.execute(statement, values).fetchone()

    def finished(self, stage: str) -> Iterator[Any]:
        """Return the results of the stage's tasks in order, up to the first that is missing."""
        records = (self.get(stage, number) for number in count())
        return (_unpacked(record) for record in takewhile(bool, records) if record)


class UnfinishedRun(TaskStore):
    """The store of one run, in a folder that is that run's alone."""

    def __init__(self, folder: Path, first_stage: str) -> None:
        super().__init__(folder / "tasks.sqlite")
        self.folder, self._first_stage = folder, first_stage
        self.holds_work = self.get(first_stage, _LEAST_WORTH_KEEPING - 1) is not None

    def open(self, identity: dict[str, Any], resume: bool | None, monitor: Monitor) -> None:
        """Begin a run, or go on with it.

        With `resume=None`, work is continued if it is this run's, and dropped without a word if not.
        """
        if self.holds_work and resume is not False:
            now = _unpacked(_packed(identity))
            then: dict[str, Any] = next(self.finished(_IDENTITY), {})
            if not (changed := [key for key in now if now[key] != then.get(key)]):
                return
            if resume:
                cause = f"is of a run that differs in its {changed[0]}; leave out --resume to start again"
                raise InputError(self.folder, cause)
        elif self.holds_work:
            monitor.show("An unfinished run is dropped, as --resume is not given.")
        self.holds_work = False
        with writing(self.path):
            self.path.unlink(missing_ok=True)
        self.put(_IDENTITY, 0, _packed(identity))

    def put(self, stage: str, number: int, record: bytes) -> None:
        """Commit a task's record, and note when the store holds enough work to be worth resuming."""
        super().put(stage, number, record)
        self.holds_work |= stage == self._first_stage and number + 1 >= _LEAST_WORTH_KEEPING


class CachedRun(TaskStore):
    """A store in the cache, shared by runs. `identity` is all that its results depend on besides our code.

    The store only saves time, so it is no error if it cannot be written, or is deleted while it is in use.
    """

    _OPTIONS = "nolock=0"

    def __init__(self, identity: dict[str, Any], room: int) -> None:
        super().__init__(
            cache_path("rankings", [_as_json(identity).decode(), _code_digest()]).with_suffix(".sqlite")
        )
        self._room = room
        # The stores that were used longest ago are dropped first.
        with suppress(OSError):
            os.utime(self.path)

    @classmethod
    def of(cls, identity: dict[str, Any]) -> "CachedRun | None":
        """Return the store for this identity, or `None` if MKL_SOP_KEPT_MB is 0."""
        text = os.environ.get(_ROOM_VARIABLE) or str(_DEFAULT_MEGABYTES)
        if not text.isdecimal():
            raise MklSopError(f"{_ROOM_VARIABLE} must be a whole number of megabytes, not {quoted(text)}")
        return cls(identity, int(text) * 10**6) if int(text) else None

    def put(self, stage: str, number: int, record: bytes) -> None:
        """Commit a task's record if it fits, and drop the least recently used stores to make room."""
        with suppress(OSError, sqlite3.Error):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if self.path.exists() and self.path.stat().st_size + len(record) > self._room:
                return
            try:
                self._put(stage, number, record)
            except sqlite3.DatabaseError as error:
                # Any other error means that the file is damaged, and not just busy or gone.
                if not isinstance(error, sqlite3.OperationalError):
                    self.path.unlink()
                    self._put(stage, number, record)
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        room = self._room
        stores = (path for path in self.path.parent.iterdir() if not path.name.endswith("-journal"))
        for path in sorted(stores, key=lambda path: -path.stat().st_mtime):
            if (room := room - path.stat().st_size) < 0:
                path.unlink()


def stored_results(
    function: Callable[[T], Any],
    tasks: Iterable[T],
    workers: Workers,
    stage: str,
    stores: Sequence[TaskStore],
) -> Iterator[Any]:
    """Yield each task's result as `map_tasks` does, reusing stored results and storing new ones.

    Results must be of JSON types, and a stage's tasks must be the same in every run of a store. Stored
    results are used up to the first task that no store has, and all tasks from there on are done. A result
    that one store has is also given to the stores after it.
    """
    numbered = enumerate(tasks)
    for number, task in numbered:
        found = ((place, record) for place, own in enumerate(stores) if (record := own.get(stage, number)))
        if not (first := next(found, None)):
            remaining = chain([task], (task for _, task in numbered))
            done = map_tasks(partial(_packed_result, function), remaining, workers)
            for later, record in enumerate(done, number):
                yield _kept(record, stage, later, stores)
            return
        yield _kept(first[1], stage, number, stores[first[0] + 1 :])


@contextmanager
def unfinished_run(folder: Path, first_stage: str) -> Iterator[UnfinishedRun]:
    """Provide a run's store in `folder`, locked against other runs.

    The folder is removed at the end, unless the run fails with work done. Its name should start with a dot,
    or it would be read as input where it lies in an input's folder.
    """
    with writing(folder):
        folder.mkdir(exist_ok=True)
    with locked(folder / "lock"):
        store = UnfinishedRun(folder, first_stage)
        for left in folder.glob("*.partial"):
            shutil.rmtree(left) if left.is_dir() else left.unlink()
        try:
            yield store
        except BaseException as error:
            if store.holds_work:
                error.add_note(f"The work so far is kept in {folder}; --resume continues it.")
                raise
            failure: BaseException | None = error
        else:
            failure = None
    # Only now, as Windows does not remove a file that is locked.
    shutil.rmtree(folder, ignore_errors=True)
    if failure:
        raise failure


def _kept(record: bytes, stage: str, number: int, stores: Iterable[TaskStore]) -> Any:
    for store in stores:
        store.put(stage, number, record)
    return _unpacked(record)


def _checksum(stage: str, number: int, record: bytes) -> int:
    return zlib.crc32(record, zlib.crc32(f"{stage} {number}".encode()))


def _packed_result(function: Callable[[T], Any], task: T) -> bytes:
    return _packed(function(task))


def _as_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=_plain).encode()


def _packed(value: Any) -> bytes:
    return zlib.compress(_as_json(value), 1)


def _plain(value: Any) -> Any:
    """Convert a value that JSON cannot encode, such as a NumPy number in a caller's settings or metadata."""
    return (
        int(value) if isinstance(value, Integral) else float(value) if isinstance(value, Real) else str(value)
    )


def _unpacked(record: bytes) -> Any:
    return json.loads(zlib.decompress(record))


@cache
def _code_digest() -> str:
    """Return a hash of the package's code and bundled arrays, which can change while the version does not."""
    digest = hashlib.sha256()
    for path in [*sorted(Path(__file__).parents[1].rglob("*.py")), *sorted(BUNDLED.glob("*.npz"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()

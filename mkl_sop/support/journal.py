"""The finished tasks of a long run, kept on disk so that it can be resumed."""

import json
import os
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from mkl_sop.support.errors import InputError, MklSopError
from mkl_sop.support.files import locked, writing
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, map_tasks

T = TypeVar("T")
# So that a small run that fails leaves nothing behind.
_LEAST_WORTH_KEEPING = 2
_NUMBERS_PER_STAGE = 2**40


class Journal:
    """Numbered records of compressed JSON in SQLite. Record 0 says which run the others belong to."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "journal.sqlite"
        try:
            self.holds_work = self._record(_LEAST_WORTH_KEEPING) is not None
        except MklSopError:
            self.holds_work = False

    def open(self, identity: dict[str, Any], resume: bool | None, monitor: Monitor) -> None:
        """Begin a run, or go on with it.

        With `resume=None`, work is continued if it is this run's, and dropped without a word if not.
        """
        if self.holds_work and resume is not False:
            now, then = _unpacked(_packed(identity)), self._record(0) or {}
            if not (changed := [key for key in now if now[key] != then.get(key)]):
                return
            if resume:
                cause = f"is of a run that differs in its {changed[0]}; leave out --resume to start again"
                raise InputError(self.folder, cause)
        elif self.holds_work:
            monitor.show("An unfinished run is dropped, as --resume is not given.")
        self.holds_work = False
        with writing(self._path):
            self._path.unlink(missing_ok=True)
        self._execute("CREATE TABLE records (number INTEGER PRIMARY KEY, record BLOB)")
        self._append(0, _packed(identity))

    def results(
        self, function: Callable[[T], Any], tasks: Iterable[T], workers: Workers, stage: int = 0
    ) -> Iterator[Any]:
        """As `map_tasks`, for results of JSON types other than null.

        The tasks of each stage must be the same in every run.
        """
        remaining, done = iter(tasks), stage * _NUMBERS_PER_STAGE
        for result, _ in zip(self.finished(stage), remaining, strict=False):
            done += 1
            yield result
        for number, record in enumerate(
            map_tasks(partial(_pack_result, function), remaining, workers), done + 1
        ):
            self._append(number, record)
            self.holds_work |= number >= _LEAST_WORTH_KEEPING
            yield _unpacked(record)

    def finished(self, stage: int = 0) -> Iterator[Any]:
        """The results of the finished tasks, in order."""
        number = stage * _NUMBERS_PER_STAGE + 1
        while (result := self._record(number)) is not None:
            yield result
            number += 1

    def _append(self, number: int, record: bytes) -> None:
        self._execute("INSERT OR REPLACE INTO records VALUES (?, ?)", number, record)

    def _record(self, number: int) -> Any:
        """A record that is missing or damaged is `None`, so that its task is done again."""
        row = self._execute("SELECT record FROM records WHERE number = ?", number)
        try:
            return row and _unpacked(row[0])
        except zlib.error:
            return None

    def _execute(self, statement: str, *values: object) -> Any:
        """Commit one statement, and return its first row."""
        # The run has its own lock, and some clusters' file systems have none to give.
        address = f"file:{quote(os.fsencode(self._path), safe='')}?nolock=1"
        try:
            with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as connection:
                return connection.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise InputError(self._path, f"cannot be read or written ({error})") from error


@contextmanager
def journal_in(folder: Path) -> Iterator[Journal]:
    """The folder is this run's alone. It is removed at the end, unless the run fails with work done.

    Its name should start with a dot, or it would be read as input where it lies in an input's folder.
    """
    with writing(folder):
        folder.mkdir(exist_ok=True)
    with locked(folder / "lock"):
        journal = Journal(folder)
        for left in folder.glob("*.partial"):
            shutil.rmtree(left) if left.is_dir() else left.unlink()
        try:
            yield journal
        except BaseException as error:
            if journal.holds_work:
                error.add_note(f"The work so far is kept in {folder}; --resume continues it.")
                raise
            failure: BaseException | None = error
        else:
            failure = None
    # Only now, as Windows does not remove a file that is locked.
    shutil.rmtree(folder, ignore_errors=True)
    if failure:
        raise failure


def _pack_result(function: Callable[[T], Any], task: T) -> bytes:
    return _packed(function(task))


def as_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=_plain).encode()


def _packed(value: Any) -> bytes:
    return zlib.compress(as_json(value), 1)


def _plain(value: Any) -> Any:
    """A caller's settings and metadata may hold NumPy's numbers, or anything else."""
    return (
        int(value) if isinstance(value, Integral) else float(value) if isinstance(value, Real) else str(value)
    )


def _unpacked(record: bytes) -> Any:
    return json.loads(zlib.decompress(record))

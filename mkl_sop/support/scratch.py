"""Temporary SQLite files, for what may not fit in memory."""

import pickle
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Generic, TypeVar

from mkl_sop.support.errors import MklSopError

K = TypeVar("K", str, float)
T = TypeVar("T")
_VARIABLE = "TMP" if sys.platform == "win32" else "TMPDIR"


def unusable_temporary_folder(error: Exception) -> MklSopError:
    return MklSopError(f"the temporary folder cannot be used ({error}); {_VARIABLE} names another")


@contextmanager
def scratch_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise unusable_temporary_folder(error) from error


def sorted_on_disk(items: Iterable[tuple[K, str]]) -> Iterator[tuple[K, str]]:
    """Sort pairs by key, keeping the order of equal keys."""
    with scratch_errors(), closing(sqlite3.connect("")) as connection:
        connection.execute("CREATE TABLE items (key, value)")
        connection.executemany("INSERT INTO items VALUES (?, ?)", items)
        yield from connection.execute("SELECT key, value FROM items ORDER BY key, rowid")


class Shelf(Generic[T]):
    """Numbered objects in a temporary file, which goes when it is closed."""

    def __init__(self) -> None:
        # A run that fails leaves its generators unfinished, and any thread may then collect them.
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.execute("CREATE TABLE items (number INTEGER PRIMARY KEY, item BLOB)")

    def __setitem__(self, number: int, item: T) -> None:
        with scratch_errors():
            self._connection.execute("REPLACE INTO items VALUES (?, ?)", (number, pickle.dumps(item)))

    def __getitem__(self, number: int) -> T:
        with scratch_errors():
            (pickled,) = self._connection.execute(
                "SELECT item FROM items WHERE number = ?", (number,)
            ).fetchone()
        item: T = pickle.loads(pickled)
        return item

    def close(self) -> None:
        self._connection.close()


class RowsByKey(Generic[T]):
    """Rows in a temporary file, to be fetched some keys at a time."""

    def __init__(self, rows: Iterable[tuple[str, T]]) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        with scratch_errors():
            self._connection.execute("CREATE TABLE items (key TEXT, item BLOB)")
            pickled = ((key, pickle.dumps(row)) for key, row in rows)
            self.count = self._connection.executemany("INSERT INTO items VALUES (?, ?)", pickled).rowcount
            self._connection.execute("CREATE INDEX keys ON items (key)")

    def of(self, keys: Sequence[str]) -> list[T]:
        """In the order in which they were given."""
        query = f"SELECT item FROM items WHERE key IN ({','.join('?' * len(keys))}) ORDER BY rowid"
        with scratch_errors():
            return [pickle.loads(item) for (item,) in self._connection.execute(query, keys)]

    def close(self) -> None:
        self._connection.close()

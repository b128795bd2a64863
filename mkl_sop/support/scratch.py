"""Temporary SQLite files, for what may not fit in memory."""

import pickle
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Generic, TypeVar

from mkl_sop.support.errors import MklSopError

K = TypeVar("K", str, int, float)
T = TypeVar("T")
_VARIABLE = "TMP" if sys.platform == "win32" else "TMPDIR"


def unusable_temporary_folder(error: Exception) -> MklSopError:
    """Return the error to raise if the temporary folder fails, which says how to choose another."""
    return MklSopError(f"the temporary folder cannot be used ({error}); {_VARIABLE} names another")


@contextmanager
def scratch_errors() -> Iterator[None]:
    """Report SQLite's operational errors in the block, such as a full disk, as the temporary folder's."""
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


class Shelf(Generic[K, T]):
    """Objects stored by key in a temporary file, which is deleted on closing. Several may share a key."""

    def __init__(self, items: Iterable[tuple[K, T]] = ()) -> None:
        # A run that fails leaves its generators unfinished, and any thread may then collect them.
        self._connection = sqlite3.connect("", check_same_thread=False)
        with scratch_errors():
            self._connection.executescript(
                "CREATE TABLE items (key, item BLOB); CREATE INDEX keys ON items (key)"
            )
            pickled = ((key, pickle.dumps(item)) for key, item in items)
            self._connection.executemany("INSERT INTO items VALUES (?, ?)", pickled)

    def __len__(self) -> int:
        return int(self._connection.execute("SELECT count(*) FROM items").fetchone()[0])

    def __iter__(self) -> Iterator[T]:
        """Iterate over the objects in order of key."""
        return self._selected("ORDER BY key, rowid")

    def __setitem__(self, key: K, item: T) -> None:
        """Store the object in place of all that have this key."""
        with scratch_errors():
            self._connection.execute("DELETE FROM items WHERE key = ?", (key,))
            self._connection.execute("INSERT INTO items VALUES (?, ?)", (key, pickle.dumps(item)))

    def update(self, items: Iterable[tuple[K, T]]) -> None:
        """Set each key's item."""
        for key, item in items:
            self[key] = item

    def __getitem__(self, key: K) -> T:
        (item,) = self.of([key])
        return item

    def of(self, keys: Sequence[K]) -> list[T]:
        """Return the objects that have any of these keys, in the order in which they were stored."""
        return list(self._selected(f"WHERE key IN ({','.join('?' * len(keys))}) ORDER BY rowid", keys))

    def _selected(self, clauses: str, keys: Sequence[K] = ()) -> Iterator[T]:
        with scratch_errors():
            for (item,) in self._connection.execute(f"SELECT item FROM items {clauses}", keys):
                yield pickle.loads(item)

    def close(self) -> None:
        """Delete the temporary file, with all objects in it."""
        self._connection.close()

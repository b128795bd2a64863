"""Temporary SQLite files, for what may not fit in memory."""

import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from mkl_sop.support.errors import MklSopError

K = TypeVar("K", str, float)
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

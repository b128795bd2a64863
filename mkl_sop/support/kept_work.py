"""The results of finished stages, kept in the cache for a run that asks for the very same work."""

import gzip
import hashlib
import json
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from mkl_sop.support.cache import cache_path
from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.files import BUNDLED
from mkl_sop.support.journal import as_json

_ROOM_VARIABLE, _DEFAULT_MEGABYTES = "MKL_SOP_KEPT_MB", 1000


class KeptWork:
    """One stage's results, of JSON types. `identity` is all that they depend on, besides our own code.

    Keeping them only saves time, so a cache that cannot be read or written is no error.
    """

    def __init__(self, identity: dict[str, Any]) -> None:
        self._path = cache_path("rankings", [as_json(identity).decode(), _code_digest()]).with_suffix(
            ".jsonl.gz"
        )
        text = os.environ.get(_ROOM_VARIABLE) or str(_DEFAULT_MEGABYTES)
        if not text.isdecimal():
            raise MklSopError(f"{_ROOM_VARIABLE} must be a whole number of megabytes, not {quoted(text)}")
        self._room = int(text) * 10**6

    def earlier(self) -> Iterator[Any] | None:
        """`None` unless they are there and whole."""
        with suppress(OSError, EOFError, zlib.error):
            if self._room:
                with gzip.open(self._path) as lines:
                    # Reading to the end checks the checksum.
                    lines.seek(0, os.SEEK_END)
                os.utime(self._path)
                return self._read(gzip.GzipFile(self._path))
        return None

    def keeping(self, results: Iterable[Any]) -> Iterator[Any]:
        """The same results, which are kept once they have all been given."""
        partial, is_whole = self._path.with_name(f"{uuid.uuid4().hex}.partial"), self._room > 0
        try:
            for result in results:
                is_whole = is_whole and self._append(partial, result)
                yield result
            with suppress(OSError):
                if is_whole:
                    partial.replace(self._path)
                    self._drop_oldest()
        finally:
            with suppress(OSError):
                partial.unlink()

    def _append(self, partial: Path, result: Any) -> bool:
        """Whether it was written, and the file still fits."""
        with suppress(OSError):
            partial.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("ab") as file:
                file.write(gzip.compress(as_json(result) + b"\n", 1))
                is_small_enough = file.tell() <= self._room
            return is_small_enough
        return False

    def _drop_oldest(self) -> None:
        room = self._room
        for path in sorted(self._path.parent.iterdir(), key=lambda path: -path.stat().st_mtime):
            if (room := room - path.stat().st_size) < 0:
                path.unlink()

    @staticmethod
    def _read(lines: gzip.GzipFile) -> Iterator[Any]:
        with lines:
            yield from map(json.loads, lines)


@cache
def _code_digest() -> str:
    """The version does not tell apart two states of a clone."""
    digest = hashlib.sha256()
    for path in [*sorted(Path(__file__).parents[1].rglob("*.py")), *sorted(BUNDLED.glob("*.npz"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()

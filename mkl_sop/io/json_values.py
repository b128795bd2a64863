"""The members of a large JSON list or object, one at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from mkl_sop.io.sources import Source
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError

_CHUNK = 2**18
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_DECODER = json.JSONDecoder(strict=False)


def opens_json(head: str) -> bool:
    """Return whether the text starts like a JSON object or a list of objects."""
    return re.match(r'\s*(\[\s*[{\]]|\{\s*["}])', head) is not None


def members(source: Source) -> Iterator[tuple[int, str | None, Any]]:
    """Yield the line, key and value of each member of a JSON object or list. In a list the key is `None`."""
    with source.text() as text:
        cursor = _Cursor(text, str(source))
        while opening := cursor.take("[{", or_end=True):
            closing = "]" if opening == "[" else "}"
            while cursor.peek() != closing:
                line, key = cursor.line, None
                if opening == "{":
                    key = str(cursor.value())
                    cursor.take(":")
                yield line, key, cursor.value()
                if cursor.peek() != closing:
                    cursor.take(",")
            cursor.take(closing)


def objects(source: Source) -> Iterator[tuple[int, Any]]:
    """Yield the line and value of each item of a JSON list, or of each top-level value, as in JSON Lines."""
    if source.head().lstrip().startswith("["):
        yield from ((line, value) for line, _, value in members(source))
        return
    with source.text() as text:
        cursor = _Cursor(text, str(source))
        while cursor.peek():
            yield cursor.line, cursor.value()


class _Cursor:
    """A position in a stream of JSON text, which reads ahead only as far as the next value needs."""

    def __init__(self, text: IO[str], source: str) -> None:
        self._text, self._source = text, source
        self._buffer, self._at, self.line = "", 0, 1

    def peek(self) -> str:
        while True:
            spaces = _SPACE.match(self._buffer, self._at)
            self._advance(spaces.end() if spaces else self._at)
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def take(self, expected: str, *, or_end: bool = False) -> str:
        found = self.peek()
        if (not found and not or_end) or found not in expected:
            cause = f"{found!r} stands where {expected[0]!r} should" if found else "it is cut short"
            raise InputError(self._source, f"is not valid JSON: {cause}", self.line)
        self._advance(self._at + len(found))
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                line = self.line + self._buffer.count("\n", self._at, error.pos)
                if not self._read_more():
                    raise InputError(self._source, f"is not valid JSON: {error.msg}", line) from error
            except (RecursionError, ValueError) as error:
                raise InputError(self._source, "has JSON too deep or too long to read", self.line) from error
            else:
                # A number at the buffer's end may go on.
                if end < len(self._buffer) or not self._read_more():
                    self._check_length(end - self._at)
                    self._advance(end)
                    return value

    def _advance(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _check_length(self, characters: int) -> None:
        if characters > limits.JSON_RECORD_CHARACTERS:
            cause = f"a JSON record is damaged, or longer than {limits.JSON_RECORD_CHARACTERS:,} characters"
            raise InputError(self._source, cause, self.line)

    def _read_more(self) -> bool:
        pending = len(self._buffer) - self._at
        self._check_length(pending)
        if more := self._text.read(max(_CHUNK, pending)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

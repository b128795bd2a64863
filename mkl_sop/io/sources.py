"""Files, folders and archives as streams of bytes or of lines, whatever their packing and encoding.

Packing (gzip, bzip2, xz or zip) and encoding (UTF-8, UTF-16, UTF-32 or Windows-1252) are recognised by
content, not by the file's name. Files are streamed, so their size does not limit what can be read. A packed
file that is cut short is an error.
"""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from mkl_sop.support import limits
from mkl_sop.support.errors import InputError, first_line
from mkl_sop.support.files import leading_bytes
from mkl_sop.support.monitor import Monitor

T = TypeVar("T")

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh[1-9]": bz2.open, b"\xfd7zXZ": lzma.open}
_UNPACKING_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)
_HEAD_CHARACTERS = 65_536


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Decode bytes that are not UTF-8 as Windows-1252. Concatenated libraries mix the two encodings."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error("mkl_sop.windows_1252", _as_windows_1252)


@dataclass(frozen=True)
class Source:
    """A file, or a member of a zip archive."""

    path: Path
    member: str | None = None
    named_by_user: bool = True
    """False for a file found in a folder or archive, where unrelated files are passed over."""

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    @property
    def stem(self) -> str:
        """The file's or member's name without its folder, its packer's suffix and its extension."""
        return Path(re.sub(r"\.(?:gz|bz2|xz)$", "", Path(self.member or self.path).name)).stem

    @property
    def is_workbook(self) -> bool:
        """Whether the file is an Excel workbook (xlsx), judged by its content."""
        return self.member is None and "xl/workbook.xml" in _members(self.path)

    @contextmanager
    def binary(self) -> Iterator[io.BufferedReader]:
        """Open the source as a stream of unpacked bytes."""
        with ExitStack() as stack:
            try:
                stream: Any = stack.enter_context(self.path.open("rb"))
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
                magic = stream.peek(8)
            except (*_UNPACKING_FAULTS, RuntimeError) as error:
                raise InputError(str(self), f"cannot be read ({first_line(error)})") from error
            for signature, unpack in _UNPACKERS.items():
                if re.match(signature, magic):
                    stream = stack.enter_context(unpack(stream))
            yield io.BufferedReader(_GuardedStream(stream, self), 2**16)

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """Open the source as text in its detected encoding. Raise `InputError` if it is a binary file."""
        with self.binary() as stream:
            start = stream.peek(4096)[:4096]
            # It tells UTF-8, 16 and 32 apart in any text that starts with a byte-order mark or ASCII.
            encoding = json.detect_encoding(start)
            self._check_is_text(start, encoding)
            errors = "mkl_sop.windows_1252" if encoding.startswith("utf-8") else "replace"
            yield io.TextIOWrapper(stream, encoding=encoding, errors=errors)

    def head(self) -> str:
        """Return the start of the text, from which the format is recognised."""
        with self.text() as text:
            return text.read(_HEAD_CHARACTERS)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number, from 1, and its text without the line end."""
        longest = limits.LINE_CHARACTERS
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise InputError(str(self), f"the line is longer than {longest:,} characters", number)
                # Joining files leaves byte-order marks inside, and DOS tools end a file with Ctrl-Z.
                yield number, line.strip("\n\ufeff\x1a")

    def _check_is_text(self, start: bytes, encoding: str) -> None:
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(str(self), "is an old Excel or a vendor file; save it as xlsx, CSV or mzML")
        # A file that only starts like UTF-16 or 32 soon has code points that neither allows.
        not_text = r"[\x00-\x08]" if encoding.startswith("utf-8") else r"[\x00-\x08\ufffd]"
        if len(re.findall(not_text, start.decode(encoding, "replace"))) > max(1, len(start) // 200):
            raise InputError(str(self), "is not a text file; vendors' raw files must be converted to mzML")


class _GuardedStream(io.RawIOBase):
    """Turns unpacking faults into errors that name the file, and stops files that unpack without end."""

    def __init__(self, stream: IO[bytes], source: Source) -> None:
        self._stream, self._source, self._delivered = stream, source, 0
        plausible = max(limits.UNPACK_RATIO_FROM_BYTES, source.path.stat().st_size * limits.UNPACK_RATIO)
        self._most = min(limits.UNPACKED_BYTES, plausible)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(len(buffer))
        except _UNPACKING_FAULTS as error:
            raise InputError(str(self._source), f"is cut short or damaged ({first_line(error)})") from error
        self._delivered += len(data)
        if self._delivered > self._most:
            cause = f"unpacks to more than {self._most // 2**20:,} MB; if that is right, unpack it first"
            raise InputError(str(self._source), cause)
        buffer[: len(data)] = data
        return len(data)


def read_each(
    path: Path, open_source: Callable[[Source], Iterator[T]], what: str, monitor: Monitor
) -> Iterator[T]:
    """Yield the items that `open_source` reads from a file, or from each file of a folder or archive.

    In a folder or archive, files that cannot be opened are passed over with a notice. `what` names the items
    in the error that is raised if there are none.
    """
    is_empty = True
    for source in find_sources(path):
        try:
            if not source.is_workbook and not source.head().strip():
                raise InputError(str(source), "is empty")
            items = open_source(source)
        except InputError as error:
            if source.named_by_user:
                raise
            monitor.notice(f"{error}; it is passed over.", kind="other files")
            continue
        for item in items:
            is_empty = False
            yield item
    if is_empty:
        raise InputError(path, f"holds no {what}")


def find_sources(path: Path) -> list[Source]:
    """Return the file itself, or the visible files of a folder or zip archive, in order of name."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if _is_visible(file.relative_to(path)))
        found = [source for file in files if file.is_file() for source in _unpacked(file, False)]
    else:
        found = _unpacked(path, True)
    if not found:
        raise InputError(path, "holds no files")
    return found


def _unpacked(path: Path, named_by_user: bool) -> list[Source]:
    if path.exists() and not path.is_file():
        raise InputError(path, "is a pipe or a device; save its content to a file first")
    whole = Source(path, None, named_by_user)
    members = _members(path)
    if not members or whole.is_workbook:
        return [whole]
    visible = sorted(name for name in members if not name.endswith("/") and _is_visible(Path(name)))
    return [Source(path, name, named_by_user and len(visible) == 1) for name in visible]


def _members(path: Path) -> list[str]:
    if leading_bytes(path, 4) != b"PK\x03\x04":
        return []
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except _UNPACKING_FAULTS as error:
        raise InputError(path, f"is cut short or damaged ({first_line(error)})") from error


def _is_visible(relative: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX", "~$")) for part in relative.parts)

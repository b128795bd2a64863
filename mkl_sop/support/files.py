"""Atomic writes, checksums and the cache folder."""

import errno
import hashlib
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from mkl_sop.support.errors import InputError, MklSopError

BUNDLED = Path(__file__).parent.parent / "bundled"


@contextmanager
def atomic_path(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """Provide a temporary path to write to, which replaces `path` only if the block completes.

    The temporary file lies in `folder`, or else beside `path`.
    """
    check_writable(path)
    partial = (folder or path.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        with writing(path):
            yield partial
            flush_to_disk(partial)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def path_from(text: str | os.PathLike[str]) -> Path:
    """Return the text as a `Path`, but refuse an empty text, as from an unset shell variable.

    `Path` would take an empty text for the current folder.
    """
    if not os.fspath(text):
        raise MklSopError("a path is empty; write . for the current folder")
    return Path(text)


def flush_to_disk(path: Path) -> None:
    """Wait until the system has written the file's content to the disk."""
    with path.open("rb+") as written:
        os.fsync(written.fileno())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into an `InputError` that says that `path` cannot be written."""
    try:
        yield
    except OSError as error:
        raise InputError(path, f"cannot be written ({error.strerror or error})") from error


@contextmanager
def locked(path: Path, before_waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Hold the lock file `path` during the block, to keep other runs out.

    If another run has the lock, call `before_waiting` and wait, or raise `InputError` if no such function is
    given. The system releases the lock of a run that is killed.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    with writing(path), _if_locks_exist():
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if before_waiting is None:
                raise InputError(path.parent, "is in use by another run") from None
            before_waiting()
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _if_locks_exist() -> Iterator[None]:
    """Ignore the error of a file system that has no locks, as on some clusters."""
    try:
        yield
    except (NotImplementedError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise


def write_text(path: Path, text: str) -> None:
    """Write the text atomically as UTF-8, with its line ends unchanged."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="")


def check_writable(path: Path) -> None:
    """Make the file's folder, and fail before long work if the result could not be kept."""
    if path.is_dir():
        raise InputError(path, "is a folder, but a file name is needed")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(path.parent, f"is not a folder that can be written to ({error.strerror})") from error


def check_replaceable(out: Path, is_same_kind: Callable[[Path], bool], kind: str) -> None:
    """Check as `check_writable` does, and refuse to overwrite a file that `is_same_kind` rejects.

    A slip in the output's name must not cost the user another file. `kind` names the expected kind of file.
    """
    if out.is_file() and out.stat().st_size and not is_same_kind(out):
        raise InputError(out, f"exists and is not {kind}; choose another name, or delete it first")
    check_writable(out)


def check_readable(path: Path) -> None:
    """Raise `InputError` if the path is a folder or cannot be opened for reading."""
    if path.is_dir():
        raise InputError(path, "is a folder, but a file is needed")
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error


def leading_bytes(path: Path, count: int) -> bytes:
    """Return the file's first `count` bytes, without unpacking it."""
    check_readable(path)
    with path.open("rb") as stream:
        return stream.read(count)


def sha256(path: Path) -> str:
    """Return the SHA-256 checksum of the file's bytes, in hexadecimal."""
    check_readable(path)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def cache_folder() -> Path:
    """Return the folder that MKL_SOP_CACHE names, or else mkl-sop's folder in the user's cache."""
    return Path(os.environ.get("MKL_SOP_CACHE") or user_cache_path("mkl-sop", appauthor=False))

"""What a run read and ran on, so that it can be checked and repeated."""

import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mkl_sop.io.catalogue import locate
from mkl_sop.io.sources import find_sources
from mkl_sop.support.errors import InputError
from mkl_sop.support.files import BUNDLED, path_from, sha256

_LIBRARIES = ("rdkit", "numpy", "scipy", "numba", "pandas", "pyarrow")


def versions() -> dict[str, str]:
    """Return the versions of Python and of the main libraries, by name."""
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def checksums(path: Path) -> list[str]:
    """Return the SHA-256 checksum of a file, or of each file in a folder, in order of path."""
    return list(map(sha256, _files_of(path)))


def check_unchanged(checksums_by_path: Mapping[Path, list[str]]) -> None:
    """Raise `InputError` if a path no longer has the checksums given for it.

    Call this once the files have been read. Otherwise their new content might be cached under the old
    checksums.
    """
    for path, earlier in checksums_by_path.items():
        if checksums(path) != earlier:
            raise InputError(path, "was changed while it was read; run the command again")


class HashedInputs:
    """A run's input files, each of which is hashed before it is read."""

    def __init__(self) -> None:
        self.described: list[dict[str, Any]] = []
        self.are_all_files = True

    @contextmanager
    def reading(self, paths_by_role: Mapping[str, Iterable[Path]]) -> Iterator[None]:
        """Hash and record the files before the block reads them, and check afterwards that none changed."""
        earlier = {}
        for role, paths in paths_by_role.items():
            for path in dict.fromkeys(map(locate, paths)):
                files = describe_files(role, _files_of(path))
                earlier[path] = [file["sha256"] for file in files]
                self.described += files
        yield
        check_unchanged(earlier)

    def of_spectra(self, items: Iterable[Any]) -> Iterator[Any]:
        """Yield the given paths or spectrum objects, and hash each path as `reading` does.

        The caller must have read an item before it asks for the next.
        """
        for item in items:
            is_path = isinstance(item, str | os.PathLike)
            self.are_all_files &= is_path
            with self.reading({"spectra": [path_from(item)] if is_path else []}):
                yield item


def _files_of(path: Path) -> list[Path]:
    return sorted({source.path for source in find_sources(path)})


def describe_files(role: str, files: Iterable[Path]) -> list[dict[str, Any]]:
    """Return each file's role, path as the user gave it, size in bytes and SHA-256 checksum."""
    return [
        {"role": role, "path": _shown(file), "bytes": file.stat().st_size, "sha256": sha256(file)}
        for file in files
    ]


def _shown(path: Path) -> str:
    return f"(bundled) {path.name}" if path.parent == BUNDLED else os.fspath(path)

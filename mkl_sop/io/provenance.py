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
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def checksums(path: Path) -> list[str]:
    """Of a file, or of a folder's files."""
    return list(map(sha256, _files_of(path)))


def check_unchanged(checksums_by_path: Mapping[Path, list[str]]) -> None:
    """Call it once the files have been read, or their new content might be kept under the old checksums."""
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
        earlier = {}
        for role, paths in paths_by_role.items():
            for path in dict.fromkeys(map(locate, paths)):
                files = describe_files(role, _files_of(path))
                earlier[path] = [file["sha256"] for file in files]
                self.described += files
        yield
        check_unchanged(earlier)

    def of_spectra(self, items: Iterable[Any]) -> Iterator[Any]:
        """The same paths or objects. Each must have been read when the next is asked for."""
        for item in items:
            is_path = isinstance(item, str | os.PathLike)
            self.are_all_files &= is_path
            with self.reading({"spectra": [path_from(item)] if is_path else []}):
                yield item


def _files_of(path: Path) -> list[Path]:
    return sorted({source.path for source in find_sources(path)})


def describe_files(role: str, files: Iterable[Path]) -> list[dict[str, Any]]:
    """With their paths as the user gave them."""
    return [
        {"role": role, "path": _shown(file), "bytes": file.stat().st_size, "sha256": sha256(file)}
        for file in files
    ]


def _shown(path: Path) -> str:
    return f"(bundled) {path.name}" if path.parent == BUNDLED else os.fspath(path)

"""What a run read and ran on, so that it can be checked and repeated."""

import os
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mkl_sop.io.catalogue import locate
from mkl_sop.io.sources import find_sources
from mkl_sop.support.files import BUNDLED, sha256

_LIBRARIES = ("rdkit", "numpy", "scipy", "numba", "pandas", "pyarrow")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def describe_inputs(paths_by_role: Mapping[str, Iterable[Path]]) -> list[dict[str, Any]]:
    described = []
    for role, paths in paths_by_role.items():
        files = dict.fromkeys(source.path for path in paths for source in find_sources(locate(path)))
        described += describe_files(role, files)
    return described


def describe_files(role: str, files: Iterable[Path]) -> list[dict[str, Any]]:
    """With their paths as the user gave them."""
    return [
        {"role": role, "path": _shown(file), "bytes": file.stat().st_size, "sha256": sha256(file)}
        for file in files
    ]


def _shown(path: Path) -> str:
    return f"(bundled) {path.name}" if path.parent == BUNDLED else os.fspath(path)

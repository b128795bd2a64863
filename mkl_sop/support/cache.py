"""Files that are derived from a user's file once, and kept in the cache."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mkl_sop.support.errors import InputError
from mkl_sop.support.files import cache_folder, check_writable, locked, sha256, write_text
from mkl_sop.support.monitor import Monitor


def cache_path(kind: str, identity: object) -> Path:
    """Return a path in the cache's folder `kind`, named by a hash of `identity` and without a suffix.

    `identity` must be of JSON types.
    """
    return cache_folder() / kind / hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]


def build_once(files: Sequence[Path], build: Callable[[], Any], source: Path, monitor: Monitor) -> Any:
    """Call `build` to write the files from `source`, unless they are there and whole.

    Returns what `build` returned, which must be of JSON types, and gives its notices again.
    """
    manifest = files[0].with_suffix(".json")
    if not (kept := _kept(manifest, files, source)):
        try:
            check_writable(manifest)
        except InputError as error:
            raise InputError(error.source, f"{error.cause}; MKL_SOP_CACHE names another cache") from error
        waiting = f"Another run is building {source}; waiting."
        with locked(manifest.with_suffix(".lock"), lambda: monitor.show(waiting)):
            if not (kept := _kept(manifest, files, source)):
                earlier, result = set(monitor.notices), build()
                notices = [text for text in monitor.notices if text not in earlier]
                kept = {"path": str(source), "sha256": list(map(sha256, files)), "notices": notices}
                write_text(manifest, json.dumps(kept | {"result": result}))
                return result
    for text in kept["notices"]:
        monitor.notice(text)
    return kept["result"]


def _kept(manifest: Path, files: Sequence[Path], source: Path) -> dict[str, Any] | None:
    """Return the notices and result of an earlier build, or `None` if its files are missing or damaged."""
    # Whatever is wrong with a cached copy, building it again is the cure.
    with suppress(InputError, OSError, ValueError, TypeError, KeyError):
        kept = json.loads(manifest.read_text(encoding="utf-8"))
        if kept["sha256"] == list(map(sha256, files)):
            return {key: _moved(kept[key], kept["path"], str(source)) for key in ("notices", "result")}
    return None


def _moved(value: Any, old: str, new: str) -> Any:
    """Return the value with the source's old path replaced in its texts, as the source may have moved."""
    if isinstance(value, list):
        return [_moved(item, old, new) for item in value]
    return value.replace(old, new, 1) if isinstance(value, str) else value

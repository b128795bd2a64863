"""Opening anything that a user passes as a database."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import built_database, checksums
from mkl_sop.databases.candidates import Candidate, Rejection, merge_duplicates
from mkl_sop.databases.store import FORMAT_VERSION, Database, is_database_file, recipe
from mkl_sop.io.catalogue import STARTER_DATABASE, locate
from mkl_sop.io.structures import READER_VERSION
from mkl_sop.support.errors import InputError
from mkl_sop.support.files import cache_folder, check_writable, locked, sha256, write_text
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers

Opened = tuple[Database, list[Rejection]]


@dataclass(frozen=True)
class DatabaseSet:
    """The databases of one run, searched as one."""

    databases: list[Database]
    names: list[str]
    rejections: list[Rejection]

    def within(self, low: float, high: float, charge: int | None = None) -> list[Candidate]:
        found = [candidate for database in self.databases for candidate in database.within(low, high, charge)]
        is_merged = len(self.databases) == 1 and self.databases[0].has_fingerprints
        return found if is_merged else merge_duplicates(found)


def open_databases(
    paths: Sequence[Path], definition: FingerprintDefinition, monitor: Monitor, workers: Workers
) -> DatabaseSet:
    """Tables, and databases made by other versions, are built once into the cache."""
    databases, rejections = [], []
    paths = [locate(path) for path in paths]
    for path in paths:
        database = Database(path, definition) if is_database_file(path) else None
        if database is None or database.is_stale:
            database, rejected = _open_through_cache(path, definition, monitor, workers)
            rejections += rejected
        databases.append(database)
    names = ["the starter database" if path == STARTER_DATABASE else path.name for path in paths]
    return DatabaseSet(databases, names, rejections)


def _open_through_cache(
    path: Path, definition: FingerprintDefinition, monitor: Monitor, workers: Workers
) -> Opened:
    identity = json.dumps([checksums(path), recipe(definition), FORMAT_VERSION, READER_VERSION])
    cached = cache_folder() / "databases" / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.parquet"
    if opened := _open_cached(cached, path, definition, monitor):
        return opened
    try:
        check_writable(cached)
    except InputError as error:
        raise InputError(error.source, f"{error.cause}; MKL_SOP_CACHE names another cache") from error
    with locked(
        cached.with_suffix(".lock"), lambda: monitor.show(f"Another run is building {path}; waiting.")
    ):
        return _open_cached(cached, path, definition, monitor) or _build_cached(
            cached, path, definition, monitor, workers
        )


def _open_cached(
    cached: Path, path: Path, definition: FingerprintDefinition, monitor: Monitor
) -> Opened | None:
    # Whatever is wrong with a cached copy, building it again is the cure.
    with suppress(InputError, OSError, ValueError, TypeError, KeyError):
        kept = json.loads(cached.with_suffix(".json").read_text(encoding="utf-8"))
        if kept["sha256"] == sha256(cached):
            for text in kept["notices"]:
                monitor.notice(text.replace(kept["path"], str(path)))
            rejections = [Rejection(*fields) for fields in kept["rejections"]]
            moved = [
                replace(rejection, source=rejection.source.replace(kept["path"], str(path)))
                for rejection in rejections
            ]
            return Database(cached, definition), moved
    return None


def _build_cached(
    cached: Path, path: Path, definition: FingerprintDefinition, monitor: Monitor, workers: Workers
) -> Opened:
    earlier = set(monitor.notices)
    with built_database([path], cached, definition, monitor, workers, resume=None) as build:
        rejections = list(build.rejections())
    kept = {
        "path": str(path),
        "sha256": sha256(cached),
        "notices": [text for text in monitor.notices if text not in earlier],
        "rejections": [astuple(rejection) for rejection in rejections],
    }
    write_text(cached.with_suffix(".json"), json.dumps(kept))
    return Database(cached, definition), rejections

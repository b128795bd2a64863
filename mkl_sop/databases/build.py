"""Building databases, and opening anything that a user passes as one."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.candidates import Candidate, Rejection, merge_duplicates, separate, to_candidates
from mkl_sop.databases.catalogue import STARTER_DATABASE, locate
from mkl_sop.databases.store import FORMAT_VERSION, Database, is_database_file, recipe, write_database
from mkl_sop.io.sources import find_sources
from mkl_sop.io.structure_tables import StructureRow
from mkl_sop.io.structures import READER_VERSION, read_structures
from mkl_sop.support.errors import InputError, place
from mkl_sop.support.files import cache_folder, check_writable, sha256, write_text
from mkl_sop.support.monitor import Monitor


@dataclass(frozen=True)
class BuildSummary:
    rows: int
    structures: int
    rejections: list[Rejection]


@dataclass(frozen=True)
class DatabaseSet:
    """The databases of one run, searched as one."""

    databases: list[Database]
    names: list[str]
    rejections: list[Rejection]

    def within(self, low: float, high: float) -> list[Candidate]:
        return merge_duplicates(found for one in self.databases for found in one.within(low, high))


def build_database(
    paths: Sequence[Path], out: Path, definition: FingerprintDefinition, monitor: Monitor, jobs: int | None
) -> BuildSummary:
    check_writable(out)
    outcomes = to_candidates(structure_rows(paths, definition, monitor), definition, jobs)
    candidates, rejections = separate(monitor.track(outcomes, f"Standardising {paths[0].name}"))
    if not candidates:
        raise no_usable_structure(paths[0], rejections)
    merged = merge_duplicates(candidates)
    write_database(out, merged, definition)
    return BuildSummary(len(candidates) + len(rejections), len(merged), rejections)


def no_usable_structure(path: Path, rejections: Sequence[Rejection]) -> InputError:
    if not rejections:
        return InputError(path, "holds no structures")
    first = rejections[0]
    return InputError(first.source, f"{first.reason}; no row holds a usable structure", first.line)


def report_rejections(rejections: Sequence[Rejection], monitor: Monitor) -> None:
    if rejections:
        first = rejections[0]
        rows = "1 structure row was" if len(rejections) == 1 else f"{len(rejections):,} structure rows were"
        monitor.notice(f"{rows} rejected. The first: {place(first.source, first.line)}: {first.reason}.")


def open_databases(
    paths: Sequence[Path], definition: FingerprintDefinition, monitor: Monitor, jobs: int | None
) -> DatabaseSet:
    """Tables, and databases made by other versions, are built once into the cache."""
    databases, rejections = [], []
    paths = [locate(path) for path in paths]
    for path in paths:
        database = Database(path, definition) if is_database_file(path) else None
        if database is None or database.is_stale:
            database, rejected = _open_through_cache(path, definition, monitor, jobs)
            rejections += rejected
        databases.append(database)
    names = ["the starter database" if path == STARTER_DATABASE else path.name for path in paths]
    return DatabaseSet(databases, names, rejections)


def structure_rows(
    paths: Sequence[Path], definition: FingerprintDefinition, monitor: Monitor
) -> Iterator[StructureRow]:
    for path in [locate(path) for path in paths]:
        if is_database_file(path):
            yield from Database(path, definition).stored_rows()
        else:
            yield from read_structures(path, monitor)


def _open_through_cache(
    path: Path, definition: FingerprintDefinition, monitor: Monitor, jobs: int | None
) -> tuple[Database, list[Rejection]]:
    checksums = [sha256(file) for file in sorted({source.path for source in find_sources(path)})]
    identity = json.dumps([checksums, recipe(definition), FORMAT_VERSION, READER_VERSION])
    cached = cache_folder() / "databases" / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.parquet"
    sidecar = cached.with_suffix(".json")
    # Whatever is wrong with a cached copy, building it again is the cure.
    with suppress(InputError, OSError, ValueError, TypeError, KeyError):
        kept = json.loads(sidecar.read_text(encoding="utf-8"))
        if kept["sha256"] == sha256(cached):
            for text in kept["notices"]:
                monitor.notice(text.replace(kept["path"], str(path)))
            rejections = [Rejection(*fields) for fields in kept["rejections"]]
            moved = [replace(one, source=one.source.replace(kept["path"], str(path))) for one in rejections]
            return Database(cached, definition), moved
    earlier = set(monitor.notices)
    rejections = build_database([path], cached, definition, monitor, jobs).rejections
    kept = {
        "path": str(path),
        "sha256": sha256(cached),
        "notices": [text for text in monitor.notices if text not in earlier],
        "rejections": [astuple(rejection) for rejection in rejections],
    }
    write_text(sidecar, json.dumps(kept))
    return Database(cached, definition), rejections

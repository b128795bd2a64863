"""Opening anything that a user passes as a database."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import built_database
from mkl_sop.databases.candidates import Candidate, Rejection, merge_duplicates
from mkl_sop.databases.store import FORMAT_VERSION, Database, is_database_file, recipe
from mkl_sop.io.catalogue import STARTER_DATABASE, locate
from mkl_sop.io.provenance import check_unchanged, checksums
from mkl_sop.io.structures.formats import READER_VERSION
from mkl_sop.support.cache import build_once, cache_path
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers


@dataclass(frozen=True)
class DatabaseSet:
    """The databases of one run, searched as one. The earliest that holds a structure gives its id."""

    databases: list[Database]
    names: list[str]
    rejections: list[Rejection]
    origins: dict[Path, str] = field(default_factory=dict)
    """By a database's path, the origin that its candidates gain."""

    def as_origins(self) -> "DatabaseSet":
        """Return a copy whose candidates get an origin, "in NAME", for each database that holds them."""
        origins = {}
        for place, (database, name) in enumerate(zip(self.databases, self.names, strict=True), 1):
            origins[database.path] = f"in {name}" + f" (--db number {place})" * (self.names.count(name) > 1)
        return replace(self, origins=origins)

    def within(self, low: float, high: float, charge: int | None = None) -> list[Candidate]:
        """Return the merged candidates of all databases from `low` to `high` Da, of `charge` if given."""
        found = [self._labelled(own.within(low, high, charge), own.path) for own in self.databases]
        is_merged = len(self.databases) == 1 and self.databases[0].is_standardised
        return found[0] if is_merged else merge_duplicates(*found)

    def _labelled(self, candidates: list[Candidate], path: Path) -> list[Candidate]:
        if origin := self.origins.get(path):
            return [replace(own, origins=(*own.origins, origin)) for own in candidates]
        return candidates


def open_databases(
    paths: Sequence[Path],
    definition: FingerprintDefinition,
    monitor: Monitor,
    workers: Workers,
    count_column: str | None = None,
) -> DatabaseSet:
    """Open built databases, structure files and the names of fetched data sets as one set.

    A structure file is built once into the cache. So is a database whose fingerprints were made with another
    standardiser, definition or RDKit, from its SMILES, so an old database still works. The candidates of a
    table that has the `count_column` get its values as their counts.
    """
    databases, rejections = [], []
    paths = [locate(path) for path in paths]
    for path in paths:
        database = Database(path, definition) if is_database_file(path) else None
        if database is None or database.is_stale:
            database, rejected = _open_through_cache(path, definition, monitor, workers, count_column)
            rejections += rejected
        databases.append(database)
    names = ["the starter database" if path == STARTER_DATABASE else path.name for path in paths]
    return DatabaseSet(databases, names, rejections)


def _open_through_cache(
    path: Path,
    definition: FingerprintDefinition,
    monitor: Monitor,
    workers: Workers,
    count_column: str | None,
) -> tuple[Database, list[Rejection]]:
    sources = {path: checksums(path)}
    identity = [sources[path], recipe(definition), FORMAT_VERSION, READER_VERSION, count_column]
    cached = cache_path("databases", identity).with_suffix(".parquet")

    def build() -> list[tuple[Any, ...]]:
        with built_database(
            [path], cached, definition, monitor, workers, resume=None, count_column=count_column
        ) as built:
            check_unchanged(sources)
            return list(map(astuple, built.rejections()))

    rejections = [Rejection(*fields) for fields in build_once([cached], build, path, monitor)]
    return Database(cached, definition), rejections

"""Opening a file of reference spectra, through the cache."""

from dataclasses import dataclass
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.candidates import merge_duplicates
from mkl_sop.databases.store import Database, recipe, write_database
from mkl_sop.io.catalogue import locate
from mkl_sop.io.provenance import check_unchanged, checksums
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from, centroided
from mkl_sop.libraries.annotations import Annotations
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.references import read_references
from mkl_sop.support.cache import build_once, cache_path
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

# Part of the key of cached indices: raise it when a library may be read, cleaned or stored differently.
_INDEX_VERSION = 4


@dataclass(frozen=True)
class SpectralLibrary:
    """An open library: the index of its spectra, and a database of its structures as candidates."""

    index: ReferenceIndex
    structures: Database
    holds_standards: bool = False
    """Whether it was measured by the user's own chromatographic method, so that its retention times count."""
    time_factor: float = 1.0
    """The factor that corrects its retention times, if they were read in the wrong unit."""


def open_library(
    path: Path,
    annotations: Path | None,
    definition: FingerprintDefinition,
    monitor: Monitor,
    *,
    holds_standards: bool = False,
) -> SpectralLibrary:
    """Open a file of reference spectra, or a fetched one by name. The first use indexes it in the cache.

    `annotations` is a table that gives structures to the spectra that state none.
    """
    path = locate(path)
    sources = {own: checksums(own) for own in (path, *([annotations] if annotations else []))}
    identity = [*sources.values(), recipe(definition), _INDEX_VERSION]
    stem = cache_path("libraries", identity)
    database, *index = (stem.with_suffix(suffix) for suffix in (".parquet", ".references", ".peaks"))

    def build() -> int:
        blocks = centroided(blocks_from([path], MetadataDefaults(), monitor))
        if annotations:
            blocks = Annotations(annotations, definition, monitor).join(blocks)
        references = read_references(monitor.track(blocks, f"Indexing {path.name}"), definition, monitor)
        check_unchanged(sources)
        if not references.spectra:
            raise InputError(path, "has no MS2 spectrum with a precursor and fragment peaks")
        ReferenceIndex.of(references.spectra).write(index)
        write_database(database, merge_duplicates(references.candidates.values()), definition)
        return sum(reference.retention_time is None for reference, _ in references.spectra)

    untimed = build_once([database, *index], build, path, monitor)
    if holds_standards and untimed:
        monitor.notice(
            f"Of the standards in {path}, {untimed:,} state no retention time, so they cannot give level 1."
        )
    return SpectralLibrary(ReferenceIndex.read(index), Database(database, definition), holds_standards)

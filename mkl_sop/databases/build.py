"""Building a database, in flat memory and so that it can be resumed."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import partial
from importlib.metadata import version
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.formula import HYDROGEN, parse_formula
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import (
    ROWS_PER_TASK,
    Candidate,
    Rejection,
    merge_duplicates,
    separate,
    to_candidate,
)
from mkl_sop.databases.store import FORMAT_VERSION, Database, is_database_file, recipe, write_database
from mkl_sop.io.catalogue import locate
from mkl_sop.io.provenance import check_unchanged, checksums
from mkl_sop.io.structures.counts import with_counts
from mkl_sop.io.structures.formats import READER_VERSION, read_structures
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.support.errors import InputError, place
from mkl_sop.support.files import check_writable
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, batches
from mkl_sop.support.scratch import sorted_on_disk
from mkl_sop.support.task_store import UnfinishedRun, stored_results, unfinished_run

_STAGE = "standardising"


@dataclass
class Build:
    """The outcome of a build: how many rows were read and rejected, and how many structures were stored."""

    store: UnfinishedRun
    rows: int = 0
    rejected: int = 0
    structures: int = 0

    def rejections(self) -> Iterator[Rejection]:
        """Yield the rejected rows, which are read back from the build's work folder."""
        if self.rejected:
            yield from (Rejection(*row) for _, rejected in self.store.finished(_STAGE) for row in rejected)


@contextmanager
def built_database(
    paths: Sequence[Path],
    out: Path,
    definition: FingerprintDefinition,
    monitor: Monitor,
    workers: Workers,
    *,
    resume: bool | None = False,
    count_column: str | None = None,
) -> Iterator[Build]:
    """Standardise and merge the structures in `paths`, write the database `out`, and yield the `Build`.

    The database is complete when the `with` block is entered. Its rejected rows can be read until the block
    ends. Built databases may be among the inputs, which merges them. With `resume=None`, a stopped build goes
    on if its inputs are unchanged, and starts again if not.
    """
    check_writable(out)
    sources = {locate(path): checksums(locate(path)) for path in paths}
    identity = {
        "version": [version("mkl-sop"), FORMAT_VERSION, READER_VERSION, ROWS_PER_TASK],
        "fingerprint or RDKit": recipe(definition),
        "inputs": [[str(path), sources[locate(path)]] for path in paths],
    }
    with unfinished_run(out.with_name(f".{out.name}.unfinished"), _STAGE) as store:
        store.open(identity, resume, monitor)
        rows = structure_rows(paths, definition, monitor, count_column)
        build, tasks = Build(store), batches(rows, ROWS_PER_TASK)
        results = stored_results(partial(_standardise, definition), tasks, workers, _STAGE, [store])
        standardised = monitor.track(_counted(results, build), f"Standardising {paths[0].name}")
        by_heavy_atoms = sorted_on_disk(standardised)
        first = next(by_heavy_atoms, None)
        # After either of these faults, the work is not worth keeping.
        held_work, store.holds_work = store.holds_work, False
        check_unchanged(sources)
        if first is None:
            raise no_usable_structure(paths[0], build.rejections())
        store.holds_work = held_work
        with monitor.step("Merging and sorting"):
            by_mass = sorted_on_disk(_merged(chain([first], by_heavy_atoms)))
            merged = (_from_text(text) for _, text in by_mass)
            build.structures = write_database(
                out, merged, definition, store.folder, with_counts=bool(count_column)
            )
        yield build


def no_usable_structure(path: Path, rejections: Iterable[Rejection]) -> InputError:
    """Return the error for a file that gave no structure, with the first rejected row's reason, if any."""
    if (first := next(iter(rejections), None)) is None:
        return InputError(path, "holds no structures")
    return InputError(first.source, f"{first.reason}; no row holds a usable structure", first.line)


def report_rejections(rejections: Iterable[Rejection], monitor: Monitor) -> None:
    """Give one notice with the number of rejected rows and the first one's place and reason, if any."""
    remaining = iter(rejections)
    if first := next(remaining, None):
        count = 1 + sum(1 for _ in remaining)
        rows = "1 structure row was" if count == 1 else f"{count:,} structure rows were"
        monitor.notice(f"{rows} rejected. The first: {place(first.source, first.line)}: {first.reason}.")


def structure_rows(
    paths: Sequence[Path],
    definition: FingerprintDefinition,
    monitor: Monitor,
    count_column: str | None = None,
) -> Iterator[StructureRow]:
    """Yield the rows of structure files and built databases in turn, not yet standardised."""
    for path in [locate(path) for path in paths]:
        if is_database_file(path):
            yield from Database(path, definition).stored_rows()
        else:
            yield from with_counts(read_structures(path, monitor, with_fields=True), count_column, monitor)


def _standardise(definition: FingerprintDefinition, rows: list[StructureRow]) -> tuple[list[Any], list[Any]]:
    """Return the rows' candidates, as pairs of a sort key and JSON text, and their rejections as tuples.

    The key is the formula of the heavy atoms, which all duplicates of a structure share.
    """
    candidates, rejections = separate(to_candidate(row, definition) for row in rows)
    formulas = (candidate.structure.formula for candidate in candidates)
    families = (str(formula - HYDROGEN * formula["H"]) for formula in formulas)
    return list(zip(families, map(_as_text, candidates), strict=True)), list(map(astuple, rejections))


def _counted(results: Iterable[Any], build: Build) -> Iterator[tuple[str, str]]:
    for candidates, rejections in results:
        build.rows += len(candidates) + len(rejections)
        build.rejected += len(rejections)
        yield from candidates


def _merged(by_heavy_atoms: Iterable[tuple[str, str]]) -> Iterator[tuple[float, str]]:
    for _, family in groupby(by_heavy_atoms, lambda pair: pair[0]):
        for candidate in merge_duplicates(_from_text(text) for _, text in family):
            yield candidate.structure.formula.mass, _as_text(candidate)


def _as_text(candidate: Candidate) -> str:
    structure = candidate.structure
    names = structure.smiles, structure.inchikey, structure.tautomer_key
    arrays = structure.fingerprint.bits.astype("<u4"), structure.fingerprint.counts
    packed = (array.tobytes().hex() for array in arrays)
    return json.dumps([*names, str(structure.formula), structure.charge, *packed, *candidate.labels()])


def _from_text(text: str) -> Candidate:
    smiles, inchikey, tautomer_key, formula, charge, bits, counts, *labels = json.loads(text)
    fingerprint = Fingerprint(
        np.frombuffer(bytes.fromhex(bits), "<u4"), np.frombuffer(bytes.fromhex(counts), np.uint8)
    )
    structure = Structure(smiles, inchikey, tautomer_key, parse_formula(formula), charge, fingerprint)
    return Candidate.with_labels(structure, labels)

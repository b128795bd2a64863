"""The database file, and searching it by mass.

A database of format 2 is a Parquet file with one row for each 2D structure. Rows are sorted by `mass` and
stored in row groups of 2,048, so a search reads only the groups in its mass window. Pages are compressed with
zstd and have checksums. The columns are, in this order:
- `mass` (float64): the monoisotopic mass of `formula` in Da, not corrected for a charge.
- `formula` (string): in Hill order, without the charge.
- `smiles` (string): the standardised structure.
- `id`, `name` (string): from the source's row, or empty.
- `altered` (bool): whether that row was a salt or an ion that standardisation changed.
- `other_ids` (list of string): the ids of the other rows that had this structure.
- `origins` (list of string): what the sources say about the structure; see `Candidate.origins`.
- `charge` (int16): the permanent charge.
- `inchikey` (string): without stereochemistry.
- `tautomer_key` (string): the canonical tautomer's first InChIKey block, or empty if that of `inchikey` is
  the same.
- `bits` (list of uint32), `counts` (list of uint8): the fingerprint's sorted substructure codes, and how
  often each occurs. A file without fingerprints, such as the starter database, lacks both columns. A
  fingerprint is then computed when its row is used.
- `prior_count` (float64): the value of the column that `--prior` names. Only a copy in the cache has it.

The schema's metadata key `mkl-sop-database` holds a JSON object with `format_version` and `recipe`. The
recipe has `standardiser` (its version), `fingerprint` (the definition, or null) and `rdkit` (its version).

Format 1 is still read. It lacks `other_ids` and `origins`, so it gives one id for each structure until it is
built again from its tables. Without fingerprints it also lacks `charge`, `inchikey` and `tautomer_key`. A
format newer than `FORMAT_VERSION` is refused.
"""

import json
import os
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.structures import RDKIT_VERSION, STANDARDISER_VERSION, Structure, scored_form
from mkl_sop.databases.candidates import Candidate, to_candidate
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.support.errors import InputError, ParseError, first_line
from mkl_sop.support.files import atomic_path, check_readable, leading_bytes
from mkl_sop.support.parallel import batches

FORMAT_VERSION = 2
_METADATA_KEY = b"mkl-sop-database"
# Only a copy in the cache has this column.
_PRIOR_COUNT = "prior_count"
# Format 1 lacks these columns.
_LIST_COLUMNS = ("other_ids", "origins")
# Format 1 has these columns only if it has fingerprints.
_KEY_COLUMNS = ("charge", "inchikey", "tautomer_key")
_ROWS_PER_GROUP = 2048
_SIGNED_BYTES = 2**20
_CACHED_GROUPS = 128
_CACHED_CANDIDATES = 50_000


def recipe(definition: FingerprintDefinition | None) -> dict[str, Any]:
    """Return what decides a database's content besides its rows: standardiser, fingerprint and RDKit."""
    fingerprint = definition.described() if definition else None
    return {"standardiser": STANDARDISER_VERSION, "fingerprint": fingerprint, "rdkit": RDKIT_VERSION}


def is_database_file(path: Path) -> bool:
    """Return whether it is a Parquet file, which is opened as a database and not read as a table."""
    return path.is_file() and leading_bytes(path, 4) == b"PAR1"


def is_own_database(path: Path) -> bool:
    """Return whether it is a database that mkl-sop wrote, and not a user's own Parquet file."""
    try:
        with pa.OSFile(os.fsencode(path)) as stream:
            return _METADATA_KEY in (pq.read_schema(stream).metadata or {})
    except (pa.ArrowException, OSError, ValueError):
        return False


def write_database(
    path: Path,
    candidates: Iterable[Candidate],
    definition: FingerprintDefinition | None,
    work_folder: Path | None = None,
    *,
    with_counts: bool = False,
) -> int:
    """Write candidates, which must be merged and in order of mass, and return their number.

    With `definition=None` no fingerprints are stored, so the file is small but slower to search.
    `with_counts` adds the column `prior_count`. The file appears at `path` only once it is whole.
    """
    header = {"format_version": FORMAT_VERSION, "recipe": recipe(definition)}
    schema, count = (
        _table([], definition, with_counts).schema.with_metadata({_METADATA_KEY: json.dumps(header)}),
        0,
    )
    # pyarrow would take some paths for addresses, and cannot encode others.
    with (
        atomic_path(path, work_folder) as unfinished,
        unfinished.open("wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            compression="zstd",
            compression_level=6 if definition else 19,
            use_dictionary=False,
            write_statistics=["mass"],
            write_page_checksum=True,
        ) as writer,
    ):
        for group in batches(candidates, _ROWS_PER_GROUP):
            writer.write_table(_table(group, definition, with_counts))
            count += len(group)
    return count


def _table(
    candidates: Sequence[Candidate], definition: FingerprintDefinition | None, with_counts: bool
) -> Any:
    structures = [candidate.structure for candidate in candidates]
    columns = {
        "mass": pa.array([structure.formula.mass for structure in structures], pa.float64()),
        "formula": pa.array([str(structure.formula) for structure in structures], pa.string()),
        "smiles": pa.array([structure.smiles for structure in structures], pa.string()),
        "id": pa.array([candidate.id for candidate in candidates], pa.string()),
        "name": pa.array([candidate.name for candidate in candidates], pa.string()),
        "altered": pa.array([candidate.altered for candidate in candidates], pa.bool_()),
    }
    for name in _LIST_COLUMNS:
        columns[name] = pa.array([getattr(own, name) for own in candidates], pa.list_(pa.string()))
    columns |= {
        "charge": pa.array([structure.charge for structure in structures], pa.int16()),
        "inchikey": pa.array([structure.inchikey for structure in structures], pa.string()),
        # It is left empty where it is the InChIKey's first block, as it mostly is.
        "tautomer_key": pa.array(
            [own.tautomer_key.replace(own.block, "") for own in structures], pa.string()
        ),
    }
    if definition:
        columns |= {
            "bits": pa.array([structure.fingerprint.bits for structure in structures], pa.list_(pa.uint32())),
            "counts": pa.array(
                [structure.fingerprint.counts for structure in structures], pa.list_(pa.uint8())
            ),
        }
    if with_counts:
        columns[_PRIOR_COUNT] = pa.array([candidate.count for candidate in candidates], pa.float64())
    return pa.table(columns)


class _Group:
    """One row group. Its cells become Python objects only when a row is used."""

    def __init__(self, table: Any) -> None:
        self._columns = {name: table[name].combine_chunks() for name in table.column_names}
        self.masses = self._columns["mass"].to_numpy()
        if "charge" in self._columns:
            self.charges = self._columns["charge"].to_numpy()
        if "bits" in self._columns:
            self._starts = self._columns["bits"].offsets.to_numpy()
            self._bits, self._counts = (self._columns[name].values.to_numpy() for name in ("bits", "counts"))

    def cells(self, offset: int, *names: str) -> list[Any]:
        return [self._columns[name][offset].as_py() for name in names]

    def lists(self, offset: int) -> dict[str, Any]:
        return {name: tuple(self.cells(offset, name)[0]) for name in _LIST_COLUMNS if name in self._columns}

    def candidate(self, offset: int, definition: FingerprintDefinition) -> Candidate:
        smiles, inchikey, tautomer_key, formula, row_id, name, altered = self.cells(
            offset, "smiles", "inchikey", "tautomer_key", "formula", "id", "name", "altered"
        )
        if "bits" in self._columns:
            own = slice(self._starts[offset], self._starts[offset + 1])
            fingerprint = Fingerprint(self._bits[own].copy(), self._counts[own].copy())
        else:
            fingerprint = definition.compute(scored_form(smiles))
        keys = inchikey, tautomer_key or inchikey[:14]
        structure = Structure(smiles, *keys, parse_formula(formula), int(self.charges[offset]), fingerprint)
        (count,) = self.cells(offset, _PRIOR_COUNT) if _PRIOR_COUNT in self._columns else (0.0,)
        return Candidate(structure, row_id, name, altered, count=count, **self.lists(offset))


class Database:
    """An open database file. It finds a mass range by bisection, and reads only the row groups in it."""

    def __init__(self, path: Path, definition: FingerprintDefinition) -> None:
        self.path, self.definition = path, definition
        check_readable(path)
        with _reading(self.path):
            stream = pa.OSFile(os.fsencode(path))
            self._file = pq.ParquetFile(stream, page_checksum_verification=True)
            # The end of the file lists each group's sizes and masses.
            tail = min(stream.size(), _SIGNED_BYTES)
            self._signature = stream.size(), zlib.crc32(stream.read_at(tail, stream.size() - tail))
            header = self._read_header()
            self.recipe: dict[str, Any] = header["recipe"]
            sizes = [
                self._file.metadata.row_group(index).num_rows for index in range(self._file.num_row_groups)
            ]
            self._check_footer(sum(sizes), header["format_version"])
        self._group_starts = list(accumulate(sizes, initial=0))
        self._mass_range = cache(partial(_read_mass_range, self._file))
        self._group = lru_cache(_CACHED_GROUPS)(partial(_read_group, self._file))
        self._candidates: dict[int, Candidate | None] = {}

    def __len__(self) -> int:
        return int(self._group_starts[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.path, self.definition, self._signature)

    @property
    def has_fingerprints(self) -> bool:
        """Whether the file stores fingerprints. Otherwise each is computed when its row is used."""
        return self.recipe["fingerprint"] is not None

    @cached_property
    def is_standardised(self) -> bool:
        """Whether its rows are used as they are stored. Otherwise each is standardised when it is needed."""
        has_keys = "inchikey" in self._file.schema_arrow.names
        return has_keys and self.recipe["standardiser"] == STANDARDISER_VERSION

    @property
    def is_stale(self) -> bool:
        """Whether the stored fingerprints may differ from those that would be computed now."""
        return self.has_fingerprints and self.recipe != recipe(self.definition)

    def formulas(self) -> list[str]:
        """Return the formula of every row as text, in the order of the rows."""
        with _reading(self.path):
            return list(self._file.read(["formula"], use_threads=False)["formula"].to_pylist())

    def has_counts(self) -> bool:
        """Return whether any structure has a `prior_count` above 0."""
        with _reading(self.path):
            if _PRIOR_COUNT not in self._file.schema_arrow.names:
                return False
            return bool(self._file.read([_PRIOR_COUNT], use_threads=False)[0].to_numpy().any())

    def within(self, low: float, high: float, charge: int | None = None) -> list[Candidate]:
        """Return the structures from `low` to `high` Da. If `charge` is given, they must have that charge."""
        with _reading(self.path):
            rows = self._rows_within(low, high, charge)
        return [candidate for candidate in self.take(rows) if charge in (None, candidate.structure.charge)]

    def _rows_within(self, low: float, high: float, charge: int | None) -> list[int]:
        rows: list[int] = []
        groups = range(len(self._group_starts) - 1)
        first = bisect_left(groups, low, key=lambda index: self._mass_range(index)[1])
        last = bisect_right(groups, high, first, key=lambda index: self._mass_range(index)[0])
        for index in groups[first:last]:
            group = self._group(index)
            offsets = np.arange(group.masses.searchsorted(low), group.masses.searchsorted(high, "right"))
            if charge is not None and self.is_standardised:
                offsets = offsets[group.charges[offsets] == charge]
            elif charge:
                sign = "+" if charge > 0 else "-"
                offsets = offsets[[sign in group.cells(offset, "smiles")[0] for offset in offsets]]
            rows += (self._group_starts[index] + offsets).tolist()
        return rows

    def take(self, rows: Sequence[int]) -> list[Candidate]:
        """Return the candidates at these row numbers, leaving out any that can no longer be standardised."""
        with _reading(self.path):
            return [candidate for row in rows if (candidate := self._candidate(row))]

    def stored_rows(self) -> Iterator[StructureRow]:
        """Yield each row's SMILES, ids, name and origins as a table row, to be standardised anew."""
        with _reading(self.path):
            yield from map(self._stored_row, range(len(self)))

    def _candidate(self, row: int) -> Candidate | None:
        if row not in self._candidates:
            if len(self._candidates) >= _CACHED_CANDIDATES:
                self._candidates.clear()
            group, offset = self._locate(row)
            outcome = (
                group.candidate(offset, self.definition)
                if self.is_standardised
                else to_candidate(self._stored_row(row), self.definition)
            )
            self._candidates[row] = outcome if isinstance(outcome, Candidate) else None
        return self._candidates[row]

    def _stored_row(self, row: int) -> StructureRow:
        group, offset = self._locate(row)
        row_id, name, smiles = group.cells(offset, "id", "name", "smiles")
        return StructureRow(str(self.path), None, row_id, name, (smiles,), **group.lists(offset))

    def _locate(self, row: int) -> tuple[_Group, int]:
        index = bisect_right(self._group_starts, row) - 1
        return self._group(index), row - self._group_starts[index]

    def _check_footer(self, rows: int, format_version: int) -> None:
        """Raise `ValueError` unless the footer lists the expected columns and number of rows.

        The pages have checksums, but the footer that describes them has none.
        """
        has_counts = _PRIOR_COUNT in self._file.schema_arrow.names
        expected = _table([], self.definition if self.has_fingerprints else None, has_counts).column_names
        if format_version == 1:
            later = _LIST_COLUMNS + _KEY_COLUMNS * (not self.has_fingerprints)
            expected = [name for name in expected if name not in later]
        if self._file.schema_arrow.names != expected or rows != self._file.metadata.num_rows:
            raise ValueError("its footer is inconsistent")

    def _read_header(self) -> dict[str, Any]:
        stored = (self._file.schema_arrow.metadata or {}).get(_METADATA_KEY)
        if stored is None:
            raise InputError(self.path, "is a Parquet file, but not a database made by `mkl-sop db build`")
        header: dict[str, Any] = json.loads(stored)
        if header["format_version"] > FORMAT_VERSION:
            cause = f"has database format {header['format_version']}, from a newer mkl-sop; please upgrade"
            raise InputError(self.path, cause)
        return header


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ParseError,
    ) as error:
        cause = f"the database is cut short or damaged; delete it and build it again ({first_line(error)})"
        raise InputError(path, cause) from error


def _read_columns(file: Any, index: int, names: list[str] | None = None) -> Any:
    table = file.read_row_group(index, columns=names, use_threads=False)
    if len(table) != file.metadata.row_group(index).num_rows:
        raise ValueError(f"row group {index} is not as the footer describes it")
    return table


def _read_group(file: Any, index: int) -> _Group:
    return _Group(_read_columns(file, index))


def _read_mass_range(file: Any, index: int) -> tuple[float, float]:
    """A row group's least and greatest mass. The footer states them too, but without a checksum."""
    masses = _read_columns(file, index, ["mass"])["mass"]
    return masses[0].as_py(), masses[-1].as_py()


def _reopened(path: Path, definition: FingerprintDefinition, signature: tuple[int, int]) -> Database:
    """Open a database again in a worker process, and fail if another file has taken its place."""
    database = Database(path, definition)
    if database._signature != signature:
        raise InputError(path, "is not the database that the run began with")
    return database

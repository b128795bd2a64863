"""Quantification tables: each feature's area in each sample. Any table with m/z, time and areas is one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.io.sources import Source, find_sources
from mkl_sop.io.tables import headers
from mkl_sop.io.tables.headers import ADDUCT_KEYS, MASS_OR_MZ_KEY, NEUTRAL_MASS_KEYS, TimeColumn
from mkl_sop.io.tables.ion_identities import IDENTITY_KEYS
from mkl_sop.io.tables.numbers import DecimalSigns
from mkl_sop.io.tables.rows import InputTable, Row, find_table, report_other_sheets
from mkl_sop.io.tables.sample_columns import ColumnContents, SampleColumn, marked_samples, unmarked_samples
from mkl_sop.io.tables.sections import find_section
from mkl_sop.io.values import is_blank, parse_number
from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import InputError, ParseError, place, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import counted, some_of

_FIRST_ROWS, _SAMPLES_NAMED = 40, 40
_SUMMARY = re.compile(r"(?:grand |sub)?totals?|sums?|summe|gesamt\w*|mean|average|median|count", re.I)


@dataclass(frozen=True, eq=False)
class QuantityRow:
    """One feature of a quantification table, with its area in each sample."""

    line: int
    id: str
    """The feature's id, or its running number from 1 if the table has no ids."""
    mz: float
    retention_time: float | None
    """In seconds."""
    areas: Floats
    """One area for each sample. A missing one is NaN."""
    fields: dict[str, str]
    """The cells about the feature's adduct and ion identity, by plain key."""
    neutral_mass: float | None = None
    """Set if the table has no m/z column, but a mass that may be neutral.

    `mz` is then computed from the row's adduct. Without an adduct, it equals this mass.
    """

    @property
    def adduct(self) -> str:
        """The adduct as the table writes it, or "" if there is none."""
        text = next((self.fields[key] for key in ADDUCT_KEYS if key in self.fields), "")
        return text.removeprefix("ION=")


@dataclass(frozen=True, eq=False)
class QuantityTable:
    """An opened quantification table. Its `rows` are read lazily, and only once."""

    name: str
    samples: list[SampleColumn]
    rows: Iterator[QuantityRow]
    times: TimeColumn


def has_masses_and_times(keys: Sequence[str]) -> bool:
    """Return whether the plain keys name a column of m/z values or masses, and one of retention times."""
    has_masses = headers.mz_columns(keys) or not {MASS_OR_MZ_KEY, *NEUTRAL_MASS_KEYS}.isdisjoint(keys)
    return bool(has_masses and headers.time_columns(keys))


def read_quantities(path: Path, monitor: Monitor) -> QuantityTable:
    """Open a quantification table, find its samples, and leave out summary rows such as "Total".

    The file is read several times, because it takes all rows to find the ids, samples and decimal sign.
    """
    source, *others = find_sources(path)
    if others:
        raise InputError(path, "holds several files; give the quantification table itself")
    table, samples = _opened(source)
    report_other_sheets(source, table, monitor)
    reader = _RowReader(source, table)
    contents, count = ColumnContents(table), 0
    for row in table.rows:
        if label := reader.summary_label(row):
            monitor.notice(
                f"{place(str(source), row.line)}: the row {quoted(label)} is no feature, and is left out."
            )
        else:
            count += 1
            contents.observe(row)
            reader.observe(row)
    if not count:
        raise InputError(str(source), "holds no features")
    if not samples and (samples := unmarked_samples(table, contents)):
        names = some_of([sample.name for sample in samples], _SAMPLES_NAMED)
        monitor.notice(f"{source} has the areas of {counted(len(samples), 'sample')}: {names}.")
    if not samples:
        raise InputError(
            str(source), "has m/z values and times, but is without any sample's areas or heights"
        )
    return QuantityTable(str(source), samples, reader.rows(_opened(source)[0], samples), reader.times)


def _opened(source: Source) -> tuple[InputTable, list[SampleColumn]]:
    """Return the table and the sample columns that its headers or metadata mark, which may be none."""
    if section := find_section(source):
        table, samples = section
    elif found := find_table(source, has_masses_and_times):
        table = _with_row_names(found)
        samples = marked_samples(table)
    if not (section or found) or not has_masses_and_times(table.keys):
        cause = "is not a quantification table: it needs a column of m/z values and one of retention times"
        raise InputError(str(source), f"{cause}, with headers such as mz and rt")
    return table, samples


def _with_row_names(table: InputTable) -> InputTable:
    """Add an empty first header if the rows are one cell wider, as R's write.table writes row names."""
    first = list(islice(table.rows, _FIRST_ROWS))
    rows: Iterator[Row] = chain(first, table.rows)
    if table.columns(headers.ID_KEYS) or not all(
        row.problem and len(row.cells) == len(table.header) + 1 for row in first
    ):
        return replace(table, rows=rows)
    width = len(table.header) + 1
    rows = (replace(row, problem=None) if len(row.cells) == width else row for row in rows)
    return replace(table, header=["", *table.header], rows=rows)


class _RowReader:
    """Turns a table's rows into features. Pass every row to `observe` before calling `rows`."""

    def __init__(self, source: Source, table: InputTable) -> None:
        self._source, keys = source, table.keys
        of_mz = headers.mz_columns(keys)
        self._is_mz = bool(of_mz)
        self._mass = (of_mz or table.columns([MASS_OR_MZ_KEY, *NEUTRAL_MASS_KEYS]))[0]
        self.times = headers.time_columns(keys)[0]
        self._id = table.column(headers.ID_KEYS)
        possible = [own for own in table.columns(headers.POSSIBLE_ID_KEYS) if own == 0 or keys[own]]
        self._possible_ids = {column: set[str]() for column in possible if self._id is None}
        self._about_ion = {
            key: column for column, key in enumerate(keys) if key in (*IDENTITY_KEYS, *ADDUCT_KEYS)
        }

    def summary_label(self, row: Row) -> str:
        """Return the label, such as "Total", of a summary row that a user added, or "" for other rows."""
        return next(filter(_SUMMARY.fullmatch, map(row.cell, (0, self._id, self._mass))), "")

    def observe(self, row: Row) -> None:
        """Rule out as the id column any column in which this row's cell is empty or repeated."""
        for column, seen in list(self._possible_ids.items()):
            if row.cell(column) in seen or not row.cell(column):
                del self._possible_ids[column]
            seen.add(row.cell(column))

    def rows(self, table: InputTable, samples: Sequence[SampleColumn]) -> Iterator[QuantityRow]:
        id_column, lines = next(iter(self._possible_ids), self._id), dict[str, int]()
        signs = self._decimal_signs(samples)
        for row in (row for row in table.rows if not self.summary_label(row)):
            try:
                if row.problem or len(row.cells) <= samples[-1].column:
                    raise ParseError(
                        row.problem or f"{len(row.cells)} fields for {len(table.header)} columns"
                    )
                name = str(len(lines) + 1) if id_column is None else row.cell(id_column)
                if not name:
                    raise ParseError("the feature has no id")
                if lines.setdefault(name, row.line) != row.line:
                    raise ParseError(f"the id {quoted(name)} is in line {lines[name]} too")
                yield self._parsed(row, name, samples, signs)
            except ParseError as error:
                raise InputError(str(self._source), str(error), row.line) from error

    def _decimal_signs(self, samples: Sequence[SampleColumn]) -> DecimalSigns:
        signs = DecimalSigns()
        for row in (row for row in _opened(self._source)[0].rows if not self.summary_label(row)):
            signs.observe(row.cell(self._mass), is_mz=True)
            for column in (self.times.column, *(sample.column for sample in samples)):
                signs.observe(row.cell(column))
        return signs

    def _parsed(
        self, row: Row, name: str, samples: Sequence[SampleColumn], signs: DecimalSigns
    ) -> QuantityRow:
        mass, time = parse_number(row.cell(self._mass), "m/z"), row.cell(self.times.column)
        areas = [
            np.nan
            if is_blank(cell := row.cell(sample.column))
            else signs.read(cell, f"area in {sample.name}")
            for sample in samples
        ]
        # A thousand minutes is no retention time, so there the sign is a decimal one.
        read_time = parse_number if self.times.unit == headers.MINUTE else signs.read
        seconds = None if is_blank(time) else round(read_time(time, "retention time") * self.times.unit, 6)
        fields = {
            key: cell for key, column in self._about_ion.items() if not is_blank(cell := row.cell(column))
        }
        parsed = QuantityRow(
            row.line, name, mass, seconds, np.array(areas), fields, None if self._is_mz else mass
        )
        if not self._is_mz and parsed.adduct:
            with suppress(ParseError):
                return replace(parsed, mz=round(parse_adduct(parsed.adduct).mz(mass), 6))
        return parsed

"""Quantification tables: each feature's area in each sample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from mkl_sop.io.sources import Source, find_sources
from mkl_sop.io.tables.ion_identities import IDENTITY_KEYS
from mkl_sop.io.tables.rows import Row, Table, find_table
from mkl_sop.io.tables.sample_columns import LAYOUTS, Layout, SampleColumn
from mkl_sop.io.values import is_blank, parse_number, plain_key
from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import InputError, ParseError, quoted

ADDUCT_KEYS = ("bestion", "ionidentitiesionidentities", "adducttype", "adductionname", "adduct")
_FIRST_ROWS = 40


@dataclass(frozen=True, eq=False)
class QuantityRow:
    line: int
    id: str
    mz: float
    retention_time: float | None
    """In seconds."""
    areas: Floats
    """A missing one is NaN."""
    fields: dict[str, str]
    """What it says about its ion, by plain key."""

    @property
    def adduct(self) -> str:
        """As it is written."""
        text = next((self.fields[key] for key in ADDUCT_KEYS if key in self.fields), "")
        return text.removeprefix("ION=")


@dataclass(frozen=True, eq=False)
class QuantityTable:
    name: str
    samples: list[SampleColumn]
    rows: Iterator[QuantityRow]


def read_quantities(path: Path) -> QuantityTable:
    source, *others = find_sources(path)
    if others:
        raise InputError(path, "holds several files; give the quantification table itself")
    table = find_table(source, lambda keys: any(layout.fits(keys) for layout in LAYOUTS))
    if table is None:
        *programs, last = dict.fromkeys(layout.program for layout in LAYOUTS)
        cause = f"is not a quantification table of {', '.join(programs)} or {last}"
        raise InputError(str(source), f"{cause}: it has no columns of ids, m/z values and times")
    layout = next(layout for layout in LAYOUTS if layout.fits(list(map(plain_key, table.header))))
    first = list(islice(table.rows, _FIRST_ROWS))
    if not first:
        raise InputError(str(source), "holds no features")
    rows: Iterable[Row] = chain(first, table.rows)
    if not layout.ids and all(len(row.cells) == len(table.header) + 1 for row in first):
        # R's write.table gives the column of row names no header.
        table = replace(table, header=["", *table.header])
        rows = (replace(row, problem=None) if len(row.cells) == len(table.header) else row for row in rows)
    if not (samples := layout.samples(table, first)):
        raise InputError(str(source), f"is a table of {layout.program} without any sample's areas or heights")
    return QuantityTable(str(source), samples, _parsed(source, table, layout, samples, rows))


def _parsed(
    source: Source, table: Table, layout: Layout, samples: list[SampleColumn], rows: Iterable[Row]
) -> Iterator[QuantityRow]:
    id_column = table.column(layout.ids) if layout.ids else _xcms_id_column(table)
    mz_column, time_column = table.column(layout.mz), table.column(layout.times)
    keys = list(map(plain_key, table.header))
    about_ion = {key: column for column, key in enumerate(keys) if key in (*IDENTITY_KEYS, *ADDUCT_KEYS)}
    lines: dict[str, int] = {}
    for row in rows:
        try:
            if row.problem or len(row.cells) <= samples[-1].column:
                raise ParseError(row.problem or f"{len(row.cells)} fields for {len(table.header)} columns")
            name = str(len(lines) + 1) if id_column is None else row.cell(id_column)
            if not name:
                raise ParseError("the feature has no id")
            if lines.setdefault(name, row.line) != row.line:
                raise ParseError(f"the id {quoted(name)} is in line {lines[name]} too")
            mz, time = row.cell(mz_column), row.cell(time_column)
            # The m/z shows the decimal sign, so the other sign in an area only groups its digits.
            grouping = "," if "." in mz else "." if "," in mz else " "
            areas = [_area(row.cells[sample.column].replace(grouping, ""), sample) for sample in samples]
            yield QuantityRow(
                row.line,
                name,
                parse_number(mz, "m/z"),
                None
                if is_blank(time)
                else round(parse_number(time, "retention time") * layout.seconds_per_unit, 6),
                np.array(areas),
                {
                    key: row.cell(column)
                    for key, column in about_ion.items()
                    if not is_blank(row.cell(column))
                },
            )
        except ParseError as error:
            raise InputError(str(source), str(error), row.line) from error


def _xcms_id_column(table: Table) -> int | None:
    """Without any, a feature's id is its row's number."""
    named = table.column(["rownames", "featureid", "name", "id"])
    return 0 if named is None and not plain_key(table.header[0]).startswith("mz") else named


def _area(text: str, sample: SampleColumn) -> float:
    return np.nan if is_blank(text) else parse_number(text, f"area in {sample.name}")

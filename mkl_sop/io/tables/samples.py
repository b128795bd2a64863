"""Sample metadata: a row for each file, with any further columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mkl_sop.io.sources import find_sources
from mkl_sop.io.tables.rows import find_table, report_other_sheets
from mkl_sop.io.values import is_blank
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

# Plain keys, in order of preference.
_NAME_KEYS = (
    *("filename", "filenames", "file", "datafile", "rawfile", "rawdatafile", "filepath"),
    *("samplename", "sample", "samples", "sampleid", "name"),
)


@dataclass(frozen=True)
class SampleRow:
    """One sample's row in a metadata table."""

    line: int
    names: Sequence[str]
    """Every name that the row gives the sample, file names first."""
    attributes: dict[str, str]
    """The other cells by their headers, without the prefix ATTRIBUTE_ that GNPS asks for."""


def read_sample_rows(path: Path, monitor: Monitor) -> list[SampleRow]:
    """Return the rows of a metadata table. A damaged row, or one without a name, is an error."""
    source, *others = find_sources(path)
    if others:
        raise InputError(path, "holds several files; give the table of samples itself")
    table = find_table(source, lambda keys: any(key in keys for key in _NAME_KEYS))
    if table is None:
        raise InputError(str(source), "has no column of the samples' names, such as filename or sample")
    report_other_sheets(source, table, monitor)
    rows, name_columns = [], table.columns(_NAME_KEYS)
    for row in table.rows:
        names = list(filter(None, map(row.cell, name_columns)))
        if row.problem or not names:
            raise InputError(str(source), row.problem or "the sample has no name", row.line)
        attributes = {
            re.sub("(?i)^attribute_", "", title): ""
            if is_blank(row.cell(column)) and row.cell(column).lower() != "none"
            else row.cell(column)
            for column, title in enumerate(table.distinct_header)
            if table.header[column] and column not in name_columns
        }
        rows.append(SampleRow(row.line, names, attributes))
    if not rows:
        raise InputError(str(source), "holds no samples")
    return rows

"""Tables whose lines start with their section's name: mzTab-M, and OpenMS's consensus map as text."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from urllib.parse import unquote

from mkl_sop.io.sources import Source
from mkl_sop.io.tables.rows import InputTable, Row, rows_of
from mkl_sop.io.tables.sample_columns import SampleColumn
from mkl_sop.support.errors import InputError, quoted

_START = re.compile(r"^(?:MTD(?P<of_mztab>[\t,;])mzTab-version|#CONSENSUS(?P<of_openms>[\t,; ]))", re.M)

_MARKS = {
    *("MTD", "COM", "SMH", "SML", "SFH", "SMF", "SEH", "SME", "PRH", "PRT", "PEH", "PEP", "PSH", "PSM"),
    *("MAP", "CONSENSUS", "RUN", "PROTEIN", "PEPTIDE", "UNASSIGNEDPEPTIDE"),
}


def find_section(source: Source) -> tuple[InputTable, list[SampleColumn]] | None:
    """Return the feature table and samples of an mzTab-M or OpenMS file, or `None` for any other file."""
    if source.is_workbook or not (start := _START.search(source.head())):
        return None
    if start["of_mztab"]:
        table = _section(source, start["of_mztab"], "SFH", "SMF")
        return table, list(_assays(table))
    table = _section(source, start["of_openms"], "#CONSENSUS", "CONSENSUS")
    names = {f"intensity_{row.cell(1)}": row.cell(2) for row in table.above if row.cell(0) == "MAP"}
    samples = (
        SampleColumn(column, _file_name(names[title]))
        for column, title in enumerate(table.header)
        if title in names
    )
    return table, list(samples)


def _section(source: Source, delimiter: str, header_mark: str, row_mark: str) -> InputTable:
    """Return one section as a table, with the metadata rows before its first row as `above`."""
    header, above = None, []
    for row in _marked_rows(source, delimiter):
        if row.cell(0) == row_mark:
            break
        header = row.cells if row.cell(0) == header_mark else header
        above += [row] * (row.cell(0) in ("MTD", "MAP"))
    if header is None:
        raise InputError(
            str(source), f"has no table of features, whose header would start with {header_mark}"
        )
    # Empty cells at the end of a row may be left out.
    rows = (row for row in _marked_rows(source, delimiter) if row.cell(0) == row_mark)
    return InputTable(
        header, (Row(row.line, row.cells + [""] * (len(header) - len(row.cells))) for row in rows), above
    )


def _marked_rows(source: Source, delimiter: str) -> Iterator[Row]:
    """Yield all rows. A row of an unknown section may be a damaged feature, so it is an error."""
    for row in rows_of(source, delimiter):
        if (mark := row.cell(0)) not in _MARKS and not mark.startswith("#") and any(row.cells):
            raise InputError(str(source), f"starts with {quoted(mark)}, which names no section", row.line)
        yield row


def _assays(table: InputTable) -> Iterator[SampleColumn]:
    """Yield the sample column of each mzTab-M assay, with its study variable as its group."""
    metadata = {row.cell(1): row.cell(2) for row in table.above}
    group_of = {
        assay: metadata.get(key.removesuffix("-assay_refs"), "")
        for key, references in metadata.items()
        if key.startswith("study_variable[") and key.endswith("-assay_refs")
        for assay in re.findall(r"assay\[[0-9]+\]", references)
    }
    for column, title in enumerate(table.header):
        if title.startswith("abundance_assay["):
            assay = title.removeprefix("abundance_")
            run = metadata.get(f"{assay}-ms_run_ref", "").partition("|")[0].strip()
            name = metadata.get(assay) or _file_name(unquote(metadata.get(f"{run}-location", assay)))
            group = group_of.get(assay, "")
            yield SampleColumn(column, name, "" if group.lower() == "undefined" else group)


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name

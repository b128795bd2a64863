"""Which columns of a quantification table are samples."""

import re
from dataclasses import dataclass

from mkl_sop.io.tables.headers import LAST_BEFORE_SAMPLES, ONLY_AREA_KEYS, is_descriptive
from mkl_sop.io.tables.numbers import is_number
from mkl_sop.io.tables.rows import InputTable, Row
from mkl_sop.io.values import is_blank, plain_key

# Patterns of headers that mark a sample and capture its name. The first that matches any column is used.
_MARKED = [
    re.compile(pattern.replace("MEASURE", measure), re.I)
    for measure in ("area", "(?:height|intensity)")
    for pattern in (
        r"(.+?)(?: filtered)? Peak MEASURE",
        r"datafile:(.+):MEASURE",
        r"MEASURE: *(.+?)(?: \(F[0-9]+\))?",
    )
]
# Headings in a row above the header, each over the first column of its block.
_BLOCK_KEYS = ("normalisedabundance", "normalizedabundance", "rawabundance")


@dataclass(frozen=True)
class SampleColumn:
    """The column that holds one sample's areas, with the sample's name and experimental group."""

    column: int
    name: str
    group: str = ""
    kind: str = ""
    """The type of sample, such as Blank or QC, if the table states it."""


class ColumnContents:
    """Which of a table's columns hold areas, judged from their cells. Pass every row to `observe` first."""

    def __init__(self, table: InputTable) -> None:
        self._peaks = table.column(["npeaks"])
        width = len(table.header)
        self._numbers_less_texts, self._is_zero = [0] * width, [True] * width
        # XCMS counts each class's peaks after `npeaks`, and those counts never exceed it.
        self._end_of_counts = width if self._peaks is not None else 0

    def observe(self, row: Row) -> None:
        """Count the row's numbers and texts by column, and narrow down the columns of XCMS's peak counts."""
        for column, cell in enumerate(row.cells[: len(self._is_zero)]):
            if not is_blank(cell):
                self._numbers_less_texts[column] += 1 if is_number(cell) else -1
                self._is_zero[column] &= cell == "0"
        if self._peaks is not None and row.cell(self._peaks).isdecimal():
            column, left = self._peaks + 1, int(row.cell(self._peaks))
            while column < self._end_of_counts and row.cell(column).isdecimal():
                if (left := left - int(row.cell(column))) < 0:
                    break
                column += 1
            self._end_of_counts = column

    def holds_areas(self, column: int) -> bool:
        """Return whether the column has at least as many numbers as texts, and is no count of peaks."""
        is_count = column < self._end_of_counts and not self._is_zero[column]
        return self._numbers_less_texts[column] >= 0 and not is_count


def marked_samples(table: InputTable) -> list[SampleColumn]:
    """Return the columns that their headers, or the headings above those, mark as samples."""
    for pattern in _MARKED:
        matches = map(pattern.fullmatch, table.header)
        if found := [SampleColumn(column, match[1]) for column, match in enumerate(matches) if match]:
            return found
    return _under_a_heading(table) if len(table.above) > 1 else []


def unmarked_samples(table: InputTable, contents: ColumnContents) -> list[SampleColumn]:
    """Return the samples of a table whose headers do not mark them.

    They are the numeric columns with unknown headers, or else the table's one column of areas. Rows above the
    header may give each sample's class and type, and mark the columns of the classes' statistics.
    """
    labelled = {plain_key(next(filter(None, row.cells))): row for row in table.above}
    groups, kinds = (labelled.get(key, Row(0, [])) for key in ("class", "filetype"))
    start = max(table.columns(LAST_BEFORE_SAMPLES), default=-1) + 1
    found = [
        SampleColumn(column, name, groups.cell(column), kinds.cell(column))
        for column, name in enumerate(table.header)
        if column >= start
        and name
        # A name in another script has no plain key.
        and not (name.isascii() and is_descriptive(plain_key(name)))
        and contents.holds_areas(column)
        and not any(row.cell(column) in ("Average", "Stdev") for row in table.above)
    ]
    return found or [SampleColumn(column, "area") for column in table.columns(ONLY_AREA_KEYS)[:1]]


def _under_a_heading(table: InputTable) -> list[SampleColumn]:
    """Return the samples under Progenesis's heading of normalised, or else raw, abundances.

    A heading stands over the first of its columns, and so does each condition, in the row below.
    """
    blocks: dict[str, list[SampleColumn]] = {}
    heading = group = ""
    for column, name in enumerate(table.header):
        heading = plain_key(table.above[-2].cell(column)) or heading
        group = table.above[-1].cell(column) or group
        if plain_key(name).startswith("accepted"):
            break
        blocks.setdefault(heading, []).append(SampleColumn(column, name, group))
    return next((blocks[key] for key in _BLOCK_KEYS if key in blocks), [])

"""Delimited text and workbooks as numbered rows, with the delimiter and the header found by content."""

import csv
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from mkl_sop.io.sources import Source
from mkl_sop.io.values import plain_key
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError, first_line
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import some_of

_DELIMITERS = ("\t", ",", ";", "|", " ")
_SNIFFED_ROWS = 40
_LINES_IN_A_CELL = 1000
_INCHI_CONTINUES = re.compile(r"[0-9(),;*+?\-/.a-zHDT]+")


@dataclass(frozen=True)
class Row:
    """The cells of one row, its line number, and the reason if it does not fit the header."""

    line: int
    cells: list[str]
    problem: str | None = None

    def cell(self, column: int | None) -> str:
        """Return the cell's text, or "" if the column is `None` or beyond the row's end."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class InputTable:
    """A header and the rows below it. The rows are read lazily, and only once."""

    header: list[str]
    rows: Iterator[Row]
    above: Sequence[Row] = ()
    """The rows before the header."""
    sheet: str | None = None

    @property
    def keys(self) -> list[str]:
        """The plain key of each header."""
        return [plain_key(name) for name in self.header]

    @property
    def distinct_header(self) -> list[str]:
        """The headers made unique: a blank or repeated one gets the number of its column."""
        return [
            name if name and name not in self.header[:column] else f"{name} (column {column + 1})".strip()
            for column, name in enumerate(self.header)
        ]

    def columns(self, keys: Iterable[str]) -> list[int]:
        """Return the index of the first column with each of these plain keys, in the keys' order."""
        names = self.keys
        return [names.index(key) for key in keys if key in names]

    def column(self, keys: Iterable[str]) -> int | None:
        """Return the index of the column with the first of these plain keys that is present, or `None`."""
        return next(iter(self.columns(keys)), None)


def find_table(source: Source, is_header: Callable[[Sequence[str]], bool]) -> InputTable | None:
    """Return the table under a row whose plain keys satisfy `is_header`, or `None` if there is none.

    The first rows of every layout are searched, and a header as wide as the rows below it is preferred. Rows
    above the header, such as a title, are kept in `above`.
    """
    best: tuple[tuple[float, int], Row, str, list[Row]] | None = None
    for layout in layouts(source):
        sample = first_rows(source, layout)
        for index, row in enumerate(sample):
            if is_header([plain_key(cell) for cell in row.cells]):
                # A title can hold a column's name too, but the rows below do not have its width.
                below = sample[index + 1 :]
                agreement = sum(len(other.cells) == len(row.cells) for other in below) / max(len(below), 1)
                # Spaces also stand inside names, so they only count where nothing else divides the header.
                merit = (round(agreement) - (layout == " ") / 2 + (len(row.cells) > 1), len(row.cells))
                if best is None or merit > best[0]:
                    best = merit, row, layout, sample[:index]
    if best is None:
        return None
    _, header, layout, above = best
    return replace(table_from(source, layout, header.cells, header.line + 1), above=above)


def layouts(source: Source) -> Sequence[str]:
    """Return the ways to divide the file into cells: a workbook's sheet names, or a text's delimiters."""
    if source.is_workbook:
        return _sheet_names(source)
    head = source.head()
    return [delimiter for delimiter in _DELIMITERS if delimiter in head] or ["\t"]


def first_rows(source: Source, layout: str) -> list[Row]:
    """Return the first rows in this layout, from which the header and the delimiter are guessed."""
    return list(islice(rows_of(source, layout), _SNIFFED_ROWS))


def table_from(source: Source, layout: str, header: list[str], first_line_number: int) -> InputTable:
    """Return the table with this header whose rows start at `first_line_number`."""
    rows = (row for row in rows_of(source, layout, len(header)) if row.line >= first_line_number)
    # Joined files repeat their header.
    fitted = (_fitted(row, len(header), layout) for row in rows if row.cells != header)
    return InputTable(header, fitted, sheet=layout if source.is_workbook else None)


def report_other_sheets(source: Source, table: InputTable, monitor: Monitor) -> None:
    """Give a notice that names a workbook's sheets that have content but are not read."""
    others = [
        name for name in layouts(source) if table.sheet not in (None, name) and first_rows(source, name)
    ]
    if others:
        monitor.notice(f"{source}: only the sheet {table.sheet} is read, and not {some_of(others)}.")


def rows_of(source: Source, layout: str, width: int | None = None) -> Iterator[Row]:
    """Return the non-empty rows of the sheet, or of the text split at the delimiter, that `layout` names.

    `width` is the expected number of cells, which helps to find the end of a quoted cell of several lines.
    """
    rows = _sheet_rows(source, layout) if source.is_workbook else _text_rows(source, layout, width)
    return (row for row in rows if any(row.cells))


def _text_rows(source: Source, delimiter: str, width: int | None) -> Iterator[Row]:
    lines = source.lines()
    ahead: deque[tuple[int, str]] = deque()
    while entry := (ahead.popleft() if ahead else next(lines, None)):
        number, line = entry
        if delimiter == " ":
            cells: list[str] | None = line.split()
        elif (cells := _split(line, delimiter)) is None:
            ahead.extend(islice(lines, _LINES_IN_A_CELL - len(ahead)))
            cells = _join_quoted_lines(line, ahead, delimiter, width)
        # A quote that is never closed is part of the text: it must not swallow the rows after it.
        yield Row(number, [cell.strip() for cell in cells or line.split(delimiter)])


def _split(line: str, delimiter: str) -> list[str] | None:
    if '"' not in line:
        return line.split(delimiter)
    if len(line) > csv.field_size_limit():
        csv.field_size_limit(limits.LINE_CHARACTERS)
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True))
    except csv.Error:
        return None


def _join_quoted_lines(
    line: str, ahead: deque[tuple[int, str]], delimiter: str, width: int | None
) -> list[str] | None:
    for used, (_, following) in enumerate(ahead, 1):
        line += "\n" + following
        if '"' in following and (cells := _split(line, delimiter)) and len(cells) == (width or len(cells)):
            for _ in range(used):
                ahead.popleft()
            return cells
        if width and width > 1 and len(_split(following, delimiter) or ()) == width:
            break
    return None


def _fitted(row: Row, width: int, delimiter: str) -> Row:
    """Fit a row with too many cells to the header, or else give it a `problem`.

    An unquoted InChI is joined again, and so is a last cell that was split at its spaces.
    """
    cells = row.cells
    if not any(cells[width:]):
        return row
    if delimiter == " ":
        return Row(row.line, [*cells[: width - 1], " ".join(cells[width - 1 :])])
    extra = len(cells) - width
    for index, cell in enumerate(cells[:width]):
        pieces = cells[index + 1 : index + 1 + extra]
        if cell.startswith("InChI=") and all(_INCHI_CONTINUES.fullmatch(piece) for piece in pieces):
            inchi = delimiter.join(chain([cell], pieces))
            return Row(row.line, [*cells[:index], inchi, *cells[index + 1 + extra :]])
    advice = f"put quotes around values that hold {delimiter!r}"
    return Row(row.line, cells, f"{len(cells)} fields for {width} columns; {advice}")


def _sheet_names(source: Source) -> list[str]:
    return [row.cells[0] for row in _sheet_rows(source, None)]


def _sheet_rows(source: Source, sheet: str | None) -> Iterator[Row]:
    """Yield the rows of one sheet or, if `sheet` is `None`, a row with each sheet's name."""
    import openpyxl

    with zipfile.ZipFile(source.path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > max(limits.UNPACK_RATIO_FROM_BYTES, source.path.stat().st_size * limits.UNPACK_RATIO):
        raise InputError(str(source), f"unpacks to {unpacked // 2**20:,} MB, more than a real workbook does")
    try:
        with source.path.open("rb") as stream:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            if sheet is None:
                yield from (Row(0, [page.title]) for page in workbook.worksheets)
                return
            page = workbook[sheet]
            # Some programs state a wrong size, which would hide the rows beyond it.
            page.reset_dimensions()
            width = 0
            for number, values in enumerate(page.iter_rows(values_only=True), 1):
                cells = ["" if value is None else str(value).strip() for value in values]
                # A sheet stores no empty cells at the end of a row.
                width = max(width, len(cells))
                yield Row(number, cells + [""] * (width - len(cells)))
    except Exception as error:  # openpyxl lets the faults of its zip and XML parsers through.
        raise InputError(str(source), f"is not a readable workbook ({first_line(error)})") from error

"""Writing and reading tab-separated files, in which users' text stays text.

Tables are UTF-8 with one line for each row, so tabs and line breaks in a text become spaces. A cell that a
spreadsheet would run as a formula gets a leading ', which reading removes again.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mkl_sop.results.columns import Item, OutputTable
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError, first_line, quoted
from mkl_sop.support.files import atomic_path, check_readable, write_text, writing
from mkl_sop.support.parallel import batches
from mkl_sop.support.text import one_line

Row: TypeAlias = tuple[int, list[str]]
"""A row's line number, and its cells."""
_ROWS_PER_WRITE = 10_000
# A spreadsheet runs a cell that starts like this. "(+)-Catechin" and "-1" are safe, and stay as they are.
# Quotes before such a start get one more, so that reading can tell the user's from ours.
_FORMULA_START = re.compile(r"'*(?:[=@]|[+-](?![0-9.]*$))")


def inert(text: str) -> str:
    """Return the text on one line, with a leading ' if a spreadsheet would run it as a formula."""
    text = one_line(text)
    return f"'{text}" if _FORMULA_START.match(text) else text


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write the table with its header as a tab-separated file, atomically."""
    write_text(path, _as_text(table, with_header=True))


def append_table(table: pd.DataFrame, path: Path) -> None:
    """Append rows to a file, with the header if it is new. This is not atomic, so it is for staged files."""
    with writing(path), path.open("a", encoding="utf-8", errors="replace", newline="") as file:
        file.write(_as_text(table, with_header=not file.tell()))


def write_items(table: OutputTable[Item], items: Iterable[Item], path: Path) -> None:
    """Write a row for each item, without holding them all in memory. There must be at least one."""
    with atomic_path(path) as partial:
        for some in batches(items, _ROWS_PER_WRITE):
            append_table(table.frame(table.rows(some)), partial)


def _as_text(table: pd.DataFrame, *, with_header: bool) -> str:
    """Return the table as tab-separated text, with one line for each row whatever its cells hold."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    if with_header:
        writer.writerow(inert(str(name)) for name in table.columns)
    writer.writerows(zip(*(_cells(column) for _, column in table.items()), strict=True))
    return text.getvalue()


def _cells(column: "pd.Series[Any]") -> list[Any]:
    # As a Python float, a user's single-precision 0.1 would gain false digits.
    is_narrow = str(column.dtype).lower() in ("float16", "float32")
    cells = (
        (column.astype(str).where(column.notna()) if is_narrow else column)
        .to_numpy(object, na_value="")
        .tolist()
    )
    if pd.api.types.is_numeric_dtype(column):
        return list(cells)
    texts = list(map(str, cells))
    safe = {text: inert(text) for text in set(texts)}
    return [safe[text] for text in texts]


def read_table(path: Path, dtypes: Mapping[str, Any], required: Collection[str]) -> pd.DataFrame:
    """Read a table that `write_table` wrote. An empty number is NaN, and a user's own column is text."""
    header, rows = read_rows(path, required)
    return as_frame(header, list(rows), dtypes, path)


def read_rows(path: Path, required: Collection[str]) -> tuple[list[str], Iterator[Row]]:
    """Return the header and a lazy iterator over the other rows. The `required` columns must be there."""
    rows = _rows(path)
    header = next(rows, (1, []))[1]
    if missing := [name for name in required if name not in header]:
        raise _changed(path, f"the column {quoted(missing[0])} is missing", 1)
    return header, rows


def as_frame(header: list[str], rows: list[Row], dtypes: Mapping[str, Any], path: Path) -> pd.DataFrame:
    """Return rows from `read_rows` as a DataFrame. A column that `dtypes` lacks is text.

    `path` is named in the error for a cell that is not a number.
    """
    lines = [line for line, _ in rows]
    converted = {
        name: _converted([cells[place] for _, cells in rows], lines, dtypes.get(name, str), path)
        for place, name in enumerate(header)
    }
    return pd.DataFrame(converted)


def _rows(path: Path) -> Iterator[Row]:
    check_readable(path)
    csv.field_size_limit(max(csv.field_size_limit(), limits.JSON_RECORD_CHARACTERS))
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader, width = csv.reader(file, delimiter="\t"), 0
        try:
            for cells in filter(None, reader):
                if len(cells) != (width := width or len(cells)):
                    raise _changed(path, f"{len(cells)} cells stand under {width} headers", reader.line_num)
                yield reader.line_num, [_unescaped(cell) if cell.startswith("'") else cell for cell in cells]
        except (csv.Error, UnicodeDecodeError) as error:
            raise _changed(path, first_line(error)[:120], None) from error


def _converted(texts: list[str], lines: list[int], dtype: Any, path: Path) -> "pd.Series[Any]":
    if dtype is str:
        return pd.Series(texts, dtype=str)
    numbers = []
    for line, text in zip(lines, texts, strict=True):
        try:
            numbers.append((float if dtype is float else int)(text) if text or dtype is int else None)
        except ValueError as error:
            raise _changed(path, f"{quoted(text)} is not a number", line) from error
    return pd.Series(numbers, dtype=dtype)


def _unescaped(text: str) -> str:
    return text[1:] if _FORMULA_START.match(text[1:]) else text


def _changed(path: Path, cause: str, line: int | None) -> InputError:
    return InputError(path, f"is not as mkl-sop wrote it: {cause}", line)

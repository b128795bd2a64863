"""The tables as an Excel workbook."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.report.methods_text import methods_paragraph
from mkl_sop.results.tables import ResultTables, best_hits, peaks, records
from mkl_sop.support.files import atomic_path
from mkl_sop.support.scratch import unusable_temporary_folder
from mkl_sop.support.text import one_line

ROWS_PER_SHEET = 1_000_000
_CHARACTERS_PER_CELL = 32_767
_WIDEST_COLUMN = 45


def write_workbook(results: ResultTables, path: Path) -> None:
    from openpyxl import Workbook

    about = pd.DataFrame({"about": [methods_paragraph(results._run), *results.notices]})
    optional = {
        "Suspects": results.suspects,
        "Library matches": results.library_matches,
        "Analogues": results.analogues,
    }
    sheets = {
        "Best hits": best_hits(results),
        "Candidates": results.identifications,
        "Features": results.features,
        "Formulas": results.formulas,
        "Peaks": peaks(results),
        **{title: table for title, table in optional.items() if len(table)},
        "About": about,
    }
    workbook = Workbook(write_only=True)
    try:
        for title, table in sheets.items():
            for number, start in enumerate(range(0, max(len(table), 1), ROWS_PER_SHEET), 1):
                sheet = workbook.create_sheet(title if number == 1 else f"{title} {number}")
                _fill(sheet, table.iloc[start : start + ROWS_PER_SHEET])
                sheet.close()
    except Exception as error:
        # openpyxl keeps each sheet in a temporary file. With lxml, a failed write is no OSError.
        if not isinstance(error, OSError) and type(error).__name__ != "SerialisationError":
            raise
        _abandon(workbook)
        raise unusable_temporary_folder(error) from error
    # In memory first, as an archive that cannot be written prints a traceback when it is collected.
    workbook.save(packed := io.BytesIO())
    with atomic_path(path) as partial:
        partial.write_bytes(packed.getbuffer())


def _abandon(workbook: Any) -> None:
    """Close an unfinished sheet's streams, which would otherwise print tracebacks when they are collected."""
    for sheet in workbook.worksheets:
        for stream in (sheet._rows, sheet._writer):
            with suppress(Exception):
                stream.close()


def _fill(sheet: Any, table: pd.DataFrame) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def text_cell(text: str, font: Any = None) -> Any:
        # XML cannot hold the two non-characters, and Excel reads _x0041_ as a letter.
        text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", re.sub("[\ufffe\uffff]", "?", one_line(text)))
        cell = WriteOnlyCell(sheet, text[:_CHARACTERS_PER_CELL])
        # Left to itself, openpyxl takes "=…" for a formula, and "#N/A" for an error.
        cell.data_type = "s"
        if font:
            cell.font = font
        return cell

    for number, name in enumerate(table.columns, 1):
        longest = max(map(len, map(str, [name, *table[name].head(200)])))
        sheet.column_dimensions[get_column_letter(number)].width = min(longest + 3, _WIDEST_COLUMN)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{len(table) + 1}"
    sheet.append([text_cell(name, Font(bold=True)) for name in table.columns])
    for row in records(table):
        sheet.append(
            [(text_cell(cell) if cell else None) if isinstance(cell, str) else cell for cell in row.values()]
        )

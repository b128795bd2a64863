"""The tables as an Excel workbook."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from mkl_sop.report.methods_text import methods_paragraph
from mkl_sop.results.annotated import annotated
from mkl_sop.results.files import ROWS_PER_SHEET, SHEETS
from mkl_sop.results.tables import ResultTables, best_hits, peaks, records
from mkl_sop.support.files import writing
from mkl_sop.support.scratch import unusable_temporary_folder
from mkl_sop.support.text import one_line

_CHARACTERS_PER_CELL = 32_767
_WIDEST_COLUMN = 45


class WorkbookExport:
    """Writes results.xlsx, with a sheet for each table and annotated.tsv first. Text is stored as text.

    A table of more than `ROWS_PER_SHEET` rows goes on in numbered sheets.
    """

    def __init__(self, path: Path, work: ExitStack) -> None:
        self._path, self._workbook = path, Workbook(write_only=True)
        self._sheets: dict[str, list[Any]] = {title: [] for title in SHEETS}
        self._rows = dict.fromkeys(SHEETS, 0)
        work.callback(self._abandon)

    def add(self, part: ResultTables, new_compounds: pd.DataFrame) -> None:
        """Append the part's rows to their sheets. An optional table gets a sheet only if it has rows."""
        self._append("Annotated", annotated(part))
        self._append("Compounds", new_compounds)
        self._append("Best hits", best_hits(part))
        self._append("Candidates", part.identifications)
        self._append("Features", part.features)
        self._append("Formulas", part.formulas)
        self._append("Peaks", peaks(part))
        self._append_any({"Library matches": part.library_matches, "Analogues": part.analogues})
        self._append_any({"Family links": part.family_links})

    def finish(self, run: dict[str, Any], suspects: pd.DataFrame, notices: list[str]) -> None:
        """Add the samples, the suspects, and the methods and notices, and write the workbook."""
        samples = [
            {
                "sample": sample["name"],
                "group": sample["group"],
                "is_blank": "yes" if sample["is_blank"] else "no",
            }
            | {f"metadata: {title}": text for title, text in sample["attributes"].items()}
            for sample in run.get("samples", ())
        ]
        self._append_any({"Samples": pd.DataFrame(samples), "Suspects": suspects})
        self._append("About", pd.DataFrame({"about": [methods_paragraph(run), *notices]}))
        with _temporary_files():
            for place, sheet in enumerate(sheet for sheets in self._sheets.values() for sheet in sheets):
                self._workbook.move_sheet(sheet.title, place - self._workbook.index(sheet))
                sheet.close()
        # The archive is ours to close, as one that openpyxl leaves open prints a traceback.
        with writing(self._path), zipfile.ZipFile(self._path, "w", zipfile.ZIP_DEFLATED) as archive:
            ExcelWriter(self._workbook, archive).write_data()

    def _append_any(self, tables: dict[str, pd.DataFrame]) -> None:
        for title, table in tables.items():
            if len(table):
                self._append(title, table)

    def _append(self, title: str, table: pd.DataFrame) -> None:
        sheets = self._sheets[title]
        with _temporary_files():
            if not sheets:
                sheets.append(self._new_sheet(title, table))
            for row in records(table):
                if self._rows[title] == ROWS_PER_SHEET:
                    sheets.append(self._new_sheet(f"{title} {len(sheets) + 1}", table))
                    self._rows[title] = 0
                cells = row.values()
                sheets[-1].append(
                    [_text_cell(sheets[-1], cell) if isinstance(cell, str) else cell for cell in cells]
                )
                self._rows[title] += 1
            sheets[-1].auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{self._rows[title] + 1}"

    def _new_sheet(self, title: str, table: pd.DataFrame) -> Any:
        sheet = self._workbook.create_sheet(title)
        for number, name in enumerate(table.columns, 1):
            longest = max(map(len, map(str, [name, *table[name].head(200)])))
            sheet.column_dimensions[get_column_letter(number)].width = min(longest + 3, _WIDEST_COLUMN)
        sheet.freeze_panes = "B2"
        sheet.auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{ROWS_PER_SHEET + 1}"
        sheet.append([_text_cell(sheet, name, Font(bold=True)) for name in table.columns])
        return sheet

    def _abandon(self) -> None:
        """Close unfinished sheets' streams, which would print tracebacks when they are collected."""
        for sheet in self._workbook.worksheets:
            for stream in (sheet._rows, sheet._writer):
                with suppress(Exception):
                    stream.close()


@contextmanager
def _temporary_files() -> Iterator[None]:
    """Turn a failed write to a sheet's temporary file into an error about the temporary folder.

    openpyxl keeps each sheet in such a file. With lxml, the failure is a SerialisationError and no OSError.
    """
    try:
        yield
    except Exception as error:
        if not isinstance(error, OSError) and type(error).__name__ != "SerialisationError":
            raise
        raise unusable_temporary_folder(error) from error


def _text_cell(sheet: Any, text: str, font: Any = None) -> Any:
    if not text:
        return None
    # XML cannot hold the two non-characters, and Excel reads _x0041_ as a letter.
    text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", re.sub("[\ufffe\uffff]", "?", one_line(text)))
    cell = WriteOnlyCell(sheet, text[:_CHARACTERS_PER_CELL])
    # Left to itself, openpyxl takes "=…" for a formula, and "#N/A" for an error.
    cell.data_type = "s"
    if font:
        cell.font = font
    return cell

"""Tab-separated files. Their columns are a promise to users: add to the end, and never rename."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.databases.candidates import Rejection
from mkl_sop.libraries.cleaning import DroppedSpectrum
from mkl_sop.support.errors import InputError, quoted
from mkl_sop.support.files import atomic_path, check_readable, write_text, writing
from mkl_sop.support.parallel import batches
from mkl_sop.support.text import one_line

IDENTIFICATION_COLUMNS = {
    "feature_id": str,
    "rank": int,
    "score": float,
    "kernel_score": float,
    "name": str,
    "formula": str,
    "adduct": str,
    "ppm_error": float,
    "smiles": str,
    "inchikey": str,
    "database_id": str,
    "formula_fit": float,
    "n_tied": int,
    "confidence": float,
    "fragment_score": float,
}
FORMULA_COLUMNS = {
    "feature_id": str,
    "rank": int,
    "formula": str,
    "adduct": str,
    "score": float,
    "probability": float,
    "ppm_error": float,
    "formula_fit": float,
    "isotope_fit": float,
    "n_candidates": int,
}
FEATURE_COLUMNS = {
    "feature_id": str,
    "precursor_mz": float,
    "retention_time": float,
    "n_peaks": int,
    "n_candidates": int,
    "status": str,
    "reason": str,
    "polarity": str,
    "n_spectra": int,
    "scans": str,
    "title": str,
    "source": str,
    "indices": str,
}
# Folders of earlier formats lack these.
LATER_COLUMNS = ("indices", "confidence", "fragment_score")
PEAK_COLUMNS = {
    "feature_id": str,
    "mz": float,
    "intensity": float,
    "formula": str,
    "ppm_error": float,
    "loss": str,
    "substructure": str,
}
REJECTION_COLUMNS = {"source": str, "line": float, "id": str, "structure": str, "reason": str}
# A spreadsheet runs a cell that starts like this. "(+)-Catechin" and "-1" are safe, and stay as they are.
# Quotes before such a start get one more, so that reading can tell the user's from ours.
_FORMULA_START = re.compile(r"'*(?:[=@]|[+-](?![0-9.]*$))")


def frame(rows: Sequence[dict[str, Any]], columns: dict[str, type]) -> pd.DataFrame:
    return _frame(map(itemgetter(*columns), rows), list(columns)).astype(columns)


def _frame(rows: Iterable[Iterable[Any]], columns: list[str]) -> pd.DataFrame:
    """A path in another encoding has characters that pandas cannot store, so they become "?"."""
    cells = [
        [
            cell.encode(errors="replace").decode() if isinstance(cell, str) and not cell.isascii() else cell
            for cell in row
        ]
        for row in rows
    ]
    return pd.DataFrame(cells, columns=columns)


def rejection_frame(rejections: Sequence[Rejection]) -> pd.DataFrame:
    return _frame(map(astuple, rejections), list(REJECTION_COLUMNS)).astype({"line": "Int64"})


def dropped_frame(dropped: Sequence[DroppedSpectrum]) -> pd.DataFrame:
    columns = ["source", "line", "id", "reason", "detail"]
    return _frame(map(astuple, dropped), columns).astype({"line": "Int64"})


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of plain Python values, with `None` for what is missing."""
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return [dict(zip(table.columns, row, strict=True)) for row in rows]


def own_columns(table: pd.DataFrame, columns: Mapping[str, type]) -> pd.DataFrame:
    """Without what a user has added, and with text as text again."""
    kept = table[[name for name in columns if name in table]].reset_index(drop=True)
    texts = (name for name in kept if columns[str(name)] is str)
    return kept.assign(**{str(name): kept[name].astype(object).fillna("").astype(str) for name in texts})


def by_feature(table: pd.DataFrame) -> defaultdict[str, list[dict[str, Any]]]:
    rows_of = defaultdict(list)
    for row in records(table):
        rows_of[row.pop("feature_id")].append(row)
    return rows_of


def inert(text: str) -> str:
    """One line that no spreadsheet will run."""
    text = one_line(text)
    return f"'{text}" if _FORMULA_START.match(text) else text


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_text(path, _as_text(table, with_header=True))


def append_table(table: pd.DataFrame, path: Path) -> None:
    """For a file that is not yet in its place."""
    with writing(path), path.open("a", encoding="utf-8", errors="replace", newline="") as file:
        file.write(_as_text(table, with_header=not file.tell()))


def write_rejections(rejections: Iterable[Rejection], path: Path) -> None:
    with atomic_path(path) as partial:
        for some in batches(rejections, 10_000):
            append_table(rejection_frame(some), partial)


def _as_text(table: pd.DataFrame, *, with_header: bool) -> str:
    """One line a row, whatever the users' text holds."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    if with_header:
        writer.writerow(table.columns)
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


def read_table(path: Path, columns: Mapping[str, type], optional: Collection[str] = ()) -> pd.DataFrame:
    """A table that `write_table` wrote. An empty float is NaN, and a user's own column is text."""
    check_readable(path)
    with path.open(encoding="utf-8-sig", newline="") as stream:
        reader = csv.reader(stream, delimiter="\t")
        try:
            header = next(reader, [])
            if missing := [name for name in columns if name not in header and name not in optional]:
                raise ValueError(f"the column {quoted(missing[0])} is missing")
            kinds, rows = {name: columns.get(name, str) for name in header}, []
            for cells in filter(None, reader):
                if len(cells) != len(header):
                    raise ValueError(f"{len(cells)} cells stand under {len(header)} headings")
                rows.append(
                    {name: _cell(cell, kinds[name]) for name, cell in zip(header, cells, strict=True)}
                )
        except (ValueError, csv.Error) as error:
            raise InputError(path, f"is not as mkl-sop wrote it: {error}", reader.line_num) from error
    return frame(rows, kinds)


def _cell(text: str, kind: type) -> Any:
    if kind is str:
        return text[1:] if text.startswith("'") and _FORMULA_START.match(text[1:]) else text
    return kind(text or "nan")


def write_or_remove(table: pd.DataFrame, path: Path) -> None:
    """For a table of faults: one left from an earlier run would mislead."""
    if len(table):
        write_table(table, path)
    else:
        path.unlink(missing_ok=True)

"""The files that mkl-sop writes, and how they are told from a user's own.

mkl-sop replaces only files that it wrote, which it recognises by their content, and never an input. If a
user's own file has the name of a result, the command stops before it starts work, even with `--force`. A
table or workbook to which the user has added a column or a sheet counts as the user's. An earlier run's
results are replaced only with `--force`.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mkl_sop.io.sources import Source, find_sources
from mkl_sop.model.model import is_model_file
from mkl_sop.results import columns
from mkl_sop.results.runs import RUN_FILE, read_run
from mkl_sop.results.suspects import SUSPECT_DTYPES
from mkl_sop.results.tsv import inert
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError
from mkl_sop.support.files import check_readable, check_replaceable, check_writable, leading_bytes

EVIDENCE_FILE, REPORT_FILE, BENCHMARK_MODEL = "evidence.jsonl.gz", "report.html", "benchmark.model"
# By title, the table that a sheet of the workbook holds.
SHEETS = {
    "Annotated": "annotated",
    "Compounds": "compounds",
    "Best hits": "best_hits",
    "Candidates": "identifications",
    "Features": "features",
    "Formulas": "formulas",
    "Peaks": "peaks",
    "Samples": "",
    "Suspects": "suspects",
    "Library matches": "library_matches",
    "Analogues": "analogues",
    "Family links": "family_links",
    "About": "",
}
ROWS_PER_SHEET = 1_000_000
_DECLARED: list[columns.OutputTable[Any]] = [
    *columns.TABLES_BY_FEATURE,
    *(columns.COMPOUNDS, columns.REJECTED_STRUCTURES, columns.PEAKS, columns.QUANTITIES),
]
# By table: the columns that it has in every format, and those that it may have.
_COLUMNS: dict[str, tuple[Collection[str], Collection[str]]] = {
    **{table.name: (table.oldest_columns, table.dtypes) for table in _DECLARED},
    "annotated": (columns.ANNOTATED_COLUMNS, columns.ANNOTATED_AFTER_AREAS),
    "best_hits": (
        columns.BEST_HITS_FEATURE_COLUMNS,
        [
            *columns.IDENTIFICATIONS.dtypes,
            *columns.BEST_HITS_LAST_COLUMNS,
            *columns.BEST_HITS_OF_FORMULA,
            "warnings",
        ],
    ),
    "suspects": (SUSPECT_DTYPES, ()),
}
_HEAD_BYTES = 2**16
Recognisers = dict[str, Callable[[Path], bool]]
"""By file name, a function that tells from a file's content whether mkl-sop wrote it."""


def _header(path: Path, delimiter: str = "\t") -> list[str]:
    """Return the cells of the file's first line as written, with any leading ' that `inert` added."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        line = file.readline(limits.LINE_CHARACTERS)
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter), [])
    return []


def has_columns(names: Collection[str], path: Path) -> bool:
    """Return whether the header of the tab-separated file has all these column names."""
    check_readable(path)
    return set(names) <= set(_header(path))


def _is_table(name: str, path: Path) -> bool:
    check_readable(path)
    return _is_own_header(name, _header(path), path.parent)


def _is_own_header(name: str, header: Sequence[str], folder: Path) -> bool:
    """Return whether the header has the columns of some result format, and none that a user has added.

    Some columns are named after the user's samples, which only the folder's run.json can tell.
    """
    required, later = _COLUMNS[name]
    if name == columns.SUSPECT_HITS.name:
        return list(header[-len(required) :]) == list(required)
    of_samples: list[str] = []
    with suppress(InputError, LookupError, TypeError):
        _, run = read_run(folder)
        of_samples = [*(sample["name"] for sample in run.get("samples", ())), *run.get("compound_areas", ())]
    known = {*required, *later, *of_samples, *map(inert, of_samples)}
    # In a folder of format 4, a sample may have the name of a later column.
    return set(required) <= set(header) <= known | {f"{own}_" for own in later}


def is_report(path: Path) -> bool:
    """Return whether the file starts like an HTML report that mkl-sop wrote."""
    return _starts_like(rb"(?is)<!doctype html>.{0,600}<title>mkl-sop", path)


def _starts_like(pattern: bytes, path: Path) -> bool:
    return re.match(pattern, leading_bytes(path, _HEAD_BYTES)) is not None


def _is_evidence(path: Path) -> bool:
    with suppress(InputError):
        return Source(path).head()[:14] in ('{"feature_id":', "")
    return False


def _is_workbook(path: Path) -> bool:
    """Return whether mkl-sop wrote the workbook. An added sheet or column makes it the user's."""
    import openpyxl

    # openpyxl lets the faults of its zip and XML parsers through.
    with suppress(Exception), path.open("rb") as stream:
        sheets = {sheet.title: sheet for sheet in openpyxl.load_workbook(stream, read_only=True)}
        return "Best hits" in sheets and all(_is_own_sheet(title, sheets, path.parent) for title in sheets)
    return False


def _is_own_sheet(title: str, sheets: Mapping[str, Any], folder: Path) -> bool:
    name, _, number = title.rpartition(" ") if title[-1].isdecimal() else (title, "", "")
    # A table goes on in a numbered sheet only when the one before is full.
    if (
        number
        and sum(1 for _ in sheets[name if number == "2" else f"{name} {int(number) - 1}"].rows)
        <= ROWS_PER_SHEET
    ):
        return False
    header = [str(cell) for cell in next(sheets[title].values, ()) if cell is not None]
    if name == "Samples":
        return [own for own in header if not own.startswith("metadata: ")] == ["sample", "group", "is_blank"]
    return header == ["about"] if name == "About" else _is_own_header(SHEETS[name], header, folder)


def _is_sample_table(path: Path) -> bool:
    with suppress(InputError):
        is_of_run = columns.SAMPLE_TABLE in read_run(path.parent)[1].get("optional_tables", ())
        return is_of_run and tuple(_header(path, ",")[:2]) == columns.SAMPLE_TABLE_HEADER
    return False


_SHARED: Recognisers = {
    RUN_FILE: partial(_starts_like, rb'(?s).{0,20}"format": ?"mkl-sop-'),
    REPORT_FILE: is_report,
}
_OF_IDENTIFY: Recognisers = {
    **_SHARED,
    **{f"{name}.tsv": partial(_is_table, name) for name in _COLUMNS},
    columns.SAMPLE_TABLE_FILE: _is_sample_table,
    EVIDENCE_FILE: _is_evidence,
    columns.NETWORK_FILE: partial(_starts_like, rb'(?s)<\?xml.*?<graph [^>]*id="mkl-sop"'),
}
_OF_BENCHMARK: Recognisers = {
    **_SHARED,
    "ranks.tsv": partial(has_columns, ["feature_id", "rank", "rank_no_peaks"]),
    "summary.tsv": partial(has_columns, ["subset", "method", "k", "hits"]),
    "lists.tsv": partial(has_columns, ["subset", "answer_listed"]),
    "comparison.tsv": partial(has_columns, ["subset", "comparison", "variant"]),
    "calibration.tsv": partial(has_columns, ["subset", "calibration_error"]),
    "error_rates.tsv": partial(has_columns, ["subset", "share_removed", "names_wrong"]),
    "adducts.tsv": partial(has_columns, ["benchmark", "adduct", "top_1"]),
    "library_matching.tsv": partial(has_columns, ["subset", "library", "level_2a"]),
    "class_accuracy.tsv": partial(has_columns, ["level", "case", "hits_of_commonest"]),
    BENCHMARK_MODEL: is_model_file,
}
_EXPORTS: Recognisers = {
    "results.xlsx": _is_workbook,
    "results.sdf": partial(
        _starts_like, rb"(?s).*\n +RDKit +2D\n.*?M  END\n>  <feature_id>\n[^\n]*(\n\n>  <rank>|\Z)"
    ),
    "results.mztab": partial(_starts_like, rb"(?s).{0,100}\tmkl-sop-results"),
}
_RECOGNISERS = _OF_IDENTIFY | _OF_BENCHMARK | _EXPORTS
IDENTIFY_FILES, BENCHMARK_FILES = tuple(_OF_IDENTIFY), tuple(_OF_BENCHMARK)
# A folder holds one run, so a forced run of either kind removes the other kind's files too.
RUN_FILES = tuple(_OF_IDENTIFY | _OF_BENCHMARK)
NOT_WITH_TABLES_ONLY = (REPORT_FILE, columns.PEAKS.file, EVIDENCE_FILE)


def has_evidence(run: dict[str, Any]) -> bool:
    """Return whether the run stored evidence.jsonl.gz. Format 1 and `--tables-only` did not."""
    return "model_info" in run and not run["settings"].get("tables_only")


def has_families(run: dict[str, Any]) -> bool:
    """Return whether the run built molecular families, and so has family_links.tsv and network.graphml."""
    return columns.FAMILY_LINKS.name in run.get("optional_tables", ())


def identify_files(optional_tables: Collection[str], *, tables_only: bool) -> list[str]:
    """Return the names of the files that `identify` may write, without the exports."""
    tables = (*columns.TABLES_BY_FEATURE, columns.SUSPECT_HITS, columns.QUANTITIES)
    left_out = [table.file for table in tables if table.is_optional and table.name not in optional_tables]
    left_out += [columns.NETWORK_FILE] * (columns.FAMILY_LINKS.file in left_out)
    left_out += [columns.SAMPLE_TABLE_FILE] * (columns.SAMPLE_TABLE not in optional_tables)
    left_out += NOT_WITH_TABLES_ONLY if tables_only else ()
    return [name for name in IDENTIFY_FILES if name not in left_out]


def own_files(folder: Path, names: Iterable[str]) -> list[str]:
    """Return those of the named files that mkl-sop wrote, by their content, and those that are empty."""
    paths = (path for name in names if (path := folder / name).is_file())
    return [path.name for path in paths if not path.stat().st_size or _RECOGNISERS[path.name](path)]


def check_result_folder(
    folder: Path, force: bool, names: Collection[str], inputs: Iterable[Path] = ()
) -> None:
    """Fail before long work if writing the named files would replace something that must stay."""
    own = own_files(folder, dict.fromkeys([*names, *RUN_FILES]))
    check_not_inputs([folder / name for name in (*names, *own)], inputs)
    if foreign := [name for name in names if name not in own and (folder / name).exists()]:
        cause = "was not written by mkl-sop, or has been added to, so it is not replaced"
        raise InputError(folder / foreign[0], f"{cause}; move it, or choose another folder")
    if own and not force:
        raise InputError(folder, f"holds {own[0]} already; choose another folder, or replace it with --force")
    check_writable(folder / RUN_FILE)


def check_side_table(path: Path, table: columns.OutputTable[Any]) -> None:
    """Fail if the table that goes beside a model or database would replace a user's file."""
    check_replaceable(path, partial(has_columns, table.oldest_columns), "a table that mkl-sop wrote")


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise an `InputError` if an output is the same file as an input, under whatever path."""
    existing = [path for path in outputs if path.exists()]
    for path in inputs if existing else ():
        if path.exists() and any(map(path.samefile, existing)):
            raise InputError(path, "is an input, and the results would take its place; choose another --out")


def files_within(paths: Iterable[Path]) -> Iterable[Path]:
    """Yield the paths, with each folder replaced by the files that would be read from it."""
    for path in paths:
        yield from {source.path for source in find_sources(path)} if path.is_dir() else [path]

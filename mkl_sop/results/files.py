"""The files that mkl-sop writes, and how they are told from a user's own, which it never replaces."""

import re
import zipfile
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mkl_sop.io.sources import Source, find_sources
from mkl_sop.model.model import is_model_file
from mkl_sop.results import columns
from mkl_sop.results.runs import RUN_FILE, read_run
from mkl_sop.results.suspects import SUSPECT_DTYPES
from mkl_sop.support.errors import InputError
from mkl_sop.support.files import check_replaceable, check_writable, leading_bytes

EVIDENCE_FILE, REPORT_FILE, BENCHMARK_MODEL = "evidence.jsonl.gz", "report.html", "benchmark.model"
SHEETS = (
    *("Annotated", "Compounds", "Best hits", "Candidates", "Features", "Formulas", "Peaks", "Samples"),
    *("Suspects", "Library matches", "Analogues", "Family links", "About"),
)
_HEAD_BYTES = 2**16
Recognisers = dict[str, Callable[[Path], bool]]
"""By file name, whether a file's content is mkl-sop's."""


def has_columns(names: Collection[str], path: Path) -> bool:
    header = leading_bytes(path, _HEAD_BYTES).decode("utf-8-sig", "replace").splitlines()[:1]
    return set(names) <= set("".join(header).split("\t"))


def is_report(path: Path) -> bool:
    return _starts_like(rb"(?is)<!doctype html>.{0,600}<title>mkl-sop", path)


def _starts_like(pattern: bytes, path: Path) -> bool:
    return re.match(pattern, leading_bytes(path, _HEAD_BYTES)) is not None


def _is_evidence(path: Path) -> bool:
    with suppress(InputError):
        return Source(path).head()[:14] in ('{"feature_id":', "")
    return False


def _is_quantities(path: Path) -> bool:
    """Its columns are the user's samples, so only the run beside it can tell."""
    with suppress(InputError):
        _, run = read_run(path.parent)
        return bool(run.get("samples")) and has_columns(columns.QUANTITIES.dtypes, path)
    return False


def _is_workbook(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        sheets = re.findall(rb'<sheet [^>]*?name="([^"]*)"', archive.read("xl/workbook.xml"))
        # A sheet that the user has added makes the workbook theirs.
        own = rb"(%b)( [0-9]+)?" % "|".join(SHEETS).encode()
        return b"Best hits" in sheets and all(re.fullmatch(own, sheet) for sheet in sheets)
    return False


_SHARED: Recognisers = {
    RUN_FILE: partial(_starts_like, rb'(?s).{0,20}"format": ?"mkl-sop-'),
    REPORT_FILE: is_report,
}
_OF_IDENTIFY: Recognisers = {
    **_SHARED,
    **{
        table.file: partial(has_columns, table.oldest_columns)
        for table in (
            *columns.TABLES_BY_FEATURE,
            columns.COMPOUNDS,
            columns.REJECTED_STRUCTURES,
            columns.PEAKS,
        )
    },
    columns.QUANTITIES.file: _is_quantities,
    columns.ANNOTATED_FILE: partial(has_columns, columns.ANNOTATED_COLUMNS),
    columns.BEST_HITS_FILE: partial(has_columns, columns.BEST_HITS_FEATURE_COLUMNS),
    columns.SUSPECT_HITS.file: partial(has_columns, SUSPECT_DTYPES),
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
    return "model_info" in run and not run["settings"].get("tables_only")


def has_network(run: dict[str, Any]) -> bool:
    return columns.FAMILY_LINKS.name in run.get("optional_tables", ())


def identify_files(optional_tables: Collection[str], *, tables_only: bool) -> list[str]:
    """The files that `identify` may write, without the exports."""
    tables = (*columns.TABLES_BY_FEATURE, columns.SUSPECT_HITS, columns.QUANTITIES)
    left_out = [table.file for table in tables if table.is_optional and table.name not in optional_tables]
    left_out += [columns.NETWORK_FILE] * (columns.FAMILY_LINKS.file in left_out)
    left_out += NOT_WITH_TABLES_ONLY if tables_only else ()
    return [name for name in IDENTIFY_FILES if name not in left_out]


def own_files(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the named files that mkl-sop wrote, by their content, and those that are empty."""
    paths = (path for name in names if (path := folder / name).is_file())
    return [path.name for path in paths if not path.stat().st_size or _RECOGNISERS[path.name](path)]


def check_result_folder(
    folder: Path, force: bool, names: Collection[str], inputs: Iterable[Path] = ()
) -> None:
    """Fail before long work if writing the named files would replace something that must stay."""
    own = own_files(folder, dict.fromkeys([*names, *RUN_FILES]))
    check_not_inputs([folder / name for name in (*names, *own)], inputs)
    if foreign := [name for name in names if name not in own and (folder / name).exists()]:
        cause = "was not written by mkl-sop, so it is not replaced; move it, or choose another folder"
        raise InputError(folder / foreign[0], cause)
    if own and not force:
        raise InputError(folder, f"holds {own[0]} already; choose another folder, or replace it with --force")
    check_writable(folder / RUN_FILE)


def check_side_table(path: Path, table: columns.Table[Any]) -> None:
    """Fail if the table that goes beside a model or database would replace a user's file."""
    check_replaceable(path, partial(has_columns, table.oldest_columns), "a table that mkl-sop wrote")


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    for path in inputs if existing else ():
        if path.exists() and any(map(path.samefile, existing)):
            raise InputError(path, "is an input, and the results would take its place; choose another --out")


def files_within(paths: Iterable[Path]) -> Iterable[Path]:
    """The paths of databases, with each folder's files in its place."""
    for path in paths:
        yield from {source.path for source in find_sources(path)} if path.is_dir() else [path]

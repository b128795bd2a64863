"""Reading a result folder of any format. What one release stores must open in every later one.

Format 1 has only identifications.tsv and features.tsv, and no evidence. Before format 3, warnings have no
kinds. Before format 4, each feature is a compound of its own. Before format 5, there are no q-values, lipids
or families, and a structure has at most one database id.
"""

import gzip
import json
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.results import columns
from mkl_sop.results.columns import OutputTable
from mkl_sop.results.compounds import compounds_of_single_features
from mkl_sop.results.feature_result import NO_CANDIDATES, SKIPPED
from mkl_sop.results.files import EVIDENCE_FILE, has_evidence
from mkl_sop.results.suspects import SUSPECT_DTYPES
from mkl_sop.results.tables import FEATURES_PER_PART, ResultTables, compounds_table, quantities_table
from mkl_sop.results.tsv import Row, as_frame, read_rows, read_table
from mkl_sop.spectra.warnings import WarningKind
from mkl_sop.support.errors import InputError, first_line
from mkl_sop.support.files import check_readable
from mkl_sop.support.parallel import batches
from mkl_sop.support.scratch import Shelf
from mkl_sop.support.text import one_line

# The kind of a warning from before format 3, which stored only its text.
_UNKNOWN_KIND = "other"


def read_results(folder: Path, run: dict[str, Any]) -> ResultTables:
    """Read the tables and the evidence of the folder whose run.json is `run`."""
    frames = {}
    for table in _stored_tables(run):
        frames[table.name] = read_table(folder / table.file, table.dtypes, table.oldest_columns)
        _check_count(folder, run, table, len(frames[table.name]))
    names = set(frames[columns.FEATURES.name]["feature_id"])
    evidence = dict(_evidence(folder, names)) if has_evidence(run) else None
    results = _as_results(frames, evidence, run)
    if (rejected := folder / columns.REJECTED_STRUCTURES.file).exists():
        table = columns.REJECTED_STRUCTURES
        results = replace(
            results, rejected_structures=read_table(rejected, table.dtypes, table.oldest_columns)
        )
    return replace(results, suspects=read_suspects(folder, run))


def read_in_parts(folder: Path, run: dict[str, Any]) -> Iterator[ResultTables]:
    """Yield what `read_results` returns, some features at a time, without rejected structures or suspects."""
    with ExitStack() as scratch:
        stored: dict[OutputTable[Any], tuple[list[str], Shelf[str, Row]]] = {}
        for table in _stored_tables(run):
            header, rows = read_rows(folder / table.file, table.oldest_columns)
            key = header.index(table.columns[0].name)
            by_key = scratch.enter_context(closing(Shelf((row[1][key], row) for row in rows)))
            _check_count(folder, run, table, len(by_key))
            stored[table] = header, by_key

        def frame(table: OutputTable[Any], keys: Sequence[str]) -> pd.DataFrame:
            header, by_key = stored[table]
            return as_frame(header, by_key.of(keys), table.dtypes, folder / table.file)

        header, rows = read_rows(folder / columns.FEATURES.file, ())
        names = dict.fromkeys(cells[header.index("feature_id")] for _, cells in rows)
        lines = _evidence(folder, names) if has_evidence(run) else ()
        evidence = scratch.enter_context(closing(Shelf((pair[0], pair) for pair in lines)))
        for some in batches(names, FEATURES_PER_PART) if names else [[]]:
            frames: dict[str, pd.DataFrame] = {}
            for table in stored:
                is_by_compound = table.name == columns.COMPOUNDS.name
                keys = frames[columns.FEATURES.name]["compound_id"].tolist() if is_by_compound else some
                frames[table.name] = frame(table, keys)
            yield _as_results(frames, dict(evidence.of(some)) if has_evidence(run) else None, run)


def read_suspects(folder: Path, run: dict[str, Any]) -> pd.DataFrame:
    """Return the folder's suspects.tsv, or an empty table if the run had no suspect list."""
    if columns.SUSPECT_HITS.name not in run.get("optional_tables", ()):
        return pd.DataFrame()
    return read_table(folder / columns.SUSPECT_HITS.file, SUSPECT_DTYPES, SUSPECT_DTYPES)


def _tables(run: dict[str, Any]) -> list[OutputTable[Any]]:
    return [*columns.TABLES_BY_FEATURE, compounds_table(run), quantities_table(run)]


def _stored_tables(run: dict[str, Any]) -> list[OutputTable[Any]]:
    """Return the tables that the folder holds. Format 1 has the first two, and does not count their rows."""
    return [
        table for place, table in enumerate(_tables(run)) if place < 2 or table.name in run.get("rows", {})
    ]


def _check_count(folder: Path, run: dict[str, Any], table: OutputTable[Any], count: int) -> None:
    if count != (written := run.get("rows", {}).get(table.name, count)):
        raise InputError(folder / table.file, f"has {count:,} rows, but {written:,} were written")


def _as_results(
    frames: dict[str, pd.DataFrame], evidence: dict[str, str] | None, run: dict[str, Any]
) -> ResultTables:
    """Return the tables as results. Those that an earlier format lacks are derived, or are empty."""
    whole = {table.name: table.frame([]) for table in _tables(run) if table.name not in frames} | frames
    features = frames[columns.FEATURES.name]
    if columns.WARNINGS.name not in frames:
        whole[columns.WARNINGS.name] = _warnings_from_reasons(features)
    if columns.COMPOUNDS.name not in frames:
        whole[columns.COMPOUNDS.name] = compounds_of_single_features(
            features, whole[columns.IDENTIFICATIONS.name], whole[columns.FORMULAS.name]
        )
    return ResultTables(
        **whole,
        rejected_structures=columns.REJECTED_STRUCTURES.frame([]),
        suspects=pd.DataFrame(),
        notices=list(run["notices"]),
        _run={key: value for key, value in run.items() if key != "notices"},
        _evidence=evidence,
    )


def _warnings_from_reasons(features: pd.DataFrame) -> pd.DataFrame:
    """Return the table of warnings for a folder before format 3, which only joined them in `reason`.

    The `reason` of a skipped feature was just its cause, so it is not split.
    """
    rows = []
    for feature_id, status, reason in features[["feature_id", "status", "reason"]].itertuples(index=False):
        for place, text in enumerate([reason] if status == SKIPPED else filter(None, reason.split("; "))):
            is_cause = place == 0 and status in (SKIPPED, NO_CANDIDATES)
            rows.append((feature_id, WarningKind.NOT_RANKED.value if is_cause else _UNKNOWN_KIND, text))
    return columns.WARNINGS.frame(rows)


def _evidence(folder: Path, feature_ids: Container[str]) -> Iterator[tuple[str, str]]:
    """Yield the feature id and the JSON text of each line of evidence.jsonl.gz."""
    check_readable(path := folder / EVIDENCE_FILE)
    lines_read = 0
    try:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                if (name := one_line(json.loads(line)["feature_id"])) not in feature_ids:
                    raise InputError(
                        folder / columns.FEATURES.file, f"has been changed: it lacks the feature {name!r}"
                    )
                lines_read += 1
                yield name, line.rstrip("\n")
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(path, f"is cut short or damaged ({first_line(error)})", lines_read + 1) from error

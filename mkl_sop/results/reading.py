"""Reading a result folder of any format."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.results import columns
from mkl_sop.results.columns import Table
from mkl_sop.results.compounds import compounds_of_single_features
from mkl_sop.results.feature_result import NO_CANDIDATES, SKIPPED
from mkl_sop.results.files import EVIDENCE_FILE, has_evidence
from mkl_sop.results.suspects import SUSPECT_DTYPES
from mkl_sop.results.tables import ResultTables, quantities_table
from mkl_sop.results.tsv import read_table
from mkl_sop.spectra.warnings import WarningKind
from mkl_sop.support.errors import InputError, first_line
from mkl_sop.support.files import check_readable
from mkl_sop.support.text import one_line

# The kind of a warning from before format 3, which stored only its text.
_UNKNOWN_KIND = "other"


def read_results(folder: Path, run: dict[str, Any]) -> ResultTables:
    """Read the tables and the evidence of the folder whose run.json is `run`."""
    counts = run.get("rows", {})

    def read(table: Table[Any], *, is_there: bool = True) -> pd.DataFrame:
        if not is_there:
            return table.frame([])
        frame = read_table(folder / table.file, table.dtypes, table.oldest_columns)
        if len(frame) != (written := counts.get(table.name, len(frame))):
            raise InputError(folder / table.file, f"has {len(frame):,} rows, but {written:,} were written")
        return frame

    hits, features = read(columns.IDENTIFICATIONS), read(columns.FEATURES)
    formulas = read(columns.FORMULAS, is_there=columns.FORMULAS.name in counts)
    warnings = read(columns.WARNINGS) if columns.WARNINGS.name in counts else _warnings_from_reasons(features)
    rejected = read(
        columns.REJECTED_STRUCTURES, is_there=(folder / columns.REJECTED_STRUCTURES.file).exists()
    )
    evidence = _read_evidence(folder / EVIDENCE_FILE) if has_evidence(run) else None
    if evidence is not None and (strays := evidence.keys() - set(features["feature_id"])):
        raise InputError(
            folder / columns.FEATURES.file, f"has been changed: it lacks the feature {min(strays)!r}"
        )
    described = {key: value for key, value in run.items() if key != "notices"}
    matches, analogues = (
        read(table, is_there=table.name in counts) for table in (columns.LIBRARY_MATCHES, columns.ANALOGUES)
    )
    suspects = pd.DataFrame()
    if columns.SUSPECT_HITS.name in run.get("optional_tables", ()):
        suspects = read_table(folder / columns.SUSPECT_HITS.file, SUSPECT_DTYPES, SUSPECT_DTYPES)
    if columns.COMPOUNDS.name in counts:
        compounds = read(columns.COMPOUNDS)
    else:
        compounds = compounds_of_single_features(features, hits, formulas)
    quantities = read(quantities_table(run), is_there=columns.QUANTITIES.name in counts)
    notices = list(run["notices"])
    return ResultTables(
        hits,
        features,
        rejected,
        notices,
        formulas,
        warnings,
        matches,
        analogues,
        suspects,
        compounds,
        quantities,
        described,
        evidence,
    )


def _warnings_from_reasons(features: pd.DataFrame) -> pd.DataFrame:
    """Before format 3, the warnings were only joined in `reason`. A skipped feature had just its cause."""
    rows = []
    for feature_id, status, reason in features[["feature_id", "status", "reason"]].itertuples(index=False):
        for place, text in enumerate([reason] if status == SKIPPED else filter(None, reason.split("; "))):
            is_cause = place == 0 and status in (SKIPPED, NO_CANDIDATES)
            rows.append((feature_id, WarningKind.NOT_RANKED.value if is_cause else _UNKNOWN_KIND, text))
    return columns.WARNINGS.frame(rows)


def _read_evidence(path: Path) -> dict[str, str]:
    check_readable(path)
    evidence: dict[str, str] = {}
    try:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                evidence[one_line(json.loads(line)["feature_id"])] = line.rstrip("\n")
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(path, f"is cut short or damaged ({first_line(error)})", len(evidence) + 1) from error
    return evidence

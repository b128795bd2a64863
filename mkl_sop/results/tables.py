"""All that `identify` found. Every other file of a result folder is derived from this."""

import gzip
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.results import tsv as tables
from mkl_sop.search.retrieval import RANKED
from mkl_sop.support.errors import InputError, first_line
from mkl_sop.support.files import check_readable
from mkl_sop.support.text import one_line

EVIDENCE_FILE = "evidence.jsonl.gz"
_FIRST_HITS = 10


@dataclass(frozen=True, eq=False)
class Contents:
    identifications: pd.DataFrame
    features: pd.DataFrame
    formulas: pd.DataFrame
    rejected_structures: pd.DataFrame
    notices: list[str]
    run: dict[str, Any]
    evidence: dict[str, str] | None
    """A line of JSON for each feature that has any, by its id. Format 1 and `--tables-only` have none."""

    @classmethod
    def read(cls, folder: Path, run: dict[str, Any]) -> "Contents":
        hits = tables.read_table(
            folder / "identifications.tsv", tables.IDENTIFICATION_COLUMNS, tables.LATER_COLUMNS
        )
        features = tables.read_table(folder / "features.tsv", tables.FEATURE_COLUMNS, tables.LATER_COLUMNS)
        formulas = tables.frame([], tables.FORMULA_COLUMNS)
        if "formulas" in run.get("rows", {}):
            formulas = tables.read_table(folder / "formulas.tsv", tables.FORMULA_COLUMNS)
        rejected = tables.rejection_frame([])
        if (folder / "rejected_structures.tsv").exists():
            rejected = tables.read_table(folder / "rejected_structures.tsv", tables.REJECTION_COLUMNS)
        for name, table in (("identifications", hits), ("features", features), ("formulas", formulas)):
            if len(table) != (written := run.get("rows", {}).get(name, len(table))):
                raise InputError(
                    folder / f"{name}.tsv", f"has {len(table):,} rows, but {written:,} were written"
                )
        has_evidence = "model_info" in run and not run["settings"].get("tables_only")
        evidence = _read_evidence(folder / EVIDENCE_FILE) if has_evidence else None
        if evidence is not None and (strays := evidence.keys() - set(features["feature_id"])):
            raise InputError(
                folder / "features.tsv", f"has been changed: it lacks the feature {min(strays)!r}"
            )
        notices = list(run.pop("notices"))
        return cls(hits, features, formulas, rejected.astype({"line": "Int64"}), notices, run, evidence)

    @classmethod
    def joined(cls, parts: Sequence["Contents"]) -> "Contents":
        hits, features, formulas = (
            pd.concat([getattr(part, name) for part in parts], ignore_index=True)
            for name in ("identifications", "features", "formulas")
        )
        lines = {name: line for part in parts for name, line in (part.evidence or {}).items()}
        evidence = None if parts[0].evidence is None else lines
        return replace(
            parts[0], identifications=hits, features=features, formulas=formulas, evidence=evidence
        )

    def tidied(self) -> "Contents":
        """What is derived must not depend on how a user has sorted, filtered or extended the tables."""
        features = tables.own_columns(self.features, tables.FEATURE_COLUMNS)
        order = {name: place for place, name in enumerate(features["feature_id"])}

        def ranked(table: pd.DataFrame, columns: dict[str, type]) -> pd.DataFrame:
            table = tables.own_columns(table, columns)
            table = table.assign(place=table["feature_id"].map(order)).dropna(subset="place")
            return table.sort_values(["place", "rank"], kind="stable").drop(columns="place")

        hits = ranked(self.identifications, tables.IDENTIFICATION_COLUMNS)
        formulas = ranked(self.formulas, tables.FORMULA_COLUMNS)
        return replace(self, identifications=hits, features=features, formulas=formulas)

    def evidence_by_row(self) -> Iterator[str | None]:
        """In the order of `features`."""
        return ((self.evidence or {}).get(one_line(str(name))) for name in self.features["feature_id"])

    @cached_property
    def peaks(self) -> pd.DataFrame:
        rows, best = [], dict(self.best_hits[["feature_id", "smiles"]].to_numpy())
        for name, line in zip(self.features["feature_id"], self.evidence_by_row(), strict=True):
            if line:
                found = json.loads(line)
                hit = found["hits"].get(best[name], {})
                reading = hit.get("reading", None if found["hits"] or not found["readings"] else 0)
                blanks = [""] * len(found["mz"])
                formulas = blanks if reading is None else found["readings"][reading]["formulas"]
                peaks = zip(
                    found["mz"], found["intensity"], formulas, hit.get("substructures", blanks), strict=True
                )
                rows += [
                    (name, mz, height, *(formula or ("", None, "")), piece)
                    for mz, height, formula, piece in peaks
                ]
        return pd.DataFrame(rows, columns=list(tables.PEAK_COLUMNS)).astype(tables.PEAK_COLUMNS)

    @cached_property
    def best_hits(self) -> pd.DataFrame:
        best = self.identifications.drop_duplicates("feature_id").drop(columns="rank")
        described = self.features[["feature_id", "precursor_mz", "retention_time", "status", "n_candidates"]]
        joined = described.merge(best, on="feature_id", how="left").astype({"n_tied": "Int64"})
        return joined.fillna(
            {name: "" for name in best if tables.IDENTIFICATION_COLUMNS.get(str(name)) is str}
        )


@dataclass
class Tally:
    """What a summary needs of all the features."""

    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    """Why features were not ranked."""
    first_hits: list[dict[str, Any]] = field(default_factory=list)

    def add(self, part: Contents) -> None:
        is_ranked = part.features["status"] == RANKED
        self.statuses.update(part.features["status"])
        self.reasons.update(reason.split("; ")[0] for reason in part.features.loc[~is_ranked, "reason"])
        if room := _FIRST_HITS - len(self.first_hits):
            self.first_hits += tables.records(part.best_hits[is_ranked].head(room))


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

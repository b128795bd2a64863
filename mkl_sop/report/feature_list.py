"""The data on every feature that report.html lists, filters, plots and exports."""

from typing import Any

from mkl_sop.report.details import FeatureDetails, packed
from mkl_sop.results.annotated import answers
from mkl_sop.results.answers import hit_label
from mkl_sop.results.columns import ANNOTATED_AFTER_AREAS, ANNOTATED_COLUMNS
from mkl_sop.results.tables import ResultTables, by_feature, records
from mkl_sop.spectra.warnings import WarningKind
from mkl_sop.support.parallel import batches

AREAS_PER_BLOCK = 100
_OF_FEATURE = (
    *("status", "n_spectra", "n_candidates", "title", "suspect", "relation", "joined_by"),
    *("library_name", "library_id", "library_similarity"),
)
_OF_FIRST_HIT = "confidence", "confidence_close", "ppm_error", "n_tied", "smiles"


def feature_list(results: ResultTables, details: list[FeatureDetails]) -> dict[str, Any]:
    """Return a row for each feature, with the columns of annotated.tsv and those that the filters need.

    The column names are given once, to keep the page small. The areas are left to `packed_areas`.
    """
    warnings = by_feature(results.warnings)
    masses = {row["compound_id"]: row["neutral_mass"] for row in records(results.compounds)}
    rows = [
        answer
        | {name: detail.feature.get(name) for name in _OF_FEATURE}
        | {f"first_{name}": detail.hits[0].get(name) if detail.hits else None for name in _OF_FIRST_HIT}
        | {
            "neutral_mass": masses[answer["compound_id"]],
            "warnings": [[row["kind"], row["warning"]] for row in warnings[answer["feature_id"]]],
            "candidates": [_words(hit) for hit in detail.hits],
            "formulas": " ".join(f"{row['formula']} {row['adduct']}" for row in detail.formulas),
        }
        for answer, detail in zip(records(answers(results)), details, strict=True)
    ]
    return {
        "annotated": ANNOTATED_COLUMNS,
        "after_areas": list(ANNOTATED_AFTER_AREAS),
        "columns": list(rows[0]) if rows else [],
        "rows": [list(row.values()) for row in rows],
    }


def warning_kinds(results: ResultTables) -> list[str]:
    """Return the kinds of warning that the page's filter offers.

    The status and the blanks have filters of their own.
    """
    return sorted(set(results.warnings["kind"]) - {WarningKind.NOT_RANKED, WarningKind.IN_BLANKS})


def packed_areas(results: ResultTables) -> list[str]:
    """Return a row of areas for each feature, in blocks that the page unpacks only when it needs them."""
    areas = results.features[["feature_id"]].merge(results.quantities, on="feature_id", how="left")
    rows = (list(row.values()) for row in records(areas.drop(columns="feature_id")))
    return list(map(packed, batches(rows, AREAS_PER_BLOCK)))


def _words(hit: dict[str, Any]) -> list[Any]:
    """Return the hit's rank, its label, and the other words by which the page's search finds it."""
    others = hit["formula"], hit["adduct"], hit["inchikey"], hit["database_id"], hit.get("suspect")
    return [hit["rank"], hit_label(hit), " ".join(filter(None, others))]

"""annotated.tsv: every feature with its compound's answer, its flags and its areas.

This is the table that a user hands on. Its rows are those of the quantification table, in that order, and
then any features that the table lacks.
"""

from typing import Any

import pandas as pd

from mkl_sop.results import columns
from mkl_sop.results.compounds import ion_label
from mkl_sop.results.tables import ResultTables, by_feature, records
from mkl_sop.spectra.warnings import WarningKind

_FLAGS_OF_WARNINGS = {
    WarningKind.IN_BLANKS: "blank",
    WarningKind.NOT_IN_TABLE: "not in table",
    WarningKind.MISSING_COMPOUND: "not in database",
    WarningKind.OTHER_MATCH: "other library match",
    WarningKind.STANDARD_TIME: "other time than standard",
}
# These warnings concern the first hit, so they become flags only if the compound is named after it.
_FLAGS_OF_A_NAME = {WarningKind.MASS_ERROR: "mass error", WarningKind.UNUSUAL_MASS_ERROR: "mass error"}
_SURELY_THIS_ISOMER = 0.5
# A sterol or glyceride that is seen only after a loss of water may be an in-source fragment: esters and
# phospholipids leave the same ion.
_OFTEN_FRAGMENTS = ("ST ", "MG ", "DG ")
# Empty cells for the text columns that folders of earlier formats lack.
_BLANK_TEXTS = {name: "" for name, dtype in columns.ANNOTATED_AFTER_AREAS.items() if dtype is str}


def annotated(results: ResultTables) -> pd.DataFrame:
    """Return the table of annotated.tsv. `results` must have been through `tidied`."""
    table, later = answers(results), list(columns.ANNOTATED_AFTER_AREAS)
    with_areas = table.drop(columns=later).merge(results.quantities, on="feature_id", how="left")
    # In a folder of format 4, a sample may have the name of a later column.
    return with_areas.assign(**{name + "_" * (name in with_areas): table[name] for name in later})


def answers(results: ResultTables) -> pd.DataFrame:
    """Return the table of annotated.tsv without the samples' areas."""
    compounds = {compound["compound_id"]: compound for compound in records(results.compounds)}
    warnings, rows = by_feature(results.warnings), []
    first_hits = results.identifications.drop_duplicates("feature_id")
    first_formulas = dict(zip(first_hits["feature_id"], first_hits["formula"], strict=True))
    for feature in records(results.features):
        name, time = feature["feature_id"], feature["retention_time"]
        compound = compounds[feature.get("compound_id", name)]
        mz = feature.get("stated_mz") or feature["precursor_mz"]
        texts = {warning["kind"]: warning["warning"] for warning in warnings[name]}
        own = {
            "feature_id": name,
            "file": feature["source"],
            "id_in_file": feature.get("id_in_file", name),
            "mz": mz and round(mz, 5),
            "rt_min": time and round(time / 60, 4),
            "adduct": ion_label(feature.get("ion", compound["ions"]), feature.get("isotopologue") or 0),
            "flags": "; ".join(_flags(feature, compound, texts, first_formulas.get(name))),
        }
        rows.append(_BLANK_TEXTS | compound | own)
    dtypes = {
        name: float if name in ("mz", "rt_min") else columns.ANSWER_DTYPES.get(name, str)
        for name in columns.ANNOTATED_COLUMNS
    } | columns.ANNOTATED_AFTER_AREAS
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def _flags(
    feature: dict[str, Any], compound: dict[str, Any], texts: dict[str, str], first_formula: str | None
) -> list[str]:
    """Return the feature's flags, such as "blank" or "mass error".

    `texts` are its warnings by kind, and `first_formula` is that of its first hit.
    """
    has_structure, confidence = bool(compound["smiles"]), compound["confidence"]
    # A lipid's shorthand has no structure, but shares the mass error of a first hit of its formula.
    names_first_hit = has_structure or (compound["name"] and compound["formula"] == first_formula)
    of_warnings = _FLAGS_OF_WARNINGS | (_FLAGS_OF_A_NAME if names_first_hit else {})
    flags = {
        "isotopologue": feature.get("isotopologue"),
        "in-source fragment": feature.get("relation") == "fragment",
        "possible in-source fragment": compound.get("lipid_species", "").startswith(_OFTEN_FRAGMENTS)
        and all("-H2O]" in ion for ion in compound["ions"].split(" | ")),
        "no spectrum": not feature["n_spectra"],
        "or a close isomer": has_structure
        and confidence is not None
        and confidence < _SURELY_THIS_ISOMER
        and compound["level"] == "3",
        "no confidence": has_structure and confidence is None,
        "suspect": has_structure and feature.get("suspect"),
    }
    return [
        *dict.fromkeys(flag for kind, flag in of_warnings.items() if kind in texts),
        *filter(flags.get, flags),
        # That warning starts with its own flag, such as "possible parent 12".
        *filter(None, [texts.get(WarningKind.POSSIBLE_PARENT, "").rpartition(": ")[0]]),
    ]

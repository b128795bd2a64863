"""report.html: a table of the features, and each one's evidence."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rdkit import Chem

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.model.formats import completed_info
from mkl_sop.model.model import fingerprint_probe
from mkl_sop.ranking.explanation import MOST_EXPLAINED
from mkl_sop.ranking.terms import TERMS
from mkl_sop.report import model_card
from mkl_sop.report.details import FeatureDetails, pack_details
from mkl_sop.report.drawing import HEIGHT, WIDTH, draw
from mkl_sop.report.methods_text import methods_paragraph
from mkl_sop.report.page import write_page
from mkl_sop.results.tables import ResultTables, Tally, by_feature, evidence_by_row, joined, records
from mkl_sop.spectra.cleaning import CLEANING_STEPS
from mkl_sop.support.limits import FEATURES_IN_A_REPORT
from mkl_sop.support.parallel import batches, map_tasks

# A candidate takes about 1 kB. The tables always hold everything.
MOST_DRAWINGS = 20_000
_FEATURES_PER_TASK = 50
_REASONS_SHOWN = 8
_PREVIEWS = 100


class Report:
    """Holds on to no more features than the page shows."""

    def __init__(self) -> None:
        self._parts: list[ResultTables] = []

    def add(self, part: ResultTables) -> None:
        if sum(len(kept.features) for kept in self._parts) < FEATURES_IN_A_REPORT:
            self._parts.append(part)

    def write(self, path: Path, tally: Tally, notices: list[str], jobs: int | None) -> None:
        write_report(replace(joined(self._parts), notices=notices), tally, path, jobs)


def write_report(results: ResultTables, tally: Tally, path: Path, jobs: int | None) -> None:
    """Write report.html. `results` may hold only the features that are shown; `tally` counts them all."""
    features, run = results.features, results._run
    shown = features.head(FEATURES_IN_A_REPORT)
    hits = results.identifications[results.identifications["feature_id"].isin(shown["feature_id"])]
    position = hits.groupby("feature_id", sort=False).cumcount()
    depth = MOST_EXPLAINED
    while depth > 1 and (position < depth).sum() > MOST_DRAWINGS:
        depth -= 1
    hits_of, formulas_of = by_feature(hits[position < depth]), by_feature(results.formulas)
    details = [
        FeatureDetails(feature, hits_of[feature["feature_id"]], formulas_of[feature["feature_id"]], evidence)
        for feature, evidence in zip(records(shown), evidence_by_row(results), strict=False)
    ]
    definition, limits = _definition(run), []
    if len(shown) < tally.statuses.total():
        limits.append(
            f"This page shows the first {len(shown):,} features. The tables beside it have them all."
        )
    if (position >= depth).any():
        limits.append(
            f"To keep this page small, each feature shows its first {depth}. The tables have them all."
        )
    if run["settings"].get("fast"):
        limits.append(
            "With --fast, no candidate was fragmented in silico: the ranking is less accurate, "
            "and has no confidence."
        )
    if run["settings"].get("tables_only"):
        limits.append("This run kept no spectra or evidence. Run it without --tables-only to see them.")
    elif results._evidence is None:
        limits.append("This folder's format holds no spectra or evidence. Run identify again to see them.")
    elif definition is None:
        limits.append("Another RDKit scored these results, so substructures cannot be marked.")
    packed = map_tasks(partial(pack_details, definition), batches(details, _FEATURES_PER_TASK), jobs)
    info = completed_info(run["model_info"]) if "model_info" in run else None
    write_page(
        path,
        "report.html",
        run=run,
        notices=results.notices,
        limits=limits,
        statuses=dict(tally.statuses.most_common()),
        reasons=dict(tally.reasons.most_common(_REASONS_SHOWN)),
        methods=methods_paragraph(run),
        model_tables=[model_card.settings_table(info), model_card.kernel_table(info)] if info else [],
        details=details,
        id_width=min(8.0, max([5.4, *(1.8 + 0.5 * len(name) for name in shown["feature_id"])])),
        previews=[
            (detail, draw(Chem.MolFromSmiles(detail.hits[0]["smiles"])))
            for detail in details[:_PREVIEWS]
            if detail.hits
        ],
        has_confidence="confidence" in hits and hits["confidence"].notna().any(),
        data={
            "details": [text for batch in packed for text in batch],
            "kernels": info["kernels"] if info else {},
            "mu": {name: fit["mu"] for name, fit in info["polarities"].items()} if info else {},
            "terms": {term.name: term.label for term in TERMS},
            "cleaning": CLEANING_STEPS,
            "drawing": [WIDTH, HEIGHT],
        },
    )


def _definition(run: dict[str, Any]) -> FingerprintDefinition | None:
    if "fingerprint" not in run:
        return None
    definition = FingerprintDefinition.from_description(run["fingerprint"])
    return definition if fingerprint_probe(definition) == run["model_info"]["fingerprint_probe"] else None

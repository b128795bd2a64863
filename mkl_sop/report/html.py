"""report.html: an overview of the study, a list of its features, and each one's evidence.

The page limits how many features, candidates and areas it holds, and says when it leaves some out. With
`--library`, the page and the evidence hold the peaks of the matching references, so they may be shared only
as that library's licence allows.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from rdkit import Chem

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.legacy.model_formats import completed_info
from mkl_sop.model.model import fingerprint_probe
from mkl_sop.ranking.explanation import MOST_EXPLAINED
from mkl_sop.ranking.levels import CREDIBLE, SURE_DESPITE_POOR_FIT
from mkl_sop.ranking.terms import TERMS
from mkl_sop.report import model_card
from mkl_sop.report.details import FeatureDetails, pack_details
from mkl_sop.report.drawing import HEIGHT, WIDTH, draw
from mkl_sop.report.family_layout import family_layout
from mkl_sop.report.feature_list import AREAS_PER_BLOCK, feature_list, packed_areas, warning_kinds
from mkl_sop.report.methods_text import methods_paragraph
from mkl_sop.report.page import write_page
from mkl_sop.results.tables import (
    ResultTables,
    Tally,
    by_feature,
    concatenated,
    evidence_by_row,
    for_features,
    records,
)
from mkl_sop.spectra.cleaning import CLEANING_STEPS
from mkl_sop.study.error_rates import describe_error_rate
from mkl_sop.study.mass_calibration import describe_calibrations
from mkl_sop.study.prior import describe_prior
from mkl_sop.support.limits import FEATURES_IN_A_REPORT
from mkl_sop.support.parallel import batches, map_tasks

# A candidate takes about 1 kB. The tables always hold everything.
MOST_DRAWINGS = 20_000
MOST_WITHOUT_SPECTRUM = 10_000
MOST_AREAS = 2_000_000
_FEATURES_PER_TASK = 50
_REASONS_SHOWN = 8
_PREVIEWS = 100


class Report:
    """Collects the features that the page shows, and no more.

    Those without a spectrum have a limit of their own.
    """

    def __init__(self) -> None:
        self._parts: list[ResultTables] = []
        self._room = {True: FEATURES_IN_A_REPORT, False: MOST_WITHOUT_SPECTRUM}

    def add(self, part: ResultTables) -> None:
        """Keep as many of the part's features as the page still has room for."""
        is_kept = []
        for has_spectrum in (part.features["n_spectra"] > 0).tolist():
            self._room[has_spectrum] -= 1
            is_kept.append(self._room[has_spectrum] >= 0)
        if any(is_kept) or not self._parts:
            self._parts.append(for_features(part, part.features.loc[is_kept]))

    def write(self, path: Path, tally: Tally, notices: list[str], jobs: int | None) -> None:
        """Write report.html with the features that were kept. `tally` counts all features of the run."""
        write_report(replace(concatenated(self._parts), notices=notices), tally, path, jobs)


def write_report(results: ResultTables, tally: Tally, path: Path, jobs: int | None) -> None:
    """Write report.html. `results` hold only the features that are shown; `tally` counts them all."""
    run, hits = results._run, results.identifications
    position = hits.groupby("feature_id", sort=False).cumcount()
    depth = MOST_EXPLAINED
    while depth > 1 and (position < depth).sum() > MOST_DRAWINGS:
        depth -= 1
    hits_of, formulas_of, analogues_of = map(
        by_feature, (hits[position < depth], results.formulas, results.analogues)
    )
    details = []
    for feature, evidence in zip(records(results.features), evidence_by_row(results), strict=True):
        name = feature["feature_id"]
        details.append(
            FeatureDetails(feature, hits_of[name], formulas_of[name], analogues_of[name], evidence)
        )
    definition, samples = _definition(run), run.get("samples", [])
    has_areas = 0 < len(samples) * len(details) <= MOST_AREAS
    limits = []
    if len(details) < tally.statuses.total():
        limits.append(
            f"This page shows the first {len(details):,} features. The tables beside it have them all."
        )
    if (position >= depth).any():
        limits.append(
            f"To keep this page small, each feature shows its first {depth}. The tables have them all."
        )
    if samples and not has_areas:
        limits.append("To keep this page small, it has no areas. They are in annotated.tsv.")
    # In order of mass, a feature's candidates have often just been drawn for another.
    order = sorted(range(len(details)), key=lambda place: details[place].feature["precursor_mz"] or 0)
    tasks = batches(map(details.__getitem__, order), _FEATURES_PER_TASK)
    texts = chain.from_iterable(map_tasks(partial(pack_details, definition), tasks, jobs))
    packed = dict(zip(order, texts, strict=True))
    info = completed_info(run["model_info"]) if "model_info" in run else None
    write_page(
        path,
        "report.html",
        run=run,
        notices=results.notices,
        limits=[*limits, *_missing_evidence(results, definition)],
        tally=tally,
        reasons=tally.commonest_reasons(_REASONS_SHOWN),
        error_rate=describe_error_rate(run),
        prior=describe_prior(run),
        methods=methods_paragraph(tally.described_run),
        calibrations=describe_calibrations(run.get("mass_calibration", [])),
        model_tables=[model_card.settings_table(info), model_card.kernel_table(info)] if info else [],
        warning_kinds=warning_kinds(results),
        previews=[
            (detail, draw(Chem.MolFromSmiles(detail.hits[0]["smiles"])))
            for detail in [detail for detail in details if detail.hits][:_PREVIEWS]
        ],
        data={
            "features": feature_list(results, details),
            "families": family_layout(results),
            "details": [packed[place] for place in range(len(details))],
            "samples": [[own["name"], own["group"], own["is_blank"]] for own in samples if has_areas],
            "areas": packed_areas(results) if has_areas else [],
            "areas_per_block": AREAS_PER_BLOCK,
            "precursor_errors": [own["precursors"] for own in run.get("mass_calibration", [])],
            "kernels": info["kernels"] if info else {},
            "mu": {name: fit["mu"] for name, fit in info["polarities"].items()} if info else {},
            "terms": {term.name: term.label for term in TERMS},
            "least_confidence": {"credible": CREDIBLE, "despite_poor_fit": SURE_DESPITE_POOR_FIT},
            "cleaning": CLEANING_STEPS,
            "drawing": [WIDTH, HEIGHT],
        },
    )


def _missing_evidence(results: ResultTables, definition: FingerprintDefinition | None) -> Iterator[str]:
    settings = results._run["settings"]
    if settings.get("fast"):
        yield (
            "With --fast, no candidate was fragmented in silico: the ranking is less accurate, "
            "and has no confidence."
        )
    if settings.get("tables_only"):
        yield "This run kept no spectra or evidence. Run it without --tables-only to see them."
    elif results._evidence is None:
        yield "This folder's format holds no spectra or evidence. Run identify again to see them."
    elif definition is None:
        yield "Another RDKit scored these results, so substructures cannot be marked."


def _definition(run: dict[str, Any]) -> FingerprintDefinition | None:
    if "fingerprint" not in run:
        return None
    definition = FingerprintDefinition.from_description(run["fingerprint"])
    return definition if fingerprint_probe(definition) == run["model_info"]["fingerprint_probe"] else None

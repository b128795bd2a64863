"""The work of `train`, from paths to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.sets import open_databases
from mkl_sop.io.catalogue import STARTER_DATABASE
from mkl_sop.io.inputs import MetadataDefaults, blocks_from, centroided
from mkl_sop.libraries.annotations import Annotations
from mkl_sop.libraries.cleaning import DroppedSpectrum, clean_library
from mkl_sop.model.model import Model
from mkl_sop.results import tsv as tables
from mkl_sop.support.errors import plain_interrupts
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges
from mkl_sop.training.candidate_sets import Supplies
from mkl_sop.training.loop import skeletons_to_exclude, train_model
from mkl_sop.training.settings import TrainingSettings


@dataclass(frozen=True)
class Training:
    model: Model
    dropped: list[DroppedSpectrum]


@plain_interrupts()
def run_train(
    spectra: Any,
    db: Sequence[Path],
    exclude: Path | None,
    annotations: Path | None,
    metadata: MetadataDefaults,
    settings: TrainingSettings,
    monitor: Monitor,
    jobs: int | None,
) -> Training:
    excluded = skeletons_to_exclude(exclude, monitor) if exclude else set()
    blocks = centroided(blocks_from(spectra, metadata, monitor))
    if annotations:
        blocks = Annotations(annotations, settings.fingerprint, monitor).join(blocks)
    supplies = open_supplies(db, [settings.fingerprint], monitor, jobs)
    blocks = monitor.track(blocks, "Cleaning the library")
    library = clean_library(blocks, excluded, settings.fingerprint, settings.fragment_ppm)
    return Training(train_model(library, settings, supplies), library.dropped)


def save_training(training: Training, out: Path) -> tuple[Path, Path]:
    """Write the model and, beside it, its report and the dropped spectra, whose paths are returned."""
    from mkl_sop.report.training import write_training_report

    report, dropped = (out.with_name(f"{out.name}.{ending}") for ending in ("report.html", "dropped.tsv"))
    training.model.save(out)
    write_training_report(training.model.info, out.name, report)
    tables.write_or_remove(tables.dropped_frame(training.dropped), dropped)
    return report, dropped


def open_supplies(
    db: Sequence[Path], definitions: Sequence[FingerprintDefinition], monitor: Monitor, jobs: int | None
) -> Supplies:
    check_ranges(jobs=jobs)
    databases = open_databases(db or [STARTER_DATABASE], definitions[0], monitor, jobs)
    report_rejections(databases.rejections, monitor)
    return Supplies(databases, definitions, monitor, jobs)

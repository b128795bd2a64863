"""The work of `train`, from paths to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.sets import open_databases
from mkl_sop.io.catalogue import STARTER_DATABASE
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from, centroided
from mkl_sop.libraries.annotations import Annotations
from mkl_sop.libraries.cleaning import clean_library
from mkl_sop.libraries.exclusion import skeletons_to_exclude
from mkl_sop.libraries.library import DroppedSpectrum
from mkl_sop.model.model import Model, check_model_path
from mkl_sop.results.columns import DROPPED_SPECTRA
from mkl_sop.results.files import check_not_inputs, check_side_table, is_report
from mkl_sop.results.tsv import write_items
from mkl_sop.support.errors import plain_interrupts
from mkl_sop.support.files import check_replaceable
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges
from mkl_sop.training.candidate_sets import TrainingCandidates
from mkl_sop.training.loop import train_model
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.start import ValidationNetwork, bundled_start


@dataclass(frozen=True)
class Training:
    """A trained model, with its validation network and the library spectra that were dropped."""

    model: Model
    validation_network: ValidationNetwork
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
    *,
    from_scratch: bool,
) -> Training:
    """Read and clean a spectral library, and train a model on it. No result file is written.

    The fragmentation network starts from the bundled one, unless `from_scratch` or `exclude` is given: the
    bundled network may know the excluded structures.
    """
    excluded = skeletons_to_exclude(exclude, monitor) if exclude else set()
    blocks = centroided(blocks_from(spectra, metadata, monitor))
    if annotations:
        blocks = Annotations(annotations, settings.fingerprint, monitor).join(blocks)
    candidates = open_training_candidates(db, [settings.fingerprint], monitor, jobs)
    blocks = monitor.track(blocks, "Cleaning the library")
    library = clean_library(blocks, excluded, settings.fingerprint, settings.fragment_ppm, jobs)
    if exclude and not from_scratch:
        monitor.notice(
            "The network is trained from nothing, as the bundled one may know excluded structures."
        )
    start = None if from_scratch or exclude else bundled_start()
    return Training(*train_model(library, settings, candidates, monitor, jobs, start=start), library.dropped)


def check_training_files(out: Path, tables: Sequence[Path]) -> None:
    """Fail before training if the model, or a file beside it, would replace an input or a user's file."""
    report, dropped = _files_beside(out)
    check_model_path(out)
    check_not_inputs([report, dropped], tables)
    check_replaceable(report, is_report, "a report that mkl-sop wrote")
    check_side_table(dropped, DROPPED_SPECTRA)


def save_training(training: Training, out: Path) -> tuple[Path, Path]:
    """Write the model and, beside it, its report and the dropped spectra, whose paths are returned."""
    from mkl_sop.report.training import write_training_report

    report, dropped = _files_beside(out)
    training.model.save(out)
    write_training_report(training.model.info, out.name, report)
    if training.dropped:
        write_items(DROPPED_SPECTRA, training.dropped, dropped)
    else:
        dropped.unlink(missing_ok=True)
    return report, dropped


def open_training_candidates(
    db: Sequence[Path], definitions: Sequence[FingerprintDefinition], monitor: Monitor, jobs: int | None
) -> TrainingCandidates:
    """Open the databases, by default the starter database, from which training draws its candidates."""
    check_ranges(jobs=jobs)
    databases = open_databases(db or [STARTER_DATABASE], definitions[0], monitor, jobs)
    report_rejections(databases.rejections, monitor)
    return TrainingCandidates(databases, definitions, jobs)


def _files_beside(model: Path) -> tuple[Path, Path]:
    return model.with_name(f"{model.name}.report.html"), model.with_name(f"{model.name}.dropped.tsv")

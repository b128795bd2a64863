"""Each command's work from paths to results, reporting to a monitor."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.databases.build import DatabaseSet, open_databases, report_rejections
from mkl_sop.databases.catalogue import STARTER_DATABASE, is_pubchem
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.io.features import group_features, name_features
from mkl_sop.pipeline import benchmark
from mkl_sop.pipeline.annotations import Annotations
from mkl_sop.pipeline.identify import Search, identify_features
from mkl_sop.pipeline.inputs import blocks_from, centroided
from mkl_sop.pipeline.model import BUNDLED_MODEL, Model, read_model
from mkl_sop.pipeline.online import PubChemSearch
from mkl_sop.pipeline.settings import Gaps, SearchSettings, TrainingSettings, check_ranges
from mkl_sop.pipeline.train import DEFINITION, Training, skeletons_to_exclude, train_model
from mkl_sop.report import tables
from mkl_sop.report.results import Results, write_run
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor


def read_features(
    spectra: Any, gaps: Gaps, rt_tolerance: float, monitor: Monitor
) -> tuple[int, Iterator[Feature]]:
    blocks = monitor.track(centroided(blocks_from(spectra, gaps, monitor)), "Reading spectra")
    return group_features(name_features(blocks, rt_tolerance, monitor))


def run_identify(
    spectra: Any,
    model: Model | Path | None,
    db: Sequence[Path],
    candidates: Path | None,
    gaps: Gaps,
    settings: SearchSettings,
    monitor: Monitor,
    jobs: int | None,
) -> Results:
    check_ranges(jobs=jobs)
    loaded = model if isinstance(model, Model) else read_model(model or BUNDLED_MODEL)
    lists = CandidateLists(candidates) if candidates else None
    count, features = read_features(spectra, gaps, settings.rt_tolerance, monitor)
    paths = db if db or lists else [STARTER_DATABASE]
    databases = open_databases(
        [one for one in paths if not is_pubchem(one)], loaded._definition, monitor, jobs
    )
    pubchem = PubChemSearch(loaded._definition, jobs) if any(map(is_pubchem, paths)) else None
    search = Search(loaded, databases, lists, settings, pubchem)
    described, hits, rejections = [], [], list(databases.rejections)
    for rows in identify_features(features, count, search, monitor, jobs):
        described.append(rows.feature)
        hits += rows.hits
        rejections += rows.rejections
    rejections = list(dict.fromkeys(rejections))
    report_rejections(rejections, monitor)
    sources = [*databases.names, *(["PubChem"] if pubchem else [])]
    run = {
        "version": version("mkl-sop"),
        "model": model.name if isinstance(model, Path) else "given in Python" if model else "bundled",
        "candidates": [*sources, *([f"lists in {candidates.resolve().name}"] if candidates else [])],
        "settings": asdict(settings) | asdict(gaps),
    }
    return Results(
        tables.frame(hits, tables.IDENTIFICATION_COLUMNS),
        tables.frame(described, tables.FEATURE_COLUMNS),
        tables.rejection_frame(rejections),
        monitor.notices,
        run,
    )


def run_train(
    library: Any,
    db: Sequence[Path],
    exclude: Path | None,
    annotations: Path | None,
    gaps: Gaps,
    settings: TrainingSettings,
    monitor: Monitor,
    jobs: int | None,
) -> Training:
    excluded = skeletons_to_exclude(exclude, monitor) if exclude else set()
    blocks = centroided(blocks_from(library, gaps, monitor))
    if annotations:
        blocks = Annotations(annotations, DEFINITION, monitor).join(blocks)
    databases = _training_databases(db, monitor, jobs)
    return train_model(blocks, databases, excluded, settings, monitor)


def save_training(training: Training, out: Path) -> Path:
    """Write the model and, beside it, the table of dropped spectra, whose path is returned."""
    training.model.save(out)
    dropped = out.with_name(f"{out.name}.dropped.tsv")
    tables.write_or_remove(tables.dropped_frame(training.dropped), dropped)
    return dropped


def run_benchmark(
    folder: Path,
    library: Sequence[Path],
    db: Sequence[Path],
    out: Path,
    training_settings: TrainingSettings,
    search_settings: SearchSettings,
    monitor: Monitor,
    jobs: int | None,
) -> tuple[pd.DataFrame, Model]:
    if not folder.is_dir():
        raise InputError(folder, "is not a folder with spectra.mgf, solutions.tsv and candidates/")
    solutions = benchmark.read_solutions(folder / "solutions.tsv")
    lists = CandidateLists(folder / "candidates")
    _, features = read_features(folder / "spectra.mgf", Gaps(), search_settings.rt_tolerance, monitor)
    tasks = benchmark.pair_with_solutions(features, solutions, folder / "solutions.tsv")

    databases = _training_databases(db, monitor, jobs)
    blocks = centroided(blocks_from(library, Gaps(), monitor))
    excluded = benchmark.excluded_skeletons(solutions)
    training = train_model(blocks, databases, excluded, training_settings, monitor, with_control=True)
    training.model.save(out / "benchmark.model")
    search = Search(training.model, DatabaseSet([], [], []), lists, search_settings)
    ranks = benchmark.rank_answers(tasks, benchmark.Examiner(search, training.control), monitor, jobs)
    summary = benchmark.summarise(ranks, training_settings.method)
    tables.write_table(ranks, out / "ranks.tsv")
    tables.write_table(summary, out / "summary.tsv")
    run = {"version": version("mkl-sop"), "settings": asdict(search_settings), "model": training.model.info}
    write_run(out, "mkl-sop-benchmark", run)
    return summary, training.model


def _training_databases(db: Sequence[Path], monitor: Monitor, jobs: int | None) -> DatabaseSet:
    check_ranges(jobs=jobs)
    databases = open_databases(db or [STARTER_DATABASE], DEFINITION, monitor, jobs)
    report_rejections(databases.rejections, monitor)
    return databases

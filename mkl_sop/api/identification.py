"""`identify`, from its options to results in memory or in a folder."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from mkl_sop.api.results import Results
from mkl_sop.api.run_inputs import RunInputs, open_inputs
from mkl_sop.api.run_options import RunOptions
from mkl_sop.databases.build import report_rejections
from mkl_sop.identification.collector import TableCollector
from mkl_sop.identification.run import annotate_features
from mkl_sop.identification.task_runner import RANKING, TaskRunner
from mkl_sop.identification.tasks import Tasks
from mkl_sop.ranking.ranker import with_optional_terms
from mkl_sop.report.exports import export_files
from mkl_sop.report.folder import folder_writer
from mkl_sop.results.files import check_result_folder, identify_files
from mkl_sop.results.tables import FEATURES_PER_PART, ResultTables, Tally, concatenated
from mkl_sop.support.cluster import open_workers
from mkl_sop.support.errors import MklSopError, plain_interrupts
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import batches
from mkl_sop.support.task_store import UnfinishedRun, unfinished_run

# The keys of run.json that must be the same for a run to be resumed.
_IDENTITY = ("version", "versions", "settings", "inputs", "candidates")
# A run of at most so many features explains even the hits that are far behind.
_FEATURES_EXPLAINED_IN_FULL = 50


@plain_interrupts()
def identify_in_memory(options: RunOptions, monitor: Monitor) -> Results:
    """Do the run, and return its results without writing any file."""
    parts: list[ResultTables] = []
    collector = _run(options, monitor, parts.append, None, resume=False)
    return _as_results(parts, collector, options, monitor)


@plain_interrupts()
def identify_into_folder(
    options: RunOptions,
    monitor: Monitor,
    folder: Path,
    exports: Sequence[str],
    *,
    force: bool,
    resume: bool,
    keeps_results: bool = False,
) -> tuple[Tally, Results | None]:
    """Do the run and write its result folder.

    Return the counts for the command's summary and, with `keeps_results`, the results themselves.
    """
    tables_only, parts = options.settings.tables_only, list[ResultTables]()
    written = [*identify_files(options.optional_tables, tables_only=tables_only), *export_files(exports)]
    check_result_folder(folder, force, written, options.input_paths())
    with (
        unfinished_run(folder / ".identify.unfinished", RANKING) as unfinished,
        folder_writer(
            folder,
            exports,
            monitor,
            unfinished.folder,
            with_report=not tables_only,
            optional_tables=options.optional_tables,
        ) as writer,
    ):

        def take(part: ResultTables) -> None:
            writer.add(part)
            if keeps_results:
                parts.append(part)

        collector = _run(options, monitor, take, unfinished, resume=resume)
        with monitor.step("Writing the tables" if tables_only else "Drawing the report"):
            rejected, suspects = collector.rejected_structures(), collector.suspects()
            writer.finish(rejected, suspects, monitor.notices, collector.description, options.jobs)
    return writer.derived.tally, _as_results(parts, collector, options, monitor) if keeps_results else None


def _run(
    options: RunOptions,
    monitor: Monitor,
    take: Callable[[ResultTables], None],
    unfinished: UnfinishedRun | None,
    *,
    resume: bool,
) -> TableCollector:
    """Open the inputs, annotate the features, and give their tables to `take`, some features at a time.

    Return the collector, which has the tables that cover the whole run.
    """
    with open_workers(options.jobs, options.scheduler, monitor) as workers, ExitStack() as scratch:
        inputs = open_inputs(options, workers, scratch, monitor)
        if unfinished:
            if resume and not inputs.are_files:
                raise MklSopError("a run can be resumed only if its spectra and its model are files")
            unfinished.open(_identity(inputs), resume, monitor)
        tasks = Tasks(
            with_optional_terms(inputs.model._rankers, options.knowledge.terms),
            inputs.search,
            explains_all=inputs.features_with_spectra <= _FEATURES_EXPLAINED_IN_FULL,
        )
        runner = TaskRunner(
            tasks,
            monitor,
            1 if options.asks_pubchem else workers,
            unfinished,
            _identity(inputs) if _is_repeatable(inputs, options) else None,
        )
        study = inputs.study
        collector = TableCollector(inputs.description, inputs.rejections, inputs.suspect_search)
        annotated = annotate_features(study.features, len(study.samples), runner, inputs.description)
        # A run without features still has its empty tables.
        has_features = inputs.features_with_spectra or study.samples
        for some in batches(annotated, FEATURES_PER_PART) if has_features else [[]]:
            take(collector.tables_of(some))
    report_rejections(collector.rejections, monitor)
    return collector


def _identity(inputs: RunInputs) -> dict[str, Any]:
    return {key: inputs.description[key] for key in _IDENTITY}


def _is_repeatable(inputs: RunInputs, options: RunOptions) -> bool:
    """Return whether the same files give the same results. PubChem or a user's kernel may change unseen."""
    maps = (input_map for ranker in inputs.model._rankers.values() for input_map in ranker.fingerprint.inputs)
    has_own_kernels = any(input_map.kernel.is_custom for input_map in maps)
    return inputs.are_files and not options.asks_pubchem and not has_own_kernels


def _as_results(
    parts: Sequence[ResultTables], collector: TableCollector, options: RunOptions, monitor: Monitor
) -> Results:
    whole = replace(
        concatenated(parts),
        rejected_structures=collector.rejected_structures(),
        suspects=collector.suspects(),
        notices=monitor.notices,
    )
    return Results(**vars(whole), _jobs=options.jobs)

"""The work of `benchmark`: on a folder with solutions, or by cross-validation of a library."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.api.training import open_supplies
from mkl_sop.chem.structures import skeleton
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.evaluation import queries as questions
from mkl_sop.evaluation.benchmark import Trial, run_trial
from mkl_sop.evaluation.evaluator import ABLATIONS
from mkl_sop.evaluation.folds import SplitSettings, make_folds
from mkl_sop.evaluation.plans import Variant
from mkl_sop.io.inputs import MetadataDefaults, blocks_from, centroided, read_features
from mkl_sop.io.provenance import versions
from mkl_sop.libraries.cleaning import Library, clean_library
from mkl_sop.report.benchmark_results import BenchmarkResults
from mkl_sop.search.retrieval import Finder
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.errors import InputError, MklSopError
from mkl_sop.support.files import check_readable
from mkl_sop.support.monitor import Monitor, SilentMonitor
from mkl_sop.training.candidate_sets import Supplies
from mkl_sop.training.loop import has_enough, trainable
from mkl_sop.training.settings import TrainingSettings


@dataclass(frozen=True)
class Benchmark:
    library: Sequence[Path]
    db: Sequence[Path]
    training: TrainingSettings
    search: SearchSettings
    variants: Sequence[Variant]
    monitor: Monitor
    jobs: int | None

    def on_folder(self, folder: Path) -> BenchmarkResults:
        if not folder.is_dir():
            raise InputError(folder, "is not a folder with spectra.mgf, solutions.tsv and candidates/")
        definition = self.training.fingerprint
        solutions = questions.read_solutions(folder / "solutions.tsv", definition)
        lists = CandidateLists(folder / "candidates")
        _, features = read_features(
            folder / "spectra.mgf", MetadataDefaults(), self.search.rt_tolerance, self.monitor
        )
        tasks = questions.pair_with_solutions(features, solutions, folder / "solutions.tsv")
        supplies, library = self._supplies(), self._library({skeleton(one) for one in solutions.values()})
        signs = tuple(trainable(library, SilentMonitor()))
        finder = Finder(signs, definition, DatabaseSet([], [], []), lists, self.search)
        asked = questions.ask_features(tasks, finder, self.monitor, self.jobs)
        trial = run_trial("", library, asked, self.training, self.variants, supplies, self.search)
        run = {"data": folder.resolve().name, "model": trial.model.info}
        return replace(self._results([trial], run, supplies), model=trial.model)

    def cross_validate(self, split: SplitSettings, lists: Path | None) -> BenchmarkResults:
        if lists:
            check_readable(lists)
        supplies, library = self._supplies(), self._library(set())
        trainable(library, SilentMonitor())
        if unasked := library.spectra_read - len(library.records):
            self.monitor.notice(
                f"{unasked:,} spectra are not asked: they lack a structure or an ion that fits it."
            )
        folds, trials = make_folds(library.records, split), []
        queries = [record for fold in folds for record in fold.queries]
        listed = lists and questions.read_keyed_lists(
            lists, queries, supplies.definition, self.monitor, self.jobs
        )
        for fold in folds:
            source, by_formula = listed or supplies.databases, split.match == "formula"
            asked = [
                questions.ask_record(one, source, self.search.ppm, by_formula=by_formula)
                for one in fold.queries
            ]
            training = replace(library, records=fold.training)
            if not has_enough(training):
                raise MklSopError(f"fold {fold.name} leaves too few compounds to train on")
            trials.append(
                run_trial(fold.name, training, asked, self.training, self.variants, supplies, self.search)
            )
        run = {
            "data": ", ".join(path.name for path in self.library),
            "cross_validation": asdict(split) | {"folds": len(folds), "lists": lists.name if lists else None},
            "spectra_not_asked": unasked,
            "models": [trial.model.info for trial in trials],
        }
        return self._results(trials, run, supplies)

    def _supplies(self) -> Supplies:
        settings = [self.training, *(variant.settings for variant in self.variants)]
        return open_supplies(self.db, [one.fingerprint for one in settings], self.monitor, self.jobs)

    def _library(self, excluded: set[str]) -> Library:
        blocks = self.monitor.track(
            centroided(blocks_from(self.library, MetadataDefaults(), self.monitor)), "Cleaning the library"
        )
        return clean_library(blocks, excluded, self.training.fingerprint, self.training.fragment_ppm)

    def _results(self, trials: Sequence[Trial], run: dict[str, Any], supplies: Supplies) -> BenchmarkResults:
        variants = [
            {"comparison": one.comparison, "label": one.label, "column": one.column} for one in self.variants
        ]
        described = {
            "version": version("mkl-sop"),
            "settings": asdict(self.search),
            "databases": supplies.databases.names,
            "versions": versions(),
            **run,
            "variants": [*ABLATIONS, *variants],
            "fits": [fit for trial in trials for fit in trial.fits],
        }
        return BenchmarkResults(pd.concat([trial.ranks for trial in trials], ignore_index=True), described)

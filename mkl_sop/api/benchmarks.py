"""The work of `benchmark`: on a folder with solutions, or by cross-validation of a library."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.api.training import open_training_candidates
from mkl_sop.chem.structures import skeleton
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.evaluation.benchmark import FoldResult, FoldRunner
from mkl_sop.evaluation.evaluator import describe_ablations
from mkl_sop.evaluation.folds import SplitSettings, make_folds
from mkl_sop.evaluation.plans import Variant
from mkl_sop.evaluation.queries import (
    pair_with_solutions,
    queries_from_features,
    query_from_record,
    read_keyed_lists,
    read_solutions,
)
from mkl_sop.identification.search import Search
from mkl_sop.io.inputs import MetadataDefaults, blocks_from, centroided, read_features
from mkl_sop.io.provenance import versions
from mkl_sop.libraries.cleaning import clean_library
from mkl_sop.libraries.library import Library
from mkl_sop.report.benchmark_results import BenchmarkResults
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import ListSource
from mkl_sop.support.errors import InputError, MklSopError
from mkl_sop.support.files import check_readable
from mkl_sop.support.monitor import Monitor, SilentMonitor
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.sufficiency import has_enough, trainable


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
        solutions = read_solutions(folder / "solutions.tsv", definition)
        lists = ListSource(CandidateLists(folder / "candidates"), definition)
        _, features = read_features(
            folder / "spectra.mgf", MetadataDefaults(), self.search.rt_tolerance, self.monitor
        )
        solved = pair_with_solutions(features, solutions, folder / "solutions.tsv")
        runner, library = self._runner(), self._library(set(map(skeleton, solutions.values())))
        search = Search(tuple(trainable(library, SilentMonitor())), [lists], self.search)
        result = runner.run("", library, queries_from_features(solved, search, self.monitor, self.jobs))
        run = {"data": folder.resolve().name, "model": result.model.info}
        return replace(self._results([result], run, runner), model=result.model)

    def cross_validate(self, split: SplitSettings, lists: Path | None) -> BenchmarkResults:
        if lists:
            check_readable(lists)
        runner, library = self._runner(), self._library(set())
        trainable(library, SilentMonitor())
        if unusable := library.spectra_read - len(library.records):
            self.monitor.notice(
                f"{unusable:,} spectra are no queries: they lack a structure or an ion that fits it."
            )
        folds, results = make_folds(library.records, split), []
        records = [record for fold in folds for record in fold.queries]
        listed = lists and read_keyed_lists(
            lists, records, self.training.fingerprint, self.monitor, self.jobs
        )
        source, by_formula = listed or runner.candidates.databases, split.match == "formula"
        for fold in folds:
            queries = [
                query_from_record(record, source, self.search.ppm, by_formula=by_formula)
                for record in fold.queries
            ]
            training = replace(library, records=fold.training)
            if not has_enough(training):
                raise MklSopError(f"fold {fold.name} leaves too few compounds to train on")
            results.append(runner.run(fold.name, training, queries))
        run = {
            "data": ", ".join(path.name for path in self.library),
            "cross_validation": asdict(split) | {"folds": len(folds), "lists": lists.name if lists else None},
            "spectra_not_asked": unusable,
            "models": [result.model.info for result in results],
        }
        return self._results(results, run, runner)

    def _runner(self) -> FoldRunner:
        methods = [self.training, *(variant.settings for variant in self.variants)]
        candidates = open_training_candidates(
            self.db, [method.fingerprint for method in methods], self.monitor, self.jobs
        )
        return FoldRunner(self.training, self.variants, self.search, candidates, self.monitor, self.jobs)

    def _library(self, excluded: set[str]) -> Library:
        blocks = self.monitor.track(
            centroided(blocks_from(self.library, MetadataDefaults(), self.monitor)), "Cleaning the library"
        )
        return clean_library(blocks, excluded, self.training.fingerprint, self.training.fragment_ppm)

    def _results(
        self, results: Sequence[FoldResult], run: dict[str, Any], runner: FoldRunner
    ) -> BenchmarkResults:
        variants = [
            {"comparison": variant.comparison, "label": variant.label, "column": variant.column}
            for variant in self.variants
        ]
        described = {
            "version": version("mkl-sop"),
            "settings": asdict(self.search),
            "databases": runner.candidates.databases.names,
            "versions": versions(),
            **run,
            "variants": [*describe_ablations(results[0].model), *variants],
            "fits": [fit for result in results for fit in result.fits],
        }
        return BenchmarkResults(pd.concat([result.ranks for result in results], ignore_index=True), described)

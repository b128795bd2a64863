"""The work of `benchmark`: on folders with solutions, or by cross-validation of a library.

The protocol is the same for both:

- No training spectrum has a query's skeleton. All selection happens inside the training data. Several folders
  share one training, which leaves out the structures of them all.
- A formula or structure that a query's spectrum states is not used.
- Ties take their mean rank, rounded up. An answer that is not in its candidate list is a miss.
- With `--with-prior`, each benchmark learns a prior from its queries. That counts in the ranks, confidences
  and error rates, but not in the controls and comparisons. Which file holds a candidate is never a trait of
  that prior, as it would give the answers away.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.api.training import open_training_candidates
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure, skeleton
from mkl_sop.databases.sets import DatabaseSet, open_databases
from mkl_sop.evaluation.benchmark import FoldResult, FoldRunner, evaluate
from mkl_sop.evaluation.class_accuracy import ClassEvaluator
from mkl_sop.evaluation.error_rates import describe_error_rates
from mkl_sop.evaluation.evaluator import ExtraColumns, describe_ablations
from mkl_sop.evaluation.folders import BenchmarkFolder
from mkl_sop.evaluation.folds import SplitSettings, make_folds
from mkl_sop.evaluation.library_matching import LibraryEvaluator
from mkl_sop.evaluation.plans import Variant
from mkl_sop.evaluation.queries import (
    BenchmarkQuery,
    queries_from_folder,
    query_from_record,
    read_keyed_lists,
)
from mkl_sop.io.provenance import versions
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from, centroided
from mkl_sop.libraries.cleaning import clean_library
from mkl_sop.libraries.library import Library
from mkl_sop.libraries.opening import open_library
from mkl_sop.model.model import Model, read_model
from mkl_sop.ranking.ranker import ion_odds_of
from mkl_sop.report.benchmark_results import BenchmarkResults
from mkl_sop.search.ions import IonOdds
from mkl_sop.search.retrieval import Search
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import DatabaseSource, ListSource
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.errors import InputError, MklSopError, quoted
from mkl_sop.support.files import check_readable
from mkl_sop.support.monitor import Monitor, SilentMonitor
from mkl_sop.training.ion_model import learn_ion_odds
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.sufficiency import has_enough, trainable


@dataclass(frozen=True)
class Benchmark:
    """The inputs and settings of one call of `mkl-sop benchmark`."""

    library: Sequence[Path]
    db: Sequence[Path]
    training: TrainingSettings
    search: SearchSettings
    variants: Sequence[Variant]
    monitor: Monitor
    jobs: int | None
    references: Sequence[Path] = ()
    classes: Path | None = None
    removed_shares: Sequence[float] = ()
    """The error rates are measured with each of these shares of the answers removed."""

    def on_folders(
        self, paths: Sequence[Path], saved: Path | None = None, *, known_adduct: bool = False
    ) -> BenchmarkResults:
        """Score the folders with one model, trained without their structures now or `saved` earlier."""
        model = read_model(saved) if saved else None
        definition = model._definition if model else self.training.fingerprint
        folders = [
            BenchmarkFolder.read(path, definition, self.search.rt_tolerance, self.monitor) for path in paths
        ]
        if len({folder.name for folder in folders}) < len(folders):
            raise MklSopError("the benchmark folders need different names")
        answers = {
            skeleton(solution.structure): (folder, feature)
            for folder in folders
            for feature, solution in folder.solved
        }
        extras = self._extras(
            definition, [solution.structure for folder in folders for _, solution in folder.solved]
        )
        if model and saved:
            _check_is_unseen(model, saved, answers)
            databases = open_training_candidates(self.db, [definition], self.monitor, self.jobs).databases
            queries = self._queries(folders, databases, definition, ion_odds_of(model._rankers), known_adduct)
            result = FoldResult(
                model, *evaluate(model, queries, self.search, self.monitor, self.jobs, extras=extras), []
            )
        else:
            runner, library = replace(self._runner(), extras=extras), self._library(set(answers))
            databases, by_sign = runner.candidates.databases, trainable(library, SilentMonitor())
            odds = {
                ion: odds for examples in by_sign.values() for ion, odds in learn_ion_odds(examples).items()
            }
            result = runner.run(
                "", library, self._queries(folders, databases, definition, odds, known_adduct), answers
            )
        run = {
            "data": ", ".join(folder.name for folder in folders),
            "folders": {folder.name: _describe_folder(folder, databases) for folder in folders},
            "known_adduct": known_adduct,
            "model": result.model.info,
        }
        return replace(self._results([result], run, databases), model=result.model)

    def _queries(
        self,
        folders: Sequence[BenchmarkFolder],
        databases: DatabaseSet,
        definition: FingerprintDefinition,
        ion_odds: IonOdds,
        known_adduct: bool,
    ) -> list[BenchmarkQuery]:
        queries = []
        for folder in folders:
            own = open_databases(folder.structures, definition, self.monitor, self.jobs)
            searched = DatabaseSource(replace(databases, databases=databases.databases + own.databases))
            search = Search(
                ion_odds, [ListSource(folder.lists, definition) if folder.lists else searched], self.search
            )
            queries += queries_from_folder(folder, search, self.monitor, self.jobs, known_adduct=known_adduct)
        return queries

    def cross_validate(self, split: SplitSettings, lists: Path | None) -> BenchmarkResults:
        """Split the library into folds, train a model for each, and return the ranks of all queries.

        Candidates come from the databases or, with `lists`, from that file of MassSpecGym's lists.
        """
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
        extras = self._extras(self.training.fingerprint, [record.structure for record in records])
        runner = replace(runner, extras=extras)
        listed = lists and read_keyed_lists(
            lists, records, self.training.fingerprint, self.monitor, self.jobs
        )
        source, by_formula = listed or runner.candidates.databases, split.match == "formula"
        for fold in folds:
            queries = [
                query_from_record(record, source, self.search, by_formula=by_formula)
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
        return self._results(results, run, runner.candidates.databases)

    def _extras(self, definition: FingerprintDefinition, answers: Sequence[Structure]) -> list[ExtraColumns]:
        extras: list[ExtraColumns] = []
        if self.references:
            libraries = [open_library(path, None, definition, self.monitor) for path in self.references]
            extras.append(LibraryEvaluator(libraries, self.search))
        if self.classes:
            extras.append(ClassEvaluator.read(self.classes, answers, self.search, self.monitor, self.jobs))
        return extras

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
        return clean_library(
            blocks, excluded, self.training.fingerprint, self.training.fragment_ppm, self.jobs
        )

    def _results(
        self, results: Sequence[FoldResult], run: dict[str, Any], databases: DatabaseSet
    ) -> BenchmarkResults:
        variants = [
            {"comparison": variant.comparison, "label": variant.label, "column": variant.column}
            for variant in self.variants
        ]
        described = {
            "version": version("mkl-sop"),
            "settings": asdict(self.search),
            "databases": databases.names,
            "references": [path.name for path in self.references],
            "versions": versions(),
            **run,
            "variants": [*describe_ablations(results[0].model, self.search), *variants],
            "fits": [fit for result in results for fit in result.fits],
            "error_rates": describe_error_rates(
                [own for result in results for own in result.judged], self.removed_shares
            ),
        }
        return BenchmarkResults(pd.concat([result.ranks for result in results], ignore_index=True), described)


def _check_is_unseen(model: Model, path: Path, answers: dict[str, tuple[BenchmarkFolder, Feature]]) -> None:
    """Raise an `InputError` unless the saved model's training is known to have left out every answer."""
    if model._benchmark is None:
        raise InputError(path, "was not saved by this release's `benchmark`, so it may have seen the answers")
    for answer, (folder, feature) in answers.items():
        if stable_hash(answer) not in model._benchmark.excluded:
            cause = f"was not trained without the answer of {quoted(feature.id)} in {folder.name}"
            raise InputError(path, f"{cause}; train with that folder among the others")


def _describe_folder(folder: BenchmarkFolder, databases: DatabaseSet) -> dict[str, Any]:
    searched = [*databases.names, *(f"its {path.name}" for path in folder.structures)]
    return {
        "candidates": "its own lists" if folder.lists else " and ".join(searched),
        "measured_precursors": sum(solution.has_measured_precursor for _, solution in folder.solved),
    }

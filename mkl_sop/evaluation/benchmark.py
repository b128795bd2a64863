"""Training on one part of the data, and ranking the answers of another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np
import pandas as pd

from mkl_sop.evaluation.error_rates import JudgedQuery
from mkl_sop.evaluation.evaluator import Evaluator, ExtraColumns, ablations_of, rows_of_run
from mkl_sop.evaluation.outcomes import rank_of
from mkl_sop.evaluation.plans import Variant
from mkl_sop.evaluation.queries import BenchmarkQuery
from mkl_sop.libraries.library import Library
from mkl_sop.model.model import BenchmarkParts, Model
from mkl_sop.ranking.evidence import CandidateList
from mkl_sop.ranking.ranker import Rankers
from mkl_sop.ranking.scoring import compute_tables, in_order
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import batches, map_tasks
from mkl_sop.training.batches import BatchedLists
from mkl_sop.training.candidate_sets import TrainingCandidates
from mkl_sop.training.loop import PolarityTraining, train_model
from mkl_sop.training.parallel_fragments import scored_in_workers
from mkl_sop.training.settings import TrainingSettings

_QUERIES_PER_TASK = 20


@dataclass(frozen=True, eq=False)
class FoldResult:
    """The model of one fold, with its queries' rows of ranks.tsv and their outcomes for the error rates."""

    model: Model
    ranks: pd.DataFrame
    judged: list[JudgedQuery]
    fits: list[dict[str, Any]]
    """What was selected for each variant and polarity."""


@dataclass(frozen=True)
class FoldRunner:
    """Trains and tests one fold at a time, with the settings that all folds of a benchmark share."""

    settings: TrainingSettings
    variants: Sequence[Variant]
    search: SearchSettings
    candidates: TrainingCandidates
    monitor: Monitor
    jobs: int | None
    extras: Sequence[ExtraColumns] = ()

    def run(
        self, name: str, library: Library, queries: Sequence[BenchmarkQuery], excluded: Iterable[str] = ()
    ) -> FoldResult:
        """Train the model, its control and the variants on the library, and rank the queries with each.

        `excluded` are the skeletons that were left out of the library.
        """
        comparison, control = _Comparison(self.variants, queries, self.search.fragment_ppm), Rankers()

        def after_polarity(training: PolarityTraining) -> None:
            with self.monitor.step(f"Fitting the control for {polarity_of(training.sign)} ions"):
                control[training.sign] = training.ranker(training.control, *training.fit(training.control))
            comparison.rank(training, self.monitor)

        model, _ = train_model(
            library,
            self.settings,
            self.candidates,
            self.monitor,
            self.jobs,
            comparison.methods,
            after_polarity,
        )
        model._benchmark = BenchmarkParts(control, frozenset(map(stable_hash, excluded)))
        ranks, judged = evaluate(model, queries, self.search, self.monitor, self.jobs, name, self.extras)
        ranks = ranks.assign(
            **{column: pd.array(values, "Int64") for column, values in comparison.columns.items()}
        )
        return FoldResult(model, ranks, judged, [fit | {"fold": name} for fit in comparison.fits])


def evaluate(
    model: Model,
    queries: Sequence[BenchmarkQuery],
    search: SearchSettings,
    monitor: Monitor,
    jobs: int | None,
    fold: str = "",
    extras: Sequence[ExtraColumns] = (),
) -> tuple[pd.DataFrame, list[JudgedQuery]]:
    """Rank the queries with a model that a benchmark trained, and return ranks.tsv and their outcomes.

    The queries of each benchmark must be consecutive, as each benchmark is judged as one run.
    """
    control = model._benchmark.control if model._benchmark else {}
    evaluator = Evaluator(model._rankers, control, ablations_of(model), search, extras)
    done = chain.from_iterable(map_tasks(evaluator, batches(queries, _QUERIES_PER_TASK), jobs))
    description = f"Fold {fold}: ranking candidates" if fold else "Ranking candidates"
    pairs = list(zip(queries, monitor.track(done, description, len(queries)), strict=True))
    rows = []
    for _, of_run in groupby(pairs, lambda pair: pair[0].benchmark):
        rows += rows_of_run(*zip(*of_run, strict=True))
    judged = [
        JudgedQuery(query.benchmark or f"fold {fold}", query.labelled.answer, own.outcomes)
        for query, own in pairs
    ]
    ranks = pd.DataFrame(rows).assign(fold=fold)
    whole_numbers = (
        column for column in ranks.columns if str(column).startswith(("rank", "right", "shortlisted"))
    )
    return ranks.astype(dict.fromkeys(whole_numbers, "Int64")), judged


class _Comparison:
    """The answers' ranks under each variant of `--compare`.

    A variant is fitted on kernel matrices that all variants share. It gets the whole score with weights of
    its own, but is not pruned as a saved model is.
    """

    def __init__(
        self, variants: Sequence[Variant], queries: Sequence[BenchmarkQuery], fragment_ppm: float
    ) -> None:
        if variants and (unsigned := next((query for query in queries if query.polarity == "unknown"), None)):
            raise MklSopError(
                f"a comparison needs each query's polarity, and {quoted(unsigned.id)} states none"
            )
        self._variants, self._queries, self._fragment_ppm = variants, queries, fragment_ppm
        self.methods = list(dict.fromkeys(variant.settings for variant in variants))
        self.columns = {variant.column: np.full(len(queries), np.nan) for variant in variants}
        self.fits: list[dict[str, Any]] = []

    def rank(self, training: PolarityTraining, monitor: Monitor) -> None:
        """Fit each variant for the training's polarity, and record the ranks of that polarity's answers."""
        polarity = polarity_of(training.sign)
        own = {
            row: query.labelled
            for row, query in enumerate(self._queries)
            if self.methods and query.polarity == polarity and query.labelled.place_of_answer is not None
        }
        if not own:
            return
        predictors = scored_in_workers(training.predictors, training.cache.candidates.jobs)
        lists = BatchedLists(
            [
                CandidateList(labelled.query, labelled.candidates, predictors, self._fragment_ppm)
                for labelled in own.values()
            ]
        )
        for selection in monitor.track(training.variants, f"Comparing on {polarity} ions", len(self.methods)):
            fit, ridge = training.fit(selection)
            weights = selection.score_weights
            tables = compute_tables(
                [(evidence, weights) for evidence in lists.evidence(fit, [ridge])[0]], only_contenders=True
            )
            ranks = [
                rank_of(labelled.answer, in_order(table.hits(weights)))
                for labelled, table in zip(own.values(), tables, strict=True)
            ]
            described = {"polarity": polarity, **fit.describe(ridge), "score_weights": weights}
            for variant in self._variants:
                if variant.settings == selection.settings:
                    self.columns[variant.column][list(own)] = ranks
                    self.fits.append(
                        {"comparison": variant.comparison, "variant": variant.label, **described}
                    )

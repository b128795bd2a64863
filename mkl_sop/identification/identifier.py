"""Ranking the candidates of each feature."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from mkl_sop.model.model import Model
from mkl_sop.ranking.explanation import explain
from mkl_sop.ranking.ranking import Ranking, rank
from mkl_sop.results.rows import Rows, rows_of
from mkl_sop.search.query import Query
from mkl_sop.search.retrieval import PUBCHEM_FORMULAS, RANKED, Finder, Outcome
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.journal import Journal
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, batches, map_tasks

_FEATURES_PER_TASK = 50
_CANDIDATES_PER_ROUND = 2000
# Naming each feature that has these would bury the other notices.
_COMMON_CAUTIONS = (
    "unknown adducts",
    "poor fits",
    "spectra without fragments",
    "stated formulas",
    "missing compounds",
)
# Of 1,000 MassBank spectra 11% fall below this, and 97% do once each m/z is blurred by σ = 0.15.
_POOR_FIT = 0.4
_LIKELY = 0.5


@dataclass(frozen=True)
class Search:
    model: Model
    finder: Finder

    def _rank(self, outcome: Outcome) -> Outcome:
        feature, settings = outcome.feature, self.finder.settings
        if (query := outcome.query) is None:
            return outcome
        outcome.ranking = rank(query, outcome.matches, self.model._rankers, settings)
        if outcome.matches:
            outcome.status = RANKED
            _add_doubts(query, outcome.ranking, settings.ppm)
        for kind, text in query.cautions.items():
            subject = "For some features: " if kind in _COMMON_CAUTIONS else f"Feature {feature.id}: "
            if kind != PUBCHEM_FORMULAS:
                outcome.notices.append((f"{subject}{text}.", kind))
        return outcome

    def rows(self, features: list[Feature]) -> list[dict[str, Any]]:
        """The task of a worker, here or on a cluster."""
        rows, top_k = [], self.finder.settings.top_k
        for found in self._found_in_rounds(features):
            outcomes = list(map(self._rank, found))
            rows += [rows_of(outcome, top_k, self._evidence(outcome)).as_json() for outcome in outcomes]
        return rows

    def _found_in_rounds(self, features: list[Feature]) -> Iterator[list[Outcome]]:
        """Each step is quicker for several features in turn, as its code stays in the processor's cache."""
        found: list[Outcome] = []
        for feature in features:
            found.append(self.finder.find(feature))
            if sum(len(outcome.matches) for outcome in found) > _CANDIDATES_PER_ROUND:
                yield found
                found = []
        yield found

    def _evidence(self, outcome: Outcome) -> str | None:
        if outcome.query is None or self.finder.settings.tables_only:
            return None
        rankers, settings = self.model._rankers, self.finder.settings
        explained = explain(outcome.feature, outcome.query, outcome.ranking, rankers, settings)
        return json.dumps(explained, separators=(",", ":"))


def _add_doubts(query: Query, ranking: Ranking, ppm: float) -> None:
    best, formula = ranking.hits[0], next(iter(ranking.formulas), None)
    if (
        formula
        and not formula.candidates
        and formula.probability > _LIKELY
        and formula.option.annotation.fit >= _POOR_FIT
    ):
        query.cautions["missing compounds"] = (
            "the likeliest formula has no candidate, so the compound may be missing"
        )
    if len(query.peaks) and best.annotation.fit < _POOR_FIT:
        doubt = "the best formula explains little of the spectrum"
        query.cautions["poor fits"] = f"{doubt} (low resolution, noise, or the compound is not a candidate)"
    if abs(best.match.ppm_error) > ppm:
        query.cautions["mass errors"] = (
            f"the best candidate misses the precursor by {best.match.ppm_error:.0f} ppm"
        )


def identify_features(
    features: Iterable[Feature],
    count: int,
    search: Search,
    monitor: Monitor,
    workers: Workers,
    journal: Journal | None,
) -> Iterator[Rows]:
    # A candidate list takes about as long to standardise as a whole batch takes to look up.
    tasks = batches(features, 1 if search.finder.lists or search.finder.pubchem else _FEATURES_PER_TASK)
    run = journal.results if journal else map_tasks
    results = run(search.rows, tasks, 1 if search.finder.pubchem else workers)
    unpacked = (Rows.from_json(rows) for batch in results for rows in batch)
    for rows in monitor.track(unpacked, "Ranking candidates", count):
        for text, kind in rows.notices:
            monitor.notice(text, kind)
        yield rows

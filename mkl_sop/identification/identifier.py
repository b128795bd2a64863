"""Ranking the candidates of each feature, in workers."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from mkl_sop.identification.search import Search
from mkl_sop.ranking.classes import classify
from mkl_sop.ranking.explanation import explain
from mkl_sop.ranking.halogens import has_unfounded_halogen, without_halogens
from mkl_sop.ranking.levels import doubts_about_matches
from mkl_sop.ranking.ranker import Rankers
from mkl_sop.ranking.ranking import doubts_about, rank
from mkl_sop.ranking.suspect_hits import doubts_about_suspects, locate_suspects
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.results.rows import rows_of
from mkl_sop.search.library_search import analogues_of
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.journal import Journal
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, batches, map_tasks

_FEATURES_PER_TASK = 50
_CANDIDATES_PER_ROUND = 2000


class FeatureRows(TypedDict):
    """What a worker sends back about one feature, in JSON types, so that the journal can keep it."""

    feature_id: str
    rows: dict[str, list[list[Any]]]
    evidence: str | None
    notices: list[tuple[str, str]]
    """Each with its kind."""


@dataclass(frozen=True)
class Identifier:
    rankers: Rankers
    search: Search

    def identify(self, features: list[Feature]) -> list[FeatureRows]:
        """The task of a worker, here or on a cluster."""
        rows: list[FeatureRows] = []
        for found in self._found_in_rounds(features):
            ranked = list(map(self._ranked, found))
            rows += map(self._as_rows, ranked)
        return rows

    def _found_in_rounds(self, features: list[Feature]) -> Iterator[list[FeatureResult]]:
        """Each step is quicker for several features in turn, as its code stays in the processor's cache."""
        results: list[FeatureResult] = []
        for feature in features:
            results.append(self.search.find(feature))
            if sum(len(result.found.candidates) for result in results) > _CANDIDATES_PER_ROUND:
                yield results
                results = []
        yield results

    def _ranked(self, result: FeatureResult) -> FeatureResult:
        if result.query is None:
            return result
        search = self.search
        ranking = rank(result.query, result.found.candidates, self.rankers, search.settings)
        query = ranking.query or result.query
        ions = search.suspects.ions_for(query) if search.suspects else ()
        suspects = locate_suspects(ions, query, ranking.hits, search.settings.rt_window)
        if has_unfounded_halogen(ranking, suspects):
            return self._ranked(replace(result, found=without_halogens(result.found, ranking)))
        return replace(
            result,
            query=query,
            ranking=ranking,
            doubts=[*doubts_about(ranking), *doubts_about_matches(ranking), *doubts_about_suspects(suspects)],
            classes=classify(ranking),
            analogues=analogues_of(query, search.libraries) if search.libraries else [],
            suspects=suspects,
        )

    def _as_rows(self, result: FeatureResult) -> FeatureRows:
        feature, settings, evidence = result.feature, self.search.settings, None
        if result.query and not settings.tables_only:
            evidence = json.dumps(
                explain(feature, result.query, result.ranking, settings), separators=(",", ":")
            )
        notices = [(text, "candidate lists") for text in result.found.notices]
        for warning in result.warnings:
            if text := warning.notice(feature.id):
                notices.append((text, f"the warning {warning.kind}"))
        return FeatureRows(
            feature_id=feature.id, rows=rows_of(result, settings.top_k), evidence=evidence, notices=notices
        )


def identify_features(
    features: Iterable[Feature],
    count: int,
    identifier: Identifier,
    monitor: Monitor,
    workers: Workers,
    journal: Journal | None,
) -> Iterator[FeatureRows]:
    """Each feature's rows, in the features' order.

    With a journal, finished tasks are kept and not repeated.
    """
    tasks = batches(features, _FEATURES_PER_TASK if identifier.search.is_quick else 1)
    results = (journal.results if journal else map_tasks)(identifier.identify, tasks, workers)
    for identified in monitor.track(
        (rows for batch in results for rows in batch), "Ranking candidates", count
    ):
        for text, kind in identified["notices"]:
            monitor.notice(text, kind)
        yield identified

"""Structure-disjoint accuracy on a folder of spectra, candidate lists and solutions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mkl_sop.chem.structures import Structure, skeleton
from mkl_sop.databases.candidates import Rejection, to_candidate
from mkl_sop.io.sources import Source
from mkl_sop.io.structure_tables import StructureRow, filled_cells, find_structure_table, structure_columns
from mkl_sop.pipeline.identify import Search
from mkl_sop.pipeline.query import first_known
from mkl_sop.pipeline.ranker import Ranker
from mkl_sop.pipeline.scoring import Scored, mean_rank, score_matches
from mkl_sop.pipeline.train import DEFINITION
from mkl_sop.spectra.cleaning import NO_PEAKS
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.errors import InputError, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import map_tasks

TOP_KS = (1, 5, 10, 20)
BOOTSTRAP_SAMPLES = 2000
NO_PEAKS_CONTROL, RANDOM_CONTROL = "no peaks", "random"


def read_solutions(path: Path) -> dict[str, Structure]:
    source = Source(path)
    table = find_structure_table(source)
    if table is None or (id_column := table.column(["featureid"])) is None:
        raise InputError(path, "needs the columns feature_id and smiles")
    solutions, columns = {}, structure_columns(table)
    for row in table.rows:
        feature_id = row.cell(id_column)
        listed = StructureRow(
            str(path), row.line, feature_id, "", tuple(filled_cells(row, columns)), row.problem
        )
        outcome = to_candidate(listed, DEFINITION, drop_isotopes=True)
        if isinstance(outcome, Rejection):
            raise InputError(path, outcome.reason, row.line)
        if feature_id in solutions:
            raise InputError(path, f"the feature {quoted(feature_id)} has a second solution", row.line)
        solutions[feature_id] = outcome.structure
    return solutions


def pair_with_solutions(
    features: Iterable[Feature], solutions: dict[str, Structure], path: Path
) -> list[tuple[Feature, Structure]]:
    """Leaving out either side of a mismatch would change the figures unnoticed, so it is an error."""
    by_id = {feature.id: feature for feature in features}
    if unsolved := by_id.keys() - solutions.keys():
        raise InputError(path, f"has no solution for the feature {quoted(min(unsolved))}")
    if unmeasured := solutions.keys() - by_id.keys():
        raise InputError(path, f"the feature {quoted(min(unmeasured))} has no spectrum")
    return [(feature, solutions[feature_id]) for feature_id, feature in by_id.items()]


@dataclass(frozen=True)
class Examiner:
    """Ranks a query as `identify` does, and only then looks at its solution."""

    search: Search
    control: dict[int, Ranker]

    def __call__(self, task: tuple[Feature, Structure]) -> dict[str, Any]:
        feature, answer = task
        outcome = self.search.rank(feature)
        blind = score_matches(NO_PEAKS, outcome.matches, self.control, self.search.settings.fragment_ppm)
        return {
            "feature_id": feature.id,
            "polarity": first_known(spectrum.polarity for spectrum in feature.spectra) or "unknown",
            "inchikey": answer.inchikey,
            "n_candidates": len(outcome.ranking),
            "rank": _rank_of(answer, outcome.ranking),
            "rank_no_peaks": _rank_of(answer, blind),
            "reason": outcome.reason,
        }


def _rank_of(answer: Structure, ranking: Sequence[Scored]) -> int | None:
    structures = (scored.match.candidate.structure for scored in ranking)
    place = next((place for place, one in enumerate(structures) if one.is_same_compound(answer)), None)
    return None if place is None else mean_rank(np.array([scored.score for scored in ranking]), place)


def rank_answers(
    tasks: Sequence[tuple[Feature, Structure]], examiner: Examiner, monitor: Monitor, jobs: int | None
) -> pd.DataFrame:
    rows = monitor.track(map_tasks(examiner, tasks, jobs), "Ranking candidates", len(tasks))
    return pd.DataFrame(list(rows)).astype({"rank": "Int64", "rank_no_peaks": "Int64"})


def excluded_skeletons(solutions: dict[str, Structure]) -> set[str]:
    return {skeleton(structure) for structure in solutions.values()}


def summarise(ranks: pd.DataFrame, method: str) -> pd.DataFrame:
    """Top-k hits with 95% intervals, for all queries and by polarity, beside the two controls."""
    rows = []
    for subset, queries in [("all", ranks), *ranks.groupby("polarity")]:
        rank, blind = (queries[name].to_numpy(float, na_value=np.inf) for name in ("rank", "rank_no_peaks"))
        sizes = np.maximum(queries["n_candidates"].to_numpy(), 1)
        draws = _bootstrap_weights(queries["inchikey"].str[:14].to_numpy())
        for name in (method, NO_PEAKS_CONTROL, RANDOM_CONTROL):
            for k in TOP_KS:
                # Shuffling has an exact expectation, so nothing is drawn for it.
                by_chance = np.isfinite(rank) * np.minimum(1, k / sizes)
                hits = {method: rank <= k, NO_PEAKS_CONTROL: blind <= k, RANDOM_CONTROL: by_chance}[name]
                low, high = np.quantile(draws @ hits / draws.sum(axis=1), [0.025, 0.975])
                rows.append(
                    (subset, name, k, len(queries), round(float(hits.sum()), 1), hits.mean(), low, high)
                )
    columns = ["subset", "method", "k", "queries", "hits", "accuracy", "ci_low", "ci_high"]
    return pd.DataFrame(rows, columns=columns).round(4)


def _bootstrap_weights(structures: np.ndarray) -> np.ndarray:
    """How often each resample holds each query. Spectra of one structure are drawn together."""
    distinct, structure_of = np.unique(structures, return_inverse=True)
    evenly = np.full(len(distinct), 1 / len(distinct))
    drawn = np.random.default_rng(0).multinomial(len(distinct), evenly, size=BOOTSTRAP_SAMPLES)
    return drawn[:, structure_of].astype(float)

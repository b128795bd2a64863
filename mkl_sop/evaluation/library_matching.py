"""What a spectral library from other laboratories adds to the ranking, and how often level 2a is right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mkl_sop.databases.candidates import merge_duplicates
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.evaluation.accuracy import by_benchmark
from mkl_sop.evaluation.outcomes import rank_of
from mkl_sop.libraries.opening import SpectralLibrary
from mkl_sop.libraries.references import Reference
from mkl_sop.ranking.levels import LIBRARY_MATCH, level_of_hit
from mkl_sop.ranking.ranker import Rankers, with_optional_terms
from mkl_sop.ranking.ranking import Ranking, rank
from mkl_sop.ranking.scoring import mean_rank
from mkl_sop.search.ions import match_listed, search_by_mass
from mkl_sop.search.library_search import with_matches
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.training.queries import LabelledQuery

_CASES = ("library", "library_without_answer")
LIBRARY_COLUMNS = [
    "rank_by_similarity",
    *(f"{name}_{case}" for case in _CASES for name in ("rank", "right", "level_2a", "confidence")),
]


@dataclass(frozen=True)
class LibraryEvaluator:
    """Ranks each query again with the references of other contributors: all, and all but the answer's.

    A query that states no contributor is compared with every reference, so its library should come from other
    laboratories.
    """

    libraries: Sequence[SpectralLibrary]
    settings: SearchSettings

    def __call__(self, labelled: LabelledQuery, _: Ranking, rankers: Rankers) -> dict[str, Any]:
        def is_foreign(reference: Reference) -> bool:
            return not labelled.contributor or reference.contributor != labelled.contributor

        answer, window = labelled.answer, self.settings.rt_window
        whole = with_matches(labelled.query, self.libraries, window, is_foreign)
        lacking = with_matches(
            labelled.query,
            self.libraries,
            window,
            lambda reference: is_foreign(reference) and not reference.is_of(answer),
        )
        # The best match of each compound, as the matches come best first.
        best = list({match.reference.compound: match for match in reversed(whole.matches)}.values())
        place = next((place for place, match in enumerate(best) if match.reference.is_of(answer)), None)
        with_answer = without_answer = self._judge(labelled, lacking, rankers, adds_answer=False)
        columns: dict[str, Any] = {"rank_by_similarity": None}
        if place is not None:
            columns["rank_by_similarity"] = mean_rank(np.array([match.similarity for match in best]), place)
            with_answer = self._judge(labelled, whole, rankers, adds_answer=True)
        for case, judged in zip(_CASES, (with_answer, without_answer), strict=True):
            columns |= {f"{name}_{case}": value for name, value in judged.items()}
        return columns

    def _judge(
        self, labelled: LabelledQuery, query: Query, rankers: Rankers, *, adds_answer: bool
    ) -> dict[str, Any]:
        structures = DatabaseSet([library.structures for library in self.libraries], [], [])
        added = [
            ion.candidate
            for ion in search_by_mass(structures, query.ions, query.precursor_mz, query.ppm)
            if query.allows_formula_of(ion.candidate.structure)
            and (adds_answer or not ion.candidate.structure.is_same_compound(labelled.answer))
        ]
        candidates = labelled.candidates
        if added:
            merged = merge_duplicates((ion.candidate for ion in candidates), added)
            candidates = match_listed(merged, query.ions, query.precursor_mz, query.ppm)
        ranking = rank(query, candidates, with_optional_terms(rankers, ["library"]), self.settings)
        return {
            "rank": rank_of(labelled.answer, ranking.hits),
            "right": int(any(hit.structure.is_same_compound(labelled.answer) for hit in ranking.hits[:1])),
            "level_2a": int(bool(ranking.hits) and level_of_hit(ranking, 0) == LIBRARY_MATCH),
            "confidence": ranking.confidence(0),
        }


def describe_library_matching(ranks: pd.DataFrame) -> pd.DataFrame:
    """Return library_matching.tsv: right first hits with and without the library. Empty without one.

    The queries are split by whether the library holds their answer.
    """
    if "rank_library" not in ranks:
        return pd.DataFrame()
    rows, benchmarks = [], dict(by_benchmark(ranks))
    for subset, queries in ({"all": ranks} | (benchmarks if len(benchmarks) > 1 else {})).items():
        holds = queries["rank_by_similarity"].notna()
        for label, some, case in (
            ("holds the answer", queries[holds], "library"),
            ("lacks the answer", queries[~holds], "library"),
            ("either", queries, "library"),
            ("has the answer taken out", queries[holds], "library_without_answer"),
        ):
            is_2a = some[f"level_2a_{case}"] == 1
            counts = {
                "top_1_without_library": some["rank"] == 1,
                "top_1_by_similarity": (some["rank_by_similarity"] == 1) & (case == "library"),
                "top_1": some[f"rank_{case}"] == 1,
                "level_2a": is_2a,
                "level_2a_right": is_2a & (some[f"right_{case}"] == 1),
            }
            totals = {name: int(is_counted.sum()) for name, is_counted in counts.items()}
            rows.append({"subset": subset, "library": label, "queries": len(some), **totals})
    return pd.DataFrame(rows)

"""How often the predicted classes are right, for labelled compounds that the class model has not seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.chem.structures import Structure, skeleton
from mkl_sop.databases.candidates import Candidate, to_candidates
from mkl_sop.evaluation.calibration import calibration_error
from mkl_sop.io.structures.class_labels import LEVELS, Leaf, read_classes
from mkl_sop.predictors.structure_classes import MORGAN, bundled_classes
from mkl_sop.ranking.classification import classify
from mkl_sop.ranking.ranker import Rankers
from mkl_sop.ranking.ranking import Ranking, rank
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.queries import LabelledQuery

_CASES = {"with candidates": "", "without candidates": "_without_candidates"}
CLASS_COLUMNS = [
    f"{name}_{level}{ending}"
    for name in ("right", "probability")
    for level in LEVELS
    for ending in _CASES.values()
]


@dataclass(frozen=True)
class ClassEvaluator:
    """Adds columns to ranks.tsv that judge a query's predicted pathway, superclass and class.

    Each query is classified twice: with its candidates, and without any.
    """

    labels: dict[str, Leaf]
    """The true classes of the answers, by tautomer key."""
    settings: SearchSettings

    @classmethod
    def read(
        cls,
        path: Path,
        answers: Iterable[Structure],
        settings: SearchSettings,
        monitor: Monitor,
        jobs: int | None,
    ) -> "ClassEvaluator":
        """Read a table of classes, and keep those of the answers that the class model was trained without."""
        excluded, rows = set(bundled_classes().excluded.tolist()), list(read_classes(path, monitor))
        is_unseen = {answer.tautomer_key: stable_hash(skeleton(answer)) in excluded for answer in answers}
        outcomes = monitor.track(
            to_candidates((row for row, _ in rows), MORGAN, jobs), "Reading the classes", len(rows)
        )
        labels: dict[str, Leaf] = {}
        for outcome, (_, leaf) in zip(outcomes, rows, strict=True):
            if isinstance(outcome, Candidate) and outcome.structure.tautomer_key in is_unseen:
                labels.setdefault(outcome.structure.tautomer_key, leaf)
        if seen := sum(not is_unseen[key] for key in labels):
            monitor.notice(
                f"The classes of {seen:,} answers are not judged, as the class model may have seen them."
            )
        return cls({key: leaf for key, leaf in labels.items() if is_unseen[key]}, settings)

    def __call__(self, labelled: LabelledQuery, ranking: Ranking, rankers: Rankers) -> dict[str, Any]:
        if (leaf := self.labels.get(labelled.answer.tautomer_key)) is None:
            return {}
        columns: dict[str, Any] = {f"true_{level}": name for level, name in zip(LEVELS, leaf, strict=True)}
        rankings = ranking, rank(labelled.query, [], rankers, self.settings)
        for ending, classes in zip(_CASES.values(), map(classify, rankings), strict=True):
            for place, (level, name) in enumerate(zip(LEVELS, leaf, strict=True)):
                columns[f"right_{level}{ending}"] = int(classes is not None and classes[place].name == name)
                columns[f"probability_{level}{ending}"] = classes[place].probability if classes else 0.0
        return columns


def describe_classes(ranks: pd.DataFrame) -> pd.DataFrame:
    """Return class_accuracy.tsv: each level's hits, beside those of always naming the commonest class."""
    if "right_superclass" not in ranks:
        return pd.DataFrame()
    labelled = ranks[ranks["right_superclass"].notna()]
    rows = []
    for level in LEVELS:
        for case, ending in _CASES.items():
            right, probability = (
                labelled[f"{name}_{level}{ending}"].to_numpy(float) for name in ("right", "probability")
            )
            rows.append(
                {
                    "level": level,
                    "case": case,
                    "queries": len(labelled),
                    "hits": int(right.sum()),
                    "hits_of_commonest": int(labelled[f"true_{level}"].value_counts().max()),
                    "mean_probability": round(probability.mean(), 4),
                    "calibration_error": round(calibration_error(probability, right), 4),
                }
            )
    return pd.DataFrame(rows)

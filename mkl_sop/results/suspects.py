"""suspects.tsv: the user's list, with the feature in which each suspect does best."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from mkl_sop.results.columns import SUSPECT_HITS
from mkl_sop.search.suspects import SuspectTable

_OF_BEST_FEATURE = list(SUSPECT_HITS.dtypes)[3:]
SUSPECT_DTYPES = {"found": str} | {name: SUSPECT_HITS.dtypes[name] for name in _OF_BEST_FEATURE}
SUSPECT_DTYPES |= {"n_features": int, "note": str}


class SuspectSearch:
    """Collects the best feature for each suspect, so that memory does not grow with the features."""

    def __init__(self, table: SuspectTable) -> None:
        self._table, self._best, self._counts = table, dict[int, dict[str, Any]](), Counter[int]()

    def add(self, rows: Iterable[list[Any]]) -> None:
        """Count these rows of `SUSPECT_HITS`, and keep each that is its suspect's best so far."""
        for row in (dict(zip(SUSPECT_HITS.dtypes, cells, strict=True)) for cells in rows):
            number = row["number"]
            self._best[number] = min(self._best.get(number, row), row, key=_preference)
            self._counts[number] += row["is_in_time"] and not row["is_displaced"]

    def frame(self) -> pd.DataFrame:
        """Return the table of suspects.tsv: the list's own columns, and then what was found.

        A column of the list that has the name of an added one gets the prefix `listed_`.
        """
        listed = pd.DataFrame(self._table.rows, range(len(self._table.rows))).fillna("").astype(str)
        listed = listed.rename(columns=lambda name: f"listed_{name}" if name in SUSPECT_DTYPES else name)
        own = pd.DataFrame(map(self._row, listed.index), columns=list(SUSPECT_DTYPES))
        texts = {name: "" for name, dtype in SUSPECT_DTYPES.items() if dtype is str}
        return pd.concat([listed, own.fillna(texts).astype(SUSPECT_DTYPES)], axis=1)

    def _row(self, number: int) -> dict[str, Any]:
        best = self._best.get(number, {})
        if not best:
            note = self._table.faults.get(number, "no feature has its mass")
        elif not best["is_in_time"]:
            note = "only at another time"
        elif best["is_displaced"]:
            note = "the feature of its mass was joined to another compound"
        else:
            note = {None: "by mass alone", 1: ""}.get(best["rank"], "another candidate ranks higher")
        return best | {
            "found": "yes" if self._counts[number] else "" if number in self._table.faults else "no",
            "n_features": self._counts[number],
            "note": note,
        }


def _preference(row: dict[str, Any]) -> tuple[Any, ...]:
    """Return the sort key by which a suspect's best feature comes first.

    Agreement in retention time counts most, then not being joined to another compound, level 1 or 2a, rank 1,
    and the highest confidence.
    """
    level, rank = row["level"] if row["level"] in ("1", "2a") else "3", row["rank"] or float("inf")
    is_absent = not row["is_in_time"], row["is_displaced"]
    return *is_absent, level, rank > 1, -(row["confidence"] or 0), rank, abs(row["ppm_error"])

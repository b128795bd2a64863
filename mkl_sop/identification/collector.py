"""Turning finished features' rows into result tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from mkl_sop.databases.candidates import Rejection
from mkl_sop.identification.feature_rows import FeatureRows
from mkl_sop.results.columns import (
    COMPOUNDS,
    QUANTITIES,
    REJECTED_STRUCTURES,
    SUSPECT_HITS,
    TABLES_BY_FEATURE,
)
from mkl_sop.results.suspects import SuspectSearch
from mkl_sop.results.tables import ResultTables, compounds_frame, quantities_table
from mkl_sop.support.text import one_line


class TableCollector:
    """Makes the tables of some features at a time, and gathers the two tables that cover the whole run."""

    def __init__(
        self,
        description: dict[str, Any],
        rejections: Iterable[Rejection],
        suspect_search: SuspectSearch | None,
    ) -> None:
        self.description, self._suspect_search = description, suspect_search
        # Used as an ordered set, as many features meet the same rejected row.
        self.rejections = dict.fromkeys(rejections)

    def tables_of(self, features: Sequence[FeatureRows]) -> ResultTables:
        """Return these features' tables. Their rejected structures and suspects are kept for the end."""

        def rows(name: str) -> Iterator[list[Any]]:
            return (row for feature in features for row in feature["rows"][name])

        self.rejections |= dict.fromkeys(Rejection(*row) for row in rows(REJECTED_STRUCTURES.name))
        if self._suspect_search:
            self._suspect_search.add(rows(SUSPECT_HITS.name))
        evidence = {one_line(own["feature_id"]): line for own in features if (line := own["evidence"])}
        return ResultTables(
            **{table.name: table.frame(rows(table.name)) for table in TABLES_BY_FEATURE},
            rejected_structures=REJECTED_STRUCTURES.frame([]),
            suspects=pd.DataFrame(),
            compounds=compounds_frame(rows(COMPOUNDS.name), self.description),
            quantities=quantities_table(self.description).frame(rows(QUANTITIES.name)),
            notices=[],
            _run=self.description,
            _evidence=None if self.description["settings"]["tables_only"] else evidence,
        )

    def rejected_structures(self) -> pd.DataFrame:
        """Return the table of the structures that could not be used, each once."""
        return REJECTED_STRUCTURES.frame(REJECTED_STRUCTURES.rows(self.rejections))

    def suspects(self) -> pd.DataFrame:
        """Return the suspect list with each suspect's best feature, or an empty table without a list."""
        return self._suspect_search.frame() if self._suspect_search else pd.DataFrame()

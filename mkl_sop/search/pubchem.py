"""Candidates from PubChem for one feature."""

from dataclasses import dataclass, field

from mkl_sop.databases.candidates import Rejection
from mkl_sop.databases.pubchem import PubChem
from mkl_sop.databases.sets import open_databases
from mkl_sop.databases.store import Database
from mkl_sop.databases.web import WebError
from mkl_sop.model.model import Model
from mkl_sop.ranking.formulas import leading_formulas
from mkl_sop.ranking.ranking import rankers_for
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import SilentMonitor


@dataclass
class Found:
    formulas: list[str]
    databases: list[Database] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """The cause, by formula."""

    def caution(self) -> str:
        if not self.failures:
            return f"PubChem was asked for {', '.join(self.formulas) or 'nothing, as no formula fits'}"
        cause = next(iter(self.failures.values()))
        return f"PubChem's structures of {', '.join(self.failures)} are missing ({cause})"


class PubChemSearch:
    """Lives in one process, which is how the service's rate limit is kept."""

    def __init__(self, model: Model, jobs: int | None) -> None:
        self._definition, self._rankers, self._jobs = model._definition, model._rankers, jobs
        self._service = PubChem()

    def find(self, query: Query, settings: SearchSettings) -> Found:
        found = Found(leading_formulas(query, rankers_for(query, self._rankers), settings))
        for formula in found.formulas:
            try:
                if table := self._service.table_of(formula):
                    opened = open_databases([table], self._definition, SilentMonitor(), self._jobs)
                    found.databases += opened.databases
                    found.rejections += opened.rejections
            except (WebError, InputError) as error:
                found.failures[formula] = str(error)
        return found

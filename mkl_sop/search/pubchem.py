"""Candidates from PubChem, which can only be asked by formula."""

from collections.abc import Callable

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.pubchem import PubChem
from mkl_sop.databases.sets import DatabaseSet, open_databases
from mkl_sop.databases.web import WebError
from mkl_sop.search.ions import search_by_mass
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import Found
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import SilentMonitor


class PubChemSource:
    """PubChem as a source of candidates. It must stay in one process, to keep the service's rate limit.

    It asks for the stated formula or else for the few likeliest. That ranking favours formulas of the starter
    database, so others are missed more often unless the formula or the adduct is stated.
    """

    def __init__(
        self,
        likeliest_formulas: Callable[[Query, SearchSettings], list[str]],
        definition: FingerprintDefinition,
        jobs: int | None,
    ) -> None:
        self._likeliest_formulas, self._definition, self._jobs = likeliest_formulas, definition, jobs
        self._service = PubChem()

    def find(self, query: Query, settings: SearchSettings) -> Found:
        """Return PubChem's structures of the query's likeliest formulas that fit its precursor.

        A failed request does not end the run. A warning names the formulas that were asked for, or failed.
        """
        formulas = self._likeliest_formulas(query, settings)
        databases, rejections, failures = [], [], {}
        for formula in formulas:
            try:
                if table := self._service.table_of(formula):
                    opened = open_databases([table], self._definition, SilentMonitor(), self._jobs)
                    databases += opened.databases
                    rejections += opened.rejections
            except (WebError, InputError) as error:
                failures[formula] = str(error)
        origins = {database.path: "in PubChem" for database in databases}
        found = search_by_mass(
            DatabaseSet(databases, [], [], origins), query.ions, query.precursor_mz, query.ppm
        )
        return Found(found, "PubChem gave no structure", rejections, [_warning(formulas, failures)])


def _warning(formulas: list[str], failures: dict[str, str]) -> FeatureWarning:
    """Say what was asked for or, with the first cause, which formulas failed."""
    if not failures:
        asked = ", ".join(formulas) or "nothing, as no formula fits"
        return FeatureWarning(WarningKind.PUBCHEM_FORMULAS, f"PubChem was asked for {asked}")
    text = f"PubChem's structures of {', '.join(failures)} are missing ({next(iter(failures.values()))})"
    return FeatureWarning(WarningKind.PUBCHEM_FAILURE, text)

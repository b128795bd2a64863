"""Where candidates come from: the protocol, and the sources that are files."""

from dataclasses import dataclass, field
from typing import Protocol

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.candidates import Rejection
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.search.ions import CandidateIon, match_listed, search_by_mass
from mkl_sop.search.query import Query, Unrankable
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.warnings import FeatureWarning
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import SilentMonitor


@dataclass(frozen=True)
class Found:
    """What one source, or all sources together, found for a query."""

    candidates: list[CandidateIon] = field(default_factory=list)
    why_empty: str = ""
    """What to tell the user if there are no candidates."""
    rejections: list[Rejection] = field(default_factory=list)
    warnings: list[FeatureWarning] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """Notices about the source's files."""


class CandidateSource(Protocol):
    """Anything that gives candidates for a query. It is sent to the worker processes, so it must pickle."""

    def find(self, query: Query, settings: SearchSettings) -> Found:
        """Return the candidates without duplicates.

        Raise `Unrankable` for a fault that concerns this feature alone. Any other error ends the run.
        """
        ...


@dataclass(frozen=True)
class DatabaseSource:
    """The databases' structures of the precursor's mass."""

    databases: DatabaseSet

    def find(self, query: Query, settings: SearchSettings) -> Found:
        """Return the structures that are within the precursor's tolerance as any of the query's ions."""
        ion = query.ions[0].adduct if query.adduct_is_known else "a usual ion"
        tolerance = f"{settings.ppm:g} ppm" if query.ppm == settings.ppm else f"{settings.least_mda:g} mDa"
        return Found(
            search_by_mass(self.databases, query.ions, query.precursor_mz, query.ppm),
            f"no structure in the database is within {tolerance} as {ion}",
        )


@dataclass(frozen=True)
class ListSource:
    """The feature's own candidate list, whatever its structures' masses."""

    lists: CandidateLists
    definition: FingerprintDefinition

    def find(self, query: Query, settings: SearchSettings) -> Found:
        """Return all structures in the feature's list. An unreadable list raises `Unrankable`."""
        if query.feature_id not in self.lists:
            return Found(why_empty="it has no candidate list")
        monitor = SilentMonitor()
        try:
            listed, rejections = self.lists.read(query.feature_id, self.definition, monitor)
        except InputError as error:
            raise Unrankable(str(error)) from error
        return Found(
            match_listed(listed, query.ions, query.precursor_mz, query.ppm),
            "its candidate list has no usable structure",
            rejections,
            notices=monitor.notices,
        )

"""From a feature to its query, and to its candidates from all sources together."""

from collections.abc import Sequence
from dataclasses import dataclass

from mkl_sop.chem.adducts import Adduct
from mkl_sop.databases.candidates import merge_duplicates
from mkl_sop.libraries.opening import SpectralLibrary
from mkl_sop.search.building import build_query, query_without_peaks
from mkl_sop.search.ions import IonOdds, match_listed
from mkl_sop.search.library_search import with_matches
from mkl_sop.search.query import Query, Unrankable
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import CandidateSource, DatabaseSource, Found
from mkl_sop.search.suspects import SuspectList
from mkl_sop.spectra.spectrum import Feature


@dataclass(frozen=True)
class Search:
    """The sources and settings with which a run finds its features' candidates."""

    ion_odds: IonOdds
    sources: Sequence[CandidateSource]
    settings: SearchSettings
    named_adducts: Sequence[Adduct] = ()
    """The user's choice of ions for features whose adduct is unknown."""
    libraries: Sequence[SpectralLibrary] = ()
    suspects: SuspectList | None = None

    @property
    def is_quick(self) -> bool:
        """Whether finding a feature's candidates takes far less time than handing out a task."""
        return all(isinstance(source, DatabaseSource | SuspectList) for source in self.sources)

    def query_of(self, feature: Feature) -> Query:
        """Return the feature's query with its library matches, or raise `Unrankable`."""
        query = build_query(feature, self.ion_odds, self.named_adducts, self.settings)
        return with_matches(query, self.libraries, self.settings.rt_window) if self.libraries else query

    def query_without_peaks(self, feature: Feature) -> Query:
        """Return a query with only the precursor and the possible ions, for an unrankable feature."""
        return query_without_peaks(feature, self.ion_odds, self.named_adducts, self.settings)

    def find(self, feature: Feature) -> tuple[Query | None, Found]:
        """Return the feature's query and candidates. If it cannot be ranked, `Found.why_empty` says why."""
        try:
            query = self.query_of(feature)
            return query, retrieve(query, self.sources, self.settings)
        except Unrankable as why:
            return None, Found(why_empty=str(why))


def retrieve(query: Query, sources: Sequence[CandidateSource], settings: SearchSettings) -> Found:
    """Ask each source, merge their duplicates, and keep what a stated formula and `--elements` allow."""
    answers = [source.find(query, settings) for source in sources]
    candidates = [ion for found in answers for ion in found.candidates]
    if sum(bool(found.candidates) for found in answers) > 1:
        merged = merge_duplicates(*([ion.candidate for ion in found.candidates] for found in answers))
        candidates = match_listed(merged, query.ions, query.precursor_mz, query.ppm)
    why_empty = ", and ".join(dict.fromkeys(found.why_empty for found in answers if found.why_empty))
    allowed = [ion for ion in candidates if query.allows_elements(ion.candidate.structure.formula)]
    admitted = [ion for ion in allowed if query.allows_formula_of(ion.candidate.structure)]
    if candidates and not allowed:
        why_empty = "every candidate has other elements than --elements allows"
    elif allowed and not admitted:
        why_empty = f"no candidate has the stated formula {query.formula}"
    return Found(
        admitted,
        why_empty,
        [rejection for found in answers for rejection in found.rejections],
        [warning for found in answers for warning in found.warnings],
        [notice for found in answers for notice in found.notices],
    )

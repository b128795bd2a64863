"""From a feature to its query and candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from mkl_sop.chem.adducts import Adduct
from mkl_sop.libraries.opening import SpectralLibrary
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.building import build_query
from mkl_sop.search.ions import IonOdds
from mkl_sop.search.library_search import with_matches
from mkl_sop.search.query import Query, Unrankable
from mkl_sop.search.retrieval import retrieve
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import CandidateSource, DatabaseSource, Found
from mkl_sop.search.suspects import SuspectList
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.possible_ions import query_without_peaks


@dataclass(frozen=True)
class Search:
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
        """With its library matches. May raise `Unrankable`."""
        query = build_query(feature, self.ion_odds, self.named_adducts, self.settings)
        return with_matches(query, self.libraries, self.settings.rt_window) if self.libraries else query

    def query_without_peaks(self, feature: Feature) -> Query:
        return query_without_peaks(feature, self.ion_odds, self.named_adducts, self.settings)

    def find(self, feature: Feature) -> FeatureResult:
        """The feature's result, not yet ranked."""
        try:
            query = self.query_of(feature)
            return FeatureResult(feature, query, retrieve(query, self.sources, self.settings))
        except Unrankable as why:
            return FeatureResult(feature, None, Found(why_empty=str(why)))

"""From a feature to its query and candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.query import Unrankable, build_query
from mkl_sop.search.retrieval import retrieve
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import CandidateSource, DatabaseSource, Found
from mkl_sop.spectra.spectrum import Feature


@dataclass(frozen=True)
class Search:
    signs: tuple[int, ...]
    """The polarities that the model ranks."""
    sources: Sequence[CandidateSource]
    settings: SearchSettings

    @property
    def is_quick(self) -> bool:
        """Whether finding a feature's candidates takes far less time than handing out a task."""
        return all(isinstance(source, DatabaseSource) for source in self.sources)

    def find(self, feature: Feature) -> FeatureResult:
        """The feature's result, not yet ranked."""
        try:
            query = build_query(feature, self.signs, self.settings)
            return FeatureResult(feature, query, retrieve(query, self.sources, self.settings))
        except Unrankable as why:
            return FeatureResult(feature, None, Found(why_empty=str(why)))

"""All that is known about one feature after its search and ranking."""

from dataclasses import dataclass, field

from mkl_sop.ranking.ranking import Ranking
from mkl_sop.search.query import Query
from mkl_sop.search.sources import Found
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind

RANKED, NO_CANDIDATES, SKIPPED = "ranked", "no_candidates", "skipped"


@dataclass(frozen=True, eq=False)
class FeatureResult:
    feature: Feature
    query: Query | None
    """`None` if the feature was skipped."""
    found: Found
    ranking: Ranking = field(default_factory=Ranking)
    doubts: list[FeatureWarning] = field(default_factory=list)
    """About the ranking."""

    @property
    def status(self) -> str:
        return SKIPPED if self.query is None else RANKED if self.found.candidates else NO_CANDIDATES

    @property
    def warnings(self) -> list[FeatureWarning]:
        """Why it is not ranked, then any assumptions and doubts."""
        cause = (
            [] if self.found.candidates else [FeatureWarning(WarningKind.NOT_RANKED, self.found.why_empty)]
        )
        return [*cause, *(self.query.warnings if self.query else ()), *self.found.warnings, *self.doubts]

    @property
    def reason(self) -> str:
        """The warnings in one line, for people to read."""
        return "; ".join(warning.text for warning in self.warnings)

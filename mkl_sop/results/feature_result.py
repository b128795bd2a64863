"""All that is known about one feature after its search and ranking."""

from dataclasses import dataclass, field
from functools import cached_property

from mkl_sop.libraries.analogues import Analogue
from mkl_sop.libraries.matches import LibraryMatch
from mkl_sop.predictors.structure_classes import NO_CLASS
from mkl_sop.ranking.classification import FeatureClasses
from mkl_sop.ranking.levels import level_of_feature, reported_match
from mkl_sop.ranking.lipids import Lipid
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.suspect_hits import SuspectHit
from mkl_sop.search.query import Query
from mkl_sop.search.sources import Found
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind

RANKED, NO_CANDIDATES, SKIPPED = "ranked", "no_candidates", "skipped"


@dataclass(frozen=True)
class Membership:
    """How a feature belongs to its compound: as which ion, and on what evidence."""

    compound_id: str
    """The id of the compound's main feature."""
    ion: str = ""
    """The feature's adduct, if the compound is what its answer says."""
    isotopologue: int = 0
    """By how many daltons the feature is heavier than that ion."""
    relation: str = ""
    """"adduct", "isotopologue" or "fragment". Empty for the main feature."""
    joined_by: str = ""
    """The evidence for joining the compound, in words."""
    fragment_ion: str = ""
    """The formula of an in-source fragment that is no adduct, and so has no `ion`."""


@dataclass(frozen=True, eq=False)
class FeatureResult:
    """A feature with its candidates, their ranking and its other annotations. Its rows are made from this."""

    feature: Feature
    query: Query | None
    """`None` if the feature was skipped."""
    found: Found
    ranking: Ranking = field(default_factory=Ranking)
    doubts: list[FeatureWarning] = field(default_factory=list)
    """The warnings about the ranking, such as a poor fit of the first hit."""
    classes: FeatureClasses | None = None
    lipid: Lipid | None = None
    """The lipid annotation of the feature's compound."""
    analogues: list[Analogue] = field(default_factory=list)
    suspects: list[SuspectHit] = field(default_factory=list)
    membership: Membership | None = None

    @property
    def level(self) -> str | None:
        """The feature's Schymanski confidence level, from "1" to "5", or `None` if it was skipped."""
        if self.query is None:
            return None
        is_named = self.classes and self.classes.superclass.name != NO_CLASS
        return level_of_feature(
            self.ranking, self.classes.superclass.probability if self.classes and is_named else 0
        )

    @cached_property
    def match(self) -> LibraryMatch | None:
        """The first hit's best library match, unless a reference without a structure matches better."""
        return reported_match(self.ranking)

    def suspects_at(self, place: int) -> str:
        """Return the labels of the suspects that the hit at `place` may be, with " | " between.

        For a feature without hits, they are the suspects that the feature itself may be.
        """
        marked = (
            suspect
            for suspect in self.suspects
            if place in suspect.places or not (self.ranking.hits or suspect.is_displaced)
        )
        return " | ".join(sorted({suspect.ion.suspect.label for suspect in marked}))

    @property
    def status(self) -> str:
        """The `status` of features.tsv: "ranked", "no_candidates" or "skipped"."""
        return SKIPPED if self.query is None else RANKED if self.found.candidates else NO_CANDIDATES

    @property
    def warnings(self) -> list[FeatureWarning]:
        """All the feature's warnings: why it was not ranked, if so, and then any assumptions and doubts."""
        cause = (
            [] if self.found.candidates else [FeatureWarning(WarningKind.NOT_RANKED, self.found.why_empty)]
        )
        of_query = self.query.warnings if self.query else ()
        return [*cause, *of_query, *self.found.warnings, *self.doubts, *self.feature.warnings]

    @property
    def reason(self) -> str:
        """The warnings in one line, for people to read."""
        return "; ".join(warning.text for warning in self.warnings)

"""Finding a feature's candidates."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.candidates import Rejection, merge_duplicates
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.search.ions import CandidateIon, match_listed, search_by_mass
from mkl_sop.search.query import Query, Unrankable, build_query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import SilentMonitor

if TYPE_CHECKING:
    from mkl_sop.search.pubchem import PubChemSearch

RANKED, NO_CANDIDATES, SKIPPED = "ranked", "no_candidates", "skipped"
PUBCHEM_FORMULAS = "PubChem formulas"


@dataclass
class Outcome:
    feature: Feature
    status: str = SKIPPED
    reason: str = ""
    query: Query | None = None
    matches: list[CandidateIon] = field(default_factory=list)
    ranking: Ranking = field(default_factory=Ranking)
    rejections: list[Rejection] = field(default_factory=list)
    notices: list[tuple[str, str]] = field(default_factory=list)
    """Text and kind."""

    @property
    def explanation(self) -> str:
        """Why it is not ranked, then any assumptions and doubts."""
        return "; ".join(filter(None, [self.reason, *(self.query.cautions.values() if self.query else ())]))


@dataclass(frozen=True)
class Finder:
    """Finds each feature's candidates, for a model with these polarities and this fingerprint."""

    signs: tuple[int, ...]
    definition: FingerprintDefinition
    databases: DatabaseSet
    lists: CandidateLists | None
    settings: SearchSettings
    pubchem: "PubChemSearch | None" = None

    def find(self, feature: Feature) -> Outcome:
        outcome = Outcome(feature)
        try:
            query = build_query(feature, self.signs, self.settings)
            matches = self._matches(query, outcome)
        except (Unrankable, InputError) as why:
            outcome.reason = str(why)
            return outcome
        outcome.query = query
        outcome.matches = [one for one in matches if query.admits(one.candidate.structure)]
        if self.lists is not None and 0 < len(outcome.matches) < len(matches):
            query.cautions["stated formulas"] = (
                f"only the stated formula {query.formula} is ranked (--ignore-formula ranks all)"
            )
        if not outcome.matches:
            outcome.status, outcome.reason = (
                NO_CANDIDATES,
                self._why_no_candidates(query, feature, bool(matches)),
            )
        return outcome

    def _matches(self, query: Query, outcome: Outcome) -> list[CandidateIon]:
        databases = self.databases
        if self.pubchem:
            found = self.pubchem.find(query, self.settings)
            databases = replace(databases, databases=databases.databases + found.databases)
            outcome.rejections += found.rejections
            query.cautions["PubChem failures" if found.failures else PUBCHEM_FORMULAS] = found.caution()
        matches = search_by_mass(databases, query.ions, query.precursor_mz, self.settings.ppm)
        if self.lists is None or outcome.feature.id not in self.lists:
            return matches
        monitor = SilentMonitor()
        listed, rejections = self.lists.read(outcome.feature.id, self.definition, monitor)
        outcome.rejections += rejections
        outcome.notices += [(text, "candidate lists") for text in monitor.notices]
        candidates = (
            merge_duplicates([*listed, *(match.candidate for match in matches)]) if matches else listed
        )
        return match_listed(candidates, query.ions, query.precursor_mz, self.settings.ppm)

    def _why_no_candidates(self, query: Query, feature: Feature, others_match: bool) -> str:
        if others_match:
            return f"no candidate has the stated formula {query.formula} (--ignore-formula lifts this limit)"
        causes = []
        if self.lists is not None:
            has_list = feature.id in self.lists
            causes.append(
                "its candidate list has no usable structure" if has_list else "it has no candidate list"
            )
        if self.databases.databases:
            ion = query.ions[0].adduct if "unknown adducts" not in query.cautions else "a usual ion"
            causes.append(f"no structure in the database is within {self.settings.ppm:g} ppm as {ion}")
        if self.pubchem:
            causes.append("PubChem gave no structure")
        return ", and ".join(causes)

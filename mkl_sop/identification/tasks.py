"""The tasks that workers do: ranking features alone, and concluding compounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, TypedDict

from mkl_sop.identification.feature_rows import FeatureRows, rows_of_compound, suspects_in
from mkl_sop.identification.stored_ranking import restore, store
from mkl_sop.ranking.coverage import Shares
from mkl_sop.ranking.ranker import Rankers, rankers_for, with_optional_terms
from mkl_sop.ranking.ranking import Ranking, rank_each
from mkl_sop.ranking.terms import STUDY_TERMS
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.retrieval import Search
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.family_formulas import with_family
from mkl_sop.study.grouping import Member
from mkl_sop.study.late_contenders import with_late_contenders
from mkl_sop.study.mass_calibration import MassCalibration, calibrated
from mkl_sop.study.observations import Observation, observe
from mkl_sop.study.own_names import possible_parent
from mkl_sop.study.pooling import RankedIon, pool_polarities
from mkl_sop.study.possible_ions import possible_ions
from mkl_sop.study.prior import StudyPrior
from mkl_sop.study.traits import ProfiledRows, TraitTally, with_pathways

_CANDIDATES_PER_ROUND = 10_000


class RankedAlone(TypedDict):
    """A feature's stored ranking, with what the grouping, the databases' share and the prior need from it."""

    ranking: str
    observation: Observation | None
    coverage: list[float] | None
    tally: TraitTally | None


class GroupedFeature(NamedTuple):
    """A feature as a member of its group, with all that a worker needs to score it again."""

    member: Member
    feature: Feature
    ranking: str
    """The ranking that it got alone, as the text of `store`."""
    calibration: MassCalibration
    relatives: Sequence[tuple[str, str]]
    """The formulas and adducts of compounds with like spectra."""


@dataclass(frozen=True)
class Group:
    """The features of one compound, with the databases' shares and the prior that the study has learned."""

    by_polarity: list[list[GroupedFeature]]
    shares: Shares
    prior: StudyPrior | None


@dataclass(frozen=True)
class Tasks:
    """What a worker does, on this machine or on a cluster. Each method takes one task's share of a run."""

    rankers: Rankers
    search: Search
    explains_all: bool = True
    """Whether hits that are far behind get their evidence too."""

    @property
    def gives_confidences(self) -> bool:
        """Whether the hits get confidences from the distribution over all hypotheses."""
        return any(ranker.is_calibrated for ranker in self.rankers.values()) and not self.search.settings.fast

    def identify(self, features: list[Feature]) -> list[FeatureRows]:
        """Return each feature's final rows, as a compound of its own."""
        return [rows for result in self._rank(features) for rows in self._as_rows([result], [Member(0)])]

    def rank_alone(self, features: list[Feature]) -> list[RankedAlone]:
        """Return each feature's stored ranking, with what the study learns from it."""
        return [
            RankedAlone(
                ranking=store(result),
                observation=observe(result.feature, result.ranking, self._as_ion(Member(0), result).ions),
                coverage=own.coverage_probabilities if (own := result.ranking.distribution) else None,
                tally=_tally(result.ranking),
            )
            for result in map(_with_pathways, self._rank(features))
        ]

    def conclude(self, groups: list[Group]) -> list[tuple[int, FeatureRows]]:
        """Calibrate and pool each group, and return each feature's position and final rows."""
        rankers, concluded = with_optional_terms(self.rankers, STUDY_TERMS), list[tuple[int, FeatureRows]]()
        for group in groups:
            alone = {
                own.member.position: self._rescored(own, rankers, group) for own in chain(*group.by_polarity)
            }
            ions = [
                [self._as_ion(own.member, alone[own.member.position]) for own in side]
                for side in group.by_polarity
            ]
            for compound in pool_polarities(ions, self.search.settings.fragment_ppm, group.shares):
                members = [ion.member for ion in compound]
                results = [self._joined(alone[ion.member.position], ion) for ion in compound]
                concluded += zip(
                    (member.position for member in members), self._as_rows(results, members), strict=True
                )
        return concluded

    def _rank(self, features: list[Feature]) -> Iterator[FeatureResult]:
        """Yield each feature's result. Several are ranked at once, as those of like mass share candidates."""
        found: list[FeatureResult] = []
        for feature in features:
            found.append(FeatureResult(feature, *self.search.find(feature)))
            if (
                feature is features[-1]
                or sum(len(own.found.candidates) for own in found) > _CANDIDATES_PER_ROUND
            ):
                yield from self._ranked(found)
                found = []

    def _ranked(self, results: list[FeatureResult]) -> Iterator[FeatureResult]:
        searches = [(result.query, result.found.candidates) for result in results if result.query]
        rankings = iter(rank_each(searches, self.rankers, self.search.settings))
        for result in results:
            ranking = next(rankings) if result.query else result.ranking
            yield replace(result, query=ranking.query, ranking=ranking)

    def _rescored(self, grouped: GroupedFeature, rankers: Rankers, group: Group) -> FeatureResult:
        feature = grouped.feature
        found, table = restore(grouped.ranking, feature, self.search)
        if table is None:
            return FeatureResult(feature, None, found)
        rankers = rankers_for(table.query, rankers, fast=self.search.settings.fast)
        table = calibrated(table, grouped.calibration)
        table = group.prior.applied(table, rankers) if group.prior else table
        table = with_family(table, grouped.relatives) if grouped.relatives else table
        ranking = with_late_contenders(Ranking.of(table, rankers, group.shares), group.shares)
        return FeatureResult(feature, table.query, found, ranking)

    def _joined(self, alone: FeatureResult, ion: RankedIon) -> FeatureResult:
        """The feature with its compound's ranking, and with the suspects that it may have been alone."""
        found, ranking = alone.found, ion.ranking
        if ion.member.declined:
            found = replace(found, warnings=[*found.warnings, possible_parent(ion.member.declined)])
        if alone.query is None or ranking is alone.ranking:
            return replace(alone, found=found, ranking=ranking)
        found = replace(found, candidates=[hit.candidate_ion for hit in ranking.hits])
        if alone.ranking.hits and not ranking.hits:
            found = replace(found, why_empty="no candidate explains its related ions too")
        suspects = [
            replace(hit, places=[], is_displaced=True) for hit in suspects_in(alone.ranking, self.search)
        ]
        return replace(alone, found=found, ranking=ranking, suspects=suspects)

    def _as_ion(self, member: Member, result: FeatureResult) -> RankedIon:
        query = result.query or self.search.query_without_peaks(result.feature)
        return RankedIon(member, query, result.ranking, possible_ions(query, self.search.named_adducts))

    def _as_rows(self, results: list[FeatureResult], members: list[Member]) -> list[FeatureRows]:
        return rows_of_compound(results, members, self.search, explains_all=self.explains_all)


def _with_pathways(result: FeatureResult) -> FeatureResult:
    ranking = result.ranking
    if not (ranking.table and ranking.distribution):
        return result
    return replace(result, ranking=replace(ranking, table=with_pathways(ranking.table, ranking.rankers)))


def _tally(ranking: Ranking) -> TraitTally | None:
    if ranking.table and ranking.distribution:
        return ProfiledRows.of(ranking.table, ranking.rankers).tally(ranking.distribution.scores)
    return None

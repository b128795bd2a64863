"""The work on features that is shared out: ranking each alone, and concluding each compound."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, TypedDict

from mkl_sop.identification.search import Search
from mkl_sop.identification.stored_ranking import restore, store
from mkl_sop.ranking.classes import FeatureClasses, classify
from mkl_sop.ranking.coverage import Shares
from mkl_sop.ranking.doubts import doubts_about
from mkl_sop.ranking.explanation import MOST_EXPLAINED, explain
from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.levels import doubts_about_matches
from mkl_sop.ranking.lipids import lipid_of
from mkl_sop.ranking.ranker import Rankers, rankers_for, with_optional_terms
from mkl_sop.ranking.ranking import Ranking, rank_each
from mkl_sop.ranking.suspect_hits import SuspectHit, doubts_about_suspects, locate_suspects
from mkl_sop.ranking.terms import STUDY_TERMS
from mkl_sop.results.columns import COMPOUNDS
from mkl_sop.results.compounds import as_compound
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.results.rows import rows_of
from mkl_sop.search.library_search import analogues_of
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.family_formulas import with_family
from mkl_sop.study.grouping import Member, Relation
from mkl_sop.study.late_contenders import with_late_contenders
from mkl_sop.study.mass_calibration import MassCalibration, calibrated
from mkl_sop.study.observations import Observation, observe
from mkl_sop.study.own_names import possible_parent
from mkl_sop.study.pooling import RankedIon, pool_polarities
from mkl_sop.study.possible_ions import possible_ions
from mkl_sop.study.prior import StudyPrior
from mkl_sop.study.spectral_links import comparable
from mkl_sop.study.traits import ProfiledRows, Tally, with_pathways

_CANDIDATES_PER_ROUND = 10_000


class FeatureRows(TypedDict):
    """What a worker sends back about one feature, in JSON types, so that a task store can keep it."""

    feature_id: str
    rows: dict[str, list[list[Any]]]
    evidence: str | None
    notices: list[tuple[str, str]]
    """Each with the kind of its warning, if it is of one."""
    listed_probability: float | None
    """That the databases hold its compound. Only a main feature that a distribution has rated has it."""
    main_spectrum: tuple[float, int, list[float], list[float]] | None
    """What `LinkedSpectra` takes. Only a main feature with fragments has it."""


class RankedAlone(TypedDict):
    """A feature on its way to the study stage."""

    ranking: str
    observation: Observation | None
    coverage: list[float] | None
    tally: Tally | None


class GroupedFeature(NamedTuple):
    member: Member
    feature: Feature
    ranking: str
    """As it was stored."""
    calibration: MassCalibration
    relatives: Sequence[tuple[str, str]]
    """The formulas and adducts of compounds with like spectra."""


@dataclass(frozen=True)
class Group:
    """Features that are one compound."""

    by_polarity: list[list[GroupedFeature]]
    shares: Shares
    prior: StudyPrior | None


@dataclass(frozen=True)
class Identifier:
    """Its public methods are the tasks of a worker, here or on a cluster."""

    rankers: Rankers
    search: Search
    explains_all: bool = True
    """Whether hits that are far behind get their evidence too."""

    def identify(self, features: list[Feature]) -> list[FeatureRows]:
        """Each feature as a compound of its own."""
        return [rows for result in self._rank(features) for rows in self._as_rows([result], [Member(0)])]

    def rank_alone(self, features: list[Feature]) -> list[RankedAlone]:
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
        """Calibrate and pool each group. Every feature's rows come with its position."""
        rankers, concluded = with_optional_terms(self.rankers, STUDY_TERMS), list[tuple[int, FeatureRows]]()
        for group in groups:
            alone = {
                own.member.position: self._restored(own, rankers, group) for own in chain(*group.by_polarity)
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
        """Several at a time, as features of like mass share their candidates."""
        found: list[FeatureResult] = []
        for feature in features:
            found.append(self.search.find(feature))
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

    def _restored(self, grouped: GroupedFeature, rankers: Rankers, group: Group) -> FeatureResult:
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
        suspects = [replace(own, places=[], is_displaced=True) for own in self._suspects_in(alone.ranking)]
        return replace(alone, found=found, ranking=ranking, suspects=suspects)

    def _as_ion(self, member: Member, result: FeatureResult) -> RankedIon:
        query = result.query or self.search.query_without_peaks(result.feature)
        return RankedIon(member, query, result.ranking, possible_ions(query, self.search.named_adducts))

    def _suspects_in(self, ranking: Ranking) -> list[SuspectHit]:
        if not (ranking.query and (suspects := self.search.suspects)):
            return []
        return locate_suspects(
            suspects.ions_for(ranking.query), ranking.query, ranking.hits, self.search.settings.rt_window
        )

    def _as_rows(self, results: list[FeatureResult], members: list[Member]) -> list[FeatureRows]:
        """For the features of one compound, of which the main one is the first."""
        classes = classify(results[0].ranking) if results[0].query else None
        pairs = zip(results, members, strict=True)
        lipid = lipid_of([result.ranking for result, member in pairs if member.relation == Relation.ADDUCT])
        judged = [replace(self._judged(result, classes), lipid=lipid) for result in results]
        compound, results = as_compound(judged, members)
        rows = [self._feature_rows(result, compound) for result in results]
        if results[0].query and (distribution := results[0].ranking.distribution):
            rows[0]["listed_probability"] = distribution.of_kind(Kind.CANDIDATE)
        rows[0]["main_spectrum"] = _comparable(results[0]) if self.search.settings.study else None
        return rows

    def _judged(self, result: FeatureResult, classes: FeatureClasses | None) -> FeatureResult:
        if result.query is None:
            return result
        ranking, libraries, suspects = (
            result.ranking,
            self.search.libraries,
            self._suspects_in(result.ranking),
        )
        located = {own.ion.suspect.number for own in suspects}
        suspects += (own for own in result.suspects if own.ion.suspect.number not in located)
        return replace(
            result,
            doubts=[*doubts_about(ranking), *doubts_about_matches(ranking), *doubts_about_suspects(suspects)],
            classes=classes,
            analogues=analogues_of(result.query, libraries) if libraries else [],
            suspects=suspects,
        )

    def _feature_rows(self, result: FeatureResult, compound: list[Any]) -> FeatureRows:
        feature, settings, evidence = result.feature, self.search.settings, None
        if result.query and not settings.tables_only:
            wanted = (
                range(MOST_EXPLAINED)
                if self.explains_all
                else [place for own in result.suspects for place in own.places[:1]]
            )
            explained = explain(feature, result.query, result.ranking, settings, wanted)
            evidence = json.dumps(explained, separators=(",", ":"))
        notices = [(text, "") for text in result.found.notices]
        notices += [(text, own.kind.value) for own in result.warnings if (text := own.notice(feature.id))]
        rows = rows_of(result, settings.top_k) | {COMPOUNDS.name: [compound]}
        return FeatureRows(
            feature_id=feature.id,
            rows=rows,
            evidence=evidence,
            notices=notices,
            listed_probability=None,
            main_spectrum=None,
        )


def _comparable(result: FeatureResult) -> tuple[float, int, list[float], list[float]] | None:
    if not (query := result.query) or not len(query.peaks) or not query.ions:
        return None
    ion = next((own.ion for own in result.ranking.formula_ions), query.ions[0])
    return query.precursor_mz, ion.adduct.sign, *comparable(query.peaks)


def _with_pathways(result: FeatureResult) -> FeatureResult:
    ranking = result.ranking
    if not (ranking.table and ranking.distribution):
        return result
    return replace(result, ranking=replace(ranking, table=with_pathways(ranking.table, ranking.rankers)))


def _tally(ranking: Ranking) -> Tally | None:
    if ranking.table and ranking.distribution:
        return ProfiledRows.of(ranking.table, ranking.rankers).tally(ranking.distribution.scores)
    return None

"""From a compound's final rankings to its features' rows of the result tables."""

import json
from dataclasses import replace
from typing import Any, TypedDict

from mkl_sop.ranking.classification import FeatureClasses, classify
from mkl_sop.ranking.doubts import doubts_about
from mkl_sop.ranking.explanation import MOST_EXPLAINED, explain
from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.levels import doubts_about_matches
from mkl_sop.ranking.lipids import lipid_of
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.suspect_hits import SuspectHit, doubts_about_suspects, locate_suspects
from mkl_sop.results.columns import COMPOUNDS
from mkl_sop.results.compounds import as_compound
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.results.rows import rows_of
from mkl_sop.search.library_search import analogues_of
from mkl_sop.search.retrieval import Search
from mkl_sop.search.settings import SearchSettings
from mkl_sop.study.grouping import Member, Relation
from mkl_sop.study.spectral_links import comparable


class FeatureRows(TypedDict):
    """What a worker sends back about one feature, in JSON types, so that a task store can keep it."""

    feature_id: str
    rows: dict[str, list[list[Any]]]
    """Its rows of the result tables, by the name of the table."""
    evidence: str | None
    """Its line of evidence.jsonl.gz."""
    notices: list[tuple[str, str]]
    """Each notice's text, and the kind of its warning or else ""."""
    listed_probability: float | None
    """The probability that the databases hold its compound. Only a main ion with a distribution has it."""
    main_spectrum: tuple[float, int, list[float], list[float]] | None
    """The arguments for `LinkedSpectra.add`. Only a main ion with fragments has them."""


def rows_of_compound(
    results: list[FeatureResult], members: list[Member], search: Search, *, explains_all: bool
) -> list[FeatureRows]:
    """Return the rows of each feature of one compound. The first feature is the main ion.

    With `explains_all`, hits that are far behind get their evidence too.
    """
    classes = classify(results[0].ranking) if results[0].query else None
    pairs = zip(results, members, strict=True)
    lipid = lipid_of([result.ranking for result, member in pairs if member.relation == Relation.ADDUCT])
    judged = [replace(_judged(result, classes, search), lipid=lipid) for result in results]
    compound, results = as_compound(judged, members)
    rows = [_feature_rows(result, compound, search.settings, explains_all) for result in results]
    if results[0].query and (distribution := results[0].ranking.distribution):
        rows[0]["listed_probability"] = distribution.of_kind(Kind.CANDIDATE)
    rows[0]["main_spectrum"] = _comparable(results[0]) if search.settings.study else None
    return rows


def suspects_in(ranking: Ranking, search: Search) -> list[SuspectHit]:
    """Return the suspects that the ranked feature may be, each with its places among the hits."""
    if not (ranking.query and search.suspects):
        return []
    ions = search.suspects.ions_for(ranking.query)
    return locate_suspects(ions, ranking.query, ranking.hits, search.settings.rt_window)


def _judged(result: FeatureResult, classes: FeatureClasses | None, search: Search) -> FeatureResult:
    """Return the result with its classes, analogues, suspects and the doubts about its ranking."""
    if result.query is None:
        return result
    ranking, suspects = result.ranking, suspects_in(result.ranking, search)
    located = {hit.ion.suspect.number for hit in suspects}
    suspects += (hit for hit in result.suspects if hit.ion.suspect.number not in located)
    return replace(
        result,
        doubts=[*doubts_about(ranking), *doubts_about_matches(ranking), *doubts_about_suspects(suspects)],
        classes=classes,
        analogues=analogues_of(result.query, search.libraries) if search.libraries else [],
        suspects=suspects,
    )


def _feature_rows(
    result: FeatureResult, compound: list[Any], settings: SearchSettings, explains_all: bool
) -> FeatureRows:
    feature, evidence = result.feature, None
    if result.query and not settings.tables_only:
        of_suspects = [place for suspect in result.suspects for place in suspect.places[:1]]
        wanted = range(MOST_EXPLAINED) if explains_all else of_suspects
        explained = explain(feature, result.query, result.ranking, settings, wanted)
        evidence = json.dumps(explained, separators=(",", ":"))
    notices = [(text, "") for text in result.found.notices]
    notices += [
        (text, warning.kind.value) for warning in result.warnings if (text := warning.notice(feature.id))
    ]
    return FeatureRows(
        feature_id=feature.id,
        rows=rows_of(result, settings.top_k) | {COMPOUNDS.name: [compound]},
        evidence=evidence,
        notices=notices,
        listed_probability=None,
        main_spectrum=None,
    )


def _comparable(result: FeatureResult) -> tuple[float, int, list[float], list[float]] | None:
    """Return the precursor, the charge's sign and the peaks by which the feature is linked to its family."""
    if not (query := result.query) or not len(query.peaks) or not query.ions:
        return None
    ion = next((formula_ion.ion for formula_ion in result.ranking.formula_ions), query.ions[0])
    return query.precursor_mz, ion.adduct.sign, *comparable(query.peaks)

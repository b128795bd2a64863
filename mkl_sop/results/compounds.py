"""A compound's row of compounds.tsv, and the membership of its features.

A compound is a group of features that are ions of one molecule (adducts, isotopologues and in-source
fragments), or a lone feature. Its id is that of its main feature.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.common_adducts import DEFAULT_ION_ODDS
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.results import columns
from mkl_sop.results.answers import answer_of, with_lipid
from mkl_sop.results.columns import OutputTable
from mkl_sop.results.feature_result import FeatureResult, Membership
from mkl_sop.results.rows import kept_formulas, ranked_hits
from mkl_sop.results.tables import by_feature, records
from mkl_sop.spectra.warnings import WarningKind
from mkl_sop.study.grouping import Member, Relation


def as_compound(
    results: Sequence[FeatureResult], members: Sequence[Member]
) -> tuple[list[Any], list[FeatureResult]]:
    """Return the compound's row of compounds.tsv, and its features' results with `membership` set.

    The first result is that of the main feature. With a quantification table, the row ends in each sample's
    summed area. Its `database_ids` are the named structure's ids in all sources. They include its
    stereoisomers and charged forms, which a spectrum cannot tell apart.
    """
    main = results[0]
    (feature,) = _named(columns.FEATURES, [main])
    hits = _named(columns.IDENTIFICATIONS, ranked_hits(main, islice(range(len(main.ranking.hits)), 2)))
    formulas = _named(columns.FORMULAS, kept_formulas(main))
    answer = answer_of(feature, hits, formulas, has_distribution=main.ranking.distribution is not None)
    answer = with_lipid(answer, feature, main.ranking, main.lipid)
    if answer["smiles"]:
        answer["database_ids"] = " | ".join(main.ranking.hits[0].candidate_ion.candidate.ids)
    answer["in_blanks"] = _in_blanks(results)
    joined = []
    for result, member in zip(results, members, strict=True):
        adduct = _adduct(result, member, answer, is_grouped=any(other.adduct for other in members))
        query = result.ranking.query
        daltons = member.daltons or (query.isotopologue.daltons if query and query.isotopologue else 0)
        relation = "" if result is main else member.relation.name.lower()
        reason = member.reason or ("its related ions" if len(results) > 1 else "")
        fragment = ""
        if adduct and member.parent is not None and _is_a_loss(adduct):
            formula = parse_formula(answer["formula"]) if answer["formula"] else None
            fragment, adduct = adduct.ion_formula(formula).with_charge(adduct.charge) if formula else "", None
        membership = Membership(main.feature.id, str(adduct or ""), daltons, relation, reason, fragment)
        joined.append(replace(result, membership=membership))
    places = [(result.feature.id, result.membership) for result in joined if result.membership]
    return _row(feature, answer, places) + _summed_areas(results), joined


def compounds_of_single_features(
    features: pd.DataFrame, hits: pd.DataFrame, formulas: pd.DataFrame
) -> pd.DataFrame:
    """Return a table of compounds in which each feature is one of its own, as before result format 4."""
    hits_of, formulas_of, rows = by_feature(hits.groupby("feature_id").head(2)), by_feature(formulas), []
    for feature in records(features):
        name = feature["feature_id"]
        answer = answer_of(feature, hits_of[name], formulas_of[name])
        rows.append(_row(feature, answer, [(name, Membership(name, answer["adduct"] or ""))]))
    return columns.COMPOUNDS.frame(rows)


def ion_label(ion: str, isotopologue: int) -> str:
    """Return the adduct with an isotopologue's ending, such as "[M+H]+ (M+1)"."""
    return f"{ion} (M{isotopologue:+d})".strip() if isotopologue else ion


def _is_a_loss(adduct: Adduct) -> bool:
    """Return whether the adduct stands for an in-source fragment.

    The usual losses of water or ammonia do not, as they are written as adducts.
    """
    lost = (symbol for symbol, count in (adduct.change or Formula()).atoms if count < 0 and symbol != "H")
    return any(lost) and adduct not in DEFAULT_ION_ODDS


def _in_blanks(results: Sequence[FeatureResult]) -> str | None:
    """Return "yes" if the blanks explain the first of the features that has areas, or else "no"."""
    for feature in (result.feature for result in results if result.feature.areas is not None):
        return "yes" if any(warning.kind == WarningKind.IN_BLANKS for warning in feature.warnings) else "no"
    return None


def _summed_areas(results: Sequence[FeatureResult]) -> list[float | None]:
    """Return each sample's area, summed over the features. Empty if no feature has areas."""
    by_sample = zip(
        *(own.feature.areas.tolist() for own in results if own.feature.areas is not None), strict=True
    )
    measured = ([area for area in areas if not math.isnan(area)] for areas in by_sample)
    return [float(f"{math.fsum(areas):.15g}") if areas else None for areas in measured]


def _named(table: OutputTable[Any], items: Iterable[Any]) -> list[dict[str, Any]]:
    return [dict(zip(table.dtypes, row, strict=True)) for row in table.rows(items)]


def _adduct(
    result: FeatureResult, member: Member, answer: Mapping[str, Any], *, is_grouped: bool
) -> Adduct | None:
    """Return the feature's adduct by the answer's formula or, without one, by the masses or the file."""
    ranking = result.ranking
    if result.lipid and result.lipid.formula_ion.query is ranking.query:
        return result.lipid.formula_ion.ion.adduct
    formula_ions = (
        owner.formula_ion
        for owners in (ranking.hits[: bool(answer["smiles"])], ranking.formulas)
        for owner in owners
    )
    if own := next((own for own in formula_ions if own.formula_text == answer["formula"]), None):
        return own.ion.adduct
    if is_grouped or member.relation == Relation.FRAGMENT:
        return member.adduct
    return (
        ranking.query.ions[0].adduct
        if ranking.query and ranking.query.adduct_is_known and ranking.query.ions
        else None
    )


def _row(
    feature: Mapping[str, Any], answer: dict[str, Any], places: Sequence[tuple[str, Membership]]
) -> list[Any]:
    ion, mz, time = places[0][1].ion, feature["precursor_mz"], feature["retention_time"]
    described = answer | {
        "compound_id": feature["feature_id"],
        "neutral_mass": round(parse_adduct(ion).molecule_mass(mz), 5) if ion and mz else None,
        "rt_min": None if time is None else round(time / 60, 4),
        "n_features": len(places),
        "feature_ids": " | ".join(name for name, _ in places),
        "ions": " | ".join(
            ion_label(
                place.ion
                or (f"{place.fragment_ion} (fragment)" if place.fragment_ion else "?" * (len(places) > 1)),
                place.isotopologue,
            )
            for _, place in places
        ),
    }
    return columns.COMPOUNDS.rows([described])[0]

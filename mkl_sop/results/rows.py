"""A feature's result as rows of the tables."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from typing import Any

from mkl_sop.ranking.levels import deciding_match, level_of_hit
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.results import columns
from mkl_sop.results.columns import FormulaOfFeature, RankedHit, SuspectOfFeature
from mkl_sop.results.feature_result import FeatureResult

_FORMULAS_KEPT, _MATCHES_KEPT = 5, 10


def rows_of(result: FeatureResult, top_k: int) -> dict[str, list[list[Any]]]:
    """Return the feature's rows of each table, by table name and in JSON types. A `top_k` of 0 keeps all."""
    # A feature without a spectrum may have its compound's ranking, but has no candidates of its own.
    result = result if result.query else replace(result, ranking=Ranking())
    kept = range(len(result.ranking.hits))[: top_k or None]
    matches = [match for match in result.query.matches if match.peaks] if result.query else []
    suspects = (
        SuspectOfFeature(result, suspect, next(ranked_hits(result, suspect.places), None))
        for suspect in result.suspects
    )
    items: dict[columns.OutputTable[Any], Iterable[Any]] = {
        columns.IDENTIFICATIONS: ranked_hits(result, kept),
        columns.FEATURES: [result],
        columns.FORMULAS: kept_formulas(result),
        columns.WARNINGS: zip(repeat(result.feature.id), result.warnings),
        columns.LIBRARY_MATCHES: zip(repeat(result.feature.id), matches[:_MATCHES_KEPT]),
        columns.ANALOGUES: zip(repeat(result.feature.id), result.analogues),
        columns.FAMILY_LINKS: [],
        columns.SUSPECT_HITS: suspects,
        columns.REJECTED_STRUCTURES: result.found.rejections,
    }
    areas = result.feature.areas
    quantities = [] if areas is None else [[result.feature.id, *areas.tolist()]]
    return {table.name: table.rows(own) for table, own in items.items()} | {
        columns.QUANTITIES.name: quantities
    }


def ranked_hits(result: FeatureResult, places: Iterable[int]) -> Iterator[RankedHit]:
    """Yield the hits at these places of the ranking, with ranks from 1. Equal scores share the best rank."""
    ranking = result.ranking
    descending = [-hit.score for hit in ranking.hits]
    for place in places:
        hit, better = ranking.hits[place], bisect_left(descending, descending[place])
        yield RankedHit(
            result.feature.id,
            better + 1,
            bisect_right(descending, descending[place]) - better,
            ranking.confidence(place),
            ranking.confidence_close(place),
            hit,
            level_of_hit(ranking, place),
            deciding_match(hit),
            result.suspects_at(place),
        )


def kept_formulas(result: FeatureResult) -> Iterator[FormulaOfFeature]:
    """Yield the rows of formulas.tsv: the likeliest formulas, and the best hit's however low it ranks."""
    shown = {(hit.structure.formula_text, hit.formula_ion.ion.adduct) for hit in result.ranking.hits[:1]}
    for rank, formula in enumerate(result.ranking.formulas, 1):
        if (
            rank <= _FORMULAS_KEPT
            or (formula.formula_ion.formula_text, formula.formula_ion.ion.adduct) in shown
        ):
            model = result.ranking.rankers[formula.formula_ion.ion.adduct.sign].predictors.isotopes
            yield FormulaOfFeature(result.feature.id, rank, formula, formula.formula_ion.isotope_fit(model))

"""A feature's result as rows of the tables."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from mkl_sop.results import columns
from mkl_sop.results.columns import FormulaOfFeature, RankedHit
from mkl_sop.results.feature_result import FeatureResult

_FORMULAS_KEPT = 5


def rows_of(result: FeatureResult, top_k: int) -> dict[str, list[list[Any]]]:
    """The rows by table name, in JSON types. A `top_k` of 0 keeps all hits."""
    warnings = ((result.feature.id, warning) for warning in result.warnings)
    return {
        columns.IDENTIFICATIONS.name: columns.IDENTIFICATIONS.rows(
            islice(_ranked_hits(result), top_k or None)
        ),
        columns.FEATURES.name: columns.FEATURES.rows([result]),
        columns.FORMULAS.name: columns.FORMULAS.rows(_kept_formulas(result)),
        columns.WARNINGS.name: columns.WARNINGS.rows(warnings),
        columns.REJECTED_STRUCTURES.name: columns.REJECTED_STRUCTURES.rows(result.found.rejections),
    }


def _ranked_hits(result: FeatureResult) -> Iterator[RankedHit]:
    """Equal scores share the best rank."""
    ranking, rank = result.ranking, 1
    for _, group in groupby(enumerate(ranking.hits), key=lambda pair: pair[1].score):
        tied = list(group)
        for place, hit in tied:
            confidences = ranking.confidence(place), ranking.confidence_close(place)
            yield RankedHit(result.feature.id, rank, len(tied), *confidences, hit)
        rank += len(tied)


def _kept_formulas(result: FeatureResult) -> Iterator[FormulaOfFeature]:
    """The likeliest formulas, and the best hit's."""
    shown = {(hit.structure.formula_text, hit.hypothesis.ion.adduct) for hit in result.ranking.hits[:1]}
    for rank, formula in enumerate(result.ranking.formulas, 1):
        if (
            rank <= _FORMULAS_KEPT
            or (formula.hypothesis.formula_text, formula.hypothesis.ion.adduct) in shown
        ):
            yield FormulaOfFeature(result.feature.id, rank, formula)

"""Ranks a benchmark's queries as `identify` does, and only then looks at their answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mkl_sop.chem.structures import Structure
from mkl_sop.evaluation.queries import Asked
from mkl_sop.predictors.formula_prior import formula_keys, usual_formulas
from mkl_sop.ranking.ranker import NOT_IN_FAST, TERMS, Ranker
from mkl_sop.ranking.ranking import Ranking, rank
from mkl_sop.ranking.scoring import SCORE_DECIMALS, Hit, mean_rank, score_matches
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.cleaning import NO_PEAKS
from mkl_sop.support.hashing import stable_hash

ABLATION = "Ablation"
_LEFT_OUT = {
    "without fragment evidence": ("fragments",),
    "without the kernel score": ("kernel",),
    "without formula fit": ("formula_fit",),
    "without the precursor peak": ("precursor",),
    "without novelty": ("novelty",),
    "as with --fast": NOT_IN_FAST,
    "kernel score alone": ("fragments", "formula_fit", "precursor", "novelty", "isotopes"),
}
ABLATIONS = [
    {"comparison": ABLATION, "label": "whole score", "column": "rank"},
    *({"comparison": ABLATION, "label": label, "column": f"rank {label}"} for label in _LEFT_OUT),
]


@dataclass(frozen=True)
class Examiner:
    rankers: dict[int, Ranker]
    control: dict[int, Ranker]
    settings: SearchSettings

    def __call__(self, batch: list[Asked]) -> list[dict[str, Any]]:
        return list(map(self._examine, batch))

    def _examine(self, asked: Asked) -> dict[str, Any]:
        question, answer, reason = asked.question, asked.question.answer, asked.reason
        query = replace(
            question.query, ions=[one for one in question.query.ions if one.adduct.sign in self.rankers]
        )
        if question.query.ions and not query.ions:
            reason = f"the model was not trained on {asked.polarity} ions"
        ranking = thinned = rank(query, question.matches, self.rankers, self.settings)
        if question.place_of_answer is not None and stable_hash(f"removed {answer.block}") % 3 == 0:
            rivals = [one for one in question.matches if not one.candidate.structure.is_same_compound(answer)]
            thinned = rank(query, rivals, self.rankers, self.settings)
        without_peaks = Query(query.precursor_mz, NO_PEAKS, query.ions, query.formula)
        blind = score_matches(without_peaks, question.matches, self.control, self.settings.fragment_ppm)
        return {
            "feature_id": asked.id,
            "polarity": asked.polarity,
            "inchikey": answer.inchikey,
            "n_candidates": len(ranking.hits),
            "rank": _rank_of(answer, ranking.hits),
            "rank_no_peaks": _rank_of(answer, blind),
            "reason": reason,
            "adduct": asked.adduct,
            **({} if query.formula else _formula_rank(answer, ranking)),
            **_first_hit(answer, ranking, ""),
            **_first_hit(answer, thinned, "_third_removed"),
            **{
                f"rank {label}": _rank_of(answer, ranking.hits, self._without(ranking.hits, left_out))
                for label, left_out in _LEFT_OUT.items()
            },
        }

    def _without(self, hits: Sequence[Hit], left_out: Sequence[str]) -> list[float]:
        kept = {
            sign: one.score_weights.vector * ~np.isin(TERMS, left_out) for sign, one in self.rankers.items()
        }
        return [float(hit.terms @ kept[hit.match.ion.adduct.sign]) for hit in hits]


def _formula_rank(answer: Structure, ranking: Ranking) -> dict[str, Any]:
    """The ranking favours formulas of the starter database, so the others are counted apart."""
    formulas = dict.fromkeys(one.option.formula for one in ranking.formulas)
    return {
        "rank_of_formula": next((n for n, one in enumerate(formulas, 1) if one == answer.formula), None),
        "formula_is_known": int(usual_formulas().knows(formula_keys([answer.formula]))[0]),
    }


def _first_hit(answer: Structure, ranking: Ranking, ending: str) -> dict[str, Any]:
    confidence = ranking.confidences[0] if ranking.hits else None
    is_right = (
        int(ranking.hits[0].match.candidate.structure.is_same_compound(answer)) if ranking.hits else None
    )
    return {f"confidence{ending}": np.nan if confidence is None else confidence, f"right{ending}": is_right}


def _rank_of(answer: Structure, hits: Sequence[Hit], scores: Sequence[float] | None = None) -> int | None:
    structures = (hit.match.candidate.structure for hit in hits)
    place = next((place for place, one in enumerate(structures) if one.is_same_compound(answer)), None)
    return (
        None
        if place is None
        else mean_rank(np.round(scores or [hit.score for hit in hits], SCORE_DECIMALS), place)
    )

"""Ranks a benchmark's queries as `identify` does, and only then looks at their answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from mkl_sop.chem.close_isomers import are_close
from mkl_sop.chem.structures import Structure
from mkl_sop.evaluation.queries import BenchmarkQuery
from mkl_sop.model.model import Model
from mkl_sop.predictors.formula_prior import formula_keys
from mkl_sop.ranking.ranker import Rankers, rankers_for
from mkl_sop.ranking.ranking import Ranking, rank_each, score_candidates
from mkl_sop.ranking.scoring import SCORE_DECIMALS, Hit, mean_rank
from mkl_sop.ranking.terms import Weights, fast_weights
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.support.hashing import stable_hash
from mkl_sop.training.queries import LabelledQuery

ABLATION = "Ablation"
ExtraColumns: TypeAlias = Callable[[LabelledQuery, Ranking, Rankers], dict[str, Any]]
"""Further columns of ranks.tsv, from a query and its ranking."""


@dataclass(frozen=True)
class Evaluator:
    rankers: Rankers
    control: Rankers
    ablations: dict[str, dict[int, Weights]]
    """Score weights by label and sign."""
    settings: SearchSettings
    extras: Sequence[ExtraColumns] = ()

    def __call__(self, batch: list[BenchmarkQuery]) -> list[dict[str, Any]]:
        """The row of ranks.tsv for each query."""
        return list(map(self._evaluate, batch))

    def _evaluate(self, benchmarked: BenchmarkQuery) -> dict[str, Any]:
        labelled, reason = benchmarked.labelled, benchmarked.reason
        answer, candidates = labelled.answer, labelled.candidates
        query = replace(
            labelled.query, ions=[ion for ion in labelled.query.ions if ion.adduct.sign in self.rankers]
        )
        if labelled.query.ions and not query.ions:
            reason = f"the model was not trained on {benchmarked.polarity} ions"
        searches = [(query, candidates)]
        if labelled.place_of_answer is not None and stable_hash(f"removed {answer.block}") % 3 == 0:
            others = [ion for ion in candidates if not ion.candidate.structure.is_same_compound(answer)]
            searches.append((query, others))
        rankings = rank_each(searches, self.rankers, self.settings)
        ranking, without_answer = rankings[0], rankings[-1]
        control = rankers_for(query, self.control)
        no_peaks = score_candidates(query.without_peaks(), candidates, control, self.settings.fragment_ppm)
        return {
            "feature_id": benchmarked.id,
            "polarity": benchmarked.polarity,
            "inchikey": answer.inchikey,
            "n_candidates": len(ranking.hits),
            "rank": rank_of(answer, ranking.hits),
            "rank_no_peaks": rank_of(answer, no_peaks),
            "reason": reason,
            "adduct": benchmarked.adduct,
            **({} if query.formula else self._formula_rank(answer, ranking)),
            **_first_hit(answer, ranking, ""),
            **_first_hit(answer, without_answer, "_third_removed"),
            **{
                _column(label): rank_of(answer, _reweighted(ranking.hits, weights))
                for label, weights in self.ablations.items()
            },
            **({"benchmark": benchmarked.benchmark} if benchmarked.benchmark else {}),
            **({} if query.formula else _ion_and_formula(benchmarked, ranking)),
            **_first_hit_or_isomer(answer, ranking, ""),
            **_first_hit_or_isomer(answer, without_answer, "_third_removed"),
            "shortlisted": next(
                (int(hit.is_shortlisted) for hit in ranking.hits if hit.structure.is_same_compound(answer)),
                None,
            ),
            **{
                name: value
                for extra in self.extras
                for name, value in extra(replace(labelled, query=query), ranking, self.rankers).items()
            },
        }

    def _formula_rank(self, answer: Structure, ranking: Ranking) -> dict[str, Any]:
        """The ranking favours the formulas that its prior knows, so the others are counted apart."""
        formulas = list(dict.fromkeys(formula.hypothesis.formula for formula in ranking.formulas))
        prior = next(iter(self.rankers.values())).predictors.formula_prior
        return {
            "rank_of_formula": formulas.index(answer.formula) + 1 if answer.formula in formulas else None,
            "formula_is_known": int(prior.knows(formula_keys([answer.formula]))[0]),
        }


def ablations_of(model: Model) -> dict[str, dict[int, Weights]]:
    """The weights that training refitted for each ablation, and those of `--fast`, by label and sign."""
    ablations: dict[str, dict[int, Weights]] = {}
    for sign, ranker in model._rankers.items():
        refitted = model.info["polarities"][polarity_of(sign)]["ablation_weights"]
        for label, weights in (refitted | {"as with --fast": fast_weights(ranker.score_weights)}).items():
            ablations.setdefault(label, {})[sign] = weights
    return ablations


def describe_ablations(model: Model) -> list[dict[str, str]]:
    """The ablation as a comparison in run.json."""
    columns = {"whole score": "rank"} | {label: _column(label) for label in ablations_of(model)}
    return [{"comparison": ABLATION, "label": label, "column": column} for label, column in columns.items()]


def rank_of(answer: Structure, hits: Sequence[Hit]) -> int | None:
    """The answer's rank among the hits, if it is one."""
    place = next((place for place, hit in enumerate(hits) if hit.structure.is_same_compound(answer)), None)
    return None if place is None else mean_rank(np.array([hit.score for hit in hits]), place)


def _column(label: str) -> str:
    return f"rank {label}"


def _reweighted(hits: Sequence[Hit], weights: dict[int, Weights]) -> list[Hit]:
    scores = (sum(hit.weighted_terms(weights[hit.hypothesis.ion.adduct.sign]).values()) for hit in hits)
    return [replace(hit, score=round(score, SCORE_DECIMALS)) for hit, score in zip(hits, scores, strict=True)]


def _ion_and_formula(benchmarked: BenchmarkQuery, ranking: Ranking) -> dict[str, Any]:
    """The true ion's rank among the ranked formulas' ions, and what the first hit gets right."""
    adducts = list(dict.fromkeys(str(formula.hypothesis.ion.adduct) for formula in ranking.formulas))
    first = ranking.hits[0].hypothesis if ranking.hits else None
    return {
        "rank_of_ion": adducts.index(benchmarked.adduct) + 1 if benchmarked.adduct in adducts else None,
        "right_formula": int(first is not None and first.formula == benchmarked.labelled.answer.formula),
        "right_ion": int(first is not None and str(first.ion.adduct) == benchmarked.adduct),
    }


def _first_hit(answer: Structure, ranking: Ranking, ending: str) -> dict[str, Any]:
    confidence = ranking.confidence(0)
    is_right = int(ranking.hits[0].structure.is_same_compound(answer)) if ranking.hits else None
    return {f"confidence{ending}": np.nan if confidence is None else confidence, f"right{ending}": is_right}


def _first_hit_or_isomer(answer: Structure, ranking: Ranking, ending: str) -> dict[str, Any]:
    confidence = ranking.confidence_close(0)
    return {
        f"confidence_close{ending}": np.nan if confidence is None else confidence,
        f"right_close{ending}": int(are_close(answer, [ranking.hits[0].structure])[0])
        if ranking.hits
        else None,
    }

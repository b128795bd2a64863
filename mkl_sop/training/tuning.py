"""Fitting the score's weights, the formula score and the confidence on the validation set.

The predictor that is tuned has not seen those compounds, and is pruned as the final one will be.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mkl_sop.chem.structures import Structure
from mkl_sop.learn.listwise import fit_listwise
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.predictors.fingerprint import FingerprintPredictor
from mkl_sop.ranking.evidence import CandidateList
from mkl_sop.ranking.formula_terms import FormulaCandidate, default_formula_weights
from mkl_sop.ranking.formulas import formula_candidates, rank_formulas
from mkl_sop.ranking.ranker import Ranker, Rankers
from mkl_sop.ranking.scoring import Hit, TermTable, compute_tables, gather_evidence, in_order
from mkl_sop.ranking.terms import Weights, default_weights
from mkl_sop.training.calibration import JudgedList, calibrate
from mkl_sop.training.library_weight import fit_library_weight
from mkl_sop.training.queries import LabelledQuery
from mkl_sop.training.selection import Selection, with_fitted_weights
from mkl_sop.training.term_weights import fit_ablations
from mkl_sop.training.validation import ValidationSet

LEAST_TO_CALIBRATE = 100
# The confidence takes it that the answer is in nine lists of ten, where the spectrum is no noise.
PRESENT_SHARE = 0.9
_NOISE_COUNT = 2.0
# The prior's variance, for the weights of the formula score.
_VARIANCE = 10.0


@dataclass(frozen=True, eq=False)
class _RankedList:
    """A validation query's hits, with or without the answer among them."""

    hits: list[Hit]
    formulas: list[FormulaCandidate]
    answer: Hit
    count: float
    """How much it counts in a fit."""


def tune(
    selection: Selection,
    predictor: FingerprintPredictor,
    lists: Sequence[CandidateList],
    validation: ValidationSet,
    references: ReferenceIndex | None,
) -> Selection:
    """Complete a selection with all the weights that a stored model needs."""

    predictors, fragment_ppm = lists[0].predictors, lists[0].fragment_ppm
    sign = lists[0].candidates[0].ion.adduct.sign

    def tabulate(some: Iterable[CandidateList]) -> list[TermTable]:
        return compute_tables([(gather_evidence(listed, predictor), default_weights()) for listed in some])

    def as_list(labelled: LabelledQuery) -> CandidateList:
        return CandidateList(labelled.query, labelled.candidates, predictors, fragment_ppm)

    tables = tabulate([*lists, *map(as_list, validation.unknown_adducts)])
    queries = [*validation.queries, *validation.unknown_adducts]
    counts = [labelled.count for labelled in queries]
    selection, _ = with_fitted_weights(selection, tables, validation, counts)
    selection = replace(selection, ablations=fit_ablations(tables, counts))
    if references:
        of_library = fit_library_weight(queries, tables, selection.score_weights, references)
        selection = replace(selection, optional_weights=of_library)
    ranker = Ranker(predictor, predictors, selection.score_weights, default_formula_weights())

    ranked = []
    for table, count in zip(tables, counts, strict=True):
        whole = _ranked(table, sign, ranker, count * PRESENT_SHARE)
        others = [hit for hit in whole.hits if hit is not whole.answer]
        ranked += [whole, replace(whole, hits=others, count=count * (1 - PRESENT_SHARE))]
    ranker = replace(ranker, formula_weights=_fit_formula_weights(ranked, {sign: ranker}))
    selection = replace(selection, formula_weights=ranker.formula_weights)
    if len(validation.reported) < LEAST_TO_CALIBRATE:
        return selection

    rankers = {sign: ranker}
    judged = [_judged(listed, listed.answer.structure, rankers) for listed in ranked if listed.hits]
    noise = (_ranked(table, sign, ranker, _NOISE_COUNT) for table in tabulate(map(as_list, validation.noise)))
    judged += [_judged(listed, None, rankers) for listed in noise]
    return replace(selection, calibration=calibrate(judged))


def _ranked(table: TermTable, sign: int, ranker: Ranker, count: float) -> _RankedList:
    listed, hits = table.evidence.listed, table.hits(ranker.score_weights)
    ordered = in_order(hits)
    formulas = formula_candidates(listed.query, ordered, {sign: ranker.predictors}, listed.fragment_ppm)
    return _RankedList(ordered, formulas, hits[0], count)


def _fit_formula_weights(ranked: Sequence[_RankedList], rankers: Rankers) -> Weights:
    prior, lists, answers, counts = default_formula_weights(), [], [], []
    for listed in ranked:
        formulas = rank_formulas(listed.formulas, listed.hits, rankers)
        if True in (is_answer := [formula.is_of(listed.answer) for formula in formulas]):
            lists.append(np.array([[formula.terms[name] for name in prior] for formula in formulas]))
            answers.append(is_answer.index(True))
            counts.append(listed.count)
    fitted, _ = fit_listwise(lists, answers, np.array(list(prior.values())), _VARIANCE**0.5, counts=counts)
    return dict(zip(prior, fitted.round(3).tolist(), strict=True))


def _judged(listed: _RankedList, answer: Structure | None, rankers: Rankers) -> JudgedList:
    return JudgedList.of(
        listed.hits, rank_formulas(listed.formulas, listed.hits, rankers), answer, listed.count
    )

"""Fitting the weights of the candidates and of the unlisted hypotheses on the validation set.

The predictor that is tuned has not seen those compounds, and is pruned as the final one will be.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.predictors.fingerprint import FingerprintPredictor
from mkl_sop.ranking.evidence import CandidateList
from mkl_sop.ranking.hypotheses import HypothesisTable
from mkl_sop.ranking.ranker import Ranker
from mkl_sop.ranking.scoring import TermTable, compute_tables, gather_evidence
from mkl_sop.ranking.tabulation import tabulate
from mkl_sop.ranking.terms import default_weights
from mkl_sop.training.library_weight import fit_library_weight
from mkl_sop.training.queries import LabelledQuery
from mkl_sop.training.selection import Selection, with_fitted_weights
from mkl_sop.training.term_weights import fit_ablations
from mkl_sop.training.unlisted_weights import (
    LabelledTable,
    fit_unlisted_weights,
    true_rows,
    with_and_without_answer,
)
from mkl_sop.training.validation import ValidationSet

LEAST_TO_CALIBRATE = 100
_NOISE_COUNT = 2.0


def tune(
    selection: Selection,
    predictor: FingerprintPredictor,
    lists: Sequence[CandidateList],
    validation: ValidationSet,
    references: ReferenceIndex | None,
) -> Selection:
    """Return the selection with all the weights that a stored model needs.

    The weights of the score are fitted first, then that of a library match, and then those of the unlisted
    hypotheses. `lists` are the candidate lists of `validation.queries`.
    """
    predictors, fragment_ppm = lists[0].predictors, lists[0].fragment_ppm

    def score(some: Iterable[CandidateList]) -> list[TermTable]:
        return compute_tables([(gather_evidence(listed, predictor), default_weights()) for listed in some])

    def as_list(labelled: LabelledQuery) -> CandidateList:
        return CandidateList(labelled.query, labelled.candidates, predictors, fragment_ppm)

    scored = score([*lists, *map(as_list, validation.unknown_adducts)])
    queries = [*validation.queries, *validation.unknown_adducts]
    counts = [labelled.count for labelled in queries]
    selection, _ = with_fitted_weights(selection, scored, validation, counts)
    selection = replace(selection, ablations=fit_ablations([own.evidence for own in scored], counts))
    if references:
        of_library = fit_library_weight(queries, scored, selection.score_weights, references)
        selection = replace(selection, optional_weights=of_library)
    rankers = {
        scored[0].sign: Ranker(predictor, predictors, selection.score_weights, selection.unlisted_weights)
    }

    def hypotheses(own: TermTable) -> HypothesisTable:
        return tabulate(own.evidence.listed.query, [own], rankers, fragment_ppm)

    tables = [
        table
        for labelled, own in zip(queries, scored, strict=True)
        for table in with_and_without_answer(hypotheses(own), labelled.answer, labelled.count, rankers)
    ]
    noise = map(hypotheses, score(map(as_list, validation.noise)))
    tables += [LabelledTable(table, true_rows(table, None), _NOISE_COUNT) for table in noise]
    return replace(
        selection,
        unlisted_weights=fit_unlisted_weights(tables, rankers),
        is_calibrated=len(validation.reported) >= LEAST_TO_CALIBRATE,
    )

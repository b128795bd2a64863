"""Selecting λ, γ_k and the weights on compounds that the fit has not seen."""

import statistics
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from mkl_sop.ranking.hypotheses import KindWeights
from mkl_sop.ranking.scoring import TermTable, compute_tables, mean_rank
from mkl_sop.ranking.terms import Weights, default_weights
from mkl_sop.ranking.unlisted_weights import DEFAULT_UNLISTED_WEIGHTS
from mkl_sop.support.arrays import Floats
from mkl_sop.training.batches import BatchedLists
from mkl_sop.training.fitting import Fit
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.term_weights import fit_ablations, fit_term_weights
from mkl_sop.training.validation import ValidationSet


@dataclass(frozen=True)
class HeldOutAccuracy:
    """How well the validation set's reported queries were ranked, without their decoys."""

    queries: int
    median_candidates: float
    top_1: int
    """The number of queries whose answer ranks first, without a tie."""
    quadratic_risk: float


@dataclass(frozen=True, eq=False)
class Selection:
    """What the validation set chose for one method. Without a validation set, the defaults stand."""

    settings: TrainingSettings
    ridge: float | None = None
    gammas: Floats | None = None
    score_weights: Weights = field(default_factory=default_weights)
    held_out: HeldOutAccuracy | None = None
    ablations: dict[str, Weights] = field(default_factory=lambda: fit_ablations([]))
    unlisted_weights: KindWeights = field(default_factory=lambda: deepcopy(DEFAULT_UNLISTED_WEIGHTS))
    is_calibrated: bool = False
    optional_weights: Weights = field(default_factory=dict)


def select_ridge(fit: Fit, lists: BatchedLists, validation: ValidationSet) -> Selection:
    """Choose the ridge under which the whole score, with refitted weights, makes the answers likeliest."""
    ridges, fitted = fit.ridges(), []
    counts = [labelled.count for labelled in validation.queries]
    for ridge, of_ridge in zip(ridges, lists.evidence(fit, ridges), strict=True):
        tables = compute_tables([(evidence, default_weights()) for evidence in of_ridge])
        selection, loss = with_fitted_weights(
            Selection(fit.settings, ridge, fit.gammas), tables, validation, counts
        )
        fitted.append((loss, selection))
    return min(fitted, key=lambda pair: pair[0])[1]


def with_fitted_weights(
    selection: Selection,
    tables: Sequence[TermTable],
    validation: ValidationSet,
    counts: Sequence[float],
) -> tuple[Selection, float]:
    """Fit the score's weights on these tables. Return the selection with them, and their loss.

    The selection also gets the held-out accuracy. The tables begin with those of `validation.queries`.
    """
    weights, loss = fit_term_weights(tables, counts)
    sizes = validation.reported
    ranks = [mean_rank(tables[place].scores(weights)[:size], 0) for place, size in sizes.items()]
    risk = float(np.mean([tables[place].evidence.fingerprints.squared_residuals[0] for place in sizes]))
    held_out = HeldOutAccuracy(len(ranks), statistics.median(sizes.values()), ranks.count(1), round(risk, 4))
    return replace(selection, score_weights=weights, held_out=held_out), loss

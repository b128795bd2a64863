"""Choosing λ, γ_k and the score weights on compounds that the fit has not seen."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mkl_sop.kernels.spectral import KERNELS_WITHOUT_PEAKS
from mkl_sop.learn.listwise import fit_listwise
from mkl_sop.libraries.cleaning import Example
from mkl_sop.ranking.ranker import USUAL_SCORE_WEIGHTS, Ranker, ScoreWeights
from mkl_sop.support.arrays import Floats
from mkl_sop.support.hashing import stable_hash
from mkl_sop.training.candidate_sets import Supplies
from mkl_sop.training.fitting import Fit
from mkl_sop.training.fragmentation import fit_fragmentation
from mkl_sop.training.kernel_cache import KernelCache
from mkl_sop.training.landmark_fit import fit_method
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.tuning import Tuning, tune
from mkl_sop.training.validation import Exam, with_answer

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 1000
LEAST_QUERIES = 10
# Element counts have only a few thousand features, so more landmarks would add little but time.
_CONTROL_LANDMARKS = 3000


@dataclass(frozen=True)
class HeldOut:
    queries: int
    median_candidates: float
    top_1: int
    quadratic_risk: float


@dataclass(frozen=True, eq=False)
class Choice:
    settings: TrainingSettings
    ridge: float | None = None
    gammas: Floats | None = None
    score_weights: ScoreWeights = USUAL_SCORE_WEIGHTS
    held_out: HeldOut | None = None
    tuning: Tuning | None = None

    def fit(self, cache: KernelCache) -> tuple[Fit, float]:
        fit = fit_method(cache, self.settings, self.gammas)
        return fit, self.ridge or fit.ridges()[0]

    def ranker(self, cache: KernelCache) -> Ranker:
        fit, ridge = self.fit(cache)
        return fit.ranker(ridge, self.score_weights)


def select(
    examples: Sequence[Example], variants: Sequence[TrainingSettings], supplies: Supplies
) -> tuple[Choice, list[Choice]]:
    """A choice for the first variant's no-peaks control, and one for each. Only the first is tuned."""
    blind = replace(variants[0], kernels=KERNELS_WITHOUT_PEAKS)
    if blind.landmark_share:
        blind = replace(blind, landmark_share=min(blind.landmark_share, _CONTROL_LANDMARKS / len(examples)))
    skeletons = sorted({example.skeleton for example in examples}, key=stable_hash)
    held_out = set(skeletons[: min(MOST_HELD_OUT, int(HELD_OUT_SHARE * len(skeletons)))])
    asked = (
        with_answer(one.measurement, one.structure, supplies.databases)
        for one in examples
        if one.skeleton in held_out
    )
    questions = [question for question in asked if len(question.matches) > 1]
    if len(questions) < LEAST_QUERIES:
        return Choice(blind), list(map(Choice, variants))
    cache = KernelCache([one for one in examples if one.skeleton not in held_out], supplies)
    control = _choose(fit_method(cache, blind), Exam(questions, blind.fragment_ppm, with_peaks=False))
    exam = Exam(questions, blind.fragment_ppm)
    fit = fit_method(cache, variants[0])
    first = _choose(fit, exam)
    provisional = fit.ranker(first.ridge or fit.ridges()[0], first.score_weights)
    del fit
    provisional = replace(provisional, breaking=fit_fragmentation(cache.examples))
    tuning = tune(
        provisional,
        cache.examples,
        [one for one in examples if one.skeleton in held_out],
        supplies,
        blind.fragment_ppm,
    )
    return control, [
        replace(first, tuning=tuning),
        *(_choose(fit_method(cache, one), exam) for one in variants[1:]),
    ]


def _choose(fit: Fit, exam: Exam) -> Choice:
    """The ridge with the best mean reciprocal rank, with the score weights that were fitted for it."""
    prior = np.array([USUAL_SCORE_WEIGHTS.kernel, USUAL_SCORE_WEIGHTS.formula_fit])
    ridges, choices = fit.ridges(), []
    for ridge, marks in zip(ridges, exam.marks(fit, ridges), strict=True):
        fitted = fit_listwise(
            np.column_stack([marks.kernel_scores, exam.fits]), exam.starts, exam.answers, prior
        )
        weights = ScoreWeights(*np.round(fitted, 3).tolist())
        ranks, risk = exam.ranks(marks, weights), float(marks.squared_residuals[exam.answers].mean())
        held_out = HeldOut(len(ranks), statistics.median(exam.sizes), int((ranks == 1).sum()), round(risk, 4))
        choices.append(((1 / ranks).sum(), Choice(fit.settings, ridge, fit.gammas, weights, held_out)))
    return max(choices, key=lambda pair: pair[0])[1]

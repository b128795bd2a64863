"""Choosing λ and the score weights on compounds that the fit has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mkl_sop.databases.build import DatabaseSet
from mkl_sop.databases.candidates import Candidate
from mkl_sop.kernels.maps import OutputMap
from mkl_sop.learn.listwise import fit_listwise
from mkl_sop.pipeline.fitting import Fit
from mkl_sop.pipeline.ions import match_listed, search_by_mass, stated_ions
from mkl_sop.pipeline.library import Example
from mkl_sop.pipeline.ranker import ScoreWeights
from mkl_sop.pipeline.scoring import Evidence, gather_evidence, mean_rank
from mkl_sop.spectra.cleaning import NO_PEAKS
from mkl_sop.support import defaults
from mkl_sop.support.chance import lot

LAMBDA_GRID = (0.1, 0.3, 1.0, 3.0)
HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 1000
LEAST_QUERIES = 10
# About what the MassBank library gives. They are the prior, and serve a library too small to fit its own.
USUAL_SCORE_WEIGHTS = ScoreWeights(kernel=20.0, formula_fit=8.0)


@dataclass(frozen=True)
class Choice:
    ridge: float = 1.0
    score_weights: ScoreWeights = USUAL_SCORE_WEIGHTS
    ranks: tuple[int, ...] = ()
    """Of the held-out answers, under this choice."""


def held_out_skeletons(examples: Sequence[Example]) -> set[str]:
    skeletons = sorted({example.skeleton for example in examples}, key=lot)
    return set(skeletons[: min(MOST_HELD_OUT, int(HELD_OUT_SHARE * len(skeletons)))])


class Queries:
    """One unmerged spectrum of each held-out compound that has rivals of its mass in the databases."""

    def __init__(self, examples: Sequence[Example], databases: DatabaseSet, fragment_ppm: float) -> None:
        self._fragment_ppm = fragment_ppm
        self._queries = []
        for example in examples:
            adduct, structure = example.measurement.adduct, example.structure
            precursor = adduct.mz(structure.formula.mass)
            ions = stated_ions(adduct)
            found = search_by_mass(databases, ions, precursor, defaults.PPM)
            if rivals := [one for one in found if not one.candidate.structure.is_same_compound(structure)]:
                answer = match_listed([Candidate(structure)], ions, precursor, defaults.PPM)[0]
                self._queries.append((example.measurement.peaks, [answer, *rivals]))

    def __len__(self) -> int:
        return len(self._queries)

    @property
    def list_sizes(self) -> list[int]:
        return [len(matches) for _, matches in self._queries]

    def evidence(self, output: OutputMap, *, with_peaks: bool) -> list[Evidence]:
        """The answer is the first candidate of each."""
        return [
            gather_evidence(peaks if with_peaks else NO_PEAKS, matches, output, self._fragment_ppm)
            for peaks, matches in self._queries
        ]


def choose(fit: Fit, queries: Sequence[Evidence]) -> Choice:
    """The λ with the best mean reciprocal rank, with the score weights that were fitted for it."""
    spectra = [annotation.fragments for query in queries for annotation in query.annotations]
    ends = np.cumsum([len(query.annotations) for query in queries])[:-1]
    prior = USUAL_SCORE_WEIGHTS
    choices = []
    predictions = fit.system.predict(fit.cross_kernels(spectra), LAMBDA_GRID)
    for ridge, centred in zip(LAMBDA_GRID, predictions, strict=True):
        predicted = np.split(centred + fit.outputs.features.mean, ends)
        scored = [(query, query.kernel_scores(rows)) for query, rows in zip(queries, predicted, strict=True)]
        lists = [np.column_stack([kernel, query.fits]) for query, kernel in scored]
        fitted = fit_listwise(lists, [0] * len(lists), np.array([prior.kernel, prior.formula_fit]))
        weights = ScoreWeights(*np.round(fitted, 3).tolist())
        ranks = tuple(mean_rank(query.scores(kernel, weights), 0) for query, kernel in scored)
        choices.append(Choice(ridge, weights, ranks))

    def merit(choice: Choice) -> tuple[float, float]:
        return sum(1 / rank for rank in choice.ranks), -abs(np.log(choice.ridge / Choice().ridge))

    return max(choices, key=merit)

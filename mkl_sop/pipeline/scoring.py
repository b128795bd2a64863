"""Scores for the candidates of one feature. Training's held-out split and `identify` both use this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mkl_sop.kernels.maps import OutputMap
from mkl_sop.pipeline.ions import Match
from mkl_sop.pipeline.ranker import Ranker, ScoreWeights
from mkl_sop.spectra.annotation import Annotation, annotate
from mkl_sop.spectra.cleaning import Peaks
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix

# Scores are compared, and written, to this many places, so that rounding noise cannot break a tie.
SCORE_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one spectrum says about its candidates of one polarity, before any model has spoken."""

    annotations: list[Annotation]
    """One for each distinct formula and ion."""
    annotation_of: Integers
    """For each candidate, its place in `annotations`."""
    outputs: SparseMatrix
    log_odds: Floats

    @property
    def fits(self) -> Floats:
        return np.array([annotation.fit for annotation in self.annotations])[self.annotation_of]

    def kernel_scores(self, predictions: Floats) -> Floats:
        """⟨h(x) + mean ψ, ψ(y)⟩, given a predicted row for each annotation."""
        rows = np.repeat(np.arange(len(self.annotation_of)), np.diff(self.outputs.indptr))
        terms = self.outputs.data * predictions[self.annotation_of[rows], self.outputs.indices]
        return np.bincount(rows, terms, minlength=len(self.annotation_of)).astype(np.float64)

    def scores(self, kernel_scores: Floats, weights: ScoreWeights) -> Floats:
        total = weights.kernel * kernel_scores + weights.formula_fit * self.fits + self.log_odds
        return np.round(total, SCORE_DECIMALS)


@dataclass(frozen=True, eq=False)
class Scored:
    match: Match
    score: float
    kernel_score: float
    formula_fit: float


def gather_evidence(peaks: Peaks, matches: Sequence[Match], output: OutputMap, ppm: float) -> Evidence:
    structures = [match.candidate.structure for match in matches]
    keys = [
        (one.formula, one.charge, match.ion.adduct) for one, match in zip(structures, matches, strict=True)
    ]
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return Evidence(
        [annotate(peaks, *key, ppm) for key in places],
        np.array([places[key] for key in keys]),
        output.transform([structure.fingerprint for structure in structures]),
        np.array([match.log_odds for match in matches]),
    )


def score_matches(
    peaks: Peaks, matches: Sequence[Match], rankers: dict[int, Ranker], ppm: float
) -> list[Scored]:
    """Each structure once, as its best ion: best first, and ties in order of InChIKey."""
    scored = []
    for sign, ranker in rankers.items():
        if own := [match for match in matches if match.ion.adduct.sign == sign]:
            evidence = gather_evidence(peaks, own, ranker.output, ppm)
            kernel = evidence.kernel_scores(ranker.predict([one.fragments for one in evidence.annotations]))
            totals = evidence.scores(kernel, ranker.score_weights)
            for match, total, part, fit in zip(own, totals, kernel, evidence.fits, strict=True):
                scored.append(Scored(match, float(total), float(part), float(fit)))
    scored.sort(key=lambda one: (-one.score, one.match.candidate.structure.inchikey))
    best: dict[str, Scored] = {}
    for one in scored:
        best.setdefault(one.match.candidate.structure.tautomer_key, one)
    return list(best.values())


def mean_rank(scores: Floats, answer: int) -> int:
    """The answer's rank, where ties take their mean rank, rounded up."""
    return int((scores > scores[answer]).sum() + 1 + (scores == scores[answer]).sum() // 2)

"""Scores for candidates. Training's held-out split, the benchmarks and `identify` all use this."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure
from mkl_sop.predictors.fragmentation import peak_scale
from mkl_sop.ranking.ranker import TERMS, Ranker, ScoreWeights
from mkl_sop.search.ions import CandidateIon, Ion
from mkl_sop.search.query import Query
from mkl_sop.spectra.annotation import TOLERANCE_FLOOR_MZ, Annotation, Fragments, annotate
from mkl_sop.spectra.cleaning import Peaks
from mkl_sop.spectra.isotopes import isotope_fit
from mkl_sop.spectra.subformulas import SIGMAS_IN_TOLERANCE
from mkl_sop.support.arrays import Floats, Integers

# Scores are compared, and written, to this many places, so that rounding noise cannot break a tie.
SCORE_DECIMALS = 6
# Only so many leading candidates of a polarity are broken. The others count as the worst of those.
MOST_BROKEN = 128
_KERNEL, _FRAGMENTS, _NOVELTY = map(TERMS.index, ("kernel", "fragments", "novelty"))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What spectra say about their candidates of one polarity, before any model has spoken."""

    annotations: list[Annotation]
    """One for each spectrum and distinct formula and ion."""
    annotation_of: Integers
    """For each candidate, its place in `annotations`."""
    structures: list[Structure]
    log_odds: Floats

    @cached_property
    def spectra(self) -> list[Fragments]:
        return [annotation.fragments for annotation in self.annotations]

    @property
    def fits(self) -> Floats:
        return np.array([annotation.fit for annotation in self.annotations])[self.annotation_of]


@dataclass(frozen=True, eq=False)
class Hit:
    match: CandidateIon
    annotation: Annotation
    terms: Floats
    """`TERMS`, before they are weighted."""
    score: float
    closeness: float
    """The cosine between the prediction and ψ(y)."""

    @property
    def kernel_score(self) -> float:
        return float(self.terms[_KERNEL])

    @property
    def fragment_score(self) -> float:
        return float(self.terms[_FRAGMENTS])

    @property
    def novel_substructures(self) -> float:
        return -float(self.terms[_NOVELTY])


def gather_evidence(lists: Iterable[tuple[Peaks, Sequence[CandidateIon]]], ppm: float) -> Evidence:
    annotations: list[Annotation] = []
    annotation_of, structures, log_odds = [], [], []
    for peaks, matches in lists:
        places = {}
        for match in matches:
            structure = match.candidate.structure
            key = structure.formula, structure.charge, match.ion.adduct
            if key not in places:
                places[key] = len(annotations)
                annotations.append(annotate(peaks, *key, ppm))
            annotation_of.append(places[key])
            structures.append(structure)
            log_odds.append(match.log_odds)
    return Evidence(annotations, np.array(annotation_of), structures, np.array(log_odds))


def total_scores(kernel_scores: Floats, fits: Floats, log_odds: Floats, weights: ScoreWeights) -> Floats:
    return np.round(weights.kernel * kernel_scores + weights.formula_fit * fits + log_odds, SCORE_DECIMALS)


def precursor_fit(query: Query, ion: Ion, formula: Formula, ppm: float) -> float:
    """From 0 to 1, like one peak's part in the formula fit."""
    if (measured := query.measured_mz) is None:
        return 0.0
    error = (measured - ion.adduct.mz(formula.mass)) / (ppm * 1e-6 * max(measured, TOLERANCE_FLOOR_MZ))
    return math.exp(-((SIGMAS_IN_TOLERANCE * error) ** 2) / 2)


def score_matches(
    query: Query, matches: Sequence[CandidateIon], rankers: dict[int, Ranker], ppm: float
) -> list[Hit]:
    scored = []
    for sign, ranker in rankers.items():
        if own := [match for match in matches if match.ion.adduct.sign == sign]:
            scored += _score(query, own, ranker, ppm)
    return in_order(scored)


def _score(query: Query, matches: Sequence[CandidateIon], ranker: Ranker, ppm: float) -> list[Hit]:
    evidence = gather_evidence([(query.peaks, matches)], ppm)
    places, weights = evidence.annotation_of, ranker.score_weights.vector
    predicted = ranker.predict(evidence.spectra)
    fingerprints = [structure.fingerprint for structure in evidence.structures]
    encoded = ranker.output.encode(fingerprints)
    kernel = ranker.output.scores(encoded, predicted, places)
    by_formula = []
    for first in np.unique(places, return_index=True)[1]:
        ion, formula = matches[first].ion, evidence.structures[first].formula
        isotopes = isotope_fit(query.isotopes, ion.adduct.ion_formula(formula)) if query.isotopes else 0.0
        by_formula.append((precursor_fit(query, ion, formula, ppm), isotopes))
    precursor_fits, isotope_fits = np.array(by_formula)[places].T
    novelty = -ranker.output.novelty(fingerprints, encoded)
    terms = np.column_stack(
        [kernel, evidence.fits, 0 * kernel, precursor_fits, novelty, isotope_fits, evidence.log_odds]
    )
    if ranker.breaking and len(query.peaks):
        before = np.round(terms @ weights, SCORE_DECIMALS)
        leading = np.flatnonzero(before >= np.sort(before)[-MOST_BROKEN:][0]).tolist()
        scale = peak_scale(query.peaks, ppm)
        found = [
            ranker.breaking.evidence(evidence.structures[row].smiles, evidence.spectra[places[row]], scale)
            for row in leading
        ]
        terms[:, _FRAGMENTS] = min(found)
        terms[leading, _FRAGMENTS] = found
    scores = np.round(terms @ weights, SCORE_DECIMALS).tolist()
    closeness = (kernel / np.maximum(np.linalg.norm(predicted, axis=1), 1e-9)[places]).tolist()
    return list(
        map(Hit, matches, (evidence.annotations[place] for place in places), terms, scores, closeness)
    )


def rescored(hits: Iterable[Hit], weights: Floats) -> list[Hit]:
    return in_order([replace(hit, score=round(float(hit.terms @ weights), SCORE_DECIMALS)) for hit in hits])


def in_order(scored: list[Hit]) -> list[Hit]:
    """Each structure once, as its best ion: best first, and ties in order of InChIKey."""
    best: dict[str, Hit] = {}
    for _, group in groupby(sorted(scored, key=lambda one: -one.score), lambda one: one.score):
        tied = list(group)
        if len(tied) > 1:
            tied.sort(key=lambda one: one.match.candidate.structure.inchikey)
        for one in tied:
            best.setdefault(one.match.candidate.structure.identity, one)
    return list(best.values())


def mean_rank(scores: Floats, answer: int) -> int:
    """The answer's rank, where ties take their mean rank, rounded up."""
    return int((scores > scores[answer]).sum() + 1 + (scores == scores[answer]).sum() // 2)

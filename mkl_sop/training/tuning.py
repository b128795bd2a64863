"""Fitting the score's weights, the formula score and the confidence on held-out compounds.

The ranker that is tuned has not seen those compounds, and is pruned as the final one will be.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mkl_sop.chem.decoys import decoy_isomers, neighbourhoods
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import standardise
from mkl_sop.databases.candidates import Candidate
from mkl_sop.learn.listwise import fit_listwise, fit_signed_listwise
from mkl_sop.libraries.cleaning import Example, Measurement
from mkl_sop.ranking.confidence import fit_calibration, signals
from mkl_sop.ranking.formulas import Option, formula_options, rank_formulas
from mkl_sop.ranking.ranker import TERMS, USUAL_FORMULA_WEIGHTS, USUAL_FULL_WEIGHTS, Ranker, ScoreWeights
from mkl_sop.ranking.scoring import Hit, rescored, score_matches
from mkl_sop.search.ions import CandidateIon
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.cleaning import Peaks
from mkl_sop.support.errors import ParseError
from mkl_sop.support.hashing import stable_hash
from mkl_sop.training.candidate_sets import Supplies
from mkl_sop.training.validation import Question, with_answer

LEAST_TO_CALIBRATE = 100
# The confidence takes it that the answer is in two lists of three.
PRESENT_SHARE = 2 / 3
_NOISE_EVERY = 8
_NOISE_COUNT = 0.5
_LEARNED_TERMS = 5
_MADE_UP_ISOMERS = 24


@dataclass(frozen=True)
class Tuning:
    score_weights: ScoreWeights
    formula_weights: dict[str, float]
    calibration: dict[str, float] | None = None
    top_1: int = 0
    """Of the one spectrum of each compound that also chose λ."""

    def applied_to(self, ranker: Ranker) -> Ranker:
        return replace(
            ranker,
            score_weights=self.score_weights,
            formula_weights=self.formula_weights,
            calibration=self.calibration,
        )


@dataclass(frozen=True, eq=False)
class _Case:
    question: Question
    hits: list[Hit]
    options: list[Option]

    def is_answer(self, hit: Hit) -> bool:
        return hit.match is self.question.matches[0]

    def lists(self) -> list[tuple[list[Hit], float]]:
        """With the answer and without it, and how much each counts."""
        return [
            (self.hits, PRESENT_SHARE),
            ([hit for hit in self.hits if not self.is_answer(hit)], 1 - PRESENT_SHARE),
        ]


def tune(
    ranker: Ranker,
    training: Sequence[Example],
    held_out: Sequence[Example],
    supplies: Supplies,
    fragment_ppm: float,
) -> Tuning:
    sign, settings = held_out[0].sign, SearchSettings(fragment_ppm=fragment_ppm)
    rankers = {sign: replace(ranker, score_weights=USUAL_FULL_WEIGHTS)}
    plausible = set().union(*(neighbourhoods(one.structure.smiles) for one in training))

    def case(measurement: Measurement, example: Example, *, is_hard: bool = False) -> _Case:
        question = with_answer(measurement, example.structure, supplies.databases)
        if is_hard:
            made_up = _made_up_rivals(question.matches[0], plausible, supplies.definition)
            question = replace(question, matches=question.matches + made_up)
        hits = score_matches(question.query, question.matches, rankers, fragment_ppm)
        return _Case(question, hits, formula_options(question.query, hits, rankers, settings))

    # Every other list also has made-up isomers, so that the weights suit large databases too.
    cases = [
        case(one, example, is_hard=(number + place) % 2 == 0)
        for number, example in enumerate(held_out)
        for place, one in enumerate(example.samples)
    ]
    weights = _score_weights(cases)
    cases = [replace(one, hits=rescored(one.hits, weights.vector)) for one in cases]
    rankers[sign] = replace(ranker, score_weights=weights)
    tuning = Tuning(weights, _formula_weights(cases, rankers))
    rankers[sign] = tuning.applied_to(ranker)

    asked = (with_answer(one.measurement, one.structure, supplies.databases) for one in held_out)
    contested = [question for question in asked if len(question.matches) > 1]
    top_1 = sum(_is_first(question, rankers, fragment_ppm) for question in contested)
    if len(contested) < LEAST_TO_CALIBRATE:
        return replace(tuning, top_1=top_1)
    noise = [case(_as_noise(example), example) for example in held_out[::_NOISE_EVERY]]
    return replace(tuning, calibration=_calibration(cases, noise, rankers), top_1=top_1)


def _made_up_rivals(
    answer: CandidateIon, plausible: set[int], definition: FingerprintDefinition
) -> list[CandidateIon]:
    rivals, own = [], answer.candidate.structure
    for smiles in decoy_isomers(own.smiles, _MADE_UP_ISOMERS, plausible):
        with suppress(ParseError):
            other = standardise(smiles, definition)[0]
            if other.formula_text == own.formula_text and not other.is_same_compound(own):
                rivals.append(replace(answer, candidate=Candidate(other)))
    return rivals


def _is_first(question: Question, rankers: dict[int, Ranker], ppm: float) -> bool:
    first, *others = score_matches(question.query, question.matches, rankers, ppm)
    return first.match is question.matches[0] and all(first.score > other.score for other in others)


def _score_weights(cases: Sequence[_Case]) -> ScoreWeights:
    """The isotopes keep their weight, as libraries have no MS1 to learn it from."""
    hits = [(one.is_answer(hit), hit.terms[:_LEARNED_TERMS]) for one in cases for hit in one.hits]
    answers, terms = map(np.array, zip(*hits, strict=True))
    starts = np.cumsum([0, *(len(one.hits) for one in cases[:-1])])
    fitted = fit_listwise(terms, starts, np.flatnonzero(answers), USUAL_FULL_WEIGHTS.vector[:_LEARNED_TERMS])
    return replace(USUAL_FULL_WEIGHTS, **dict(zip(TERMS, fitted.round(3).tolist(), strict=False)))


def _formula_weights(cases: Sequence[_Case], rankers: dict[int, Ranker]) -> dict[str, float]:
    rows, starts, answers, counts = list[np.ndarray](), [], [], []
    for one in cases:
        answer = next(filter(one.is_answer, one.hits))
        for hits, count in one.lists():
            ranked = rank_formulas(one.options, hits, rankers)
            if (
                place := next((n for n, formula in enumerate(ranked) if formula.is_of(answer)), None)
            ) is not None:
                starts.append(len(rows))
                answers.append(len(rows) + place)
                counts.append(count)
                rows += [formula.terms for formula in ranked]
    prior = np.array(list(USUAL_FORMULA_WEIGHTS.values()))
    fitted = fit_signed_listwise(np.array(rows), np.array(starts), np.array(answers), np.array(counts), prior)
    return dict(zip(USUAL_FORMULA_WEIGHTS, fitted.round(3).tolist(), strict=True))


def _calibration(
    cases: Sequence[_Case], noise: Sequence[_Case], rankers: dict[int, Ranker]
) -> dict[str, float]:
    lists = [
        (one, hits, one.is_answer(hits[0]), count) for one in cases for hits, count in one.lists() if hits
    ]
    lists += [(one, one.hits, False, _NOISE_COUNT) for one in noise]
    seen = [signals(hits, rank_formulas(one.options, hits, rankers)) for one, hits, _, _ in lists]
    return fit_calibration(
        np.array(seen), np.array([row[2] for row in lists]), np.array([row[3] for row in lists])
    )


def _as_noise(example: Example) -> Measurement:
    """The spectrum's heights at random places, of which no hit is an annotation."""
    measured, rng = example.measurement, np.random.default_rng(stable_hash(example.skeleton))
    mz = np.sort(rng.uniform(0.15, 1, len(measured.peaks))) * measured.adduct.mz(
        example.structure.formula.mass
    )
    return replace(measured, peaks=Peaks(mz, measured.peaks.intensity))

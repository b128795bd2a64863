"""Spectra with known answers, prepared once to be ranked by many unpruned fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.kernels.outputs import OutputMap
from mkl_sop.libraries.cleaning import Measurement
from mkl_sop.ranking.ranker import ScoreWeights
from mkl_sop.ranking.scoring import Evidence, gather_evidence, mean_rank, total_scores
from mkl_sop.search.ions import CandidateIon, match_listed, search_by_mass
from mkl_sop.search.query import Query
from mkl_sop.spectra.cleaning import NO_PEAKS
from mkl_sop.support import defaults
from mkl_sop.support.arrays import Floats, Integers, SparseMatrix
from mkl_sop.training.fitting import Fit

# A kernel against 4,000 compounds then takes 200 MB.
_FORMULAS_PER_BLOCK = 12_000


@dataclass(frozen=True, eq=False)
class Question:
    query: Query
    matches: list[CandidateIon]
    answer: Structure

    @cached_property
    def place_of_answer(self) -> int | None:
        structures = (match.candidate.structure for match in self.matches)
        return next(
            (place for place, one in enumerate(structures) if one.is_same_compound(self.answer)), None
        )


def with_answer(measurement: Measurement, structure: Structure, databases: DatabaseSet) -> Question:
    """The compound itself comes first, then its rivals of that mass."""
    query = measurement.query(structure)
    found = search_by_mass(databases, query.ions, query.precursor_mz, defaults.PPM)
    rivals = [one for one in found if not one.candidate.structure.is_same_compound(structure)]
    answer = match_listed([Candidate(structure)], query.ions, query.precursor_mz, defaults.PPM)[0]
    return Question(query, [answer, *rivals], structure)


@dataclass(frozen=True, eq=False)
class Marks:
    """For each candidate of each question in turn."""

    kernel_scores: Floats
    squared_residuals: Floats
    """‖ψ(y) − h(x)‖²."""


class Exam:
    """Each question needs its answer among its candidates."""

    def __init__(
        self, questions: Sequence[Question], fragment_ppm: float, *, with_peaks: bool = True
    ) -> None:
        self.sizes = [len(question.matches) for question in questions]
        self.starts = np.cumsum([0, *self.sizes[:-1]])
        self.answers = self.starts + np.array([question.place_of_answer for question in questions])
        self._blocks = [
            gather_evidence(
                [(one.query.peaks if with_peaks else NO_PEAKS, one.matches) for one in some], fragment_ppm
            )
            for some in _in_blocks(questions)
        ]
        self.fits = np.concatenate([block.fits for block in self._blocks])
        self._log_odds = np.concatenate([block.log_odds for block in self._blocks])
        self._encoded: dict[OutputMap, list[SparseMatrix]] = {}

    def marks(self, fit: Fit, ridges: Sequence[float]) -> list[Marks]:
        pairs = zip(self._blocks, self._encode(fit), strict=True)
        by_block = [list(_mark(block, encoded, fit, ridges)) for block, encoded in pairs]
        return [Marks(*np.hstack(parts)) for parts in zip(*by_block, strict=True)]

    def ranks(self, marks: Marks, weights: ScoreWeights) -> Integers:
        lists = np.split(
            total_scores(marks.kernel_scores, self.fits, self._log_odds, weights), self.starts[1:]
        )
        return np.array(list(map(mean_rank, lists, self.answers - self.starts)))

    def _encode(self, fit: Fit) -> list[SparseMatrix]:
        output, supplies = fit.outputs.map, fit.cache.supplies
        if output not in self._encoded:
            fingerprints = (supplies.fingerprints(output.definition, one.structures) for one in self._blocks)
            self._encoded = {output: list(map(output.encode, fingerprints))}
        return self._encoded[output]


def _mark(block: Evidence, encoded: SparseMatrix, fit: Fit, ridges: Sequence[float]) -> Iterator[Floats]:
    for predicted in fit.predict(block.spectra, ridges):
        scores = fit.outputs.map.scores(encoded, predicted, block.annotation_of)
        lengths = np.einsum("ij,ij->i", predicted, predicted)[block.annotation_of]
        yield np.array([scores, 1 - 2 * scores + lengths])


def _in_blocks(questions: Sequence[Question]) -> Iterator[Sequence[Question]]:
    first, formulas = 0, 0
    for index, question in enumerate(questions, 1):
        formulas += len({match.candidate.structure.formula for match in question.matches})
        if formulas >= _FORMULAS_PER_BLOCK or index == len(questions):
            yield questions[first:index]
            first, formulas = index, 0

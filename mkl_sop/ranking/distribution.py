"""One softmax over all hypotheses about a spectrum. Every probability that is reported is a sum over it.

So no structure is likelier than its formula. A hit's `confidence` is the probability of its own row. Its
`confidence_close` adds the candidates that are close isomers of it, its unlisted close isomers, and a part of
those other candidates' unlisted close isomers.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from mkl_sop.chem.close_isomers import CloseIsomers
from mkl_sop.ranking.coverage import Shares, coverage_of, coverage_probabilities, log_odds_at
from mkl_sop.ranking.hypotheses import NONE, HypothesisTable, Kind
from mkl_sop.support.arrays import Floats, Integers, log_sum

DECIMALS = 4
# Less likely candidates add nothing to the confidence in their isomers.
_LEAST_PROBABILITY = 1e-6
# If the answer is a close isomer of B, and B is one of A, this is the probability that the answer is close to
# A too. It was measured on the validation lists of the bundled model's libraries.
_CLOSE_AT_ONE_REMOVE = 0.55


class Confidences(Protocol):
    """How sure a model is of each hit, by its place in the ranking."""

    @property
    def of_list(self) -> float:
        """The probability that the answer is a candidate, or like enough to one to share its class."""

    def exact(self, place: int) -> float:
        """Return the probability that the answer is this hit."""

    def close(self, place: int) -> float | None:
        """Return the probability that the answer is this hit or a close isomer, if the model gives one."""


class Distribution:
    """The probabilities of a table's rows. `order` has each hit's place among the table's candidates."""

    def __init__(self, table: HypothesisTable, scores: Floats, shares: Shares, order: Sequence[int]) -> None:
        self._table, self.scores, self._order = table, scores, order
        self.coverage = coverage_of(table)
        log_odds = log_odds_at(shares, scores, self.coverage)
        self._log_total = log_sum(log_odds)
        self.probabilities = np.exp(log_odds - self._log_total)
        self._close: dict[int, float] = {}

    def without_evidence(self) -> "Distribution":
        """Return a copy without annotations and terms, which is small enough to keep for every query."""
        lighter = copy(self)
        lighter._table = replace(self._table, formula_ions=(), terms={})
        return lighter

    @property
    def coverage_probabilities(self) -> list[float] | None:
        """The probability of each `Coverage` under `PRIOR_SHARES`, or `None` without candidates."""
        return coverage_probabilities(self.scores, self.coverage)

    @property
    def hit_rows(self) -> Integers:
        """The table's row of each hit, best hit first."""
        return self._candidate_rows[self._order]

    def of_kind(self, kind: Kind) -> float:
        """Return the total probability of the hypotheses of this kind."""
        return float(self.probabilities[self._table.kinds == kind].sum())

    @cached_property
    def of_formulas(self) -> Floats:
        """The probability of each of the table's formulas and ions."""
        has_formula = self._table.formula_of != NONE
        return np.bincount(self._table.formula_of[has_formula], self.probabilities[has_formula]).astype(float)

    @property
    def formula_scores(self) -> Floats:
        """The log odds of each formula's hypotheses together, on the scale of the scores."""
        return np.asarray(np.log(self.of_formulas.clip(min=np.finfo(float).tiny)) + self._log_total)

    @property
    def of_list(self) -> float:
        """The probability that the answer is a candidate or an unlisted close isomer of one."""
        return self.of_kind(Kind.CANDIDATE) + self.of_kind(Kind.CLOSE_ISOMER)

    def exact(self, place: int) -> float:
        """Return the probability that the answer is the hit at this place, where 0 is the first hit."""
        return round(float(self.probabilities[self._candidate_rows[self._order[place]]]), DECIMALS)

    def close(self, place: int) -> float:
        """Return the probability that the answer is the hit at this place or a close isomer of it."""
        if place not in self._close:
            self._close[place] = round(float(self.probabilities @ self.close_rows(place)), DECIMALS)
        return self._close[place]

    def exact_rows(self, place: int) -> np.ndarray:
        """Return a mask of the table's rows that selects this hit's own row."""
        return np.asarray(np.arange(len(self.scores)) == self._candidate_rows[self._order[place]])

    def close_rows(self, place: int) -> Floats:
        """Return the probability, given each row, that the answer is this hit or a close isomer of it."""
        table, candidate = self._table, self._order[place]
        likely, isomers = self._likely
        is_close = np.zeros(len(table.candidates) + 1, bool)
        is_close[likely], is_close[candidate] = (
            isomers.close_to(table.candidates[candidate].candidate.structure),
            True,
        )
        formula = table.formula_of[self._candidate_rows[candidate]]
        is_at_one_remove = (table.kinds == Kind.CLOSE_ISOMER) & (table.candidate_of != candidate)
        is_counted = is_close[table.candidate_of] & (table.formula_of == formula)
        return np.asarray(is_counted * np.where(is_at_one_remove, _CLOSE_AT_ONE_REMOVE, 1.0))

    @cached_property
    def _candidate_rows(self) -> Integers:
        return self._table.rows_of(Kind.CANDIDATE)

    @cached_property
    def _likely(self) -> tuple[Integers, CloseIsomers]:
        """The places of the candidates whose probability is not negligible, and their structures."""
        own = self.probabilities[self._candidate_rows]
        likely = np.flatnonzero(own >= _LEAST_PROBABILITY * own.max())
        candidates = self._table.candidates
        return likely, CloseIsomers([candidates[place].candidate.structure for place in likely.tolist()])

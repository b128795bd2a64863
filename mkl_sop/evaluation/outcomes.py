"""What became of a query, kept small so that it can be judged again once its run's share is estimated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from mkl_sop.chem.close_isomers import are_close
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure
from mkl_sop.ranking.coverage import Coverage, Shares, coverage_probabilities, log_odds_at
from mkl_sop.ranking.distribution import DECIMALS
from mkl_sop.ranking.hypotheses import NONE
from mkl_sop.ranking.levels import is_tentative
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.study.database_share import estimate_shares
from mkl_sop.support.arrays import Floats, Integers, softmax


class Removed(Enum):
    """What is taken out of a query's candidates."""

    NOTHING = "nothing"
    ANSWER = "answer"
    FORMULA = "answer and its formula"


@dataclass(frozen=True, eq=False)
class _Rows:
    """The part of a distribution that an outcome depends on."""

    scores: Floats
    coverage: Integers
    formula_of: Integers
    formulas: list[tuple[Formula, str]]
    is_first: np.ndarray
    is_close: np.ndarray


@dataclass(frozen=True, eq=False)
class Outcome:
    """What concerns the first hit is `None` without one, as are the confidences of an uncalibrated model."""

    is_listed: bool
    is_right: bool | None
    is_close: bool | None
    formula_fit: float | None
    confidence: float | None
    confidence_close: float | None
    formulas: list[tuple[Formula, str]]
    """Each with its adduct, the likeliest first."""
    listed_probability: float | None = None
    _rows: _Rows | None = None

    @classmethod
    def of(cls, ranking: Ranking, answer: Structure) -> "Outcome":
        first = next(iter(ranking.hits), None)
        return cls(
            any(hit.structure.is_same_compound(answer) for hit in ranking.hits),
            first.structure.is_same_compound(answer) if first else None,
            bool(are_close(answer, [first.structure])[0]) if first else None,
            first.formula_ion.fit if first else None,
            ranking.confidence(0),
            ranking.confidence_close(0),
            [(own.formula_ion.formula, str(own.formula_ion.ion.adduct)) for own in ranking.formulas],
            _rows=_rows_of(ranking),
        )

    @property
    def is_named(self) -> bool:
        return self.formula_fit is not None and is_tentative(self.formula_fit, self.confidence_close)

    def at(self, shares: Shares) -> "Outcome":
        """The outcome in a run with these shares. Only a distribution depends on that."""
        if (rows := self._rows) is None:
            return self
        probabilities, has_formula = (
            softmax(log_odds_at(shares, rows.scores, rows.coverage)),
            rows.formula_of != NONE,
        )
        of_formulas = np.bincount(rows.formula_of[has_formula], probabilities[has_formula])
        exact, close = (round(float(probabilities @ own), DECIMALS) for own in (rows.is_first, rows.is_close))
        return replace(
            self,
            confidence=None if self.confidence is None else exact,
            confidence_close=None if self.confidence is None else close,
            formulas=[rows.formulas[place] for place in np.argsort(-of_formulas, kind="stable").tolist()],
            listed_probability=float(probabilities @ (rows.coverage == Coverage.COMPOUND)),
        )


def as_one_run(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The outcomes under the shares that `identify` would estimate from these queries."""
    each = (coverage_probabilities(rows.scores, rows.coverage) for own in outcomes if (rows := own._rows))
    shares = estimate_shares([own for own in each if own is not None])
    return [outcome.at(shares) for outcome in outcomes]


def _rows_of(ranking: Ranking) -> _Rows | None:
    if not (distribution := ranking.distribution) or not (table := ranking.table):
        return None
    formulas = [(own.formula, str(own.ion.adduct)) for own in table.formula_ions]
    nothing = np.zeros(len(table.kinds), bool)
    first = (distribution.exact_rows(0), distribution.close_rows(0)) if ranking.hits else (nothing, nothing)
    return _Rows(distribution.scores, distribution.coverage, table.formula_of, formulas, *first)

"""What became of a query, kept small so that it can be judged again together with its run's other queries.

A confidence depends on the run's shares: how many of its answers the candidates hold, how many have only
isomers there, and how many not even those. They are estimated once all queries are ranked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from mkl_sop.chem.close_isomers import are_close
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure
from mkl_sop.ranking.coverage import Coverage, Shares, coverage_probabilities, log_odds_at
from mkl_sop.ranking.distribution import DECIMALS, Distribution
from mkl_sop.ranking.hypotheses import NONE
from mkl_sop.ranking.levels import is_tentative
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.scoring import SCORE_DECIMALS, Hit, mean_rank
from mkl_sop.study.database_share import estimate_shares
from mkl_sop.study.prior import StudyPrior, learn_prior
from mkl_sop.study.traits import ProfiledRows
from mkl_sop.support.arrays import Floats, Integers, softmax


class Removed(Enum):
    """What is taken out of a query's candidates."""

    NOTHING = "nothing"
    ANSWER = "answer"
    FORMULA = "answer and its formula"


class _Hit(NamedTuple):
    structure: Structure
    formula_fit: float
    ion: tuple[Formula, str]


@dataclass(frozen=True, eq=False)
class _Rows:
    """The part of a query's distribution that its outcome depends on. Each row is one hypothesis."""

    scores: Floats
    coverage: Integers
    formula_of: Integers
    formulas: list[tuple[Formula, str]]
    is_first: np.ndarray
    is_close: np.ndarray


@dataclass(frozen=True, eq=False)
class _Hits:
    """All hits of a query, kept because a learned prior may put another one first."""

    hits: list[_Hit]
    answer: Structure
    distribution: Distribution
    profiled: ProfiledRows
    _close: dict[int, tuple[bool, Floats]] = field(default_factory=dict)

    def close(self, place: int) -> tuple[bool, Floats]:
        """Return whether the answer is close to this hit, and the probability of that under each row."""
        if place not in self._close:
            is_close = bool(are_close(self.answer, [self.hits[place].structure])[0])
            self._close[place] = is_close, self.distribution.close_rows(place)
        return self._close[place]


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one query was ranked: the answer's rank, and whether the first hit is right and how confident.

    The fields on the first hit are `None` without one, as are the confidences of an uncalibrated model.
    """

    rank: int | None
    """The answer's rank, if it is among the candidates."""
    is_right: bool | None
    is_close: bool | None
    formula_fit: float | None
    first_ion: tuple[Formula, str] | None
    confidence: float | None
    confidence_close: float | None
    formulas: list[tuple[Formula, str]]
    """The ranked formulas, each with its adduct, the likeliest first."""
    listed_probability: float | None = None
    """The estimated probability that the answer is among the candidates. `at` sets it."""
    _rows: _Rows | None = None
    _hits: _Hits | None = None

    @classmethod
    def of(cls, ranking: Ranking, answer: Structure, *, for_prior: bool = False) -> "Outcome":
        """Return the outcome of a ranking.

        `for_prior` keeps all hits, so that `as_one_run` learns a prior.
        """
        hits = [
            _Hit(own.structure, own.formula_ion.fit, (own.structure.formula, str(own.formula_ion.ion.adduct)))
            for own in (ranking.hits if for_prior else ranking.hits[:1])
        ]
        first, reorderable = next(iter(hits), None), None
        if for_prior and hits and ranking.table and ranking.distribution:
            profiled = ProfiledRows.of(ranking.table, ranking.rankers)
            reorderable = _Hits(hits, answer, ranking.distribution.without_evidence(), profiled)
        return cls(
            rank_of(answer, ranking.hits),
            first.structure.is_same_compound(answer) if first else None,
            bool(are_close(answer, [first.structure])[0]) if first else None,
            first.formula_fit if first else None,
            first.ion if first else None,
            ranking.confidence(0),
            ranking.confidence_close(0),
            [(own.formula_ion.formula, str(own.formula_ion.ion.adduct)) for own in ranking.formulas],
            _rows=_rows_of(ranking),
            _hits=reorderable,
        )

    @property
    def is_listed(self) -> bool:
        """Whether the answer is among the candidates."""
        return self.rank is not None

    @property
    def is_named(self) -> bool:
        """Whether the first hit is sure enough for level 3, at which `identify` would name it."""
        return self.formula_fit is not None and is_tentative(self.formula_fit, self.confidence_close)

    def under(self, prior: StudyPrior) -> "Outcome":
        """Return the outcome with the prior added to its scores. `at` then gives its probabilities."""
        if (rows := self._rows) is None or (own := self._hits) is None:
            return self
        scores = np.round(rows.scores + prior.log_odds(own.profiled), SCORE_DECIMALS)
        of_hits = scores[own.distribution.hit_rows]
        first = own.hits[place := int(of_hits.argmax())]
        is_close, close_rows = own.close(place)
        return replace(
            self,
            rank=_rank(own.answer, own.hits, of_hits),
            is_right=first.structure.is_same_compound(own.answer),
            is_close=is_close,
            formula_fit=first.formula_fit,
            first_ion=first.ion,
            _rows=replace(
                rows, scores=scores, is_first=own.distribution.exact_rows(place), is_close=close_rows
            ),
        )

    def at(self, shares: Shares) -> "Outcome":
        """Return the outcome with its confidences and its order of formulas in a run with these shares.

        The outcome of a ranking without a distribution does not depend on them, and is returned as it is.
        """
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
    """Return the outcomes under the shares, and any prior, that `identify` would learn from these queries."""
    if kept := [own._hits for own in outcomes if own._hits]:
        prior, shares = learn_prior(
            filter(None, (own.profiled.tally(own.distribution.scores) for own in kept))
        )
        return [outcome.under(prior).at(shares) for outcome in outcomes]
    each = (coverage_probabilities(rows.scores, rows.coverage) for own in outcomes if (rows := own._rows))
    shares = estimate_shares([own for own in each if own is not None])
    return [outcome.at(shares) for outcome in outcomes]


def rank_of(answer: Structure, hits: Sequence[Hit]) -> int | None:
    """Return the answer's rank, or `None` if it is no hit. Ties take their mean rank, rounded up."""
    return _rank(answer, hits, np.array([hit.score for hit in hits]))


def _rank(answer: Structure, hits: Sequence[Hit | _Hit], scores: Floats) -> int | None:
    place = next((place for place, hit in enumerate(hits) if hit.structure.is_same_compound(answer)), None)
    return None if place is None else mean_rank(scores, place)


def _rows_of(ranking: Ranking) -> _Rows | None:
    if not (distribution := ranking.distribution) or not (table := ranking.table):
        return None
    formulas = [(own.formula, str(own.ion.adduct)) for own in table.formula_ions]
    nothing = np.zeros(len(table.kinds), bool)
    first = (distribution.exact_rows(0), distribution.close_rows(0)) if ranking.hits else (nothing, nothing)
    return _Rows(distribution.scores, distribution.coverage, table.formula_of, formulas, *first)

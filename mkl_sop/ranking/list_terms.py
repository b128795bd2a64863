"""The terms that weigh the unlisted hypotheses against the candidates. A model stores their weights by name.

They follow from the spectrum as a whole, or from the candidates' own terms.

A candidate's support is the part of its score that its structure earns, beyond the terms of its formula.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from mkl_sop.ranking.hypotheses import NONE, HypothesisTable, Kind
from mkl_sop.ranking.ranker import Rankers, weighted_names
from mkl_sop.ranking.terms import TERMS, Term
from mkl_sop.support.arrays import Floats, Integers, log_mean

_TYPICAL_MZ = 300.0
# An isomer this far behind the best one, in natural-log odds, counts 1/e towards the crowd.
_CROWD_WIDTH = 2.5


class _List:
    """What several terms share. A method's result is a column of the table."""

    def __init__(self, table: HypothesisTable, rankers: Rankers) -> None:
        self.table, self.query, self._rankers = table, table.query, rankers
        self._rows = table.rows_of(Kind.CANDIDATE)
        self._formula_of = table.formula_of[self._rows]
        self._sizes = self._sums(np.ones(len(self._rows)))
        self.has_candidates = table.by_formula(np.sign(self._sizes), 0.0)
        self.has_rivals = (1 - self.has_candidates) * bool(len(self._rows))

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self._formula_of, values, len(self.table.formula_ions)).astype(float)

    def _support_by(self, is_counted: Callable[[Term], bool]) -> Floats:
        """Return each candidate's support, from those terms of its structure that `is_counted` accepts."""
        names = [term.name for term in TERMS if term.supports_formula and is_counted(term)]
        weights = {
            sign: {Kind.CANDIDATE: {name: ranker.score_weights.get(name, 0.0) for name in names}}
            for sign, ranker in self._rankers.items()
        }
        return self.table.scores(weights)[self._rows]

    @cached_property
    def _support(self) -> Floats:
        """Each candidate's support without its library match, which says nothing about other structures."""
        return self._support_by(lambda term: not term.is_optional)

    def _of_first(self, values: Floats, order: Integers) -> Floats:
        """The value of each formula's first candidate in this order, or 0."""
        own = np.zeros(len(self._sizes))
        formulas, firsts = np.unique(self._formula_of[order], return_index=True)
        own[formulas] = values[order[firsts]]
        return self.table.by_formula(own)

    def _of_best(self, values: Floats) -> Floats:
        return self._of_first(values, np.argsort(-self._support, kind="stable"))

    def best(self, name: str) -> Floats:
        """Return the term `name` of the best supported candidate of each row's formula."""
        return self._of_best(self._of_candidates(name))

    def support_of_first(self) -> Floats:
        return self._of_first(self._support_by(lambda _: True), np.arange(len(self._rows)))

    def mean_support(self) -> Floats:
        return self.table.by_formula(self._sums(self._support) / np.maximum(self._sizes, 1))

    def crowd(self) -> Floats:
        """Return the logarithm of how many of a formula's candidates come near its best."""
        behind = self._of_best(self._support)[self._rows] - self._support
        return self.table.by_formula(np.log(np.maximum(self._sums(np.exp(-behind / _CROWD_WIDTH)), 1)))

    def rival_support(self) -> Floats:
        return np.asarray(self.has_rivals * self._support.max(initial=0))

    def if_listed(self, name: str) -> Floats:
        return np.asarray(self.has_candidates * self.table.terms.get(name, 0.0))

    def highest(self, name: str) -> float:
        return float(self.table.terms[name][self.table.formula_of != NONE].max()) if len(self._sizes) else 0.0

    def typical_count(self) -> float:
        """The value of the term `count` that gives the candidates' mean prior odds."""
        weight = next(iter(self._rankers.values())).score_weights["count"]
        return log_mean(weight * self._of_candidates("count")) / weight if len(self._rows) else 0.0

    def _of_candidates(self, name: str) -> Floats:
        return self.table.terms[name][self._rows] if len(self._rows) else np.empty(0)


LIST_TERMS: dict[str, Callable[[_List], Floats | float]] = {
    "constant": lambda _: 1.0,
    "peaks": lambda of: math.log1p(len(of.query.peaks)),
    "mz": lambda of: math.log(max(of.query.precursor_mz, 1.0) / _TYPICAL_MZ),
    # Common fragments tell formulas apart, but do not say that a compound is missing.
    "highest_common_ions": lambda of: of.highest("common_ions"),
    # An unlisted isomer tends to score as the listed ones do.
    "has_candidates": lambda of: of.has_candidates,
    "best_fragments": lambda of: of.best("fragments"),
    "best_kernel": lambda of: of.best("kernel"),
    "mean_support": _List.mean_support,
    "crowd": _List.crowd,
    # Where a formula's candidates speak for it, these terms have less to add.
    "listed_relatives": lambda of: of.if_listed("relatives"),
    "listed_subformulas": lambda of: of.if_listed("subformulas"),
    "listed_common_ions": lambda of: of.if_listed("common_ions"),
    "listed_common_losses": lambda of: of.if_listed("common_losses"),
    # The rivals of a formula without candidates are those of the others. One may share a part of the answer.
    "has_rivals": lambda of: of.has_rivals,
    "rival_support": _List.rival_support,
    # A prior from counts reorders the candidates, but does not say that the answer is among them.
    "count": _List.typical_count,
    # Only models before format 4 have it.
    "structure": _List.support_of_first,
}


def with_list_terms(table: HypothesisTable, rankers: Rankers) -> HypothesisTable:
    """Return the table with the `LIST_TERMS` that have a weight, computed for the unlisted hypotheses."""
    listed, names = _List(table, rankers), weighted_names(rankers)
    is_candidate = table.kinds == Kind.CANDIDATE
    return table.with_terms(
        {
            name: np.where(is_candidate, table.terms.get(name, np.nan), compute(listed))
            for name, compute in LIST_TERMS.items()
            if name in names
        }
    )

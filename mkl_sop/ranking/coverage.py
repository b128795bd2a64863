"""What the databases hold of a compound, and how common each case is in a run."""

from enum import IntEnum
from typing import TypeAlias

import numpy as np

from mkl_sop.ranking.hypotheses import HypothesisTable, Kind
from mkl_sop.support.arrays import Floats, Integers, softmax


class Coverage(IntEnum):
    COMPOUND = 0
    ISOMERS = 1
    """Only other structures of its formula."""
    NOTHING = 2


Shares: TypeAlias = tuple[float, ...]
"""For each `Coverage`, its share of the features that have candidates."""
# A model's weights are fitted for these.
PRIOR_SHARES: Shares = (0.5, 0.25, 0.25)


def coverage_of(table: HypothesisTable) -> Integers:
    """The `Coverage` that each row implies."""
    is_candidate = table.kinds == Kind.CANDIDATE
    has_isomers = np.isin(table.formula_of, table.formula_of[is_candidate])
    return np.select([is_candidate, has_isomers], [Coverage.COMPOUND, Coverage.ISOMERS], Coverage.NOTHING)


def log_odds_at(shares: Shares, scores: Floats, coverage: Integers) -> Floats:
    """The hypotheses' log odds in a run with these shares."""
    return np.asarray(scores + np.log(np.divide(shares, PRIOR_SHARES))[coverage])


def coverage_probabilities(scores: Floats, coverage: Integers) -> list[float] | None:
    """The probability of each `Coverage` under the prior's shares. `None` without candidates."""
    if Coverage.COMPOUND not in coverage:
        return None
    return list(map(float, np.bincount(coverage, softmax(scores), len(Coverage))))

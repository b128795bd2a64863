"""What the databases hold of a compound, and how common each case is in a run.

Each hypothesis implies that the databases hold the compound, only its isomers, or neither. Its odds are
scaled by the share of that case in the run.
"""

from enum import IntEnum
from typing import TypeAlias

import numpy as np

from mkl_sop.ranking.hypotheses import HypothesisTable, Kind
from mkl_sop.support.arrays import Floats, Integers, softmax


class Coverage(IntEnum):
    """Whether the databases hold the compound itself, only isomers of it, or nothing of its formula."""

    COMPOUND = 0
    ISOMERS = 1
    """They hold only other structures of its formula."""
    NOTHING = 2


Shares: TypeAlias = tuple[float, ...]
"""For each `Coverage`, its share of the features that have candidates."""
# A model's weights are fitted for these shares. A run without the study stage assumes them.
PRIOR_SHARES: Shares = (0.5, 0.25, 0.25)


def coverage_of(table: HypothesisTable) -> Integers:
    """Return the `Coverage` that each row of the table implies."""
    is_candidate = table.kinds == Kind.CANDIDATE
    has_isomers = np.isin(table.formula_of, table.formula_of[is_candidate])
    return np.select([is_candidate, has_isomers], [Coverage.COMPOUND, Coverage.ISOMERS], Coverage.NOTHING)


def log_odds_at(shares: Shares, scores: Floats, coverage: Integers) -> Floats:
    """Return the hypotheses' log odds in a run with these shares. `scores` assume `PRIOR_SHARES`."""
    return np.asarray(scores + np.log(np.divide(shares, PRIOR_SHARES))[coverage])


def coverage_probabilities(scores: Floats, coverage: Integers) -> list[float] | None:
    """Return the probability of each `Coverage` under `PRIOR_SHARES`, or `None` without candidates."""
    if Coverage.COMPOUND not in coverage:
        return None
    return list(map(float, np.bincount(coverage, softmax(scores), len(Coverage))))

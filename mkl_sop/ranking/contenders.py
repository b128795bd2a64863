"""Which candidates can still come first, and so are worth fragmenting in silico.

A fragment score is judged as a share of its ceiling, which is the score of a perfect prediction. How large a
share the leading candidates reach shows how much the others can hope for.
"""

import numpy as np

from mkl_sop.support.arrays import Floats, Integers

_LEADERS = 8
_LEADERS_SHARE = 0.4
# A candidate may hope for this share, plus this part of the best share that a leader reached.
_LEAST_HOPE, _PART_OF_BEST = 0.15, 0.8
# In natural-log odds. A candidate this near the first still takes confidence from it.
_MARGIN = 2.5
# Candidates that are behind by the other terms explain the peaks less well too.
_DISCOUNT = 0.8


def leaders(scores: Floats, ceilings: Floats) -> np.ndarray:
    """Whether each is among the likeliest. `scores` lack the fragment score, and `ceilings` are weighted."""
    hoped = scores + _LEADERS_SHARE * ceilings
    return np.asarray(hoped >= np.sort(hoped)[-_LEADERS:][0])


def contenders(scores: Floats, ceilings: Floats, shares: Floats) -> np.ndarray:
    """Whether each may come near the best leader. `shares` are the leaders', and NaN for the others."""
    hoped = scores + (_LEAST_HOPE + _PART_OF_BEST * np.nanmax(shares)) * ceilings
    return np.asarray(hoped >= np.nanmax(scores + shares * ceilings) - _MARGIN)


def estimated_shares(shares: Floats, formula_of: Integers) -> Floats:
    """For each candidate, from the known shares of its isomers. The whole list counts as one more isomer."""
    is_known = ~np.isnan(shares)
    sums = np.bincount(formula_of, np.nan_to_num(shares)) + _DISCOUNT * shares[is_known].mean()
    return np.asarray(_DISCOUNT * (sums / (np.bincount(formula_of, is_known) + 1))[formula_of])

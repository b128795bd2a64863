"""Which candidates can still come first, and so are worth fragmenting in silico.

A fragment score is judged as a fraction of its ceiling, which is the score of a perfect prediction. How large
a fraction the leading candidates reach shows how much the others can hope for.
"""

import numpy as np

from mkl_sop.support.arrays import Floats, Integers

# So many leaders are fragmented first. They are chosen as if each candidate reached this fraction of its
# ceiling.
_LEADERS = 8
_LEADERS_FRACTION = 0.4
# A candidate may hope for this fraction, plus this part of the best fraction that a leader reached.
_LEAST_HOPE, _PART_OF_BEST = 0.15, 0.8
# In natural-log odds. A candidate this near the first still takes confidence from it.
_MARGIN = 2.5
# Candidates that are behind by the other terms explain the peaks less well too.
_DISCOUNT = 0.8


def leaders(scores: Floats, ceilings: Floats) -> np.ndarray:
    """Return a mask of the likeliest candidates, which are fragmented first.

    `scores` lack the fragment score. `ceilings` are already multiplied by that term's weight.
    """
    hoped = scores + _LEADERS_FRACTION * ceilings
    return np.asarray(hoped >= np.sort(hoped)[-_LEADERS:][0])


def contenders(scores: Floats, ceilings: Floats, fractions: Floats) -> np.ndarray:
    """Return a mask of the candidates whose total score may come near the best leader's.

    `fractions` has each leader's fragment score as a fraction of its ceiling, and NaN for the others.
    """
    hoped = scores + (_LEAST_HOPE + _PART_OF_BEST * np.nanmax(fractions)) * ceilings
    return np.asarray(hoped >= np.nanmax(scores + fractions * ceilings) - _MARGIN)


def estimated_fractions(fractions: Floats, formula_of: Integers) -> Floats:
    """Estimate the fraction of its ceiling that each candidate would reach, from its fragmented isomers.

    `fractions` is NaN for a candidate that was not fragmented. The list's mean counts as one more isomer.
    """
    is_known = ~np.isnan(fractions)
    sums = np.bincount(formula_of, np.nan_to_num(fractions)) + _DISCOUNT * fractions[is_known].mean()
    return np.asarray(_DISCOUNT * (sums / (np.bincount(formula_of, is_known) + 1))[formula_of])

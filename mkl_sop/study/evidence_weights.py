"""How much each kind of evidence for a join is worth in one run, learned against that run's chance pairs.

Features that elute half a minute apart are not one compound, so such pairs show how often each kind of
evidence arises by chance. The pairs that co-elute are chance pairs and true ones together.

So in a crowded tissue sample, where many metabolites differ by water or share fragments, a join needs more
evidence than in a mixture of standards. Isotopologues, adducts and fragments each learn their own weights.
"""

from enum import IntEnum

import numpy as np
import scipy

from mkl_sop.support.arrays import Floats, logistic


class JoinEvidence(IntEnum):
    """The columns of a pair's terms. All but the first are natural-log odds before they are weighted."""

    CONSTANT = 0
    RATE = 1
    """How often a compound gives such an ion."""
    MASS = 2
    TIME = 3
    AREAS = 4
    FRAGMENTS = 5
    EXPORTER = 6


# One weight for each `JoinEvidence`. They take the terms, whose scales are set by judgement, at face value.
STARTING_WEIGHTS = np.array([0.0, 1, 1, 1, 1, 1, 1])
# With fewer pairs that co-elute, a doubtful one would be its own evidence, so the weights stay as they start.
_LEAST_PAIRS = 20
# The standard deviations of the weights' Gaussian prior, and then that of the crowding's correction.
_SPREADS = np.array([1.0, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3])
_DECIMALS = 3


def learn_weights(terms: Floats, offsets: Floats, co_elutes: np.ndarray, crowding: Floats) -> Floats:
    """Return the weights w under which a pair's odds of being one compound are exp(terms @ w + offsets).

    `terms` is pairs × `JoinEvidence`. `crowding` has the log odds that a chance pair like each is among those
    that co-elute. True pairs multiply those odds by 1 + their own, and w maximises the likelihood of
    `co_elutes`. A common correction of the crowding is fitted too, as compounds of one kind elute together.
    """
    if co_elutes.sum() < _LEAST_PAIRS:
        return STARTING_WEIGHTS
    start = np.append(STARTING_WEIGHTS, 0.0)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        own = terms @ parameters[:-1] + offsets
        of_co_eluting = crowding + parameters[-1] + np.logaddexp(0, own)
        errors, deviations = logistic(of_co_eluting) - co_elutes, (parameters - start) / _SPREADS
        value = np.logaddexp(0, of_co_eluting).sum() - of_co_eluting @ co_elutes + deviations @ deviations / 2
        gradient = np.append((errors * logistic(own)) @ terms, errors.sum()) + deviations / _SPREADS
        return float(value), gradient

    # No evidence for a join can become evidence against it.
    bounds = [(None, None), *[(0, None)] * (len(JoinEvidence) - 1), (None, None)]
    found = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return np.asarray(found[:-1].round(_DECIMALS))

"""What share of a run's compounds its databases hold, as the run itself shows it.

A first hit deserves more trust in a mixture of common drugs than in an extract of an unstudied plant, even if
both spectra fit equally well. The estimate needs no answers: a run in which many spectra fit their best
candidate well gets a high share. A feature's confidence therefore depends on the other features.

A spectrum seldom tells a compound from its isomers. So where the databases hold most formulas, the estimate
is too near the middle.
"""

import numpy as np
from numpy.typing import ArrayLike

from mkl_sop.ranking.coverage import PRIOR_SHARES, Shares
from mkl_sop.support.arrays import Floats

# The prior counts as much as this many features whose outcome is known.
PRIOR_FEATURES = 10
_MOST_ROUNDS, _SETTLED = 2000, 1e-7
_DECIMALS = 4


def estimate_shares(probabilities: ArrayLike) -> Shares:
    """Return the share of each `Coverage` among the features that have candidates.

    `probabilities` has each feature's `coverage_probabilities`, as features × 3 or flattened. The shares
    maximise the run's likelihood times a Dirichlet prior, by expectation maximisation (Saerens et al., Neural
    Comput. 14, 2002). Features without candidates take no part, so a small database does not lower the
    confidence in its hits. The share of `ISOMERS` is estimated too, or finding the formulas would pass for
    finding the compounds.
    """
    prior = shares = np.array(PRIOR_SHARES)
    likelihoods = np.reshape(probabilities, (-1, len(prior))) / prior
    # The rows are sorted so that the order of the features cannot change a confidence.
    likelihoods = likelihoods[np.lexsort(likelihoods.T)]
    for _ in range(_MOST_ROUNDS):
        expected = shares * ((1 / (likelihoods @ shares)) @ likelihoods)
        shares, before = (expected + PRIOR_FEATURES * prior) / (len(likelihoods) + PRIOR_FEATURES), shares
        if np.abs(shares - before).max() < _SETTLED:
            break
    return rounded_shares(shares)


def rounded_shares(shares: Floats) -> Shares:
    """Return the shares rounded to four decimals and kept above 0, so that their logarithms are finite."""
    return tuple(shares.round(_DECIMALS).clip(min=10**-_DECIMALS).tolist())

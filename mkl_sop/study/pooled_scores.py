"""Adding up what the spectra of one compound's ions say about each hypothesis.

Each spectrum's scores are weighted by its best formula fit. Their sum is divided by 1 + 0.3 (n − 1), where n
is the sum of the weights, or by n if that is below 1. Each kind of hypothesis is pooled among itself, and the
odds between the kinds are pooled in the same way.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.scoring import SCORE_DECIMALS
from mkl_sop.search.ions import Ion
from mkl_sop.support.arrays import Floats, log_sum

Key = TypeVar("Key", bound=Hashable)
# Spectra of one compound tend to mislead in the same way. With this correlation, five count as 2.3.
_CORRELATION = 0.3
_LEAST_WEIGHT = 0.05
# A hypothesis may leave this share of the ions unexplained, each at these log odds.
_UNEXPLAINED_SHARE, _UNEXPLAINED_LOG_ODDS = 0.34, -10.0


class Scored(NamedTuple):
    """A hypothesis as one spectrum has judged it."""

    score: float
    formula_fit: float


def pooled_scores(
    lists: Sequence[Mapping[Key, Scored]], ions_of: Callable[[Key], Sequence[Ion | None]]
) -> dict[Key, float]:
    """Return the pooled score of each hypothesis of one kind, from its scores in each spectrum's list.

    `ions_of` tells as which ion a hypothesis gives each spectrum, if it can. An exporter may misname an ion,
    so a few may stay unexplained. A hypothesis that a list lacks gets that list's lowest score, plus the log
    odds of its ion.
    """
    ions = {key: ions_of(key) for key in dict.fromkeys(key for listed in lists for key in listed)}
    keys = [key for key, own in ions.items() if own.count(None) <= _UNEXPLAINED_SHARE * len(own)]
    totals, spectra = np.zeros(len(keys)), 0.0
    for place, listed in enumerate(lists):
        scored = [listed[key] for key in keys if key in listed]
        lowest, weight = min((own.score for own in scored), default=0.0), _weight(scored) if scored else 1.0
        spectra += weight * bool(scored)
        for row, key in enumerate(keys):
            odds = ion.log_odds if (ion := ions[key][place]) else _UNEXPLAINED_LOG_ODDS
            totals[row] += weight * (listed[key].score if key in listed else lowest + odds)
    return dict(zip(keys, _discounted(totals, spectra).round(SCORE_DECIMALS).tolist(), strict=True))


def pooled_kinds(spectra: Sequence[Mapping[Kind, Sequence[Scored]]]) -> dict[Kind, float]:
    """Return the log odds of each kind of hypothesis as a whole, from each spectrum's hypotheses by kind.

    An unknown structure stands for many, so its score does not add up over spectra as a candidate's does. The
    odds between the kinds do. Only a spectrum that has judged every kind can compare them.
    """
    kinds = [kind for kind in Kind if any(own.get(kind) for own in spectra)]
    totals, count = np.zeros(len(kinds)), 0.0
    for own in (own for own in spectra if all(own.get(kind) for kind in kinds)):
        weight = _weight([scored for kind in kinds for scored in own[kind]])
        totals += [weight * log_sum(np.array([scored.score for scored in own[kind]])) for kind in kinds]
        count += weight
    return dict(zip(kinds, _discounted(totals, count).tolist(), strict=True))


def _weight(scored: Sequence[Scored]) -> float:
    """Return a spectrum's weight, which is its best formula fit. One that fits poorly is weak or mixed."""
    return max([_LEAST_WEIGHT, *(own.formula_fit for own in scored)])


def _discounted(totals: Floats, spectra: float) -> Floats:
    return totals / (1 + (spectra - 1) * _CORRELATION if spectra > 1 else spectra or 1)

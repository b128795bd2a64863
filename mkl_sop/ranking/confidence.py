"""The probability that a hit is the right 2D structure, allowing for the answer being absent.

It is the hit's softmax probability within the list, times the probability that the list holds the answer.
That is a logistic function of `SIGNALS`, which say how well the first hit does in absolute terms.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.scoring import Hit
from mkl_sop.ranking.terms import Weights
from mkl_sop.support.arrays import Floats

# A large formula explains some of any noise, so a low formula fit caps the probability of the list.
_FITS, _CAPS = (0.2, 0.5), (0.1, 1.0)
_LEAST_PROBABILITY = 1e-3


@dataclass(frozen=True)
class FirstHit:
    hit: Hit
    softmax_probability: float
    formula_probability: float

    @classmethod
    def of(cls, hits: Sequence[Hit], formulas: Sequence[RankedFormula]) -> "FirstHit":
        formula = next(formula for formula in formulas if formula.is_of(hits[0]))
        return cls(hits[0], float(_softmax(hits)[0]), formula.probability)


# A model stores their weights by name.
SIGNALS: dict[str, Callable[[FirstHit], float]] = {
    "constant": lambda _: 1.0,
    "kernel": lambda first: first.hit.terms["kernel"],
    "cosine": lambda first: first.hit.cosine,
    "fragments": lambda first: math.log1p(first.hit.terms["fragments"]),
    "formula_fit": lambda first: first.hit.hypothesis.annotation.fit,
    "formula": lambda first: math.log(first.formula_probability + _LEAST_PROBABILITY),
    "softmax": lambda first: math.log(first.softmax_probability),
    "peaks": lambda first: math.log1p(len(first.hit.hypothesis.annotation.fragments.counts)),
    "novelty": lambda first: math.log1p(-first.hit.terms["novelty"]),
}


def confidences(hits: Sequence[Hit], formulas: Sequence[RankedFormula], weights: Weights) -> Floats:
    """The confidence of each hit. `hits` are in order."""
    first = FirstHit.of(hits, formulas)
    holds_answer = scipy.special.expit(sum(weight * SIGNALS[name](first) for name, weight in weights.items()))
    holds_answer = min(holds_answer, np.interp(first.hit.hypothesis.annotation.fit, _FITS, _CAPS))
    # A listed candidate far from the precursor is no answer, even where it is the only one.
    return np.asarray(holds_answer * math.exp(first.hit.mass_penalty) * _softmax(hits))


def _softmax(hits: Sequence[Hit]) -> Floats:
    return np.asarray(scipy.special.softmax([hit.score for hit in hits]))

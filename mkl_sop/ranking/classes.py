"""A feature's classes, from its candidates and its predicted fingerprint together."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure
from mkl_sop.kernels.outputs import ExplicitOutput
from mkl_sop.predictors.classes import MORGAN, bundled_classes
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.scoring import softmax_of
from mkl_sop.support.arrays import Floats

_VOTING_HITS, _VOTING_FORMULAS = 20, 3
# Against the likeliest formula. A prediction is costly, and so small a vote changes little.
_LEAST_VOTE = 0.02
# For a model without a calibration.
_HOLDS_ANSWER = 0.7


@dataclass(frozen=True)
class NamedClass:
    name: str
    probability: float


class FeatureClasses(NamedTuple):
    pathway: NamedClass
    superclass: NamedClass
    narrow_class: NamedClass


def classify(ranking: Ranking) -> FeatureClasses | None:
    """`None` without fragments or ranked formulas."""
    if not ranking.query or not len(ranking.query.peaks) or not ranking.formulas:
        return None
    of_hits, of_spectrum = by_candidates(ranking), by_predicted_fingerprint(ranking)
    if of_hits is None or of_spectrum is None:
        leaves = of_spectrum if of_hits is None else of_hits
    else:
        of_list = ranking.confidences.of_list if ranking.confidences else _HOLDS_ANSWER
        leaves = of_list * of_hits + (1 - of_list) * of_spectrum
    return None if leaves is None else _named(leaves)


def by_candidates(ranking: Ranking) -> Floats | None:
    """The leaves' probabilities if the answer is among the hits."""
    if not (hits := ranking.hits[:_VOTING_HITS]):
        return None
    definition = ranking.rankers[hits[0].formula_ion.ion.adduct.sign].fingerprint.output.definition
    structures = [hit.structure for hit in hits]
    order = sorted(range(len(hits)), key=lambda place: structures[place].identity)
    return softmax_of(hits)[order] @ _of_structures(tuple(structures[place] for place in order), definition)


# Features are ranked in order of mass, so isomers follow each other with the same candidates.
@lru_cache(maxsize=2)
def _of_structures(structures: tuple[Structure, ...], definition: FingerprintDefinition) -> Floats:
    return bundled_classes().of_structures(structures, definition)


def by_predicted_fingerprint(ranking: Ranking) -> Floats | None:
    """The leaves' probabilities under the likeliest formulas. `None` for a model of another fingerprint."""
    first, *others = ranking.formulas[:_VOTING_FORMULAS]
    formulas = [first, *(own for own in others if own.probability >= _LEAST_VOTE * first.probability)]
    rows = []
    for formula_ion in (formula.formula_ion for formula in formulas):
        predictor = ranking.rankers[formula_ion.ion.adduct.sign].fingerprint
        if not isinstance(predictor.output, ExplicitOutput) or predictor.output.definition != MORGAN:
            return None
        predicted = predictor.predict([formula_ion.annotation.fragments])
        rows.append(bundled_classes().of_prediction(predicted[0], predictor.output, formula_ion.formula))
    return np.asarray(np.average(rows, axis=0, weights=[formula.probability for formula in formulas]))


def _named(leaves: Floats) -> FeatureClasses:
    """The likeliest superclass, and the likeliest pathway and class that go with it."""
    levels = bundled_classes().levels
    superclass_of = levels[1][1]
    within = leaves * (superclass_of == np.bincount(superclass_of, leaves).argmax())
    named = []
    for names, place_of in levels:
        place = np.bincount(place_of, within).argmax()
        named.append(NamedClass(str(names[place]), round(float(leaves[place_of == place].sum()), 4)))
    return FeatureClasses(*named)

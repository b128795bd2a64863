"""A feature's compound classes, predicted from its candidates and its fragments together.

The classes are those of NPClassifier (Kim et al., J. Nat. Prod. 84, 2021). One model classifies the leading
candidates' structures. Another classifies the spectrum under its likeliest formulas, and needs no candidate.
The first counts 0.8 times the probability that the answer is a candidate or a close isomer of one, and the
second gets the rest. Both give a probability for each leaf of the class hierarchy.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure
from mkl_sop.predictors.spectrum_classes import ReadSpectrum, bundled_spectrum_classes
from mkl_sop.predictors.structure_classes import bundled_classes
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.scoring import softmax_of
from mkl_sop.support.arrays import Floats

_VOTING_HITS, _VOTING_FORMULAS = 20, 5
# A formula with less than this share of the likeliest one's probability would change little, and is skipped.
_LEAST_VOTE = 0.02
# The assumed probability that the candidates include the answer, for a model that is not calibrated.
_HOLDS_ANSWER = 0.7
# The model of structures errs too, even for the right structure, so the fragments always have a say.
_MOST_FOR_CANDIDATES = 0.8


@dataclass(frozen=True)
class NamedClass:
    """A predicted pathway, superclass or class, with its probability."""

    name: str
    probability: float


class FeatureClasses(NamedTuple):
    """A feature's prediction at each of NPClassifier's three levels."""

    pathway: NamedClass
    superclass: NamedClass
    narrow_class: NamedClass


def classify(ranking: Ranking) -> FeatureClasses | None:
    """Return the feature's classes, or `None` if it has no fragments or no ranked formulas."""
    if not ranking.query or not len(ranking.query.peaks) or not ranking.formulas:
        return None
    leaves = by_spectrum(ranking)
    if ranking.hits:
        of_list = ranking.confidences.of_list if ranking.confidences else _HOLDS_ANSWER
        share = _MOST_FOR_CANDIDATES * of_list
        leaves = share * by_candidates(ranking) + (1 - share) * leaves
    return _named(leaves)


def by_candidates(ranking: Ranking) -> Floats:
    """Return each leaf class's probability as the mean over the leading hits, weighted by their softmax."""
    hits = ranking.hits[:_VOTING_HITS]
    definition = ranking.rankers[hits[0].formula_ion.ion.adduct.sign].fingerprint.output.definition
    structures = [hit.structure for hit in hits]
    order = sorted(range(len(hits)), key=lambda place: structures[place].identity)
    return softmax_of(hits)[order] @ _of_structures(tuple(structures[place] for place in order), definition)


# Features are ranked in order of mass, so isomers follow each other with the same candidates.
@lru_cache(maxsize=2)
def _of_structures(structures: tuple[Structure, ...], definition: FingerprintDefinition) -> Floats:
    return bundled_classes().of_structures(structures, definition)


def by_spectrum(ranking: Ranking) -> Floats:
    """Return each leaf class's probability from the fragments alone, averaged over the likeliest formulas."""
    first, *others = ranking.formulas[:_VOTING_FORMULAS]
    formulas = [first, *(own for own in others if own.probability >= _LEAST_VOTE * first.probability)]
    ions = (formula.formula_ion for formula in formulas)
    spectra = [ReadSpectrum(own.annotation.fragments, own.formula, own.ion.adduct.sign) for own in ions]
    votes = np.array([formula.probability for formula in formulas]).clip(min=1e-12)
    return np.asarray(votes @ bundled_spectrum_classes().of_spectra(spectra) / votes.sum())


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

"""How well a structure explains a spectrum's fragments.

The network gives each fragment formula a probability under the structure. The score is
`Σ_fragments w log(1 + probability / floor) / √(Σ_peaks w)`, where w is intensity^0.3 relative to the
strongest fragment peak. The probabilities add up to one, so a candidate loses by easy cleavages that the
spectrum lacks, as it gains by those that it has.

The floor is the probability that the ion arose in a way that the network does not model. It grows with the
share of library compounds that give the ion, so explaining a common ion counts for little.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mkl_sop.chem.cleavage import codes_with_hydrogen, formula_codes
from mkl_sop.network.interpretation import Interpretation, interpret
from mkl_sop.network.network import FragmentedIon, Isomers, Network
from mkl_sop.spectra.annotation import Fragments, tolerances_at
from mkl_sop.spectra.peaks import Peaks, distinct
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

INTENSITY_POWER = 0.3
# Formulas are hashed to so many places. Stored models depend on it.
TABLE_SIZE = 2**18
_RARE_SHARE = 1e-3


@dataclass(frozen=True)
class Scoring:
    """The constants of the fragment score.

    An ion's floor is `least_floor` + `floor_per_share` × the share of library compounds that give it.
    """

    least_floor: float
    floor_per_share: float
    shortlist: int
    """How many candidates of a list are fragmented: the best by the score's other terms."""


# A model's weights were fitted under these, so other values need a new model format.
NETWORK_SCORING = Scoring(1e-4, 0.1, 400)


class OlderPredictor(Protocol):
    """What stands in the network's place in a model of an earlier format."""

    @property
    def scoring(self) -> Scoring:
        """The floors and the shortlist under which its model was fitted."""

    def probabilities_of_each(self, asked: Sequence[Isomers]) -> list[Floats]:
        """Return the probabilities for each spectrum, as isomers × fragments."""

    def interpret(self, isomers: Sequence[str], ion: FragmentedIon) -> list[Interpretation]:
        """Return each isomer's reading of the peaks."""


def formula_places(counts: Integers, elements: tuple[str, ...]) -> Integers:
    """Return for each row of element counts its hashed place in `ion_shares` or `loss_shares`."""
    return formula_codes(counts, elements) % TABLE_SIZE


def peak_scale(peaks: Peaks, ppm: float) -> float:
    """Return the divisor of the fragment score, under which n equal peaks count √n times as much as one."""
    if not len(peaks):
        return 1.0
    weights = peaks.intensity[distinct(peaks, tolerances_at(peaks.mz, ppm))] ** INTENSITY_POWER
    return math.sqrt(weights.sum() * weights.max())


@dataclass(frozen=True, eq=False)
class FragmentationModel:
    """The predictor of fragments, with how common each ion and loss was in the training library."""

    predictor: Network | OlderPredictor
    """The model that gives each fragment of a structure its probability."""
    ion_shares: Floats
    """The share of the library's compounds that gave a fragment, by its formula's place."""
    loss_shares: Floats
    """The same share for each loss from the precursor."""

    @property
    def scoring(self) -> Scoring:
        """The floors and the shortlist size that go with this predictor."""
        return NETWORK_SCORING if isinstance(self.predictor, Network) else self.predictor.scoring

    def floors(self, fragments: Fragments) -> Floats:
        """Return for each fragment the probability that it arose in a way that is not modelled."""
        shares = self.ion_shares[formula_places(fragments.counts, fragments.elements)]
        return np.asarray(self.scoring.least_floor + self.scoring.floor_per_share * shares)

    def fragment_scores(self, asked: Sequence[Isomers]) -> list[Floats]:
        """Return for each spectrum its structures' scores, not yet divided by `peak_scale`.

        A score is Σ_fragments intensity^0.3 × log(1 + probability / floor).
        """
        probabilities = self.predictor.probabilities_of_each(asked)
        return [
            self.gains(own, ion.fragments).sum(axis=1)
            for own, (_, ion) in zip(probabilities, asked, strict=True)
        ]

    def gains(self, probabilities: Floats, fragments: Fragments) -> Floats:
        """Return each fragment's term in the sum of `fragment_scores`, in the shape of `probabilities`."""
        return np.asarray(
            np.log1p(probabilities / self.floors(fragments)) * fragments.intensity**INTENSITY_POWER
        )

    def ceiling(self, fragments: Fragments) -> float:
        """Return what `fragment_scores` gives a structure whose predicted spectrum is the measured one."""
        weights = np.sqrt(fragments.intensity)
        return float(self.gains(weights / weights.sum(), fragments).sum()) if len(weights) else 0.0

    def interpret(
        self, isomers: Sequence[str], ion: FragmentedIon, precursor_mz: float
    ) -> list[Interpretation]:
        """Return each isomer's reading of the peaks, and its predicted spectrum."""
        if isinstance(self.predictor, Network):
            return interpret(self.predictor, isomers, ion, precursor_mz)
        return self.predictor.interpret(isomers, ion)

    def commonness(self, fragments: Fragments, scale: float) -> tuple[float, float]:
        """Return how common the spectrum's fragments, and its losses, are in the training library.

        Each is Σ intensity^0.3 × log(1 + share / 0.001) / `scale`, and depends on no structure.
        """
        formulas = fragments.counts, fragments.precursor, codes_with_hydrogen(fragments.elements)
        ions, losses = _commonness(*formulas, fragments.intensity, self.ion_shares, self.loss_shares)
        return ions / scale, losses / scale


@compiled
def _commonness(
    counts: Integers, precursor: Integers, codes: Integers, intensity: Floats, ions: Floats, losses: Floats
) -> tuple[float, float]:
    """Return the two sums of `commonness` before scaling, from the tables of shares `ions` and `losses`.

    The tables' size is a power of 2, so a code's sign does not matter.
    """
    of_ions, of_losses, size = 0.0, 0.0, np.uint64(len(ions))
    for fragment in range(len(counts)):
        ion, loss = np.uint64(0), np.uint64(0)
        for element in range(len(codes)):
            ion += np.uint64(counts[fragment, element]) * np.uint64(codes[element])
            loss += np.uint64(precursor[element] - counts[fragment, element]) * np.uint64(codes[element])
        weight = intensity[fragment] ** INTENSITY_POWER
        of_ions += weight * math.log1p(ions[ion % size] / _RARE_SHARE)
        of_losses += weight * math.log1p(losses[loss % size] / _RARE_SHARE)
    return of_ions, of_losses

"""How well a structure explains a spectrum's fragments. docs/method.md describes the score."""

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
    """The floor allows for fragments that arise in other ways, as common ions often do."""

    least_floor: float
    floor_per_share: float
    shortlist: int
    """How many candidates of a list are fragmented."""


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
    return formula_codes(counts, elements) % TABLE_SIZE


def peak_scale(peaks: Peaks, ppm: float) -> float:
    """What the peaks' weights are divided by, so that n equal peaks count √n times as much as one."""
    if not len(peaks):
        return 1.0
    weights = peaks.intensity[distinct(peaks, tolerances_at(peaks.mz, ppm))] ** INTENSITY_POWER
    return math.sqrt(weights.sum() * weights.max())


@dataclass(frozen=True, eq=False)
class FragmentationModel:
    predictor: Network | OlderPredictor
    """It gives each fragment of a structure its probability."""
    ion_shares: Floats
    """The share of the library's compounds that gave a fragment, by its formula's place."""
    loss_shares: Floats

    @property
    def scoring(self) -> Scoring:
        return NETWORK_SCORING if isinstance(self.predictor, Network) else self.predictor.scoring

    def floors(self, fragments: Fragments) -> Floats:
        shares = self.ion_shares[formula_places(fragments.counts, fragments.elements)]
        return np.asarray(self.scoring.least_floor + self.scoring.floor_per_share * shares)

    def fragment_scores(self, asked: Sequence[Isomers]) -> list[Floats]:
        """For each structure of each spectrum, Σ_fragments intensity^0.3 × log(1 + probability / floor)."""
        probabilities = self.predictor.probabilities_of_each(asked)
        return [
            self.gains(own, ion.fragments).sum(axis=1)
            for own, (_, ion) in zip(probabilities, asked, strict=True)
        ]

    def gains(self, probabilities: Floats, fragments: Fragments) -> Floats:
        """Each fragment's part in that sum."""
        return np.asarray(
            np.log1p(probabilities / self.floors(fragments)) * fragments.intensity**INTENSITY_POWER
        )

    def ceiling(self, fragments: Fragments) -> float:
        """That sum for a structure whose predicted spectrum is exactly the measured one."""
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
        """How often the library has seen these fragments, and these losses, whatever the structure."""
        formulas = fragments.counts, fragments.precursor, codes_with_hydrogen(fragments.elements)
        ions, losses = _commonness(*formulas, fragments.intensity, self.ion_shares, self.loss_shares)
        return ions / scale, losses / scale


@compiled
def _commonness(
    counts: Integers, precursor: Integers, codes: Integers, intensity: Floats, ions: Floats, losses: Floats
) -> tuple[float, float]:
    """`ions` and `losses` are the shares. Their size is a power of 2, so a code's sign does not matter."""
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

"""The fragmentation model of format 2, which is still read but no longer trained.

Each fragment structure's probability is a softmax of Σ θ over its features. A second softmax divides that
probability among the hydrogen shifts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from mkl_sop.chem.cleavage import MOST_CUTS
from mkl_sop.legacy.log_linear_features import SHIFT_COUNT, features_of
from mkl_sop.network.interpretation import Interpretation
from mkl_sop.network.network import FragmentedIon, Isomers
from mkl_sop.predictors.fragmentation import Scoring
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

Arrays = tuple[Integers, ...]


@dataclass(frozen=True, eq=False)
class LogLinearModel:
    """A log-linear model of the probability that a structure gives each fragment."""

    weights: Floats
    """θ, as one table that the features are hashed into."""

    @property
    def scoring(self) -> Scoring:
        """The floors and the shortlist under which these models were fitted."""
        return Scoring(5e-4, 0.03, 128)

    def probabilities_of_each(self, asked: Sequence[Isomers]) -> list[Floats]:
        """Return the probabilities for each spectrum, as isomers × fragments."""
        return list(starmap(self.probabilities, asked))

    def interpret(self, isomers: Sequence[str], ion: FragmentedIon) -> list[Interpretation]:
        """Return each isomer's reading of the peaks. This model predicts no spectra."""
        if not len(ion.fragments.counts):
            return [Interpretation(np.empty(0), {})] * len(isomers)
        return [
            Interpretation(probabilities, self.likeliest_structures(smiles, ion))
            for smiles, probabilities in zip(isomers, self.probabilities(isomers, ion), strict=True)
        ]

    def probabilities(self, isomers: Sequence[str], ion: FragmentedIon) -> Floats:
        """Return the probability that each isomer gives each of the ion's fragments, isomers × fragments."""
        explained = (self._matches(smiles, ion) for smiles in isomers)
        return np.array(
            [np.bincount(matches[:, 1], own, len(ion.fragments.counts)) for matches, own in explained]
        )

    def likeliest_structures(self, smiles: str, ion: FragmentedIon) -> dict[int, list[int]]:
        """Return the atoms of the likeliest fragment structure, by the row of each explained fragment."""
        matches, probabilities = self._matches(smiles, ion)
        structure_of = {
            row: structure for structure, row, _ in matches[np.argsort(probabilities, kind="stable")].tolist()
        }
        return {
            row: features_of(smiles).cleavage.atoms_of(structure) for row, structure in structure_of.items()
        }

    def _matches(self, smiles: str, ion: FragmentedIon) -> tuple[Integers, Floats]:
        features = features_of(smiles)
        matches = features.matches(ion.fragments)
        return matches, _probabilities(self.weights, features.arrays, matches)


@compiled
def _shift_starts(arrays: Arrays, structure: int, starts: Integers) -> int:
    """Fill `starts` with the places where this structure's weights for the shifts start, and count them."""
    structures, _, side_shifts, _, content_shifts = arrays
    starts[0], starts[1], count = content_shifts[structure, 0], content_shifts[structure, 1], 2
    for cut in range(MOST_CUTS):
        side = structures[structure, cut]
        for column in range(side_shifts.shape[1]):
            if side >= 0 and side_shifts[side, column] >= 0:
                starts[count] = side_shifts[side, column]
                count += 1
    return count


@compiled
def _probabilities(table: Floats, arrays: Arrays, matches: Integers) -> Floats:
    """Return the probability of each match: that of its structure times that of its hydrogen shift."""
    structures, sides, side_shifts, contents, _ = arrays
    side_weights, shares = np.zeros(len(sides) + 1), np.empty(len(structures))
    for side in range(len(sides)):
        for column in range(sides.shape[1]):
            if sides[side, column] >= 0:
                side_weights[side] += table[sides[side, column]]
    for structure in range(len(structures)):
        weight = 0.0
        for cut in range(MOST_CUTS):
            weight += side_weights[structures[structure, cut]]
        for column in range(contents.shape[1]):
            weight += table[contents[structure, column]]
        shares[structure] = math.exp(weight)
    shares /= max(shares.sum(), 1e-300)
    probabilities, shift_shares = np.empty(len(matches)), np.zeros((len(matches), SHIFT_COUNT))
    starts = np.empty(2 + MOST_CUTS * side_shifts.shape[1], np.int64)
    for row in range(len(matches)):
        for which in range(_shift_starts(arrays, matches[row, 0], starts)):
            for shift in range(SHIFT_COUNT):
                shift_shares[row, shift] += table[starts[which] + shift]
        total = 0.0
        for shift in range(SHIFT_COUNT):
            shift_shares[row, shift] = math.exp(shift_shares[row, shift])
            total += shift_shares[row, shift]
        for shift in range(SHIFT_COUNT):
            shift_shares[row, shift] /= total
        probabilities[row] = shares[matches[row, 0]] * shift_shares[row, matches[row, 2]]
    return probabilities

"""How likely a structure is to give each fragment. docs/method.md describes the model.

Each fragment structure's probability is a softmax of Σ θ over its features. A second softmax divides that
probability among the hydrogen shifts.
"""

import math
from dataclasses import dataclass

import numpy as np

from mkl_sop.chem.cleavage import MOST_CUTS, heavy_formula_codes
from mkl_sop.predictors.fragment_features import SHIFT_COUNT, TABLE_SIZE, features_of
from mkl_sop.spectra.annotation import Fragments, tolerances_at
from mkl_sop.spectra.peaks import Peaks, distinct
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import compiled

Arrays = tuple[Integers, ...]
INTENSITY_POWER = 0.3
# A fragment may also arise in ways that no fragment structure stands for, and common ions do so more often.
_LEAST_FLOOR = 5e-4
_FLOOR_PER_SHARE = 0.03
_RARE_SHARE = 1e-3


def formula_places(counts: Integers, elements: tuple[str, ...]) -> Integers:
    return np.asarray((counts @ heavy_formula_codes(elements) + counts[:, 1]) % TABLE_SIZE)


def peak_scale(peaks: Peaks, ppm: float) -> float:
    """What the peaks' weights are divided by, so that n equal peaks count √n times as much as one."""
    if not len(peaks):
        return 1.0
    weights = peaks.intensity[distinct(peaks, tolerances_at(peaks.mz, ppm))] ** INTENSITY_POWER
    return math.sqrt(weights.sum() * weights.max())


@dataclass(frozen=True, eq=False)
class FragmentationModel:
    weights: Floats
    """θ."""
    ion_shares: Floats
    """The share of the library's compounds that gave a fragment, by its formula's place."""
    loss_shares: Floats

    def floors(self, fragments: Fragments) -> Floats:
        shares = self.ion_shares[formula_places(fragments.counts, fragments.elements)]
        return np.asarray(_LEAST_FLOOR + _FLOOR_PER_SHARE * shares)

    def fragment_score(self, smiles: str, fragments: Fragments, scale: float) -> float:
        """Σ_fragments intensity^0.3 × log(1 + probability / floor) / scale."""
        matches, probabilities = self._probabilities(smiles, fragments)
        ratios = np.bincount(matches[:, 1], probabilities, len(fragments.counts)) / self.floors(fragments)
        return float(fragments.intensity**INTENSITY_POWER @ np.log1p(ratios)) / scale

    def likeliest_structures(self, smiles: str, fragments: Fragments) -> dict[int, list[int]]:
        """The atoms, by the row of each fragment that any structure explains."""
        matches, probabilities = self._probabilities(smiles, fragments)
        structure_of = {
            row: structure for structure, row, _ in matches[np.argsort(probabilities, kind="stable")].tolist()
        }
        return {
            row: features_of(smiles).cleavage.atoms_of(structure) for row, structure in structure_of.items()
        }

    def commonness(self, fragments: Fragments, scale: float) -> tuple[float, float]:
        """How often the library has seen these fragments, and these losses, whatever the structure."""
        weights, elements = fragments.intensity**INTENSITY_POWER / scale, fragments.elements
        ions = self.ion_shares[formula_places(fragments.counts, elements)]
        losses = self.loss_shares[formula_places(fragments.precursor - fragments.counts, elements)]
        return float(weights @ np.log1p(ions / _RARE_SHARE)), float(weights @ np.log1p(losses / _RARE_SHARE))

    def _probabilities(self, smiles: str, fragments: Fragments) -> tuple[Integers, Floats]:
        features = features_of(smiles)
        matches = features.matches(fragments)
        return matches, _forward(self.weights, features.arrays, matches)[0]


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
def _forward(table: Floats, arrays: Arrays, matches: Integers) -> tuple[Floats, Floats, Floats]:
    """Each match's probability, each structure's share, and each match's shares of the shifts."""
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
    return probabilities, shares, shift_shares


@compiled
def add_gradient(
    table: Floats, arrays: Arrays, matches: Integers, weights: Floats, floors: Floats, gradient: Floats
) -> float:
    """Return Σ_fragments weight × log(1 + probability / floor), and add its gradient."""
    structures, sides, side_shifts, contents, _ = arrays
    probabilities, shares, shift_shares = _forward(table, arrays, matches)
    totals = floors.copy()
    for row in range(len(matches)):
        totals[matches[row, 1]] += probabilities[row]
    pulls = -shares * (weights * (1 - floors / totals)).sum()
    starts = np.empty(2 + MOST_CUTS * side_shifts.shape[1], np.int64)
    for row in range(len(matches)):
        pull = weights[matches[row, 1]] * probabilities[row] / totals[matches[row, 1]]
        pulls[matches[row, 0]] += pull
        for which in range(_shift_starts(arrays, matches[row, 0], starts)):
            gradient[starts[which] + matches[row, 2]] += pull
            for shift in range(SHIFT_COUNT):
                gradient[starts[which] + shift] -= pull * shift_shares[row, shift]
    side_pulls = np.zeros(len(sides) + 1)
    for structure in range(len(structures)):
        for cut in range(MOST_CUTS):
            side_pulls[structures[structure, cut]] += pulls[structure]
        for column in range(contents.shape[1]):
            gradient[contents[structure, column]] += pulls[structure]
    for side in range(len(sides)):
        for column in range(sides.shape[1]):
            if sides[side, column] >= 0:
                gradient[sides[side, column]] += side_pulls[side]
    return float((weights * np.log(totals / floors)).sum())

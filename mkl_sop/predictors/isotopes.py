"""How well a formula explains the heights of a precursor's isotope peaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from rdkit import Chem

from mkl_sop.chem.formula import ATOM_MASS, Formula
from mkl_sop.spectra.isotopes import LONGEST_PATTERN, Pattern
from mkl_sop.support.arrays import Floats, Integers

_SURELY_SEEN_HEIGHT = 0.25
# Below this fit, an isotope peak is wholly off, or several are partly off.
WRONG_ISOTOPES = -4.0


@dataclass(frozen=True)
class IsotopeModel:
    """The errors of measured heights, which are shares of the monoisotopic peak.

    The defaults are those that datasets/fit_isotopes.py finds. A model stores its own.

    A height's standard deviation is `height_error` + `relative_error` × the expected height.
    """

    height_error: float = 0.01
    relative_error: float = 0.1
    outlier_odds: float = 0.018
    """The odds that an overlapping ion spoils a peak. They bound the cost of a miss at about 4 a peak."""
    response: float = 0.93
    """Weak peaks are measured too low. M+1 has this share of its true height, M+2 its square, and so on."""

    def fit(self, pattern: Pattern, ion: Formula) -> float:
        """Return the log odds of a measured isotope pattern for an ion of this formula.

        They are 0 for a perfect fit and for a pattern without isotope peaks, and negative otherwise.
        """
        elements, counts = zip(*ion.atoms, strict=True) if ion.atoms else ((), ())
        return float(self.fits(pattern, expected_heights(np.array([counts], int), elements))[0])

    def fits(self, pattern: Pattern, expected: Floats) -> Floats:
        """Return the log odds that `fit` gives, for each row of `expected_heights`."""
        if len(pattern) < 2 or pattern[0][1] <= 0:
            return np.zeros(len(expected))
        expected = (expected * self.response ** np.arange(LONGEST_PATTERN))[:, 1:]
        heights = [height / pattern[0][1] for _, height in pattern[1:LONGEST_PATTERN]]
        measured = np.pad(heights, (0, expected.shape[1] - len(heights)))
        # The pattern ends where its peaks sink into the noise, but a tall one would have been seen.
        is_judged = (measured > 0) | (expected > max(_SURELY_SEEN_HEIGHT, 2 * heights[-1]))
        errors = (measured - expected) / (self.height_error + self.relative_error * expected)
        odds = (np.exp(-(errors**2) / 2) + self.outlier_odds) / (1 + self.outlier_odds)
        return np.asarray((np.log(odds) * is_judged).sum(axis=1))


def expected_heights(counts: Integers, elements: Sequence[str]) -> Floats:
    """Return formulas × `LONGEST_PATTERN`: the heights of M, M+1 and so on, relative to M."""
    # They are the coefficients of a product of the atoms' polynomials: the exponential of a sum of series.
    series = counts @ np.reshape([_log_series(symbol) for symbol in elements], (-1, LONGEST_PATTERN))
    heights = np.ones_like(series)
    for step in range(1, LONGEST_PATTERN):
        heights[:, step] = sum(k * series[:, k] * heights[:, step - k] for k in range(1, step + 1)) / step
    return np.asarray(heights)


@cache
def _log_series(symbol: str) -> Floats:
    """The power series of the logarithm of Σ_k height_k x^k, for one atom."""
    table, first = Chem.GetPeriodicTable(), round(ATOM_MASS[symbol])
    abundances = np.array([table.GetAbundanceForIsotope(symbol, first + k) for k in range(LONGEST_PATTERN)])
    heights, series = abundances / (abundances[0] or 100), np.zeros(LONGEST_PATTERN)
    for step in range(1, LONGEST_PATTERN):
        series[step] = heights[step] - sum(k * series[k] * heights[step - k] for k in range(1, step)) / step
    return series

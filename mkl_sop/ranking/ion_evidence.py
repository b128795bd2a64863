"""What a spectrum says about its adduct, where that is unknown.

Each adduct has prior odds against [M+H]+ or [M-H]-. The spectrum adds to their logarithm a weighted sum of
`ION_SIGNALS`, such as a peak for the loss of the adduct. Training fits each adduct's weights on library
spectra whose adducts are withheld. [M+H]+ and [M-H]- always get 0.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.formula import ELECTRON_MASS, HYDROGEN, parse_formula
from mkl_sop.chem.valence import ADDUCT_METALS
from mkl_sop.predictors.shared import IonModel
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.spectra.annotation import TOLERANCE_FLOOR_MZ
from mkl_sop.spectra.peaks import Peaks

_WATER, _AMMONIA = (parse_formula(text).mass for text in ("H2O", "NH3"))
# A peak of this height against the base peak counts as half present.
_HALF_PRESENT = 0.01
_TYPICAL_MZ = 300.0


# All of a query's formulas have the same peaks.
@lru_cache(maxsize=2)
def _prepared(peaks: Peaks) -> tuple[list[float], list[float], list[float]]:
    """Return the peaks' m/z, heights, and weights that add up to 1.

    For so few, lists beat arrays in speed.
    """
    weights = np.sqrt(peaks.intensity)
    return peaks.mz.tolist(), peaks.intensity.tolist(), (weights / weights.sum()).tolist()


class _View:
    """A spectrum under one formula and ion. Heights are relative to the base peak."""

    def __init__(self, formula_ion: FormulaIon) -> None:
        self.formula, self.adduct, self.query = formula_ion.formula, formula_ion.ion.adduct, formula_ion.query
        self._annotation, self._peaks = formula_ion.annotation, formula_ion.query.peaks
        self._mz, self._heights, self._weights = _prepared(self._peaks)
        mass, sign = self.formula.mass, self.adduct.sign
        self.precursor_mz = self.adduct.mz(mass)
        self.protonated_mz = protonated(sign).mz(mass)
        self.monomer_mz = self.precursor_mz - (self.adduct.molecules - 1) * mass
        self.adduct_alone_mz = (self.adduct.change or HYDROGEN).mass - sign * ELECTRON_MASS

    def height_at(self, mz: float) -> float:
        tolerance = self._annotation.fragments.ppm * 1e-6 * max(mz, TOLERANCE_FLOOR_MZ)
        first, end = bisect_left(self._mz, mz - tolerance), bisect_left(self._mz, mz + tolerance)
        return max(self._heights[first:end], default=0.0)

    def presence_at(self, mz: float) -> float:
        height = self.height_at(mz)
        return height / (height + _HALF_PRESENT)

    def share_above(self, mz: float) -> float:
        return sum(self._weights[bisect_right(self._mz, mz + 0.5) :])

    def share_of(self, peaks: np.ndarray) -> float:
        return sum(compress(self._weights, peaks.tolist()))

    @cached_property
    def is_explained(self) -> np.ndarray:
        return np.asarray(~np.isnan(self._annotation.peak_errors))

    @cached_property
    def has_metal(self) -> np.ndarray:
        is_metal = [symbol in ADDUCT_METALS for symbol in self._annotation.peak_elements]
        return np.asarray(self.is_explained & self._annotation.peak_counts[:, is_metal].any(axis=1))

    def per_carbon(self, symbol: str) -> float:
        return self.formula[symbol] / max(self.formula["C"], 1)


# A model stores the signals' weights by these names.
ION_SIGNALS: dict[str, Callable[[_View], float]] = {
    "constant": lambda _: 1.0,
    # [M+H]+ or [M-H]- is what remains after a loss of NH3, formic acid, HCl or the second molecule.
    "has_protonated": lambda view: view.presence_at(view.protonated_mz),
    "protonated": lambda view: view.height_at(view.protonated_mz) ** 0.5,
    "has_monomer": lambda view: view.presence_at(view.monomer_mz),
    "monomer": lambda view: view.height_at(view.monomer_mz) ** 0.5,
    "has_adduct_alone": lambda view: view.presence_at(view.adduct_alone_mz),
    # A weakly bound ion loses its adduct, or its second molecule, before anything else.
    "above_protonated": lambda view: view.share_above(view.protonated_mz),
    "above_monomer": lambda view: view.share_above(view.monomer_mz),
    "with_metal": lambda view: view.share_of(view.has_metal),
    "without_metal": lambda view: view.share_of(view.is_explained & ~view.has_metal),
    "precursor_left": lambda view: (view.query.spectrum.precursor_peak or (0, 0))[1] ** 0.5,
    "water_loss": lambda view: view.presence_at(view.precursor_mz - _WATER),
    "ammonia_loss": lambda view: view.presence_at(view.precursor_mz - _AMMONIA),
    "mz": lambda view: math.log(view.query.precursor_mz / _TYPICAL_MZ),
    # Bases take a proton, and molecules rich in oxygen take other ions or lose water.
    "has_nitrogen": lambda view: float(view.formula["N"] > 0),
    "nitrogen": lambda view: min(4 * view.per_carbon("N"), 2),
    "oxygen": lambda view: min(2 * view.per_carbon("O"), 2),
    "hydrogen": lambda view: min(view.per_carbon("H"), 3) - 1.4,
}


def ion_signals(formula_ion: FormulaIon) -> dict[str, float]:
    """Return the value of each of `ION_SIGNALS` for the spectrum under this formula and ion."""
    view = _View(formula_ion)
    return {name: signal(view) for name, signal in ION_SIGNALS.items()}


def ion_evidence(formula_ion: FormulaIon, model: IonModel) -> float:
    """Return the log odds that the spectrum adds to the ion's prior, or 0 where the adduct is known."""
    if formula_ion.query.adduct_is_known or formula_ion.ion.adduct not in model.weights:
        return 0.0
    return model.evidence(formula_ion.ion.adduct, ion_signals(formula_ion))

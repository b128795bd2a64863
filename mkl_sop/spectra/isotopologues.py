"""Spectra of a precursor that was not the monoisotopic ion."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import Formula
from mkl_sop.spectra.annotation import Annotation, annotate
from mkl_sop.spectra.isotopes import CARBON_STEP, HALOGEN_STEP
from mkl_sop.spectra.peaks import Peaks

# The mass in Da that each element's heavy isotope adds. Of a formula's elements, the first here is used.
STEPS_OF_TWO = {"Br": 1.997953, "Cl": 1.997050, "S": 1.995796}
_PAIR_TOLERANCE = 0.002


@dataclass(frozen=True)
class Isotopologue:
    """The numbers of heavy isotopes in a precursor: 13C, and those that add 2 Da (37Cl, 81Br or 34S)."""

    carbons: int
    halogens: int

    @classmethod
    def heavier_by(cls, daltons: int) -> "Isotopologue":
        """Return the isotopologue of this nominal mass shift that has at most one 13C."""
        return cls(daltons % 2, daltons // 2)

    @property
    def daltons(self) -> int:
        """The nominal mass shift from the monoisotopic ion."""
        return self.carbons + 2 * self.halogens

    def mass_shift(self, halogen_step: float) -> float:
        """Return the exact mass shift in Da, where each heavy halogen adds `halogen_step`."""
        return self.carbons * CARBON_STEP + self.halogens * halogen_step


def halogen_step_of(formula: Formula) -> float:
    """Return the mass shift in Da of the formula's 81Br, else 37Cl, else 34S, or else `HALOGEN_STEP`."""
    return next((step for symbol, step in STEPS_OF_TWO.items() if formula[symbol]), HALOGEN_STEP)


def halogen_step_in(mz: np.ndarray) -> float:
    """Return the mass shift in Da of 37Cl or 81Br, whichever better fits the pairs of peaks 2 Da apart.

    Without such pairs, it is a value between the two. `mz` must be in ascending order.
    """
    above = mz[np.searchsorted(mz, mz + HALOGEN_STEP - _PAIR_TOLERANCE).clip(max=len(mz) - 1)] - mz
    spacings = above[np.abs(above - HALOGEN_STEP) < _PAIR_TOLERANCE]
    if not len(spacings):
        return HALOGEN_STEP
    return min(STEPS_OF_TWO["Br"], STEPS_OF_TWO["Cl"], key=lambda step: abs(step - np.median(spacings)))


def annotate_isotopologue(
    peaks: Peaks, formula: Formula, charge: int, adduct: Adduct, ppm: float, precursor: Isotopologue
) -> Annotation:
    """Annotate as `annotate` does, but each fragment may keep any of the precursor's heavy isotopes."""
    ion, step = adduct.ion_formula(formula), halogen_step_of(adduct.ion_formula(formula))
    best_mz, least_errors = peaks.mz.copy(), np.full(len(peaks), np.inf)
    for kept in product(range(precursor.carbons + 1), range(precursor.halogens + 1)):
        light = Isotopologue(*kept)
        mz = peaks.mz - light.mass_shift(step)
        annotation = annotate(Peaks(mz, peaks.intensity), formula, charge, adduct, ppm)
        own = annotation.peak_counts[:, np.isin(annotation.peak_elements, list(STEPS_OF_TWO))].sum(axis=1)
        lost = sum(ion[symbol] for symbol in STEPS_OF_TWO) - own
        errors = np.abs(annotation.peak_errors)
        is_better = (
            (errors < least_errors) & (own >= light.halogens) & (lost >= precursor.halogens - light.halogens)
        )
        best_mz[is_better], least_errors[is_better] = mz[is_better], errors[is_better]
    return annotate(Peaks(best_mz, peaks.intensity), formula, charge, adduct, ppm)

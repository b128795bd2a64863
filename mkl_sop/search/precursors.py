"""A feature's precursor, where its file leaves it out, rounds it, or gives a heavier isotopologue."""

import statistics
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.search.ions import Ion
from mkl_sop.search.query import Unrankable
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.isotopes import charge_from_spacing, is_rounded, precursor_tolerance
from mkl_sop.spectra.isotopologues import STEPS_OF_TWO, Isotopologue, halogen_step_in, halogen_step_of
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.support import limits
from mkl_sop.support.errors import ParseError

_MOST_HEAVY_DALTONS = 10


@dataclass(frozen=True)
class Precursor:
    """A feature's precursor, with a warning for each correction that was made to the file's value."""

    isolated_mz: float
    """The m/z of the ion that was fragmented."""
    mz: float
    """The m/z of the monoisotopic ion."""
    is_measured: bool = True
    isotopologue: Isotopologue | None = None
    warnings: tuple[FeatureWarning, ...] = ()

    def as_isotopologue(
        self, isotopologue: Isotopologue, monoisotopic_mz: float, witness: str
    ) -> "Precursor":
        """Return a copy that is a heavier isotopologue of the ion at `monoisotopic_mz`.

        `witness` names the evidence for the warning, such as "the isotope pattern".
        """
        text = (
            f"{witness} shows that m/z {self.isolated_mz:.4f} is the isotopologue M+{isotopologue.daltons}, "
            f"so it is ranked from {monoisotopic_mz:.4f}"
        )
        warnings = *self.warnings, FeatureWarning(WarningKind.ISOTOPOLOGUE, text)
        return replace(self, mz=round(monoisotopic_mz, 6), isotopologue=isotopologue, warnings=warnings)


def stated_precursor(feature: Feature) -> float | None:
    """Return the lower median of the precursor m/z values that a feature's spectra state, or `None`."""
    known = [block.spectrum.precursor_mz for block in feature.blocks if block.spectrum.precursor_mz]
    return statistics.median_low(known) if known else None


def settle_precursor(feature: Feature, settings: SearchSettings) -> Precursor:
    """Return a feature's precursor, or raise `Unrankable` if it has no usable one.

    A rounded m/z is replaced by its measured peak, and a heavier isotopologue is traced back to the
    monoisotopic ion. A missing m/z is computed from the stated formula and adduct.
    """
    if stated := stated_precursor(feature):
        precursor = _unrounded(feature, stated)
    elif not settings.ignore_formula and (implied := _implied_by_formula(feature)):
        text = "no precursor m/z, so it was computed from the formula and adduct"
        warning = FeatureWarning(WarningKind.COMPUTED_PRECURSOR, text)
        precursor = Precursor(implied, implied, is_measured=False, warnings=(warning,))
    else:
        raise Unrankable("no precursor m/z, as in an EI spectrum; for MS/MS, --precursor-mz gives one")
    if not 1 <= precursor.mz <= limits.PRECURSOR_MZ:
        raise Unrankable(f"the precursor m/z {precursor.mz:g} is outside 1 to {limits.PRECURSOR_MZ:,.0f}")
    return _monoisotopic(feature, precursor) if stated else precursor


def isotopologue_of_formula(
    precursor: Precursor, formula: Formula, ions: list[Ion], ppm: float
) -> Precursor | None:
    """Return the precursor as a heavier isotopologue of a stated formula, or `None` if it is none."""
    for ion in ions if precursor.isotopologue is None else ():
        ion_formula = ion.adduct.ion_formula(formula)
        most = min(2 * sum(ion_formula[symbol] for symbol in STEPS_OF_TWO) + 1, _MOST_HEAVY_DALTONS)
        for heavy in map(Isotopologue.heavier_by, range(1, most + 1)):
            light = precursor.mz - heavy.mass_shift(halogen_step_of(ion_formula)) / abs(ion.adduct.charge)
            if ion.reaches(formula, light, ppm):
                return precursor.as_isotopologue(heavy, light, "the formula")
    return None


def _unrounded(feature: Feature, stated: float) -> Precursor:
    """Return the stated precursor or, if that has at most two decimals, its peak in MS1 or else in MS2."""
    if is_rounded(stated):
        survey = Peaks(*np.array(feature.isotope_pattern).reshape(-1, 2).T)
        spectra = [Peaks(spectrum.mz, spectrum.intensity) for spectrum in feature.spectra]
        for witness, peaks in [
            ("the survey scan", survey),
            *(("its peak in MS2", peaks) for peaks in spectra),
        ]:
            peak = peaks.strongest_near(stated, precursor_tolerance(stated))
            if peak and not is_rounded(peak[0]):
                text = f"the precursor m/z {stated:g} is rounded, so {peak[0]:.4f} is taken from {witness}"
                return Precursor(
                    peak[0], peak[0], warnings=(FeatureWarning(WarningKind.CORRECTED_PRECURSOR, text),)
                )
    return Precursor(stated, stated)


def _monoisotopic(feature: Feature, precursor: Precursor) -> Precursor:
    """Return the precursor as an isotopologue if MS1 or an adduct such as [M+H+2i]+ shows that it is one."""
    pattern = feature.isotope_pattern
    if pattern and charge_from_spacing(pattern) in (1, None):
        daltons = round(precursor.mz - pattern[0][0])
        if 0 < daltons <= _MOST_HEAVY_DALTONS:
            return precursor.as_isotopologue(
                Isotopologue.heavier_by(daltons), pattern[0][0], "the isotope pattern"
            )
    if block := next((block for block in feature.blocks if block.heavy_isotopes), None):
        heavy = Isotopologue.heavier_by(block.heavy_isotopes)
        charge = abs(parse_adduct(block.spectrum.adduct).charge) if block.spectrum.adduct else 1
        shift = heavy.mass_shift(halogen_step_in(block.spectrum.mz)) / charge
        if precursor.mz - shift >= 1:
            return precursor.as_isotopologue(heavy, precursor.mz - shift, "the adduct")
    return precursor


def _implied_by_formula(feature: Feature) -> float | None:
    for spectrum in feature.spectra:
        if spectrum.formula and spectrum.adduct and "?" not in spectrum.adduct:
            with suppress(ParseError):
                return parse_adduct(spectrum.adduct).mz(parse_formula(spectrum.formula).mass)
    return None

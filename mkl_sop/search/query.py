"""A feature as a query: its precursor, its possible ions and its peaks, or why it cannot be ranked."""

import statistics
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from typing import TypeVar

import numpy as np

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.structures import Structure
from mkl_sop.search.ions import Ion, default_ions, stated_ions
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.warnings import FeatureWarning, WarningKind
from mkl_sop.spectra.cleaning import NO_PEAKS, Peaks, fragment_peaks, pool, precursor_peak
from mkl_sop.spectra.isotopes import Pattern, charge_from_spacing
from mkl_sop.spectra.spectrum import Feature, polarity_of, sign_of
from mkl_sop.support import limits
from mkl_sop.support.errors import ParseError

T = TypeVar("T")
# With fewer peaks than this, round m/z values may be chance.
_PEAKS_TO_JUDGE_RESOLUTION = 2


class Unrankable(Exception):
    """The feature gets this reason in place of candidates."""


@dataclass(frozen=True)
class Query:
    precursor_mz: float
    peaks: Peaks
    ions: list[Ion]
    _: KW_ONLY
    feature_id: str = ""
    formula: Formula | None = None
    """A stated formula, which limits the candidates."""
    adduct_is_known: bool = True
    precursor_peak: tuple[float, float] | None = None
    """Its m/z and relative height in the MS2 spectra."""
    isotopes: Pattern = ()
    precursor_is_measured: bool = False
    """In a benchmark or a library, `precursor_mz` may have been computed from the answer."""
    warnings: tuple[FeatureWarning, ...] = ()

    @property
    def measured_mz(self) -> float | None:
        if self.precursor_peak:
            return self.precursor_peak[0]
        return self.precursor_mz if self.precursor_is_measured else None

    def admits(self, structure: Structure) -> bool:
        return self.formula is None or structure.has_formula(self.formula)

    def without_peaks(self) -> "Query":
        """The query as the no-peaks control sees it."""
        return replace(self, peaks=NO_PEAKS, precursor_peak=None)


def first_known(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def precursor_of(feature: Feature) -> float | None:
    known = [block.spectrum.precursor_mz for block in feature.blocks if block.spectrum.precursor_mz]
    return statistics.median_low(known) if known else None


def build_query(feature: Feature, model_signs: Collection[int], settings: SearchSettings) -> Query:
    """Turn a feature into a query for a model of these polarities, or raise `Unrankable`."""
    warnings: list[FeatureWarning] = []
    precursor = stated_precursor = precursor_of(feature)
    if precursor is None and not settings.ignore_formula and (precursor := _implied_precursor(feature)):
        text = "no precursor m/z, so it was computed from the formula and adduct"
        warnings.append(FeatureWarning(WarningKind.COMPUTED_PRECURSOR, text))
    precursor = _checked_precursor(feature, precursor)
    ions, adduct_is_known = _ions(feature, model_signs, warnings)
    charge = max(abs(ion.adduct.charge) for ion in ions)
    spectra = [Peaks(spectrum.mz, spectrum.intensity) for spectrum in feature.spectra]
    peaks = pool([fragment_peaks(spectrum, precursor, charge) for spectrum in spectra])
    if not len(peaks):
        text = "no fragment peaks, so only mass and element counts rank"
        warnings.append(FeatureWarning(WarningKind.NO_FRAGMENTS, text))
    elif len(peaks) > _PEAKS_TO_JUDGE_RESOLUTION and _are_round(peaks.mz, 2):
        text = "m/z values have only two decimals, which is low resolution for formulas"
        warnings.append(FeatureWarning(WarningKind.ROUNDED_PEAKS, text))
    formula = None if settings.ignore_formula else _formula(feature, ions, precursor, settings.ppm, warnings)
    return Query(
        precursor,
        peaks,
        ions,
        feature_id=feature.id,
        formula=formula,
        adduct_is_known=adduct_is_known,
        precursor_peak=precursor_peak(spectra, precursor),
        isotopes=feature.isotope_pattern,
        precursor_is_measured=stated_precursor is not None,
        warnings=tuple(warnings),
    )


def _implied_precursor(feature: Feature) -> float | None:
    for spectrum in feature.spectra:
        if spectrum.formula and spectrum.adduct and "?" not in spectrum.adduct:
            with suppress(ParseError):
                return parse_adduct(spectrum.adduct).mz(parse_formula(spectrum.formula).mass)
    return None


def _checked_precursor(feature: Feature, precursor: float | None) -> float:
    if not feature.spectra:
        raise Unrankable("no MS2 spectrum, only MS1")
    mz = np.concatenate([spectrum.mz[spectrum.intensity > 0] for spectrum in feature.spectra])
    if not len(mz):
        raise Unrankable("no peaks")
    if problem := first_known(block.problem or block.adduct_problem for block in feature.blocks):
        raise Unrankable(problem)
    if precursor is None:
        raise Unrankable("no precursor m/z, as in an EI spectrum; for MS/MS, --precursor-mz gives one")
    if not 1 <= precursor <= limits.PRECURSOR_MZ:
        raise Unrankable(f"the precursor m/z {precursor:g} is outside 1 to {limits.PRECURSOR_MZ:,.0f}")
    if _are_round(mz if len(mz) >= _PEAKS_TO_JUDGE_RESOLUTION else np.append(mz, precursor), 1):
        raise Unrankable("unit-resolution peaks: formulas need accurate m/z values")
    return precursor


def _are_round(mz: np.ndarray, decimals: int) -> bool:
    return bool(np.all(np.abs(mz - np.round(mz, decimals)) < 2e-5))


def _ions(
    feature: Feature, model_signs: Collection[int], warnings: list[FeatureWarning]
) -> tuple[list[Ion], bool]:
    """The ions to try, and whether the file states the adduct."""
    sign = sign_of(first_known(spectrum.polarity for spectrum in feature.spectra))
    adduct: Adduct | None = None
    if text := first_known(spectrum.adduct for spectrum in feature.spectra):
        adduct = parse_adduct(text, sign)
        sign = adduct.sign
    if sign is not None and sign not in model_signs:
        raise Unrankable(f"the model was not trained on {polarity_of(sign)} ions")
    if adduct and adduct.change is not None:
        return stated_ions(adduct), True
    signs = [sign] if sign else list(model_signs)
    if sign is None:
        tried = " and ".join(map(polarity_of, signs))
        text = f"polarity unknown, so {tried} ions were tried (--ion-mode sets it)"
        warnings.append(FeatureWarning(WarningKind.UNKNOWN_POLARITY, text))
    text = "adduct unknown, so the usual ones were tried (--adduct sets it)"
    warnings.append(FeatureWarning(WarningKind.UNKNOWN_ADDUCT, text))
    stated = first_known(spectrum.charge for spectrum in feature.spectra) or (
        abs(adduct.charge) if adduct else 1
    )
    charges = [1]
    if stated > 1:
        spaced = charge_from_spacing(feature.isotope_pattern)
        charges = [spaced] if spaced else [1, stated]
        if not spaced:
            text = f"charge {stated} is stated without isotopes, so 1 was tried too"
            warnings.append(FeatureWarning(WarningKind.DOUBTFUL_CHARGE, text))
        elif spaced != stated:
            text = f"charge {stated} is stated, but the isotope spacing shows {spaced}"
            warnings.append(FeatureWarning(WarningKind.DOUBTFUL_CHARGE, text))
    return default_ions(signs, charges), False


def _formula(
    feature: Feature, ions: list[Ion], precursor: float, ppm: float, warnings: list[FeatureWarning]
) -> Formula | None:
    text = first_known(spectrum.formula for spectrum in feature.spectra)
    if text is None:
        return None
    try:
        formula = parse_formula(text)
    except ParseError as error:
        text = f"{error}, so it is ignored"
        warnings.append(FeatureWarning(WarningKind.IGNORED_FORMULA, text))
        return None
    if any(ion.reaches(formula, precursor, ppm) for ion in ions):
        return formula
    text = f"the formula {formula} contradicts the precursor, so it is ignored"
    warnings.append(FeatureWarning(WarningKind.IGNORED_FORMULA, text))
    return None

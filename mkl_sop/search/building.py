"""From a feature to its query, or to the reason why it cannot be ranked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.search.ion_choice import choose_ions
from mkl_sop.search.ions import Ion, IonOdds
from mkl_sop.search.precursors import Precursor, isotopologue_of_formula, settle_precursor, stated_precursor
from mkl_sop.search.query import Query, Unrankable, first_known
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.cleaning import CleanSpectrum, clean_spectrum, pool_spectra
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.support.errors import ParseError

# With fewer peaks than this, m/z values may be round by chance.
_PEAKS_TO_JUDGE_RESOLUTION = 2


def build_query(
    feature: Feature, ion_odds: IonOdds, named_adducts: Sequence[Adduct], settings: SearchSettings
) -> Query:
    """Turn a feature into a query for a model that tries these ions, or raise `Unrankable`."""
    measured_mz = _checked_peaks(feature)
    precursor = settle_precursor(feature, settings)
    if _are_round(
        measured_mz
        if len(measured_mz) >= _PEAKS_TO_JUDGE_RESOLUTION
        else np.append(measured_mz, precursor.mz),
        1,
    ):
        raise Unrankable("unit-resolution peaks: formulas need accurate m/z values")
    choice = choose_ions(feature, ion_odds, named_adducts, settings)
    formula, precursor, of_formula = _stated_formula(feature, choice.ions, precursor, settings)
    spectrum = _cleaned(feature, precursor, choice.ions)
    of_reader = dict.fromkeys(warning for block in feature.blocks for warning in block.warnings)
    query = Query(
        precursor.mz,
        settings.ppm_at(precursor.mz),
        spectrum,
        choice.ions,
        feature_id=feature.id,
        formula=formula,
        elements=None if settings.elements is None else frozenset(settings.elements),
        adduct_is_known=choice.is_known,
        isotopes=feature.isotope_pattern,
        isotopologue=precursor.isotopologue,
        precursor_is_measured=precursor.is_measured,
        expected_ppm=settings.expected_ppm,
        retention_time=feature.retention_time,
        warnings=(
            *of_reader,
            *precursor.warnings,
            *choice.warnings,
            *_doubts_about(spectrum.fragments),
            *of_formula,
        ),
    )
    singles = [ion for ion in choice.ions if abs(ion.adduct.charge) == 1]
    if 0 < len(singles) < len(choice.ions):
        return replace(
            query, singly_charged=replace(query, spectrum=_cleaned(feature, precursor, singles), ions=singles)
        )
    return query


def query_without_peaks(
    feature: Feature, ion_odds: IonOdds, named_adducts: Sequence[Adduct], settings: SearchSettings
) -> Query:
    """Return a query for a feature that cannot be ranked, but may still be an ion of one that can."""
    mz = stated_precursor(feature) or 1.0
    query = Query(mz, settings.ppm_at(mz), CleanSpectrum(), [])
    with suppress(Unrankable):
        as_spectra = replace(feature, blocks=[replace(block, ms_level=2) for block in feature.blocks])
        choice = choose_ions(as_spectra, ion_odds, named_adducts, settings)
        query = replace(query, ions=choice.ions, adduct_is_known=choice.is_known)
    return query


def _checked_peaks(feature: Feature) -> np.ndarray:
    """The m/z values of all the feature's peaks, if it has any and its reader found no fault."""
    if not feature.spectra:
        raise Unrankable(f"no MS2 spectrum{', only MS1' * bool(len(feature.blocks[0].spectrum.mz))}")
    mz = np.concatenate([spectrum.mz[spectrum.intensity > 0] for spectrum in feature.spectra])
    if not len(mz):
        raise Unrankable("no peaks")
    if problem := first_known(block.problem for block in feature.blocks):
        raise Unrankable(problem)
    return mz


def _cleaned(feature: Feature, precursor: Precursor, ions: list[Ion]) -> CleanSpectrum:
    charge = max(abs(ion.adduct.charge) for ion in ions)
    # Of a heavy precursor, a fragment's lightest peak need not be its monoisotopic one.
    mark_isotopes = precursor.isotopologue is None
    measured = (Peaks(spectrum.mz, spectrum.intensity) for spectrum in feature.spectra)
    return pool_spectra(
        [
            clean_spectrum(peaks, precursor.isolated_mz, charge, mark_isotopes=mark_isotopes)
            for peaks in measured
        ]
    )


def _doubts_about(fragments: Peaks) -> list[FeatureWarning]:
    if not len(fragments):
        return [
            FeatureWarning(
                WarningKind.NO_FRAGMENTS, "no fragment peaks, so only mass and element counts rank"
            )
        ]
    if len(fragments) > _PEAKS_TO_JUDGE_RESOLUTION and _are_round(fragments.mz, 2):
        text = "m/z values have only two decimals, which is low resolution for formulas"
        return [FeatureWarning(WarningKind.ROUNDED_PEAKS, text)]
    return []


def _are_round(mz: np.ndarray, decimals: int) -> bool:
    return bool(np.all(np.abs(mz - np.round(mz, decimals)) < 2e-5))


def _stated_formula(
    feature: Feature, ions: list[Ion], precursor: Precursor, settings: SearchSettings
) -> tuple[Formula | None, Precursor, list[FeatureWarning]]:
    """Return the formula that limits the candidates, the precursor as it explains it, and warnings.

    A stated formula is ignored if it is unreadable, has elements that are not allowed, or contradicts the
    precursor.
    """
    text = first_known(spectrum.formula for spectrum in feature.spectra)
    if text is None or settings.ignore_formula:
        return None, precursor, []

    def ignored(cause: str) -> tuple[None, Precursor, list[FeatureWarning]]:
        return None, precursor, [FeatureWarning(WarningKind.IGNORED_FORMULA, f"{cause}, so it is ignored")]

    try:
        formula = parse_formula(text)
    except ParseError as error:
        return ignored(str(error))
    if settings.elements and any(symbol not in settings.elements for symbol, _ in formula.atoms):
        return ignored(f"the formula {formula} has other elements than --elements allows")
    ppm = settings.ppm_at(precursor.mz)
    if not any(ion.reaches(formula, precursor.mz, ppm) for ion in ions):
        if (heavier := isotopologue_of_formula(precursor, formula, ions, ppm)) is None:
            return ignored(f"the formula {formula} contradicts the precursor")
        precursor = heavier
    limit = f"only the stated formula {formula} is ranked (--ignore-formula ranks all)"
    return formula, precursor, [FeatureWarning(WarningKind.STATED_FORMULA, limit)]

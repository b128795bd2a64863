"""A precursor's isotope pattern, and the charge that its spacing shows."""

from typing import Any

from mkl_sop.spectra.peaks import Peaks, sum_repeats

Pattern = tuple[tuple[float, float], ...]
CARBON_STEP = 1.003355
# Between those of 37Cl and 81Br. That of 34S is close too.
HALOGEN_STEP = 1.9975
# Wide enough for the steps of 15N, 34S and 37Cl too.
_STEP_TOLERANCE = 0.012
LONGEST_PATTERN = 5
# A rounded m/z that was stored in single precision may be off by this much.
_ROUND = 4e-5
# An organic ion's first isotope peak is about this share of the monoisotopic one, for each dalton.
_FIRST_ISOTOPE_SHARE = 0.0005


def most_carbon_13(mz: Any) -> Any:
    """Return the greatest plausible ratio of the M+1 to the monoisotopic peak of a singly charged ion."""
    return 1.25 * 0.0108 * mz / 12 + 0.01


def precursor_tolerance(precursor_mz: float) -> float:
    """Return how far in Da a peak may lie from a stated precursor: further if that was rounded or cut off."""
    is_round = (abs(precursor_mz - round(precursor_mz, decimals)) < _ROUND for decimals in range(3))
    rounding = next((reach for reach, found in zip((0.5, 0.1, 0.01), is_round, strict=True) if found), 0)
    return max(0.005, precursor_mz * 20e-6, rounding)


def is_rounded(precursor_mz: float) -> bool:
    """Return whether the m/z has at most two decimals."""
    return abs(precursor_mz - round(precursor_mz, 2)) < _ROUND


def isotope_pattern(survey: Peaks, precursor_mz: float) -> Pattern:
    """Return the m/z and intensity of the precursor's isotopologues in a survey scan, or () if it is absent.

    The pattern starts at the monoisotopic peak, which may be lighter than the stated precursor.
    """
    survey = sum_repeats(survey)
    first = survey.strongest_near(precursor_mz, precursor_tolerance(precursor_mz))
    if first is None:
        return ()
    while lighter := _lighter_isotopologue(survey, *first):
        first = lighter
    for charge in (3, 2, 1):
        pattern = [first]
        while len(pattern) < LONGEST_PATTERN and (
            peak := survey.strongest_near(pattern[-1][0] + CARBON_STEP / charge, _STEP_TOLERANCE / charge)
        ):
            pattern.append(peak)
        expected = first[1] * first[0] * charge * _FIRST_ISOTOPE_SHARE
        # In a busy scan some peak is often half a step away, but rarely one of the right height.
        if charge > 1 and len(pattern) > 1 and expected / 3 < pattern[1][1] < expected * 3:
            break
    return tuple(pattern)


def _lighter_isotopologue(survey: Peaks, mz: float, height: float) -> tuple[float, float] | None:
    """Return a peak of which this one has the m/z and height to be the 13C, 37Cl or 81Br form, or `None`."""
    tolerance = max(0.002, mz * 6e-6)
    carbon = survey.strongest_near(mz - CARBON_STEP, tolerance)
    if carbon and mz * _FIRST_ISOTOPE_SHARE / 3 < height / carbon[1] < most_carbon_13(mz):
        return carbon
    halogen = survey.strongest_near(mz - HALOGEN_STEP, tolerance)
    # A stray peak would have no 13C peak of its own.
    if (
        halogen
        and 0.1 < height / halogen[1] < 6.5
        and survey.strongest_near(halogen[0] + CARBON_STEP, 2 * tolerance)
    ):
        return halogen
    return None


def charge_from_spacing(pattern: Pattern) -> int | None:
    """Return the unsigned charge that the spacing of the first two isotope peaks shows, or `None`."""
    if len(pattern) < 2 or pattern[1][0] <= pattern[0][0]:
        return None
    return round(CARBON_STEP / (pattern[1][0] - pattern[0][0])) or None

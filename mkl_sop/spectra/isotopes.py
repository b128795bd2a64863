"""A precursor's isotope pattern, and the charge that its spacing shows."""

import numpy as np

from mkl_sop.spectra.cleaning import Peaks

Pattern = tuple[tuple[float, float], ...]
_CARBON_13_STEP = 1.003355
# Wide enough for the steps of 15N, 34S and 37Cl too.
_STEP_TOLERANCE = 0.012
_LONGEST_PATTERN = 5
# An organic ion's first isotope peak is about this share of the monoisotopic one, for each dalton.
_FIRST_ISOTOPE_SHARE = 0.0005


def isotope_pattern(survey: Peaks, precursor_mz: float) -> Pattern:
    first = _strongest_near(survey, precursor_mz, max(0.005, precursor_mz * 20e-6))
    if first is None:
        return ()
    for charge in (3, 2, 1):
        pattern = [first]
        while len(pattern) < _LONGEST_PATTERN and (
            peak := _strongest_near(
                survey, pattern[-1][0] + _CARBON_13_STEP / charge, _STEP_TOLERANCE / charge
            )
        ):
            pattern.append(peak)
        expected = first[1] * first[0] * charge * _FIRST_ISOTOPE_SHARE
        # In a busy scan some peak is often half a step away, but rarely one of the right height.
        if charge > 1 and len(pattern) > 1 and expected / 3 < pattern[1][1] < expected * 3:
            break
    return tuple(pattern)


def charge_from_spacing(pattern: Pattern) -> int | None:
    if len(pattern) < 2 or pattern[1][0] <= pattern[0][0]:
        return None
    return round(_CARBON_13_STEP / (pattern[1][0] - pattern[0][0])) or None


def _strongest_near(peaks: Peaks, mz: float, tolerance: float) -> tuple[float, float] | None:
    near = peaks.select((np.abs(peaks.mz - mz) <= tolerance) & (peaks.intensity > 0)).strongest(1)
    return (float(near.mz[0]), float(near.intensity[0])) if len(near) else None

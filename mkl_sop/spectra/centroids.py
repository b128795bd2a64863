"""Profile scans reduced to one point a peak."""

import numpy as np

from mkl_sop.spectra.peaks import Peaks

# Points further apart than this are not on one peak of a high-resolution instrument.
_GAP_DA, _GAP_PPM = 0.015, 40.0
_POINTS_TO_JUDGE = 200


def looks_like_profile(peaks: Peaks) -> bool:
    """Return whether the points look like a profile scan: they are many, and most have a close neighbour.

    This is for formats that do not state whether a spectrum is centroided.
    """
    return len(peaks) >= _POINTS_TO_JUDGE and bool(np.mean(~_gaps(peaks.mz)) > 0.8)


def centroid(peaks: Peaks) -> Peaks:
    """Return one peak for each local maximum of a profile scan, whose points are in order of m/z.

    The peak has the maximum's height, at the weighted mean m/z of its points above half of that height.
    """
    if not len(peaks):
        return peaks
    mz, intensity = peaks.mz, peaks.intensity
    starts_hill = np.concatenate([[True], _gaps(mz)])
    slopes = np.diff(intensity)
    is_valley = (slopes[:-1] <= 0) & (slopes[1:] > 0) & ~starts_hill[1:-1]
    starts_hill[2:] |= is_valley
    hill = np.cumsum(starts_hill) - 1
    heights = np.maximum.reduceat(intensity, np.flatnonzero(starts_hill))
    weights = np.where(intensity >= heights[hill] / 2, intensity, 0)
    real = heights > 0
    return Peaks(np.bincount(hill, weights * mz)[real] / np.bincount(hill, weights)[real], heights[real])


def _gaps(mz: np.ndarray) -> np.ndarray:
    return np.asarray(np.diff(mz) > np.maximum(_GAP_DA, mz[1:] * _GAP_PPM * 1e-6))

"""Entropy similarity (Li et al., Nat. Methods 18, 2021), also with a precursor shift for analogues."""

import math

import numpy as np

from mkl_sop.spectra.peaks import Peaks, sum_repeats
from mkl_sop.support.arrays import Floats
from mkl_sop.support.compiled import compiled

# Wide enough for a reference from a TOF instrument.
TOLERANCE_DA = 0.01
_LEAST_INTENSITY = 0.01
# A spectrum of lower entropy has few strong peaks, so its weak ones are given more weight.
_FULL_ENTROPY = 3.0


def weighted(fragments: Peaks) -> Peaks:
    """Return fragment peaks as they are compared: `thinned`, and with entropy weights as intensities."""
    if not len(fragments):
        return fragments
    peaks = thinned(fragments)
    return Peaks(peaks.mz, entropy_weights(peaks.intensity))


def thinned(fragments: Peaks) -> Peaks:
    """Return the peaks with close neighbours summed, and without those below 1% of the base peak.

    The remaining peaks are too far apart for two of them to match one peak of another spectrum.
    """
    peaks = sum_repeats(fragments, 2 * TOLERANCE_DA)
    return peaks.select(peaks.intensity >= _LEAST_INTENSITY * peaks.intensity.max(initial=0))


def entropy_weights(intensity: Floats) -> Floats:
    """Return the peaks' weights, which add up to one. In a spectrum of low entropy, weak peaks gain."""
    shares = intensity / intensity.sum()
    if (entropy := -shares @ np.log(shares)) < _FULL_ENTROPY:
        shares = shares ** (0.25 + 0.25 * entropy)
    return np.asarray(shares / shares.sum())


@compiled
def pair_similarity(first: float, second: float) -> float:
    """Return what two matching peaks of these weights add to the similarity."""
    both = first + second
    return (both * math.log(both) - first * math.log(first) - second * math.log(second)) / math.log(4)


@compiled
def entropy_similarity(
    mz: Floats, weights: Floats, other_mz: Floats, other_weights: Floats, shift: float
) -> tuple[float, int]:
    """Return the similarity of two `weighted` spectra, from 0 to 1, and how many peaks match.

    A peak that finds no partner at its own m/z may match one that lies `shift` lower in the other spectrum.
    """
    is_used, other_is_used = np.zeros(len(mz), np.bool_), np.zeros(len(other_mz), np.bool_)
    similarity = 0.0
    for offset in (0.0, shift):
        other = 0
        for peak in range(len(mz)):
            while other < len(other_mz) and other_mz[other] + offset < mz[peak] - TOLERANCE_DA:
                other += 1
            is_near = other < len(other_mz) and other_mz[other] + offset <= mz[peak] + TOLERANCE_DA
            if is_near and not is_used[peak] and not other_is_used[other]:
                is_used[peak] = other_is_used[other] = True
                similarity += pair_similarity(weights[peak], other_weights[other])
    return min(similarity, 1.0), int(is_used.sum())

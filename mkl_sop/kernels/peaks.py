"""The probability product kernel (Heinonen et al., Bioinformatics 28, 2012), as a feature map.

Each peak, and each loss from the precursor, is a Gaussian in m/z and √intensity. Two of them have the
product exp(−Δm²/4σ_m² − Δs²/4σ_s²). Samples on a grid give its first factor, and a Taylor series its second.
"""

import math

import numpy as np

from mkl_sop.kernels.vectors import SparseVector, summed
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats
from mkl_sop.support.compiled import compiled

MZ_SIGMA = 0.003
HEIGHT_SIGMA = 0.35
MOST_PEAKS = 60
# With this step, reach and number of terms, a product is within 5e-4 of the exact one.
_GRID_STEP = MZ_SIGMA
_REACH = np.arange(-3, 5)
_TERMS = np.arange(6)
_TERM_SCALES = np.array([math.factorial(term) ** -0.5 for term in _TERMS])


def peak_gaussians(fragments: Fragments) -> SparseVector:
    """Return the kernel's features for a spectrum's strongest peaks and their losses from the precursor.

    Peaks without a formula count too.
    """
    mz, loss, intensity = fragments.peaks.T
    (peak_keys, peak_values), (loss_keys, loss_values) = (
        _sampled(*distinct_peaks(places, intensity)) for places in (mz, loss)
    )
    return summed(np.append(2 * peak_keys, 2 * loss_keys + 1), np.append(peak_values, loss_values))


def distinct_peaks(places: Floats, intensity: Floats) -> tuple[Floats, Floats]:
    """Return the m/z (or loss) and intensity of up to `MOST_PEAKS` distinct peaks, strongest first.

    Merged spectra repeat their peaks, so a peak within 2 × `MZ_SIGMA` of a stronger kept one is dropped.
    """
    order = np.lexsort((places, -intensity))
    kept = order[_first_of_clusters(places[order])]
    return places[kept], intensity[kept]


@compiled
def _first_of_clusters(places: Floats) -> np.ndarray:
    kept, count = np.empty(MOST_PEAKS, np.int64), 0
    for index, place in enumerate(places):
        is_new = count < MOST_PEAKS
        for earlier in kept[:count]:
            is_new &= abs(places[earlier] - place) > 2 * MZ_SIGMA
        if is_new:
            kept[count] = index
            count += 1
    return kept[:count]


def _sampled(places: Floats, intensity: Floats) -> SparseVector:
    points = np.floor(places / _GRID_STEP).astype(np.int64)[:, None] + _REACH
    along_mz = np.exp(-(((points * _GRID_STEP - places[:, None]) / MZ_SIGMA) ** 2) / 2)
    heights = (np.sqrt(intensity)[:, None] - 0.5) / (math.sqrt(2) * HEIGHT_SIGMA)
    along_height = np.exp(-(heights**2) / 2) * heights**_TERMS * _TERM_SCALES
    keys = points[:, :, None] * len(_TERMS) + _TERMS
    return keys.ravel(), (along_mz[:, :, None] * along_height[:, None, :]).ravel()

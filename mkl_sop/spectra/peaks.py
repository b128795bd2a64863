"""Lists of peaks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mkl_sop.support.arrays import Floats

PEAKS_PER_FEATURE = 600
# No instrument resolves peaks this close, so they are one ion, as in each bin of ion mobility.
_SAME_ION_DA, _SAME_ION_PPM = 0.0015, 8.0


@dataclass(frozen=True, eq=False)
class Peaks:
    """The m/z values and intensities of a spectrum, as two arrays of shape (peaks,)."""

    mz: Floats
    intensity: Floats

    def __len__(self) -> int:
        return len(self.mz)

    def select(self, which: np.ndarray) -> "Peaks":
        """Return the peaks that a boolean mask or an array of indices picks."""
        return Peaks(self.mz[which], self.intensity[which])

    def strongest(self, count: int) -> "Peaks":
        """Return the `count` most intense peaks, in their present order."""
        return self.select(np.sort(np.argsort(-self.intensity, kind="stable")[:count]))

    def strongest_near(self, mz: float, tolerance: float) -> tuple[float, float] | None:
        """Return the m/z and intensity of the strongest peak within `tolerance` Da of `mz`, or `None`."""
        near = self.select((np.abs(self.mz - mz) <= tolerance) & (self.intensity > 0)).strongest(1)
        return (float(near.mz[0]), float(near.intensity[0])) if len(near) else None


NO_PEAKS = Peaks(np.empty(0), np.empty(0))


def distinct(peaks: Peaks, tolerances: Floats) -> np.ndarray:
    """Return the indices of the peaks that have no stronger peak within their tolerance, in Da."""
    strength = np.argsort(np.argsort(peaks.intensity, kind="stable"))
    is_near = np.abs(peaks.mz[:, None] - peaks.mz) <= tolerances[:, None]
    return np.flatnonzero(~(is_near & (strength > strength[:, None])).any(axis=1))


def pool(spectra: Sequence[Peaks]) -> Peaks:
    """Return the strongest `PEAKS_PER_FEATURE` peaks of all the spectra, in order of m/z.

    Peaks of the same ion are not merged here, but later, once they have formulas.
    """
    mz = np.concatenate([peaks.mz for peaks in spectra])
    intensity = np.concatenate([peaks.intensity for peaks in spectra])
    return Peaks(mz, intensity).select(np.argsort(mz, kind="stable")).strongest(PEAKS_PER_FEATURE)


def sum_repeats(peaks: Peaks, within_da: float = _SAME_ION_DA) -> Peaks:
    """Sum each run of nearly equal m/z values into one peak, at their intensity-weighted mean.

    `peaks` must be in order of m/z.
    """
    is_apart = np.diff(peaks.mz) > np.maximum(within_da, peaks.mz[1:] * _SAME_ION_PPM * 1e-6)
    if is_apart.all():
        return peaks
    starts = np.flatnonzero(np.append(True, is_apart))
    heights = np.add.reduceat(peaks.intensity, starts)
    moments = np.add.reduceat(peaks.intensity * peaks.mz, starts)
    return Peaks(moments[heights > 0] / heights[heights > 0], heights[heights > 0])

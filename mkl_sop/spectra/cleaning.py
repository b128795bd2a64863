"""The cleaning of measured peaks, which is the same for library spectra and for queries.

The steps are these:

- Repeated m/z values, as from bins of ion mobility, are summed.
- Side lobes, the weak artefacts of the Fourier transform around a strong peak, are dropped.
- A peak one 13C above another is set aside as an isotope peak, if its height allows. Where two of those show
  a wide isolation window, so are 37Cl and 81Br peaks.
- Peaks with a mass defect that no ion can have show the noise floor. If there are enough of them, they and
  the peaks below that floor are dropped, but none above 5% of the base peak.

The strongest `PEAKS_PER_SPECTRUM` fragments remain.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mkl_sop.spectra.isotopes import CARBON_STEP, HALOGEN_STEP, most_carbon_13
from mkl_sop.spectra.peaks import NO_PEAKS, Peaks, pool, sum_repeats
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.compiled import bisected, compiled
from mkl_sop.support.text import counted

PEAKS_PER_SPECTRUM = 100
REPEATED, SIDE_LOBES, ISOTOPES, NOISE = "repeated", "side_lobes", "isotopes", "noise"
CLEANING_STEPS = {
    REPEATED: "repeated m/z values",
    SIDE_LOBES: "side lobes",
    ISOTOPES: "isotope peaks",
    NOISE: "noise peaks",
}
# The lightest loss is a hydrogen atom, so nothing this close to the precursor is a fragment.
_PRECURSOR_MARGIN = 0.5
_PRECURSOR_REACH = 0.02
# Side lobes come as a group of weak peaks around a strong one. A lone weak peak must be closer and weaker.
_LOBES_REACH, _LOBES_HEIGHT, _LEAST_LOBES = 0.15, 0.04, 4
_LONE_LOBE_REACH, _LONE_LOBE_HEIGHT = 0.01, 0.02
# Half-way from the step of 13C to that of a hydrogen atom.
_ISOTOPE_TOLERANCE = 0.0022
# Up to four bromine atoms.
_MOST_HALOGEN_RATIO = 4.2
# The mass defect per dalton lies between that of iron and that of an alkyl chain.
_LEAST_DEFECT, _MOST_DEFECT, _DEFECT_MARGIN = -0.0012, 0.00125, 0.03
_LEAST_NOISE_PEAKS = 3
_NOISE_FACTOR = 1.5
# Relative to the base peak. Stronger peaks without a formula are kept, so that they still lower the fit.
_HIGHEST_NOISE = 0.05


@dataclass(frozen=True, eq=False)
class CleanSpectrum:
    """A spectrum's fragment peaks after cleaning, with intensities relative to the base peak."""

    fragments: Peaks = NO_PEAKS
    precursor_peak: tuple[float, float] | None = None
    """The m/z and intensity of what is left of the precursor."""
    isotope_peaks: Sequence[tuple[float, float, float]] = ()
    """The m/z and intensity of each isotope peak that was set aside, and the m/z of its monoisotopic peak."""
    removed: Counter[str] = field(default_factory=Counter)
    """How many peaks each cleaning step removed."""


def clean_spectrum(
    measured: Peaks, precursor_mz: float, charge: int, *, mark_isotopes: bool = True
) -> CleanSpectrum:
    """Sum repeated m/z values, drop side lobes and noise, set isotope peaks aside, and keep the fragments."""
    measured = measured.select(measured.intensity > 0)
    peaks = sum_repeats(measured)
    is_in_range = peaks.mz < precursor_mz * abs(charge) + _PRECURSOR_MARGIN
    if not is_in_range.any():
        return CleanSpectrum()
    peaks = Peaks(peaks.mz, peaks.intensity / peaks.intensity[is_in_range].max())
    is_fragment = is_in_range & (np.abs(peaks.mz - precursor_mz) > _PRECURSOR_MARGIN) & (peaks.intensity > 0)
    is_lobe = _side_lobes(peaks.mz, peaks.intensity)
    monoisotopic: Integers = np.arange(len(peaks))
    if mark_isotopes:
        monoisotopic = _monoisotopic_peaks(
            peaks.mz, np.where(is_lobe, 0, peaks.intensity), most_carbon_13(peaks.mz)
        )
    is_isotope = monoisotopic != np.arange(len(peaks))
    is_noise = ~is_lobe & ~is_isotope & _is_noise(peaks, ~is_lobe)
    steps = {SIDE_LOBES: is_lobe, ISOTOPES: is_isotope, NOISE: is_noise}
    removed = Counter({step: int((taken & is_fragment).sum()) for step, taken in steps.items()})
    removed[REPEATED] = len(measured) - len(peaks)
    isotopes = np.column_stack([peaks.mz, peaks.intensity, peaks.mz[monoisotopic]])[is_isotope & is_fragment]
    return CleanSpectrum(
        peaks.select(is_fragment & ~(is_lobe | is_isotope | is_noise)).strongest(PEAKS_PER_SPECTRUM),
        peaks.strongest_near(precursor_mz, _PRECURSOR_REACH),
        list(map(tuple, isotopes[np.sort(np.argsort(-isotopes[:, 1])[:PEAKS_PER_SPECTRUM])].tolist())),
        removed,
    )


def pool_spectra(spectra: Sequence[CleanSpectrum]) -> CleanSpectrum:
    """Return the cleaned spectra of one feature as one, with their fragments pooled.

    The precursor's peak comes from the spectrum where it is highest, and the isotope peaks from the spectrum
    that has most.
    """
    precursors = (spectrum.precursor_peak for spectrum in spectra if spectrum.precursor_peak)
    return CleanSpectrum(
        pool([spectrum.fragments for spectrum in spectra]),
        max(precursors, key=lambda peak: peak[::-1], default=None),
        max((spectrum.isotope_peaks for spectrum in spectra), key=len),
        sum((spectrum.removed for spectrum in spectra), Counter()),
    )


def describe_removed(removed: Mapping[str, int]) -> str:
    """Return the counts of removed peaks as text, such as "12 side lobes, 40 noise peaks"."""
    return ", ".join(
        counted(removed[step], what[:-1]) for step, what in CLEANING_STEPS.items() if removed.get(step)
    )


def _is_noise(peaks: Peaks, is_sample: np.ndarray) -> np.ndarray:
    """Return a mask of the noise peaks.

    Peaks whose mass defect no ion can have are surely noise. Those of them in the mask `is_sample` give the
    height of the noise floor.
    """
    above_lowest = (peaks.mz * (1 - _LEAST_DEFECT) + _DEFECT_MARGIN) % 1
    is_impossible = above_lowest > peaks.mz * (_MOST_DEFECT - _LEAST_DEFECT) + 2 * _DEFECT_MARGIN
    sample = peaks.intensity[is_impossible & is_sample]
    if len(sample) < _LEAST_NOISE_PEAKS:
        return np.zeros(len(peaks), bool)
    floor = np.where(is_impossible, _HIGHEST_NOISE, min(_NOISE_FACTOR * np.median(sample), _HIGHEST_NOISE))
    return np.asarray(peaks.intensity < floor)


@compiled
def _side_lobes(mz: Floats, intensity: Floats) -> np.ndarray:
    """Return whether each peak is an artefact of the Fourier transform around a far stronger one."""
    is_lobe = np.zeros(len(mz), np.bool_)
    for strong in range(len(mz)):
        around = range(bisected(mz, mz[strong] - _LOBES_REACH), bisected(mz, mz[strong] + _LOBES_REACH))
        weak = 0
        for peak in around:
            weak += intensity[peak] < _LOBES_HEIGHT * intensity[strong]
        for peak in around:
            if weak >= _LEAST_LOBES:
                is_lobe[peak] |= intensity[peak] < _LOBES_HEIGHT * intensity[strong]
            elif abs(mz[peak] - mz[strong]) < _LONE_LOBE_REACH:
                is_lobe[peak] |= intensity[peak] < _LONE_LOBE_HEIGHT * intensity[strong]
    return is_lobe


@compiled
def _monoisotopic_peaks(mz: Floats, intensity: Floats, most_carbon: Floats) -> Integers:
    """Return for each peak the index of its monoisotopic peak, which is its own if it is no isotope peak."""
    parents, with_carbon_13 = np.zeros(len(mz), np.int64), 0
    for peak in range(len(mz)):
        parents[peak] = _lighter_peak(mz, intensity, peak, CARBON_STEP, most_carbon[peak])
        with_carbon_13 += parents[peak] != peak
    # Other ions differ by about two daltons too, so those count only where 13C shows a wide isolation window.
    if with_carbon_13 >= 2:
        for peak in range(len(mz)):
            if parents[peak] == peak:
                parents[peak] = _lighter_peak(mz, intensity, peak, HALOGEN_STEP, _MOST_HALOGEN_RATIO)
    for peak in range(len(mz)):
        parents[peak] = parents[parents[peak]]
    return parents


@compiled
def _lighter_peak(mz: Floats, intensity: Floats, peak: int, step: float, most_ratio: float) -> int:
    """Return the index of a peak `step` below that is tall enough to have this isotope, or else `peak`."""
    lighter = bisected(mz, mz[peak] - step - _ISOTOPE_TOLERANCE)
    while mz[lighter] < mz[peak] - step + _ISOTOPE_TOLERANCE:
        if 0 < intensity[peak] <= most_ratio * intensity[lighter]:
            return int(lighter)
        lighter += 1
    return peak

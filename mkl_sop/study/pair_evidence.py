"""How strongly two features speak for being one compound, against co-eluting by chance.

Each kind of evidence is a likelihood ratio in natural-log odds, whose weight each run learns. A pair gains if

- its masses agree within the run's spread;
- its retention times are close, and few other features elute there;
- its spectra share fragments;
- its areas correlate, over three samples or more;
- the exporter links it, by MZmine's ion identities, MS-DIAL's comments or one correlation group.

The arguments `one` and `other` are arrays of rows of a `FileRun`, with one entry for each pair.
"""

import math
from collections.abc import Iterator
from copy import copy

import numpy as np
import scipy

from mkl_sop.spectra.annotation import TOLERANCE_FLOOR_MZ, tolerances_at
from mkl_sop.study.evidence_weights import JoinEvidence
from mkl_sop.study.mass_calibration import error_log_density
from mkl_sop.study.observations import PEAKS, FileRun
from mkl_sop.support.arrays import Floats, Integers

# Features that elute further apart are never paired.
WIDEST_SECONDS = 12.0
_GAPS = np.array([0.5, 1.5, 3.0, 6.0, WIDEST_SECONDS])
_DEFAULT_TIME_SCALE, _TIME_SCALES, _PAIRS_FOR_A_TIME_SCALE = 2.0, (0.4, 3.0), 12
_CROWDING_SECONDS = 6.0
# Unrelated ions fill about an eighth of some 500 Da, as their mass defects are alike.
_FILLED_DALTONS = 60.0
# They also differ by common formulas, so no accuracy beyond this tells them apart.
_FORMULA_SPACING = 0.0015
_MOST_SIGMAS = 4.0
# The mean Fisher's z of areas across samples, for ions of one compound and for unrelated neighbours.
_RELATED_Z, _UNRELATED_Z, _Z_VARIANCE = 1.6, 0.4, 0.35
_AREA_LIMITS, LEAST_SAMPLES = (-4.0, 2.0), 3
# Shared fragments count for nothing at the share that unrelated spectra often have.
_CHANCE_SHARE, _SHARE_FLOOR, _TELLING_PEAKS = 0.12, 0.04, 4
# The log odds for a pair that the exporter links, and for one within and across its correlation groups.
_IDENTITY, _SAME_SHAPE, _OTHER_SHAPE = 8.0, 0.7, -1.0
# MS-DIAL marks any peak of a co-eluting spectrum as a fragment, which says less than an ion identity.
_MARKED_FRAGMENT = 2.0
_SHARE_WORTH_NAMING, _CORRELATION_WORTH_NAMING = 0.25, 0.7
_IONS_PER_SEARCH = 20_000
# An ion is paired with at most so many, the nearest. Otherwise features of one mass and time would take
# memory with the square of their number.
_MOST_PARTNERS = 48
# Above any m/z, so that row × this + m/z orders all peaks.
_ROW_STEP = 1e5


class PairEvidence:
    """Finds the co-eluting pairs of one run's features, and computes each kind of evidence for them.

    `sigma_ppm` is the σ of the precursors' errors, and `fragment_ppm` the tolerance for fragments.
    """

    def __init__(self, run: FileRun, sigma_ppm: float, fragment_ppm: float) -> None:
        self.run, self.sigma_ppm, self.fragment_ppm = run, sigma_ppm, fragment_ppm
        self.reach_ppm = _MOST_SIGMAS * math.sqrt(2) * sigma_ppm
        self.time_scale, self._shift = _DEFAULT_TIME_SCALE, 0.0
        firsts, ends = run.times.searchsorted([run.times - _CROWDING_SECONDS, run.times + _CROWDING_SECONDS])
        self._features_per_second = (ends - firsts).clip(min=2) / (2 * _CROWDING_SECONDS)
        self._peak_keys = (np.arange(len(run.ids))[:, None] * _ROW_STEP + run.peak_mz).ravel()
        self._peak_counts = np.count_nonzero(run.peak_weights, axis=1)
        centred = np.sqrt(run.areas)
        centred -= centred.sum(axis=1, keepdims=True) / max(centred.shape[1], 1)
        self._profiles = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-9)
        self._has_profile = (np.ptp(run.areas, axis=1) > 0) if centred.shape[1] >= LEAST_SAMPLES else None

    def shifted(self, seconds: float) -> "PairEvidence":
        """Return a copy that treats features which elute `seconds` apart as if they co-eluted."""
        moved = copy(self)
        moved._shift = seconds
        return moved

    def pairs_by_gap(self) -> Floats:
        """Return a histogram of the time between any two features, whose bins end at `_GAPS`."""
        times = self.run.times
        reaches = times + self._shift + _GAPS[:, None], times + self._shift - _GAPS[:, None]
        within = (times.searchsorted(reaches[0], "right") - times.searchsorted(reaches[1])).sum(axis=1)
        return np.asarray(np.diff(within - len(times) * (self._shift == 0), prepend=0), float)

    def gaps(self, one: Integers, other: Integers) -> Integers:
        """Return each pair's bin in the histogram of `pairs_by_gap`."""
        return _GAPS[:-1].searchsorted(self.seconds_apart(one, other))

    def matching(
        self, rows: Integers, masses: Floats, other_rows: Integers, other_masses: Floats, ppm: float
    ) -> Iterator[tuple[Integers, Integers]]:
        """Yield batches of index pairs into the two lists, where the masses may agree and the rows co-elute.

        Both lists must be in order of row.
        """

        def points(times: Floats, masses: Floats) -> Floats:
            # On this scale, a step of 1 is `ppm` of the mass and its floor together.
            scaled = np.log(masses.clip(min=0) + TOLERANCE_FLOOR_MZ) / (ppm * 1e-6)
            return np.column_stack([scaled, times / WIDEST_SECONDS])

        other_times = self.run.times[other_rows] - self._shift
        for start in range(0, len(rows), _IONS_PER_SEARCH):
            some = slice(start, start + _IONS_PER_SEARCH)
            earliest, latest = self.run.times[rows[some][[0, -1]]]
            near = slice(
                *other_times.searchsorted([earliest - WIDEST_SECONDS - 1, latest + WIDEST_SECONDS + 1])
            )
            others = scipy.spatial.KDTree(points(other_times[near], other_masses[near]))
            distances, found = others.query(
                points(self.run.times[rows[some]], masses[some]),
                _MOST_PARTNERS,
                p=np.inf,
                distance_upper_bound=1 + 1e-9,
            )
            places, ranks = np.nonzero(np.isfinite(distances))
            places, other_places = places + start, found[places, ranks] + near.start
            differ = rows[places] != other_rows[other_places]
            yield places[differ], other_places[differ]

    def learn_time_scale(self, one: Integers, other: Integers) -> None:
        """Set `time_scale`, in seconds, from pairs that are probably related, if there are enough of them.

        It differs between runs, as the apexes of peaks agree far better than the times of scans do.
        """
        if len(one) >= _PAIRS_FOR_A_TIME_SCALE:
            self.time_scale = float(np.clip(1.25 * np.median(self.seconds_apart(one, other)), *_TIME_SCALES))

    def sigmas(self, rows: Integers) -> Floats:
        """Return the σ of each row's precursor m/z, in Da."""
        return tolerances_at(self.run.mz[rows], self.sigma_ppm)

    def seconds_apart(self, one: Integers, other: Integers) -> Floats:
        """Return the seconds between each pair's retention times, less any shift of this evidence."""
        return np.asarray(np.abs(np.abs(self.run.times[one] - self.run.times[other]) - abs(self._shift)))

    def time_density(self, one: Integers, other: Integers) -> Floats:
        """Return the density, per second, of each pair's time difference if the two are one compound.

        It is Student's t with 2 degrees of freedom.
        """
        return np.asarray(
            (2 + (self.seconds_apart(one, other) / self.time_scale) ** 2) ** -1.5 / self.time_scale
        )

    def without_spectra(self, one: Integers, other: Integers, errors: Floats, sigmas: Floats) -> Floats:
        """Return the terms as pairs × `JoinEvidence`, with the rate and the shared fragments still 0.

        `errors` are by how many daltons the masses disagree, and `sigmas` are their σ. Where an error is too
        large, the term of the mass is -inf.
        """
        is_named = self.is_exporters_pair(one, other)
        of_mass = error_log_density(errors / sigmas) + np.log(
            _FILLED_DALTONS / (math.sqrt(2 * math.pi) * np.maximum(sigmas, _FORMULA_SPACING))
        )
        of_mass[np.abs(errors) > _MOST_SIGMAS * sigmas] = -np.inf
        crowding = np.sqrt(self._features_per_second[one] * self._features_per_second[other])
        shapes = self.run.shape_groups[one], self.run.shape_groups[other]
        of_shape = np.where(shapes[0] == shapes[1], _SAME_SHAPE, _OTHER_SHAPE) * (np.minimum(*shapes) > 0)
        of_areas = self._of_areas(one, other)
        terms = np.zeros((len(one), len(JoinEvidence)))
        terms[:, JoinEvidence.CONSTANT] = 1
        terms[:, JoinEvidence.MASS] = of_mass
        terms[:, JoinEvidence.TIME] = np.log(self.time_density(one, other) / crowding)
        # An exporter has seen the peak shapes. An added metal can even make areas run against each other.
        terms[:, JoinEvidence.AREAS] = np.where(is_named, of_areas.clip(min=0), of_areas)
        terms[:, JoinEvidence.EXPORTER] = np.where(is_named, _IDENTITY, of_shape)
        return terms

    def of_marked_fragments(self, fragments: Integers, parents: Integers) -> Floats:
        """Return each pair's log odds from the exporter marking it as fragment and parent, or else 0."""
        return _MARKED_FRAGMENT * np.isin(fragments * len(self.run.ids) + parents, self.run.marked_fragments)

    def is_exporters_pair(self, one: Integers, other: Integers) -> np.ndarray:
        """Return whether the exporter puts each pair in one ion identity network, or links it directly."""
        networks = self.run.networks
        in_network = (networks[one] == networks[other]) & (networks[one] > 0)
        return np.asarray(in_network | np.isin(one * len(networks) + other, self.run.partners))

    def correlations(self, one: Integers, other: Integers) -> Floats:
        """Return each pair's Pearson r between the square roots of the areas across samples.

        It is NaN with fewer than `LEAST_SAMPLES` samples, or if a feature's areas are all equal.
        """
        if self._has_profile is None:
            return np.full(len(one), np.nan)
        products = np.einsum("ij,ij->i", self._profiles[one], self._profiles[other])
        return np.where(self._has_profile[one] & self._has_profile[other], products, np.nan)

    def _of_areas(self, one: Integers, other: Integers) -> Floats:
        z = np.arctanh(self.correlations(one, other).clip(-0.99, 0.99))
        variance = _Z_VARIANCE + 1 / max(self.run.areas.shape[1] - 3, 0.5)
        log_odds = ((z - _UNRELATED_Z) ** 2 - (z - _RELATED_Z) ** 2) / (2 * variance)
        return np.asarray(np.nan_to_num(log_odds).clip(*_AREA_LIMITS))

    def shares(self, one: Integers, other: Integers, shifts: Floats | None = None) -> Floats:
        """Return the weighted share of `one`'s fragments that `other` has, as they are or less `shifts`."""
        mz = self.run.peak_mz[one].astype(float)
        is_shared = self._has_peaks(other, mz)
        if shifts is not None:
            is_shared |= self._has_peaks(other, mz - shifts[:, None])
        return np.asarray((self.run.peak_weights[one] * is_shared).sum(axis=1))

    def _has_peaks(self, rows: Integers, mz: Floats) -> np.ndarray:
        keys, tolerances = rows[:, None] * _ROW_STEP + mz, tolerances_at(mz, self.fragment_ppm)
        nearest = self._peak_keys.searchsorted(keys - tolerances).clip(max=len(self.run.ids) * PEAKS - 1)
        return np.asarray(np.abs(self._peak_keys[nearest] - keys) <= tolerances)

    def of_fragments(self, one: Integers, other: Integers, shares: Floats) -> Floats:
        """Return each pair's log odds from its `shares` of common fragments, for ions that fragment alike.

        Spectra of few peaks say little either way.
        """
        telling = (np.minimum(self._peak_counts[one], self._peak_counts[other]) / _TELLING_PEAKS).clip(max=1)
        return np.asarray(telling * np.log((shares + _SHARE_FLOOR) / (_CHANCE_SHARE + _SHARE_FLOOR)))

    def described(self, one: Integers, other: Integers, shares: Floats) -> list[str]:
        """Return each pair's evidence in words, besides that of the masses."""
        facts = self.seconds_apart(one, other), shares, self.correlations(one, other)
        texts = []
        for seconds, share, r, is_named in zip(*facts, self.is_exporters_pair(one, other), strict=True):
            named = {
                f"co-elution ({seconds:.1f} s apart)": True,
                f"shared fragments ({share:.0%})": share >= _SHARE_WORTH_NAMING,
                f"correlated areas (r = {r:.2f})": r >= _CORRELATION_WORTH_NAMING,
                "the exporter's ion identity": is_named,
            }
            texts.append(", ".join(text for text, holds in named.items() if holds))
        return texts

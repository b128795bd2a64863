"""A run's mass errors, measured on its confident first hits, and the terms that are computed from them.

The calibration changes only scores. The search keeps the user's tolerance, so an answer outside it stays
lost, and every reported `ppm_error` stays as it was measured.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import scipy

from mkl_sop.ranking.evidence import FormulaIon, PeakFit
from mkl_sop.ranking.hypotheses import HypothesisTable, Kind
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.terms import USUAL_MASS_ERROR
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.annotation import TOLERANCE_FLOOR_MZ, calibrated_fits, tolerances_at
from mkl_sop.spectra.isotopes import is_rounded
from mkl_sop.support.text import some_of

LEAST_HITS = 20
_CONFIDENT = 0.5
_PEAKS_PER_HIT = 5
# Lower limits in ppm. Weak ions scatter more than the confident ones do, and a computed precursor has no
# error at all.
_LEAST_PRECURSOR_SPREAD, _LEAST_FRAGMENT_SPREAD = 0.7, 0.8
# The model learned its weights from spectra whose errors were about this much narrower than the fit's σ.
_FIT_SIGMA_IN_SPREADS = 2.5
_DEGREES_OF_FREEDOM = 4
_LOWEST_LOG_DENSITY = -8.0
# A tolerance needs the offset and this many spreads, and twice as many are plenty.
_SPREADS_NEEDED, _FAR_TOO_WIDE = 2.5, 2.0


@dataclass(frozen=True)
class MassErrors:
    """The offset and spread of a run's mass errors, in ppm. Below m/z 200, 1 ppm counts as 0.2 mDa."""

    offset: float
    spread: float
    hits: int

    @classmethod
    def of(cls, errors_by_hit: Sequence[Sequence[float]], least_spread: float) -> "MassErrors | None":
        """Return the errors' median and scaled median absolute deviation, or `None` for too few hits."""
        known = [errors for errors in errors_by_hit if errors]
        if len(known) < LEAST_HITS:
            return None
        errors = np.concatenate(known)
        spread = max(float(scipy.stats.median_abs_deviation(errors, scale="normal")), least_spread)
        return cls(round(float(np.median(errors)), 2) + 0.0, round(spread, 2), len(known))

    def advice(self, tolerance: float, option: str, weak_factor: float = 1.0) -> str | None:
        """Return advice on `option` if its `tolerance` in ppm is too narrow or far too wide, or else `None`.

        Weak peaks may scatter `weak_factor` times as much as those that were measured.
        """
        needed = abs(self.offset) + _SPREADS_NEEDED * self.spread
        enough = math.ceil(abs(self.offset) + 2 * weak_factor * _SPREADS_NEEDED * self.spread)
        if needed > tolerance:
            return f"A tolerance of {tolerance:g} ppm loses right answers here; try {option} {enough}"
        if tolerance > _FAR_TOO_WIDE * enough:
            return f"A tolerance of {tolerance:g} ppm is far wider than needed; {option} {enough} would do"
        return None


@dataclass(frozen=True)
class MassCalibration:
    """The mass errors of one run and polarity. Where one is `None`, those masses are not calibrated."""

    precursors: MassErrors | None = None
    fragments: MassErrors | None = None

    @classmethod
    def of(cls, measured: Sequence[Sequence[Sequence[float]]]) -> "MassCalibration":
        """Return the calibration from the `confident_errors` of the run's features."""
        return cls(
            MassErrors.of([precursor for precursor, _ in measured], _LEAST_PRECURSOR_SPREAD),
            MassErrors.of([fragments for _, fragments in measured], _LEAST_FRAGMENT_SPREAD),
        )

    def precursor_sigma(self, settings: SearchSettings) -> float:
        """Return the σ of the precursors' errors in ppm: the measured spread, or else the one to expect."""
        return self.precursors.spread if self.precursors else settings.expected_ppm or settings.ppm / 5

    def advice(self, settings: SearchSettings) -> list[str]:
        """Return a sentence for each of `--ppm` and `--fragment-ppm` that does not suit the errors."""
        texts = (
            self.precursors and self.precursors.advice(settings.ppm, "--ppm"),
            self.fragments and self.fragments.advice(settings.fragment_ppm, "--fragment-ppm", 2.0),
        )
        return [text for text in texts if text]


def describe_calibrations(runs: Sequence[dict[str, Any]]) -> list[str]:
    """Return a message for each calibrated run of run.json's `mass_calibration`, and one for the rest."""
    texts, uncalibrated = [], []
    for run in runs:
        label = f"{PurePath(run['run']).name or 'the spectra'} ({run['polarity']})"
        measured = [
            f"{kind} {run[kind]['offset']:+.1f} ± {run[kind]['spread']:.1f} ppm"
            for kind in ("precursors", "fragments")
            if run[kind]
        ]
        if measured:
            summary = (
                f"Mass errors of {run['confident_hits']:,} confident hits in {label}: {', '.join(measured)}"
            )
            texts.append(". ".join([summary, *run["advice"]]) + ".")
        else:
            uncalibrated.append(label)
    if uncalibrated:
        texts.append(
            f"Masses are not calibrated in {some_of(uncalibrated, 3)}: "
            f"that takes {LEAST_HITS} confident hits."
        )
    return texts


def confident_errors(ranking: Ranking) -> tuple[list[float], list[float]] | None:
    """Return the first hit's errors in ppm, of its precursor and of its strongest fragments.

    The result is `None` unless that hit is confident. The first list is empty if the precursor is rounded or
    was not measured.
    """
    if (ranking.confidence_close(0) or ranking.confidence(0) or 0) < _CONFIDENT:
        return None
    formula_ion = ranking.hits[0].formula_ion
    peaks, errors = formula_ion.query.peaks, formula_ion.peak_errors
    strongest = np.argsort(-peaks.intensity, kind="stable")
    strongest = strongest[~np.isnan(errors[strongest])][:_PEAKS_PER_HIT]
    of_fragments = errors[strongest] / tolerances_at(peaks.mz[strongest], 1.0)
    return [_precursor_error(formula_ion)] * _is_accurate(formula_ion.query), of_fragments.tolist()


def error_log_density(spreads: np.ndarray | float) -> np.ndarray:
    """Return the log density of errors that are given in spreads, relative to that of no error.

    The density is Student's t and has a floor, as a few ions are always far off.
    """
    log_density = -(_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(np.square(spreads) / _DEGREES_OF_FREEDOM)
    return np.asarray(np.maximum(log_density, _LOWEST_LOG_DENSITY))


def calibrated(table: HypothesisTable, calibration: MassCalibration) -> HypothesisTable:
    """Return the table with recalibrated formula and precursor fits, and with the term `mass_error`."""
    query, formula_ions = table.query, table.formula_ions
    # With `--fast`, only candidates have rows.
    if Kind.UNKNOWN_STRUCTURE not in table.kinds or calibration == MassCalibration():
        return table
    fits, mass_errors = [own.fit for own in formula_ions], table.by_formula(np.zeros(len(formula_ions)))
    if errors := calibration.fragments:
        # Errors of peaks that match by chance fill the tolerance, so σ must stay well within it.
        sigma = min(_FIT_SIGMA_IN_SPREADS * errors.spread, formula_ions[0].fragment_ppm / 2)
        peak_errors = np.array([own.peak_errors for own in formula_ions], float)
        fits = calibrated_fits(peak_errors, query.peaks, errors.offset, sigma)
    if (errors := calibration.precursors) and _is_accurate(query):
        centred = np.array(list(map(_precursor_error, formula_ions))) - errors.offset
        mass_errors = table.by_formula(error_log_density(centred / errors.spread), USUAL_MASS_ERROR)
    # What is left of the precursor in MS2 has the fragments' offset.
    errors = calibration.precursors if query.measured_mz == query.precursor_mz else calibration.fragments
    if (measured := query.measured_mz) and errors:
        measured -= errors.offset * _one_ppm(measured)
    refitted = [
        replace(own, known_fit=PeakFit(fit, own.peak_errors, own.fit))
        for own, fit in zip(formula_ions, fits, strict=True)
    ]
    return replace(table, formula_ions=refitted).with_terms(
        {
            "formula_fit": table.by_formula(fits),
            "precursor": table.by_formula([own.fit_of_precursor(measured) for own in formula_ions]),
            "mass_error": mass_errors,
        }
    )


def _is_accurate(query: Query) -> bool:
    return query.precursor_is_measured and not is_rounded(query.precursor_mz)


def _precursor_error(formula_ion: FormulaIon) -> float:
    measured = formula_ion.query.precursor_mz
    return (measured - formula_ion.ion.adduct.mz(formula_ion.formula.mass)) / _one_ppm(measured)


def _one_ppm(mz: float) -> float:
    return 1e-6 * max(mz, TOLERANCE_FLOOR_MZ)

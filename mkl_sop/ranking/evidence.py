"""What a spectrum says about its candidates. The score's terms are computed from this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import Formula
from mkl_sop.network.network import FragmentedIon
from mkl_sop.predictors.fingerprint import FingerprintScores
from mkl_sop.predictors.isotopes import IsotopeModel
from mkl_sop.predictors.shared import Predictors
from mkl_sop.search.ions import CandidateIon, Ion
from mkl_sop.search.query import Query
from mkl_sop.spectra.annotation import TOLERANCE_FLOOR_MZ, Annotation, annotate
from mkl_sop.spectra.isotopologues import annotate_isotopologue
from mkl_sop.spectra.subformulas import SIGMAS_IN_TOLERANCE
from mkl_sop.support.arrays import Floats


class PeakFit(NamedTuple):
    """The formula fit and the peaks' mass errors of an `Annotation`, with the fit before mass calibration."""

    fit: float
    peak_errors: Floats
    uncalibrated_fit: float = 0.0


@dataclass(frozen=True, eq=False)
class FormulaIon:
    """A molecular formula as one of the query's ions, with the spectrum annotated accordingly."""

    query: Query
    formula: Formula
    ion: Ion
    fragment_ppm: float
    known_fit: PeakFit | None = None
    """A stored or calibrated fit. With it, the study stage need not annotate most formulas again."""

    @cached_property
    def annotation(self) -> Annotation:
        """The query's fragment peaks, each with its most plausible subformula of this formula."""
        query = self.query
        given = query.peaks, self.formula, self.ion.own_charge, self.ion.adduct, self.fragment_ppm
        return annotate_isotopologue(*given, query.isotopologue) if query.isotopologue else annotate(*given)

    @property
    def fit(self) -> float:
        """The formula fit, from 0 to 1: how much of the spectrum has a subformula, and how accurately."""
        return (self.known_fit or self.annotation).fit

    @property
    def best_fit(self) -> float:
        """The better of the fits with and without mass calibration, which may not suit every spectrum."""
        return max(self.fit, self.known_fit.uncalibrated_fit if self.known_fit else 0.0)

    @property
    def peak_errors(self) -> Floats:
        """Each fragment peak's measured less calculated mass in Da, or NaN if it has no subformula."""
        return (self.known_fit or self.annotation).peak_errors

    @property
    def key(self) -> tuple[Formula, Ion]:
        """The formula and the ion, which identify this object among those of one query."""
        return self.formula, self.ion

    @property
    def formula_text(self) -> str:
        """The molecular formula as text, with the charge of a permanent ion, such as `C5H14NO+`."""
        return self.formula.with_charge(self.ion.own_charge)

    @property
    def fragmented_ion(self) -> FragmentedIon | None:
        """The ion and its fragments as the network takes them, or `None` if no peak has a subformula."""
        fragments = self.annotation.fragments
        return (
            FragmentedIon(self.ion.adduct, self.ion.own_charge, fragments) if len(fragments.counts) else None
        )

    @property
    def ppm_error(self) -> float:
        """The query's precursor m/z less the calculated one, in ppm."""
        return self.ion.ppm_error(self.formula, self.query.precursor_mz)

    @property
    def precursor_fit(self) -> float:
        """How well the measured precursor fits, from 0 to 1, like one peak's part in the formula fit."""
        return self.fit_of_precursor(self.query.measured_mz)

    def fit_of_precursor(self, measured: float | None) -> float:
        """Return the precursor fit, from 0 to 1, for this measured m/z. It is 0 for `None`."""
        return float(
            precursor_fits(self.ion.adduct.mz(self.formula.mass), measured, self.query, self.fragment_ppm)
        )

    def isotope_fit(self, model: IsotopeModel) -> float | None:
        """Return the log odds that the MS1 isotope pattern gives this ion, or `None` without a pattern."""
        if len(self.query.isotopes) < 2:
            return None
        return model.fit(self.query.isotopes, self.ion.adduct.ion_formula(self.formula))


def precursor_fits(
    calculated: float | Floats, measured: float | None, query: Query, fragment_ppm: float
) -> Floats:
    """Return exp(-(error / σ)² / 2) for each calculated m/z, or zeros if no precursor was measured."""
    if measured is None:
        return np.zeros_like(calculated)
    sigma_ppm = query.expected_ppm or fragment_ppm / SIGMAS_IN_TOLERANCE
    sigma = sigma_ppm * 1e-6 * max(measured, TOLERANCE_FLOOR_MZ)
    return np.asarray(np.exp(-(((measured - calculated) / sigma) ** 2) / 2))


class CandidateList:
    """A query's candidates of one polarity, with each distinct formula and ion annotated once."""

    def __init__(
        self, query: Query, candidates: Sequence[CandidateIon], predictors: Predictors, fragment_ppm: float
    ) -> None:
        self.query, self.candidates, self.predictors = query, candidates, predictors
        self.fragment_ppm = fragment_ppm
        self.structures = [ion.candidate.structure for ion in candidates]
        places: dict[tuple[Formula, Ion], int] = {}
        keys = ((ion.candidate.structure.formula, ion.ion) for ion in candidates)
        self.formula_of = np.array([places.setdefault(key, len(places)) for key in keys])
        """For each candidate, its place in `formula_ions`."""
        self.formula_ions = [FormulaIon(query, *key, fragment_ppm) for key in places]
        self.spectra = [formula_ion.annotation.fragments for formula_ion in self.formula_ions]
        self.costly_values: dict[str, Floats] = {}
        """The values of shortlisted terms by name, or NaN. Training scores one list many times."""

    def __len__(self) -> int:
        return len(self.candidates)

    def by_formula(self, value: Callable[[FormulaIon], float]) -> Floats:
        """Return `value` for each candidate, computed once for each distinct formula and ion."""
        return np.asarray(np.array(list(map(value, self.formula_ions)))[self.formula_of])


@dataclass(frozen=True, eq=False)
class Evidence:
    """A candidate list, and what one fingerprint predictor makes of it."""

    listed: CandidateList
    fingerprints: FingerprintScores
    definition: FingerprintDefinition
    """The kind of fingerprint that the candidates' structures carry."""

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
    """As in an `Annotation`."""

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
    """The study stage needs no more than this of most formulas, and calibrates it."""

    @cached_property
    def annotation(self) -> Annotation:
        query = self.query
        given = query.peaks, self.formula, self.ion.own_charge, self.ion.adduct, self.fragment_ppm
        return annotate_isotopologue(*given, query.isotopologue) if query.isotopologue else annotate(*given)

    @property
    def fit(self) -> float:
        return (self.known_fit or self.annotation).fit

    @property
    def best_fit(self) -> float:
        """The better of the fits with and without the run's calibration, which single spectra may miss."""
        return max(self.fit, self.known_fit.uncalibrated_fit if self.known_fit else 0.0)

    @property
    def peak_errors(self) -> Floats:
        return (self.known_fit or self.annotation).peak_errors

    @property
    def key(self) -> tuple[Formula, Ion]:
        return self.formula, self.ion

    @property
    def formula_text(self) -> str:
        return self.formula.with_charge(self.ion.own_charge)

    @property
    def fragmented_ion(self) -> FragmentedIon | None:
        """`None` if no peak is a fragment of this formula."""
        fragments = self.annotation.fragments
        return (
            FragmentedIon(self.ion.adduct, self.ion.own_charge, fragments) if len(fragments.counts) else None
        )

    @property
    def ppm_error(self) -> float:
        return self.ion.ppm_error(self.formula, self.query.precursor_mz)

    @property
    def precursor_fit(self) -> float:
        """From 0 to 1, like one peak's part in the formula fit."""
        return self.fit_of_precursor(self.query.measured_mz)

    def fit_of_precursor(self, measured: float | None) -> float:
        return float(
            precursor_fits(self.ion.adduct.mz(self.formula.mass), measured, self.query, self.fragment_ppm)
        )

    def isotope_fit(self, model: IsotopeModel) -> float | None:
        """Log odds of the MS1 isotope pattern, if there is one."""
        if len(self.query.isotopes) < 2:
            return None
        return model.fit(self.query.isotopes, self.ion.adduct.ion_formula(self.formula))


def precursor_fits(
    calculated: float | Floats, measured: float | None, query: Query, fragment_ppm: float
) -> Floats:
    """For each calculated m/z, a Gaussian of the precursor's error with the top 1, or 0 if none is known."""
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
        """For each candidate, a value that depends only on its formula and ion."""
        return np.asarray(np.array(list(map(value, self.formula_ions)))[self.formula_of])


@dataclass(frozen=True, eq=False)
class Evidence:
    """A candidate list, and what one fingerprint predictor makes of it."""

    listed: CandidateList
    fingerprints: FingerprintScores
    definition: FingerprintDefinition
    """Of the candidates' own fingerprints."""

"""A feature as a query: its precursor, its possible ions and its peaks."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TypeVar

from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import Structure
from mkl_sop.libraries.matches import LibraryMatch
from mkl_sop.search.ions import Ion
from mkl_sop.spectra.cleaning import CleanSpectrum
from mkl_sop.spectra.isotopes import Pattern
from mkl_sop.spectra.isotopologues import Isotopologue
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.warnings import FeatureWarning

T = TypeVar("T")


class Unrankable(Exception):
    """A feature cannot be ranked. The message is the reason that it gets in place of candidates."""


@dataclass(frozen=True)
class Query:
    """What ranking needs of a feature: its precursor, its cleaned spectrum and the ions that it may be."""

    precursor_mz: float
    """The m/z of the monoisotopic ion."""
    ppm: float
    """The precursor's tolerance."""
    spectrum: CleanSpectrum
    ions: list[Ion]
    _: KW_ONLY
    feature_id: str = ""
    formula: Formula | None = None
    """A stated formula, which limits the candidates."""
    elements: frozenset[str] | None = None
    adduct_is_known: bool = True
    isotopes: Pattern = ()
    isotopologue: Isotopologue | None = None
    """The heavier isotopologue that was fragmented, or `None` for the monoisotopic ion."""
    precursor_is_measured: bool = False
    """Whether `precursor_mz` was measured. In a benchmark or library it may be computed from the answer."""
    expected_ppm: float | None = None
    singly_charged: "Query | None" = None
    """Where a stated charge above 1 is in doubt: the query as it would be without that charge."""
    retention_time: float | None = None
    matches: tuple[LibraryMatch, ...] = ()
    """The matches with spectral libraries, best first."""
    warnings: tuple[FeatureWarning, ...] = ()

    @property
    def peaks(self) -> Peaks:
        """The cleaned fragment peaks, without the precursor."""
        return self.spectrum.fragments

    @property
    def measured_mz(self) -> float | None:
        """The m/z of the precursor peak in MS2, or else the stated one.

        It is `None` if neither was measured.
        """
        if self.spectrum.precursor_peak and not self.isotopologue:
            return self.spectrum.precursor_peak[0]
        return self.precursor_mz if self.precursor_is_measured else None

    def allows_elements(self, formula: Formula) -> bool:
        """Return whether a formula has only elements that `--elements` allows."""
        return self.elements is None or all(symbol in self.elements for symbol, _ in formula.atoms)

    def allows_formula_of(self, structure: Structure) -> bool:
        """Return whether a structure has the stated formula. Without one, every structure is allowed."""
        return self.formula is None or structure.has_formula(self.formula)

    def without_peaks(self) -> "Query":
        """Return a copy without peaks or library matches, for the control that ranks without a spectrum."""
        return replace(self, spectrum=CleanSpectrum(), matches=())


def first_known(values: Iterable[T | None]) -> T | None:
    """Return the first value that is not `None`, or `None` if there is none."""
    return next((value for value in values if value is not None), None)

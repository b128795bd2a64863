"""Library spectra as queries whose answer is known."""

from dataclasses import dataclass
from functools import cached_property

from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.libraries.library import Measurement
from mkl_sop.search.ions import CandidateIon, IonOdds, default_ions, match_listed, search_by_mass, stated_ions
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings

_DEFAULT_SETTINGS = SearchSettings()


@dataclass(frozen=True, eq=False)
class LabelledQuery:
    """A query with its candidates, its true structure, and the laboratory that measured it."""

    query: Query
    candidates: list[CandidateIon]
    answer: Structure
    count: float = 1.0
    """How much it counts in a fit."""
    contributor: str = ""

    @cached_property
    def place_of_answer(self) -> int | None:
        """The index of the first candidate that is the answer, or `None` if none is."""
        structures = (ion.candidate.structure for ion in self.candidates)
        return next(
            (n for n, structure in enumerate(structures) if structure.is_same_compound(self.answer)), None
        )


def library_query(
    measurement: Measurement,
    structure: Structure,
    ion_odds: IonOdds | None = None,
    settings: SearchSettings = _DEFAULT_SETTINGS,
) -> Query:
    """Return a library spectrum as a query. With `ion_odds`, its adduct is withheld and those ions tried.

    The precursor is calculated, as libraries often lack or round it.
    """
    adduct = measurement.adduct
    precursor = adduct.mz(structure.formula.mass)
    ions = default_ions(ion_odds, [adduct.sign]) if ion_odds else stated_ions(adduct)
    return Query(
        precursor, settings.ppm_at(precursor), measurement.spectrum, ions, adduct_is_known=not ion_odds
    )


def labelled_query(
    measurement: Measurement, structure: Structure, databases: DatabaseSet, ion_odds: IonOdds | None = None
) -> LabelledQuery:
    """Return a library spectrum as a query with candidates.

    The compound itself comes first, then the databases' other structures that fit the precursor.
    """
    query = library_query(measurement, structure, ion_odds)
    found = search_by_mass(databases, query.ions, query.precursor_mz, query.ppm)
    others = [ion for ion in found if not ion.candidate.structure.is_same_compound(structure)]
    answer = match_listed([Candidate(structure)], query.ions, query.precursor_mz, query.ppm)[0]
    return LabelledQuery(query, [answer, *others], structure, contributor=measurement.contributor)

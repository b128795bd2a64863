"""A suspect list, as a source of candidates and as masses to look for.

A row needs a structure, a formula, a molecule's mass or an ion's m/z. A suspect with a structure joins the
candidates, but being listed never changes a score.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.common_adducts import bare, protonated
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import ATOMIC_NUMBER, Formula
from mkl_sop.databases.candidates import Candidate, Rejection, merge_duplicates, to_candidates
from mkl_sop.io.structures.suspects import SuspectValues, read_suspect_rows, values_of
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.io.tables.headers import Firmness
from mkl_sop.search.ions import Ion, match_listed
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import Found
from mkl_sop.support.errors import InputError, ParseError, place
from mkl_sop.support.monitor import Monitor

# A listed m/z may be rounded.
_SAME_MZ = 0.06


@dataclass(frozen=True, eq=False)
class Suspect:
    """One usable row of a suspect list. Its retention time is in seconds."""

    number: int
    """Its place in the list, from 0."""
    label: str
    mass: float
    """The molecule's monoisotopic mass in Da or, if `is_mz`, the ion's m/z."""
    is_mz: bool = False
    formula: Formula | None = None
    candidate: Candidate | None = None
    adduct: Adduct | None = None
    retention_time: float | None = None
    is_labelled: bool = False
    """Whether it has heavy isotopes, so that it is none of the candidates."""


@dataclass(frozen=True)
class SuspectIon:
    """A suspect that has a query's precursor m/z as one of its ions."""

    suspect: Suspect
    adduct: Adduct | None
    """That ion, or `None` for a suspect that is listed by m/z without an adduct."""
    ppm_error: float


@dataclass(frozen=True)
class SuspectTable:
    """The list as the user wrote it."""

    rows: list[dict[str, str]]
    faults: dict[int, str]
    """By row number, the reason why that row cannot be looked for."""
    time_firmness: Firmness
    """How sure the unit of the list's retention times is."""


class SuspectList:
    """Suspects in order of mass, to be searched by a query's precursor. It is a source of candidates too."""

    def __init__(self, suspects: Sequence[Suspect]) -> None:
        ordered = sorted(suspects, key=lambda suspect: suspect.mass)
        self._by_mass = [suspect for suspect in ordered if not suspect.is_mz]
        self._by_mz = [suspect for suspect in ordered if suspect.is_mz]

    def timed_ions(self) -> list[tuple[float, float]]:
        """Return the m/z and the retention time in seconds of the suspects that have a time.

        A molecule is taken as its listed adduct or, without one, as both [M+H]+ and [M-H]-.
        """
        entries = [(own.mass, own.retention_time) for own in self._by_mz]
        for own in self._by_mass:
            adducts = [own.adduct] if own.adduct else [protonated(1), protonated(-1)]
            entries += [(adduct.mz(own.mass), own.retention_time) for adduct in adducts]
        return [(mz, time) for mz, time in entries if time]

    def with_times_scaled(self, factor: float) -> "SuspectList":
        """Return a copy whose retention times are multiplied by `factor`, to correct their unit."""
        every = (*self._by_mass, *self._by_mz)
        return SuspectList(
            [
                replace(own, retention_time=own.retention_time and round(own.retention_time * factor, 6))
                for own in every
            ]
        )

    def find(self, query: Query, settings: SearchSettings) -> Found:
        """Return as candidates the suspects that have a structure and fit the query's precursor."""
        found = (ion.suspect.candidate for ion in self.ions_for(query))
        candidates = merge_duplicates(filter(None, found))
        return Found(match_listed(candidates, query.ions, query.precursor_mz, query.ppm))

    def ions_for(self, query: Query) -> Iterator[SuspectIon]:
        """Yield each suspect that is within the precursor's tolerance, once for each ion as which it fits.

        Retention times are not compared here.
        """
        precursor, tolerance = query.precursor_mz, query.precursor_mz * query.ppm * 1e-6
        for suspect in _within(self._by_mz, precursor - tolerance, precursor + tolerance):
            if suspect.adduct is None or any(ion.adduct.sign == suspect.adduct.sign for ion in query.ions):
                yield SuspectIon(suspect, suspect.adduct, (precursor - suspect.mass) / suspect.mass * 1e6)
        for ion in query.ions:
            for suspect in _within(self._by_mass, *ion.mass_range(precursor, query.ppm)):
                if _may_form(suspect, ion):
                    expected = ion.adduct.mz(suspect.mass)
                    yield SuspectIon(suspect, ion.adduct, (precursor - expected) / expected * 1e6)


def _within(suspects: list[Suspect], low: float, high: float) -> list[Suspect]:
    first = bisect_left(suspects, low, key=lambda suspect: suspect.mass)
    return suspects[first : bisect_right(suspects, high, key=lambda suspect: suspect.mass)]


def _may_form(suspect: Suspect, ion: Ion) -> bool:
    """Return whether a suspect's molecule can form this ion.

    A listed adduct does not rule out other ions, because the feature may show the molecule as another.
    """
    if suspect.candidate:
        return ion.fits(suspect.candidate.structure)
    if suspect.formula and not ion.adduct.ion_formula(suspect.formula).is_physical:
        return False
    # Without a structure, only a formula with an odd number of electrons can be a permanent ion.
    return not ion.only_inner_salts and (
        not ion.own_charge or suspect.adduct == ion.adduct or _is_ion(suspect.formula)
    )


def _is_ion(formula: Formula | None) -> bool:
    """Return whether the neutral atoms have an odd number of electrons, as those of a closed-shell ion do."""
    return (
        formula is not None and sum(ATOMIC_NUMBER[symbol] * count for symbol, count in formula.atoms) % 2 == 1
    )


def read_suspects(
    path: Path, definition: FingerprintDefinition, monitor: Monitor, jobs: int | None
) -> tuple[SuspectList, SuspectTable]:
    """Read a table or SD file, and return the suspects to look for and the list as it was written.

    An unusable row gets a notice. A list without any usable row raises `InputError`.
    """
    rows = list(read_suspect_rows(path, monitor))
    suspects, faults, firmness = [], {}, Firmness.STATED
    outcomes = monitor.track(to_candidates(rows, definition, jobs), "Reading the suspects", len(rows))
    for number, (row, outcome) in enumerate(zip(rows, outcomes, strict=True)):
        try:
            if row.problem:
                raise ParseError(row.problem)
            values = values_of(row, has_structure=isinstance(outcome, Candidate))
            suspects.append(_suspect(number, row, outcome, values, monitor))
            firmness = min(firmness, values.time_firmness)
        except ParseError as error:
            faults[number] = str(error)
            monitor.notice(f"{place(row.source, row.line)}: {error}, so it is not looked for.", "suspects")
    if not suspects:
        raise InputError(path, "holds no suspect that can be looked for")
    return SuspectList(suspects), SuspectTable([row.fields for row in rows], faults, firmness)


def _suspect(
    number: int, row: StructureRow, outcome: Candidate | Rejection, values: SuspectValues, monitor: Monitor
) -> Suspect:
    candidate, where = outcome if isinstance(outcome, Candidate) else None, place(row.source, row.line)
    formula = candidate.structure.formula if candidate else _molecular_formula(values, where, monitor)
    of_molecule = formula.mass if formula else values.labelled_mass or values.mass
    mass = of_molecule or values.mz
    if isinstance(outcome, Rejection) and row.notations and not values.labelled_mass:
        if not mass:
            raise ParseError(outcome.reason)
        monitor.notice(f"{where}: {outcome.reason}, so only its mass is looked for.", "suspects")
    if not mass:
        raise ParseError("the row has no structure, formula or mass")
    label = (
        row.name
        or row.id
        or (row.notations[0] if candidate and "\n" not in row.notations[0] else str(formula or mass))
    )
    is_mz, is_labelled = not of_molecule, bool(values.labelled_mass)
    return Suspect(
        number, label, mass, is_mz, formula, candidate, values.adduct, values.retention_time, is_labelled
    )


def _molecular_formula(values: SuspectValues, where: str, monitor: Monitor) -> Formula | None:
    """Return the molecule's formula, also where the list gives that of the ion.

    The listed m/z shows which of the two it is. Without an m/z, the number of electrons does.
    """
    formula, adduct, mz = values.formula, values.adduct, values.mz
    if not (formula and adduct and adduct.change) or (mz and abs(adduct.mz(formula.mass) - mz) < _SAME_MZ):
        return formula
    molecules = formula - adduct.change
    molecule = Formula.of({symbol: count // adduct.molecules for symbol, count in molecules.atoms})
    is_of_ion = abs(bare(adduct.charge).mz(formula.mass) - mz) < _SAME_MZ if mz else _is_ion(formula)
    if (
        is_of_ion
        and molecule.is_physical
        and adduct.ion_formula(molecule) == formula
        and not _is_ion(molecule)
    ):
        monitor.notice(
            f"{where}: {formula} is the formula of the ion {adduct}, so {molecule} is looked for.", "suspects"
        )
        return molecule
    if mz:
        monitor.notice(
            f"{where}: {formula} as {adduct} is not at m/z {mz:g}; the formula is believed.", "suspects"
        )
    return formula

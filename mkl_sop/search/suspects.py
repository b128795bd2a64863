"""A suspect list, as a source of candidates and as masses to look for."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import ATOMIC_NUMBER, Formula
from mkl_sop.databases.candidates import Candidate, Rejection, merge_duplicates, to_candidates
from mkl_sop.io.structures.suspects import has_time_without_unit, read_suspect_rows, values_of
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.search.ions import Ion, match_listed
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import Found
from mkl_sop.support.errors import InputError, ParseError, place
from mkl_sop.support.monitor import Monitor


@dataclass(frozen=True, eq=False)
class Suspect:
    number: int
    """Its place in the list, from 0."""
    label: str
    mass: float
    """Of the molecule or, if `is_mz`, of the ion."""
    is_mz: bool = False
    formula: Formula | None = None
    candidate: Candidate | None = None
    adduct: Adduct | None = None
    retention_time: float | None = None


@dataclass(frozen=True)
class SuspectIon:
    """A suspect that reaches a query's precursor."""

    suspect: Suspect
    adduct: Adduct | None
    """`None` for a listed m/z without one."""
    ppm_error: float


@dataclass(frozen=True)
class SuspectTable:
    """The list as the user wrote it."""

    rows: list[dict[str, str]]
    faults: dict[int, str]
    """By row, why it cannot be looked for."""


class SuspectList:
    def __init__(self, suspects: Sequence[Suspect]) -> None:
        ordered = sorted(suspects, key=lambda suspect: suspect.mass)
        self._by_mass = [suspect for suspect in ordered if not suspect.is_mz]
        self._by_mz = [suspect for suspect in ordered if suspect.is_mz]

    def find(self, query: Query, settings: SearchSettings) -> Found:
        """The suspects that have a structure, as candidates."""
        found = (ion.suspect.candidate for ion in self.ions_for(query))
        candidates = merge_duplicates(filter(None, found))
        return Found(match_listed(candidates, query.ions, query.precursor_mz, query.ppm))

    def ions_for(self, query: Query) -> Iterator[SuspectIon]:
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
    """A listed adduct does not limit the ions of a molecule, which the feature may show as another."""
    if suspect.candidate:
        return ion.fits(suspect.candidate.structure)
    if suspect.formula and not ion.adduct.ion_formula(suspect.formula).is_physical:
        return False
    # Without a structure, only a formula with an odd number of electrons can be a permanent ion.
    return not ion.only_inner_salts and (
        not ion.own_charge or suspect.adduct == ion.adduct or _is_ion(suspect.formula)
    )


def _is_ion(formula: Formula | None) -> bool:
    return (
        formula is not None and sum(ATOMIC_NUMBER[symbol] * count for symbol, count in formula.atoms) % 2 == 1
    )


def read_suspects(
    path: Path, definition: FingerprintDefinition, monitor: Monitor, jobs: int | None
) -> tuple[SuspectList, SuspectTable]:
    rows = list(read_suspect_rows(path, monitor))
    suspects, faults = [], {}
    outcomes = monitor.track(to_candidates(rows, definition, jobs), "Reading the suspects", len(rows))
    for number, (row, outcome) in enumerate(zip(rows, outcomes, strict=True)):
        try:
            suspects.append(_suspect(number, row, outcome, monitor))
        except ParseError as error:
            faults[number] = str(error)
            monitor.notice(f"{place(row.source, row.line)}: {error}, so it is not looked for.", "suspects")
    if not suspects:
        raise InputError(path, "holds no suspect that can be looked for")
    if any(map(has_time_without_unit, rows)):
        monitor.notice(f"The times in {path} have no unit, and are read as minutes.")
    return SuspectList(suspects), SuspectTable([row.fields for row in rows], faults)


def _suspect(number: int, row: StructureRow, outcome: Candidate | Rejection, monitor: Monitor) -> Suspect:
    if row.problem:
        raise ParseError(row.problem)
    values = values_of(row, has_structure=isinstance(outcome, Candidate))
    candidate = outcome if isinstance(outcome, Candidate) else None
    formula = candidate.structure.formula if candidate else values.formula
    mass = formula.mass if formula else values.mass or values.mz
    if isinstance(outcome, Rejection) and row.notations:
        if not mass:
            raise ParseError(outcome.reason)
        monitor.notice(
            f"{place(row.source, row.line)}: {outcome.reason}, so only its mass is looked for.", "suspects"
        )
    if not mass:
        raise ParseError("the row has no structure, formula or mass")
    label = (
        row.name
        or row.id
        or (row.notations[0] if candidate and "\n" not in row.notations[0] else str(formula or mass))
    )
    return Suspect(
        number, label, mass, bool(values.mz), formula, candidate, values.adduct, values.retention_time
    )

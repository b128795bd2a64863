"""Suspect lists: structures, formulas or masses, with optional times and any further columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.labels import mass_of_labelled_formula, mass_of_labelled_structure
from mkl_sop.io.sources import Source, read_each
from mkl_sop.io.spectra import fields
from mkl_sop.io.structures import formats, sdf
from mkl_sop.io.structures.tables import STRUCTURE_KEYS, StructureRow, read_structure_table
from mkl_sop.io.tables.headers import NEUTRAL_MASS_KEYS, Firmness, mz_columns, time_columns
from mkl_sop.io.tables.numbers import is_number
from mkl_sop.io.tables.rows import find_table
from mkl_sop.io.values import is_blank, parse_number, plain_key
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

# Plain keys, in order of preference.
_FORMULA_KEYS = ("msreadyformula", *fields.FORMULA_KEYS, "chemicalformula", "sumformula", "molformula", "mf")


@dataclass(frozen=True)
class SuspectValues:
    """What one row of a suspect list states besides a structure.

    What it does not state is `None`. So is a mass or time of 0, which programs write for an unknown value.
    """

    formula: Formula | None = None
    labelled_mass: float | None = None
    """The mass of an isotope-labelled molecule, which has no `formula`."""
    mass: float | None = None
    mz: float | None = None
    adduct: Adduct | None = None
    retention_time: float | None = None
    """In seconds."""
    time_firmness: Firmness = Firmness.STATED


def read_suspect_rows(path: Path, monitor: Monitor) -> Iterator[StructureRow]:
    """Return every row of a suspect list with all its cells, whether or not it has a structure."""
    return read_each(path, lambda source: _rows(source, monitor), "suspects", monitor)


def values_of(row: StructureRow, *, has_structure: bool) -> SuspectValues:
    """Return the row's adduct and retention time and, if it has no structure, its formula, mass or m/z.

    A cell that is needed and cannot be read raises `ParseError`.
    """
    keys, cells = list(map(plain_key, row.fields)), list(row.fields.values())

    def cell(columns: Iterable[int]) -> str:
        return next((cells[column] for column in columns if not is_blank(cells[column])), "")

    def named(wanted: Iterable[str]) -> str:
        return cell(keys.index(key) for key in wanted if key in keys)

    adduct, seconds, firmness = named(fields.ADDUCT_KEYS), None, Firmness.STATED
    if times := next((own for own in time_columns(keys) if cell([own.column])), None):
        seconds = fields.parse_time(cells[times.column], times.unit) or None
        firmness = times.firmness if cells[times.column][-1].isdigit() else Firmness.STATED
    ion = parse_adduct(adduct) if adduct else None
    if has_structure:
        return SuspectValues(adduct=ion, retention_time=seconds, time_firmness=firmness)
    formula, mass, mz = named(_FORMULA_KEYS), named(NEUTRAL_MASS_KEYS), cell(mz_columns(keys))
    of_structures = filter(None, map(mass_of_labelled_structure, row.notations))
    labelled = next(of_structures, None) or mass_of_labelled_formula(formula)
    # Beside a formula, the other cells only serve to check it.
    is_needed = not formula and not labelled
    return SuspectValues(
        parse_formula(formula) if formula and not labelled else None,
        labelled,
        parse_number(mass, "mass") or None if mass and is_needed else None,
        parse_number(mz, "m/z") or None if is_number(mz) or (mz and is_needed and not mass) else None,
        ion,
        seconds,
        firmness,
    )


def _rows(source: Source, monitor: Monitor) -> Iterator[StructureRow]:
    known = {*STRUCTURE_KEYS, *_FORMULA_KEYS, *NEUTRAL_MASS_KEYS}
    is_sdf = not source.is_workbook and sdf.recognises(source.head())
    if not is_sdf and (table := find_table(source, lambda keys: bool(known & set(keys) or mz_columns(keys)))):
        return read_structure_table(source, table, monitor, with_fields=True)
    try:
        return formats.rows_of(source, monitor, with_fields=True)
    except InputError as error:
        raise InputError(
            str(source), "has no column of structures, formulas, masses or m/z values"
        ) from error

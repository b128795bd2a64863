"""Suspect lists: structures, formulas or masses, with optional times and any further columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.io.sources import Source, read_each
from mkl_sop.io.spectra import fields
from mkl_sop.io.structures import formats as structures
from mkl_sop.io.structures import sdf
from mkl_sop.io.structures.tables import STRUCTURE_KEYS, StructureRow, read_structure_table
from mkl_sop.io.tables.rows import find_table
from mkl_sop.io.values import is_blank, parse_number, plain_key
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

# Plain keys, in order of preference.
_FORMULA_KEYS = ("msreadyformula", *fields.FORMULA_KEYS, "chemicalformula", "sumformula", "molformula", "mf")
_MASS_KEYS = (
    *("monoisotopicmass", "neutralmass", "exactmass", "monoisomass", "monoisotopicmassda", "neutralmassda"),
    *("exactmassda", "mass", "massda"),
)
_MZ_KEYS = ("mz", "precursormz", "rowmz", "averagemz", "expectedmz", "theoreticalmz")
_SECONDS_KEYS = (*fields.SECONDS_KEYS, "rts", "rtseconds", "retentiontimes", "retentiontimesec")
_MINUTES_KEYS = (
    *("rtinminutes", "retentiontimemin", "retentiontimeminutes", "rtmin", "rtminutes", "averagertmin"),
    *("expectedrtmin", "rowretentiontime"),
)
_UNITLESS_TIME_KEYS = ("retentiontime", "rt", "expectedrt", "time")


@dataclass(frozen=True)
class SuspectValues:
    formula: Formula | None = None
    mass: float | None = None
    mz: float | None = None
    adduct: Adduct | None = None
    retention_time: float | None = None
    """In seconds."""


def read_suspect_rows(path: Path, monitor: Monitor) -> Iterator[StructureRow]:
    """Every row with all its cells, whether or not it has a structure."""
    return read_each(path, lambda source: _rows(source, monitor), "suspects", monitor)


def values_of(row: StructureRow, *, has_structure: bool) -> SuspectValues:
    """Its adduct and time and, without a structure, what stands for one. May raise `ParseError`."""
    adduct, seconds = _cell(row, fields.ADDUCT_KEYS), _cell(row, _SECONDS_KEYS)
    time = seconds or _cell(row, (*_MINUTES_KEYS, *_UNITLESS_TIME_KEYS))
    formula = "" if has_structure else _cell(row, _FORMULA_KEYS)
    mass = "" if has_structure or formula else _cell(row, _MASS_KEYS)
    mz = "" if has_structure or formula or mass else _cell(row, _MZ_KEYS)
    return SuspectValues(
        parse_formula(formula) if formula else None,
        parse_number(mass, "mass") if mass else None,
        parse_number(mz, "m/z") if mz else None,
        parse_adduct(adduct) if adduct else None,
        fields.parse_time(time, 1.0 if seconds else 60.0) if time else None,
    )


def has_time_without_unit(row: StructureRow) -> bool:
    return not _cell(row, (*_SECONDS_KEYS, *_MINUTES_KEYS)) and _cell(row, _UNITLESS_TIME_KEYS)[-1:].isdigit()


def _cell(row: StructureRow, keys: Sequence[str]) -> str:
    cells = {plain_key(name): cell for name, cell in reversed(row.fields.items()) if not is_blank(cell)}
    return next((cells[key] for key in keys if key in cells), "")


def _rows(source: Source, monitor: Monitor) -> Iterator[StructureRow]:
    known = {*STRUCTURE_KEYS, *_FORMULA_KEYS, *_MASS_KEYS, *_MZ_KEYS}
    is_sdf = not source.is_workbook and sdf.recognises(source.head())
    if not is_sdf and (table := find_table(source, lambda keys: not known.isdisjoint(keys))):
        return read_structure_table(source, table, monitor, with_fields=True)
    try:
        return structures.rows_of(source, monitor, with_fields=True)
    except InputError as error:
        raise InputError(
            str(source), "has no column of structures, formulas, masses or m/z values"
        ) from error

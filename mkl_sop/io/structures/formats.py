"""Structure files of any format, told apart by content."""

from collections.abc import Iterator
from pathlib import Path

from mkl_sop.io.json_values import members, opens_json
from mkl_sop.io.sources import Source, read_each
from mkl_sop.io.spectra.formats import spectrum_reader
from mkl_sop.io.structures import sdf
from mkl_sop.io.structures.tables import (
    StructureRow,
    find_structure_table,
    opens_with_header,
    read_structure_table,
)
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

# Part of the key of cached databases: raise it when a file may be read differently.
READER_VERSION = 4


def read_structures(path: Path, monitor: Monitor, *, with_fields: bool = False) -> Iterator[StructureRow]:
    """Return the structure rows of a file, folder or archive. `with_fields` keeps all their cells too."""
    return read_each(path, lambda source: rows_of(source, monitor, with_fields), "structures", monitor)


def rows_of(source: Source, monitor: Monitor, with_fields: bool) -> Iterator[StructureRow]:
    """Return the rows of one SD file, candidate JSON or table. Raise `InputError` for any other file."""
    head = "" if source.is_workbook else source.head()
    # A table may have a column of molfiles.
    if sdf.recognises(head) and not opens_with_header(head):
        return sdf.read(source, with_fields)
    if opens_json(head) and spectrum_reader(source) is None:
        return _candidate_json(source)
    if table := find_structure_table(source):
        return read_structure_table(source, table, monitor, with_fields)
    if spectrum_reader(source):
        raise InputError(str(source), "holds spectra, not structures; identify takes those as --library")
    raise InputError(str(source), "has no column of SMILES or InChI")


def _candidate_json(source: Source) -> Iterator[StructureRow]:
    """Return the candidates of all lists. A list's key is its answer, so the key is never passed on."""
    return (row for _, listed in keyed_lists(source) for row in listed)


def keyed_lists(source: Source) -> Iterator[tuple[StructureRow, list[StructureRow]]]:
    """Yield the answer and the candidates of each list in MassSpecGym's candidate JSON."""
    for line, key, listed in members(source):
        if key is None or not isinstance(listed, list):
            raise InputError(str(source), "is JSON, but not an object with lists of SMILES", line)
        answer, *rows = (StructureRow(str(source), line, "", "", (str(smiles),)) for smiles in (key, *listed))
        yield answer, rows

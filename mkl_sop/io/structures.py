"""Structure files of any format, told apart by content."""

from collections.abc import Iterator
from pathlib import Path

from mkl_sop.io import sdf
from mkl_sop.io.json_values import members, opens_json
from mkl_sop.io.sources import Source, read_each
from mkl_sop.io.spectra import spectrum_reader
from mkl_sop.io.structure_tables import (
    StructureRow,
    find_structure_table,
    opens_with_header,
    read_structure_table,
)
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

# Part of the key of cached databases: raise it when a file may be read differently.
READER_VERSION = 2


def read_structures(path: Path, monitor: Monitor) -> Iterator[StructureRow]:
    return read_each(path, lambda source: _rows(source, monitor), "structures", monitor)


def _rows(source: Source, monitor: Monitor) -> Iterator[StructureRow]:
    head = "" if source.is_workbook else source.head()
    # A table may have a column of molfiles.
    if sdf.recognises(head) and not opens_with_header(head):
        return sdf.read(source)
    if opens_json(head) and spectrum_reader(source) is None:
        return _candidate_json(source)
    if table := find_structure_table(source):
        return read_structure_table(source, table, monitor)
    kind = "holds spectra, not structures" if spectrum_reader(source) else "has no column of SMILES or InChI"
    raise InputError(str(source), kind)


def _candidate_json(source: Source) -> Iterator[StructureRow]:
    """Each list is keyed by its answer, so the key is never passed on as a candidate."""
    return (row for _, listed in keyed_lists(source) for row in listed)


def keyed_lists(source: Source) -> Iterator[tuple[StructureRow, list[StructureRow]]]:
    """MassSpecGym's candidate lists, each with its key."""
    for line, key, listed in members(source):
        if key is None or not isinstance(listed, list):
            raise InputError(str(source), "is JSON, but not an object with lists of SMILES", line)
        answer, *rows = (StructureRow(str(source), line, "", "", (str(smiles),)) for smiles in (key, *listed))
        yield answer, rows

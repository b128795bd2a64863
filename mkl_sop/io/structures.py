"""Structure files of any format, told apart by content."""

from collections.abc import Iterator
from pathlib import Path

from mkl_sop.io.sources import Source, find_sources
from mkl_sop.io.structure_tables import StructureRow, find_structure_table, read_structure_table
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

# Part of the key of cached databases: raise it when a file may be read differently.
READER_VERSION = 1


def read_structures(path: Path, monitor: Monitor) -> Iterator[StructureRow]:
    for source in find_sources(path):
        yield from _rows(source)


def _rows(source: Source) -> Iterator[StructureRow]:
    table = find_structure_table(source)
    if table is None:
        raise InputError(str(source), "has no column of SMILES or InChI")
    return read_structure_table(source, table)

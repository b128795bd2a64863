"""Tables of structures with their pathway, superclass and class."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mkl_sop.io.structures.formats import read_structures
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.io.values import plain_key
from mkl_sop.support.errors import InputError
from mkl_sop.support.monitor import Monitor

LEVELS = ("pathway", "superclass", "class")
Leaf = tuple[str, str, str]


def read_classes(path: Path, monitor: Monitor) -> Iterator[tuple[StructureRow, Leaf]]:
    """Yield each structure's row with its pathway, superclass and class. A missing one is an error."""
    for row in read_structures(path, monitor, with_fields=True):
        cells = {plain_key(name): cell for name, cell in row.fields.items()}
        if not all(map(cells.get, LEVELS)):
            raise InputError(row.source, f"each row needs its {', '.join(LEVELS)}", row.line)
        yield replace(row, fields={}), (cells["pathway"], cells["superclass"], cells["class"])

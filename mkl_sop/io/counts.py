"""The counts that `--prior` takes from a column of a structure table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mkl_sop.io.origins import parse_count
from mkl_sop.io.structure_tables import StructureRow
from mkl_sop.io.values import plain_key
from mkl_sop.support.errors import InputError, ParseError
from mkl_sop.support.text import plain_label


def with_counts(rows: Iterable[StructureRow], column: str) -> Iterator[StructureRow]:
    """Each row with its count in place of its fields. Without the column, or with a blank, that is 0."""
    spell = plain_key if column.isascii() else plain_label
    for row in rows:
        text = next((cell for name, cell in row.fields.items() if spell(name) == spell(column)), "")
        try:
            count = 0.0 if row.problem else parse_count(text, column)
        except ParseError as error:
            raise InputError(row.source, str(error), row.line) from error
        yield replace(row, fields={}, count=count)

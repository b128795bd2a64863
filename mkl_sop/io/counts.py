"""The counts that `--prior` takes from a column of a structure table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mkl_sop.io.structure_tables import StructureRow
from mkl_sop.io.values import is_blank, parse_number, plain_key
from mkl_sop.support.errors import InputError, ParseError
from mkl_sop.support.text import plain_label


def with_counts(rows: Iterable[StructureRow], column: str) -> Iterator[StructureRow]:
    """Each row with its count in place of its fields. Without the column, or with a blank, that is 0."""
    spell = plain_key if column.isascii() else plain_label
    for row in rows:
        text = next((cell for name, cell in row.fields.items() if spell(name) == spell(column)), "")
        # A count is whole, so a comma before three digits separates thousands.
        digits = text.replace(",", "") if text[-4:-3] == "," else text
        try:
            count = 0.0 if is_blank(text) or row.problem else parse_number(digits, column)
        except ParseError as error:
            raise InputError(row.source, str(error), row.line) from error
        yield replace(row, fields={}, count=count)

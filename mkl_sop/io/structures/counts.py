"""Counts in a column of a structure table: the one that `--prior` names, and PubMed_Count."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.io.values import is_blank, parse_number, plain_key
from mkl_sop.support.errors import InputError, ParseError, place
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import plain_label

_PUBMED_COUNT = "PubMed_Count"
_THRESHOLDS = (1, 10, 100, 1000)


def with_counts(rows: Iterable[StructureRow], column: str | None, monitor: Monitor) -> Iterator[StructureRow]:
    """Yield each row with `count` read from `column` and `origins` from PubMed_Count, and no `fields`."""
    for row in rows:
        try:
            count = _count(row, column) if column else None
        except ParseError as error:
            raise InputError(row.source, str(error), row.line) from error
        yield replace(row, fields={}, count=count or 0.0, origins=_pubmed_origins(row, monitor))


def count_traits(count: float) -> tuple[str, ...]:
    """Return the thresholds that a count in `--prior`'s column reaches, as traits for a study's prior."""
    return tuple(f"counted {least:,} or more times" for least in _THRESHOLDS if count >= least)


def _count(row: StructureRow, column: str) -> float | None:
    """Return the row's count in the column: 0 if it is blank, `None` if the row lacks it or is damaged."""
    spell = plain_key if column.isascii() else plain_label
    text = next((cell for name, cell in row.fields.items() if spell(name) == spell(column)), None)
    if text is None or row.problem:
        return None
    # A count is whole, so a comma before three digits separates thousands.
    digits = text.replace(",", "") if text[-4:-3] == "," else text
    return 0.0 if is_blank(text) else parse_number(digits, column)


def _pubmed_origins(row: StructureRow, monitor: Monitor) -> tuple[str, ...]:
    """Return labels for the thresholds that the row's PubMed count reaches.

    The user has not asked for this column, so a fault in it gives a notice and does not end the run.
    """
    try:
        count = _count(row, _PUBMED_COUNT)
    except ParseError as error:
        monitor.notice(f"{place(row.source, row.line)}: {error}, so it is not used.", kind="PubMed counts")
        return ()
    if count is None:
        return ()
    reached = (f"in {least:,} or more PubMed articles" for least in _THRESHOLDS if count >= least)
    # Without this, a compound of no article would pass for one of unknown origin.
    return "in a table with PubMed counts", *reached

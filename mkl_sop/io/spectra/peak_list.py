"""A bare list of peaks. The precursor and the ion come from options."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.peaks import looks_like_peak, report_skipped
from mkl_sop.io.tables.rows import find_table
from mkl_sop.io.values import plain_key
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import quoted
from mkl_sop.support.monitor import Monitor

_NUMBER = r'"?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?"?'
_PEAK = re.compile(
    rf'{_NUMBER}(?:[\s;:]+{_NUMBER}){{1,2}}[\s;]*|[0-9.]+(?:,[0-9.eE+-]+){{1,2}}|{_NUMBER},"[0-9.,]+"'
)
_MZ_KEY = re.compile(r"(mz|mass|masscharge)(da|th|values?)?")
_INTENSITY_KEY = re.compile(r"(abs|absolute|rel|relative)?(i|int|intens\w*|abund\w*|height)")
# A table with one of these has a row for each feature or compound, not for each peak.
_OTHER_TABLES_KEY = re.compile(r"(row|feature)?(id|rt(min|s|sec)?|(retention)?time\w*)|.*(smiles|inchi).*")


def recognises(head: str) -> bool:
    """Return whether the start of a file has a header of m/z and intensity, or mostly lines of peaks."""
    lines = [line[:200] for line in map(str.strip, head.splitlines()) if line][:200]
    if any(_is_header(_keys(line)) for line in lines[:20]):
        return True
    lines = [line for line in lines if line[0] != "#"]
    if lines and any(map(_OTHER_TABLES_KEY.fullmatch, _keys(lines[0]))):
        return False
    return 2 * sum(_PEAK.fullmatch(line) is not None for line in lines) > len(lines)


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield the whole file as one block, with the file's name as its id."""
    record = SpectrumRecord(str(source), None, monitor)
    record.set("id", source.stem)
    if not _read_named_columns(source, record):
        for number, line in source.lines():
            line = line.strip()
            if looks_like_peak(line):
                record.peaks.add(number, line)
            elif line.strip(",;") and line[0] != "#" and not _is_header(_keys(line[:200])):
                report_skipped(monitor, str(source), number, f"{quoted(line)} is not a peak; it is skipped")
    yield record.to_block()


def _keys(line: str) -> list[str]:
    return [plain_key(word) for word in re.split(r"[\s,;|]+", line)]


def _columns(keys: Sequence[str]) -> list[int]:
    found = ([n for n, key in enumerate(keys) if kind.fullmatch(key)] for kind in (_MZ_KEY, _INTENSITY_KEY))
    return [columns[0] for columns in found if columns]


def _is_header(keys: Sequence[str]) -> bool:
    return len(_columns(keys)) == 2 and not any(map(_OTHER_TABLES_KEY.fullmatch, keys))


def _read_named_columns(source: Source, record: SpectrumRecord) -> bool:
    """Add the peaks from the columns that a header names, and return whether that was possible.

    If no header lines up with the rows, the caller takes the first two columns as m/z and intensity.
    """
    table = find_table(source, _is_header)
    first = next(table.rows, None) if table else None
    if table is None or first is None or len(first.cells) < len(table.header) or first.problem:
        return False
    columns = _columns([plain_key(name) for name in table.header])
    for row in chain([first], table.rows):
        if row.problem:
            report_skipped(record.monitor, record.source, row.line, f"{row.problem}; this peak is skipped")
        elif not row.cells[0].startswith("#"):
            record.peaks.add_cells(row.line, [row.cell(column) for column in columns])
    return True

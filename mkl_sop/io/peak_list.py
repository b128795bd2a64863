"""A bare list of peaks. The precursor and the ion come from options."""

import re
from collections.abc import Iterator

from mkl_sop.io.fields import Record
from mkl_sop.io.peaks import looks_like_peak, report_skipped
from mkl_sop.io.sources import Source
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import quoted
from mkl_sop.support.monitor import Monitor

_NUMBER = r'"?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?"?'
_PEAK = re.compile(rf"{_NUMBER}(?:[\s;:]+{_NUMBER}){{1,2}}[\s;]*|[0-9.]+(?:,[0-9.eE+-]+){{1,2}}")
_HEADER = re.compile(r'"?(m/?z|mass)\b.*\b(int|abund|height|i\b)', re.I)


def recognises(head: str) -> bool:
    lines = [line for line in map(str.strip, head.splitlines()) if line and line[0] != "#"][:200]
    if any(_HEADER.match(line[:200]) for line in lines[:20]) and not re.search("smiles|inchi", head, re.I):
        return True
    # Three columns under another header are more likely a feature table: id, m/z, time.
    if lines and re.search(r"\b(id|rt|time)\b", lines[0], re.I):
        return False
    return 2 * sum(_PEAK.fullmatch(line[:200]) is not None for line in lines) > len(lines)


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    record = Record(str(source), None, monitor)
    record.set("id", source.stem)
    for number, line in source.lines():
        line = line.strip()
        if looks_like_peak(line):
            record.peaks.add(number, line)
        elif line.strip(",;") and line[0] != "#" and not _HEADER.match(line[:200]):
            report_skipped(monitor, str(source), number, f"{quoted(line)} is not a peak; it is skipped")
    yield record.to_block()

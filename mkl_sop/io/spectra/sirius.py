"""SIRIUS's .ms format: a compound's fields, then its MS1 and MS2 peak lists."""

import re
from collections.abc import Iterator

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.peaks import PeakLines, looks_like_peak, report_skipped
from mkl_sop.io.values import first_word, plain_key
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import quoted
from mkl_sop.support.monitor import Monitor

_LEVELS = {"ms1": 1, "ms1peaks": 1, "ms1merged": 1, "ms2": 2, "ms2peaks": 2, "ms2merged": 2, "collision": 2}
_RENAMED = {"parentmass": "precursormz", "rt": "rtinseconds", "retention": "rtinseconds", "compound": "name"}


def recognises(head: str) -> bool:
    """Return whether the start of a file has a line >compound, >parentmass, >ms2 or >collision."""
    return re.search(r"^[ \t]*>(compound|parentmass|ms2|collision)\b", head, re.I | re.M) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield a block for each MS1 or MS2 peak list. The blocks of one compound share a `group`.

    A retention time without a unit is in seconds in this format.
    """
    name = str(source)
    record: SpectrumRecord | None = None
    lists: list[tuple[int, PeakLines]] = []
    for number, line in source.lines():
        line = line.strip()
        if line[:1] in (">", "#"):
            written, value = first_word(line[1:])
            key = plain_key(written)
            if line[0] == "#":
                # Libraries keep their structures in comments.
                if record and key in ("smiles", "inchi"):
                    record.set(key, value, number)
                continue
            if record is None or key == "compound":
                if record:
                    yield from _blocks(record, lists)
                record, lists = SpectrumRecord(name, number, monitor), []
            if key not in _LEVELS:
                record.set(_RENAMED.get(key, key), value, number)
            elif lists and not lists[-1][1].mz:
                lists[-1] = _LEVELS[key], lists[-1][1]
            else:
                lists.append((_LEVELS[key], PeakLines(name, monitor)))
        elif lists and looks_like_peak(line):
            lists[-1][1].add(number, line)
        elif line and not line.lower().startswith("num peaks"):
            report_skipped(monitor, name, number, f"{quoted(line)} is not understood here; it is skipped")
    if record:
        yield from _blocks(record, lists)


def _blocks(record: SpectrumRecord, lists: list[tuple[int, PeakLines]]) -> Iterator[Block]:
    for level, peaks in lists or [(2, record.peaks)]:
        block = record.to_block(peaks.mz, peaks.intensity)
        block.ms_level, block.states_level, block.group = level, True, record.line
        yield block

"""Mascot generic format (MGF).

The reader covers the dialects of MZmine, MS-DIAL, MetaboScape, Agilent, msconvert, GNPS and matchms.
"""

import re
from collections.abc import Iterator

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import ADDUCT_KEYS, CHARGE_KEYS, POLARITY_KEYS, SpectrumRecord
from mkl_sop.io.spectra.peaks import looks_like_peak, report_skipped
from mkl_sop.io.values import plain_key
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import quoted
from mkl_sop.support.monitor import Monitor

_BEGIN = re.compile(r"BEGIN\s+IONS", re.I)
_END = re.compile(r"END\s+IONS", re.I)
_INHERITED_KEYS = (*CHARGE_KEYS, *POLARITY_KEYS, *ADDUCT_KEYS)


def recognises(head: str) -> bool:
    """Return whether the start of a file has a line BEGIN IONS."""
    return re.search(r"^[ \t]*BEGIN\s+IONS[ \t,;]*$", head, re.I | re.M) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield a block for each BEGIN IONS section. Damaged lines get a notice, and the rest is kept.

    A charge, polarity or adduct before the first section is the default for all sections.
    """
    name = str(source)
    defaults: dict[str, str] = {}
    record: SpectrumRecord | None = None
    seen_a_block = False

    def finish(finished: SpectrumRecord) -> Block:
        for key, value in defaults.items():
            finished.set(key, value)
        return finished.to_block()

    for number, line in source.lines():
        line = line.strip()
        if not line or line[0] in "#;!/":
            continue
        if record and line[0].isdigit():
            record.peaks.add(number, line)
        elif _BEGIN.match(line):
            if record:
                report_skipped(monitor, name, number, "the block before this one has no END IONS")
                yield finish(record)
            record, seen_a_block = SpectrumRecord(name, number, monitor), True
        elif _END.match(line):
            if record:
                yield finish(record)
            else:
                report_skipped(monitor, name, number, "this END IONS has no BEGIN IONS")
            record = None
        elif "=" in line:
            key, value = line.split("=", 1)
            plain = plain_key(key)
            if record and plain == "pepmass" and record.peaks.mz and plain in record.fields:
                report_skipped(monitor, name, number, "a second PEPMASS after peaks starts a new spectrum")
                yield finish(record)
                record = SpectrumRecord(name, number, monitor)
            elif record and plain == "pepmass" and record.fields.get(plain, value.strip()) != value.strip():
                record.note_further_precursors()
            elif record is None and (seen_a_block or plain in ("pepmass", "title", "featureid")):
                if plain not in ("pepmass", "title", "featureid", "scans", "name"):
                    report_skipped(
                        monitor, name, number, f"{quoted(line)} is outside any block; it is skipped"
                    )
                    continue
                report_skipped(monitor, name, number, "this block has no BEGIN IONS")
                record, seen_a_block = SpectrumRecord(name, number, monitor), True
            if record:
                record.set(key, value, number)
            # A search engine's list of charges to try says nothing about any one spectrum.
            elif plain in _INHERITED_KEYS and not re.search(r"and|,", value, re.I):
                defaults[key] = value
        elif record and looks_like_peak(line):
            record.peaks.add(number, line)
        elif not line.lower().startswith("num peaks"):
            report_skipped(monitor, name, number, f"{quoted(line)} is not understood; it is skipped")
    if record:
        report_skipped(monitor, name, record.line, "this block has no END IONS: the file may be cut short")
        yield finish(record)

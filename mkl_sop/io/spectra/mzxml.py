"""mzXML 2 and 3, where a scan may hold the scans that came from it."""

import re
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.scans import Scan, decode_array, events, isolation_offsets, to_blocks
from mkl_sop.spectra.peaks import NO_PEAKS, Peaks
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import ParseError
from mkl_sop.support.monitor import Monitor

_AMOUNT = r"([0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,2})?)"
_DURATION = re.compile(rf"PT?(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?")


def recognises(head: str) -> bool:
    """Return whether the start of a file has an mzXML or msRun element."""
    return re.search(r"<(\w+:)?(mzXML|msRun)\b", head) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Return a block for each scan above MS1, including those nested in another scan."""
    return to_blocks(_scans(source, monitor))


def _scans(source: Source, monitor: Monitor) -> Iterator[Scan]:
    container: Element | None = None
    pending: tuple[Element, int] | None = None
    is_profile_run = False
    for event, element, line in events(source):
        if element.tag == "scan":
            # A scan's own parts come before those that it holds, so it is complete when the next starts.
            if pending:
                yield _scan(pending[0], is_profile_run, SpectrumRecord(str(source), pending[1], monitor))
            pending = (element, line) if event == "start" else None
        elif event == "start" and element.tag in ("msRun", "index"):
            container = element
        elif element.tag == "dataProcessing" and "centroided" in element.attrib:
            is_profile_run = element.get("centroided") in ("0", "false")
        if event == "end" and element.tag in ("scan", "offset") and container is not None:
            container.clear()


def _scan(element: Element, is_profile_run: bool, record: SpectrumRecord) -> Scan:
    number = element.get("num")
    record.set("id", f"scan={number}" if number else "")
    record.set("polarity", element.get("polarity", ""))
    record.set("collision energy", element.get("collisionEnergy", ""))
    time = element.get("retentionTime", "")
    if duration := _DURATION.fullmatch(time):
        time = str(
            sum(float(part or 0) * unit for part, unit in zip(duration.groups(), (3600, 60, 1), strict=True))
        )
    record.set("rtinseconds", time)
    precursor = element.find("precursorMz")
    if precursor is not None:
        record.set("precursor m/z", precursor.text or "")
        record.set("charge state", precursor.get("precursorCharge", ""))
    level = element.get("msLevel", "")
    if level == "2" and len(element.findall("precursorMz")) > 1:
        record.note_further_precursors()
    width = isolation_offsets("0", "" if precursor is None else precursor.get("windowWideness", ""))
    is_profile = element.get("centroided", "0" if is_profile_run else "1") in ("0", "false")
    ms_level = int(level[:3]) if level.isdecimal() else 1 if precursor is None else 2
    return Scan(
        record,
        ms_level,
        is_profile,
        number,
        partial(_decode, element.find("peaks")),
        width and (width[1] / 2, width[1] / 2),
    )


def _decode(peaks: Element | None) -> Peaks:
    if peaks is None:
        return NO_PEAKS
    content = peaks.get("contentType") or peaks.get("pairOrder") or "m/z-int"
    if content != "m/z-int":
        raise ParseError(f"the peaks are stored as {content!r}, not as pairs")
    dtype = ">f8" if peaks.get("precision") == "64" else ">f4"
    values = decode_array(peaks.text, dtype, peaks.get("compressionType") == "zlib")
    return Peaks(values[0::2], values[1::2])

"""What mzML and mzXML share: streamed XML, binary arrays, and isotope patterns from survey scans.

pyteomics is not used, because its mzML reader asks the network for a vocabulary when it starts.
"""

import base64
import re
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.peaks import report_skipped, too_many_peaks
from mkl_sop.io.values import parse_number
from mkl_sop.spectra.centroids import centroid
from mkl_sop.spectra.isotopes import Pattern, is_rounded, isotope_pattern, precursor_tolerance
from mkl_sop.spectra.peaks import NO_PEAKS, Peaks
from mkl_sop.spectra.spectrum import Block
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError, ParseError, first_line, place

_ISOTOPE_REACH = 11.0
# Several survey scans are kept, because the latest may be of the lock mass or of another range of m/z.
_SURVEYS_KEPT = 3
_DEFAULT_OFFSET = 0.5
# Between these widths, a window around a round m/z is taken for DIA, and one around an accurate m/z for DDA.
_NARROWEST_DIA_WINDOW, _WIDEST_DDA_WINDOW = 5.0, 16.0


@dataclass(frozen=True)
class Scan:
    """One scan of an mzML or mzXML file, whose peaks are not yet decoded."""

    record: SpectrumRecord
    level: int
    is_profile: bool
    number: str | None
    decode: Callable[[], Peaks]
    """Decodes the peaks. It is called only on demand, as most survey scans have no MS2 scan after them."""
    offsets: tuple[float, float] | None = None
    """How far the isolation window reaches below and above its target, in m/z."""


def events(source: Source) -> Iterator[tuple[str, Element, int]]:
    """Yield "start" or "end", the XML element without its namespace, and the line, as the file is parsed.

    The caller must clear the elements that it has used, or the whole document stays in memory.
    """
    parser: ElementTree.XMLPullParser[Element] = ElementTree.XMLPullParser(["start", "end"])
    number, has_begun = 1, False
    try:
        with source.text() as text:
            # A file may be one long line.
            for chunk in iter(lambda: text.readline(2**20), ""):
                if "<!DOCTYPE" in chunk:
                    raise InputError(
                        str(source), "declares a document type, which mzML and mzXML never do", number
                    )
                parser.feed(chunk if has_begun else chunk.lstrip())
                has_begun = has_begun or bool(chunk.strip())
                for event, element in parser.read_events():  # type: ignore[misc]
                    if isinstance(element, Element):
                        element.tag = element.tag.rpartition("}")[2]
                        yield event, element, number
                number += chunk.endswith("\n")
        parser.close()
    except ElementTree.ParseError as error:
        raise InputError(str(source), f"the XML is cut short or damaged ({error})", number) from error


def decode_array(text: str | None, dtype: str, is_packed: bool) -> np.ndarray:
    """Return a base64 array of numbers of type `dtype` as float64. `is_packed` means zlib compression."""
    most_bytes = 16 * limits.POINTS_PER_SURVEY_SCAN
    try:
        data = base64.b64decode("".join((text or "").split()), validate=True)
        if is_packed and data:
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(data, most_bytes)
            if not unpacker.eof:
                raise ParseError("a binary array is cut short, or unpacks beyond the limit")
        with np.errstate(invalid="ignore"):
            return np.frombuffer(data, dtype).astype(np.float64)
    except (ValueError, zlib.error) as error:
        raise ParseError(f"a binary array is damaged ({first_line(error)})") from error


def isolation_offsets(lower: str, upper: str) -> tuple[float, float] | None:
    """Return how far the isolation window reaches below and above its target, or `None` if unknown."""
    try:
        offsets = parse_number(lower, "offset"), parse_number(upper, "offset")
    except ParseError:
        return None
    return offsets if any(offsets) else None


def to_blocks(scans: Iterable[Scan]) -> Iterator[Block]:
    """Yield a block for each scan above MS1. An MS2 block gets its isotope pattern from a survey scan."""
    surveys: defaultdict[str | None, deque[_Survey]] = defaultdict(lambda: deque(maxlen=_SURVEYS_KEPT))
    for scan in scans:
        record = scan.record
        recent = surveys[record.fields.get("polarity")]
        if scan.level == 1:
            recent.appendleft(_Survey(scan))
            continue
        peaks = _peaks(scan) if scan.level == 2 else NO_PEAKS
        if len(peaks) > limits.PEAKS_PER_SPECTRUM:
            raise too_many_peaks(record.source, record.line)
        block = record.to_block(peaks.mz, peaks.intensity)
        block.ms_level, block.is_raw_scan, block.is_profile = scan.level, True, scan.is_profile
        block.states_level, block.scan, block.native_id = True, scan.number, record.fields.get("id")
        if scan.level == 2:
            _check_isolation(block, scan, peaks)
            if precursor := block.spectrum.precursor_mz:
                patterns = (
                    survey.pattern_of(precursor)
                    for survey in sorted(recent, key=lambda survey: survey.function)
                )
                block.spectrum.isotope_pattern = next(filter(None, patterns), ())
        yield block


class _Survey:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        # Waters records its survey scans as function 1, and the lock mass as a later function.
        function = re.match(r"function=([0-9]{1,3})", scan.record.fields.get("id", ""))
        self.function = int(function[1]) if function else 1

    @cached_property
    def _points(self) -> Peaks:
        return _peaks(self._scan)

    def pattern_of(self, precursor_mz: float) -> Pattern:
        near = self._points.select(np.abs(self._points.mz - precursor_mz) < _ISOTOPE_REACH)
        return isotope_pattern(centroid(near) if self._scan.is_profile else near, precursor_mz)


def _check_isolation(block: Block, scan: Scan, peaks: Peaks) -> None:
    """Mark a DIA scan as not rankable, and correct a selected ion outside the isolation window.

    A DIA scan has no single precursor. The window's target replaces the selected ion only if the MS2 spectrum
    has a peak there.
    """
    selected, (below, above) = block.spectrum.precursor_mz, scan.offsets or (_DEFAULT_OFFSET, _DEFAULT_OFFSET)
    width = below + above
    if width > _WIDEST_DDA_WINDOW or (width >= _NARROWEST_DIA_WINDOW and is_rounded(selected or 0)):
        block.problem = (
            f"its isolation window is {width:,.0f} Da wide, as in DIA (MSe, SWATH, all-ion fragmentation); "
            "deconvolute the run first, as MS-DIAL does, and rank its export"
        )
        return
    try:
        target = parse_number(scan.record.fields.get("isolationwindowtargetmz", ""), "target")
    except ParseError:
        return
    if selected and target and not target - below <= selected <= target + above:
        shown = (centroid(peaks) if scan.is_profile else peaks).strongest_near(
            target, precursor_tolerance(target)
        )
        if shown:
            block.spectrum.precursor_mz = shown[0] if is_rounded(target) else target
            text = (
                f"the selected ion {selected:.4f} lies outside the isolation window, so the window's target "
                f"{block.spectrum.precursor_mz:.4f} is the precursor"
            )
            block.warnings += (FeatureWarning(WarningKind.ISOLATION_TARGET, text),)
            scan.record.monitor.notice(
                f"{place(scan.record.source, scan.record.line)}: {text}.", kind="selected ions"
            )


def _peaks(scan: Scan) -> Peaks:
    record = scan.record
    try:
        peaks = scan.decode()
        if len(peaks.mz) != len(peaks.intensity):
            raise ParseError(f"{len(peaks.mz)} m/z values but {len(peaks.intensity)} intensities")
    except ParseError as error:
        report_skipped(record.monitor, record.source, record.line, f"{error}; this scan's peaks are skipped")
        return NO_PEAKS
    return record.peaks.valid_part(record.line, peaks)

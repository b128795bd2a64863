"""What mzML and mzXML share: streamed XML, binary arrays, and isotope patterns from survey scans.

pyteomics is not used, because its mzML reader asks the network for a vocabulary when it starts.
"""

import base64
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from mkl_sop.io.fields import Record
from mkl_sop.io.peaks import report_skipped, too_many_peaks
from mkl_sop.io.sources import Source
from mkl_sop.spectra.centroids import centroid
from mkl_sop.spectra.cleaning import NO_PEAKS, Peaks
from mkl_sop.spectra.isotopes import isotope_pattern
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError, ParseError, first_line

_ISOTOPE_REACH = 6.0


@dataclass(frozen=True)
class Scan:
    record: Record
    level: int
    is_profile: bool
    number: str | None
    decode: Callable[[], Peaks]
    """Called only if the peaks are needed: most survey scans have no MS2 scan after them."""


def events(source: Source) -> Iterator[tuple[str, Element, int]]:
    """Starts and ends of elements, without namespaces, and their lines. Readers clear what they have used."""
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


def to_blocks(scans: Iterable[Scan]) -> Iterator[Block]:
    surveys: dict[str | None, tuple[Scan, Peaks | None]] = {}
    for scan in scans:
        record = scan.record
        polarity = record.fields.get("polarity")
        if scan.level == 1:
            surveys[polarity] = scan, None
            continue
        peaks = _peaks(scan) if scan.level == 2 else NO_PEAKS
        if len(peaks) > limits.PEAKS_PER_SPECTRUM:
            raise too_many_peaks(record.source, record.line)
        block = record.to_block(peaks.mz, peaks.intensity)
        block.ms_level, block.is_raw_scan, block.is_profile = scan.level, True, scan.is_profile
        block.scan = scan.number
        if scan.level == 2 and polarity in surveys and (precursor := block.spectrum.precursor_mz):
            survey, points = surveys[polarity]
            points = _peaks(survey) if points is None else points
            surveys[polarity] = survey, points
            near = points.select(np.abs(points.mz - precursor) < _ISOTOPE_REACH)
            block.spectrum.isotope_pattern = isotope_pattern(
                centroid(near) if survey.is_profile else near, precursor
            )
        yield block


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

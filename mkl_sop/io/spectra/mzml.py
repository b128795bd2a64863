"""mzML 1.1, with zlib or no compression. Other compressions, such as Numpress, are refused."""

import re
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.scans import Scan, decode_array, events, isolation_offsets, to_blocks
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import InputError, ParseError
from mkl_sop.support.monitor import Monitor

Parameters = dict[str, dict[str, str]]

# Accessions of the PSI-MS vocabulary.
_MS_LEVEL, _MS1_SPECTRUM, _PROFILE, _START_TIME = "MS:1000511", "MS:1000579", "MS:1000128", "MS:1000016"
_MZ_ARRAY, _INTENSITY_ARRAY, _NOT_PACKED = "MS:1000514", "MS:1000515", "MS:1000576"
_POLARITIES = {"MS:1000130": "positive", "MS:1000129": "negative"}
_NUMBER_TYPES = {"MS:1000521": "<f4", "MS:1000523": "<f8", "MS:1000519": "<i4", "MS:1000522": "<i8"}
_PRECURSOR_FIELDS = {
    "MS:1000744": "selected ion m/z",
    "MS:1000040": "selected ion m/z",
    "MS:1000827": "isolation window target m/z",
    "MS:1000041": "charge state",
    "MS:1000045": "collision energy",
}
_LOWER_OFFSET, _UPPER_OFFSET = "MS:1000828", "MS:1000829"
_CALIBRATION = "MS:1000928"
# Truncated numbers are read like any others.
_ZLIB_KINDS = {"MS:1000574", "MS:1003088"}
_MINUTE = ("UO:0000031", "MS:1000038")


def recognises(head: str) -> bool:
    """Return whether the start of a file has an mzML or indexedmzML element."""
    return re.search(r"<(\w+:)?(indexed)?mzML\b", head) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Return a block for each scan above MS1. UV traces and calibration (lock-mass) scans are skipped."""
    return to_blocks(_scans(source, monitor))


def _scans(source: Source, monitor: Monitor) -> Iterator[Scan]:
    groups: dict[str | None, Parameters] = {}
    first_line = 1
    container: Element | None = None
    for event, element, line in events(source):
        if event == "start":
            first_line = line if element.tag == "spectrum" else first_line
            container = element if element.tag in ("spectrumList", "chromatogramList", "index") else container
        elif element.tag == "referenceableParamGroup":
            groups[element.get("id")] = _parameters(element, groups)
        elif element.tag in ("spectrum", "chromatogram", "offset"):
            if element.tag == "spectrum" and (
                scan := _scan(element, groups, SpectrumRecord(str(source), first_line, monitor))
            ):
                yield scan
            if container is not None:
                container.clear()


def _parameters(element: Element | None, groups: dict[str | None, Parameters]) -> Parameters:
    found: Parameters = {}
    for part in () if element is None else element.iter():
        if part.tag == "cvParam":
            found.setdefault(part.get("accession", ""), part.attrib)
        elif part.tag == "referenceableParamGroupRef":
            found = groups.get(part.get("ref"), {}) | found
    return found


def _scan(element: Element, groups: dict[str | None, Parameters], record: SpectrumRecord) -> Scan | None:
    own = _parameters(element, groups)
    level = own.get(_MS_LEVEL, {}).get("value", "1" if _MS1_SPECTRUM in own else "")
    precursor = element.find("precursorList/precursor")
    if not level.isdecimal():
        if precursor is None:  # A UV trace.
            return None
        level = "2"
    if _CALIBRATION in own:
        return None
    record.set("id", element.get("id", ""))
    for accession, polarity in _POLARITIES.items():
        record.set("polarity", polarity if accession in own else "")
    if time := own.get(_START_TIME):
        in_minutes = time.get("unitAccession") in _MINUTE or time.get("unitName") == "minute"
        record.set("rtinminutes" if in_minutes else "rtinseconds", time.get("value", ""))
    if level == "2" and len(element.findall("precursorList/precursor/selectedIonList/selectedIon")) > 1:
        record.note_further_precursors()
    isolation = _parameters(precursor, groups)
    for accession, attributes in isolation.items():
        if accession in _PRECURSOR_FIELDS:
            record.set(_PRECURSOR_FIELDS[accession], attributes.get("value", ""))
    arrays = [
        (_parameters(array, groups), array.findtext("binary")) for array in element.iter("binaryDataArray")
    ]
    number = re.search(r"\b(?:scan|scanId|spectrum)=([0-9]+)", element.get("id", ""))
    scan_number = number[1] if number else element.get("id")
    offsets = (isolation.get(side, {}).get("value", "") for side in (_LOWER_OFFSET, _UPPER_OFFSET))
    decode = partial(_decode, arrays, record)
    return Scan(record, int(level[:3]), _PROFILE in own, scan_number, decode, isolation_offsets(*offsets))


def _decode(arrays: list[tuple[Parameters, str | None]], record: SpectrumRecord) -> Peaks:
    decoded = {_MZ_ARRAY: np.empty(0), _INTENSITY_ARRAY: np.empty(0)}
    for parameters, text in arrays:
        for kind in decoded.keys() & parameters.keys():
            for accession, attributes in parameters.items():
                if "compression" in attributes.get("name", "") and accession not in (
                    *_ZLIB_KINDS,
                    _NOT_PACKED,
                ):
                    cause = f"uses {attributes['name']}; convert it again with zlib or no compression"
                    raise InputError(record.source, cause, record.line)
            dtype = next(
                (dtype for accession, dtype in _NUMBER_TYPES.items() if accession in parameters), None
            )
            if dtype is None:
                raise ParseError("a binary array does not state its number type")
            decoded[kind] = decode_array(text, dtype, not _ZLIB_KINDS.isdisjoint(parameters))
    return Peaks(decoded[_MZ_ARRAY], decoded[_INTENSITY_ARRAY])

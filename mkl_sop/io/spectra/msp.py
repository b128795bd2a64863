"""`key: value` records followed by peaks: MSP in its dialects, and MassBank's record format.

The dialects are those of NIST, MoNA, RIKEN, MS-DIAL (with its .mat files), Progenesis and mzVault.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import MATCHMS_TIME_KEY, NAME_KEYS, PRECURSOR_KEYS, SpectrumRecord
from mkl_sop.io.spectra.peaks import looks_like_peak, report_skipped
from mkl_sop.io.values import first_word, plain_key
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import place, quoted
from mkl_sop.support.monitor import Monitor

_COUNT_KEYS = ("numpeaks", "numberofpeaks", "numpeak", "npeaks")
_OPENING_KEYS = (*NAME_KEYS, "accession")
_ONCE_ONLY_KEYS = (*_COUNT_KEYS, *PRECURSOR_KEYS, "accession")
_MZVAULT = re.compile(r"MS:[0-9]{7}\|([^=]*)=?(.*)", re.I)
_MASSBANK = re.compile(r"(?:CH|AC|MS|PK|SP)\$(\w+):(.*)", re.I)
_MASSBANK_GROUPS = ("mass_spectrometry", "chromatography", "focused_ion", "link", "data_processing")
_MASSBANK_KEYS = {"iupac": "inchi", "record_title": "title"}
_NIST_SYNONYM = re.compile(r"Synon:\s*\$:([0-9]{2})(.*)", re.I)
_NIST_KEYS = {
    "00": "spectrum type",
    "03": "precursor type",
    "04": "precursor",
    "05": "collision energy",
    "06": "instrument type",
    "10": "ionization",
    "11": "ion mode",
    "28": "inchikey",
}
_FIELD = re.compile(r"([^\W\d][^:=]{0,80})[:=](.*)")


def recognises(head: str) -> bool:
    """Return whether the start of a file has a peak count, a precursor, or a name or accession and peaks."""
    keys = {field[0] for line in head.splitlines() if (field := _split_field(line.strip()))}
    return bool(keys & {*_COUNT_KEYS, *PRECURSOR_KEYS}) or (
        bool(keys & set(_OPENING_KEYS)) and re.search(r"^[ \t]*[0-9.,]+[ \t]+[0-9]", head, re.M) is not None
    )


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield a block for each record, or for each MS level of a record in MS-DIAL's .mat format.

    Damaged lines and a wrong peak count get a notice, and the peaks that could be read are kept.
    """
    name = str(source)
    record: SpectrumRecord | None = None
    seen: set[str] = set()
    group: int | None = None
    after_gap = in_annotations = False
    for number, raw in source.lines():
        line = raw.strip()
        if not line or line[0] == "#" or line == "//":
            after_gap = True
        elif looks_like_peak(line):
            if record and not in_annotations:
                record.peaks.add(number, line)
            elif not record:
                report_skipped(monitor, name, number, "this peak is outside any record; it is skipped")
            after_gap = False
        elif in_annotations and raw[0].isspace() and not _MASSBANK.match(line):
            continue
        elif field := _split_field(line):
            key, value = field
            # MassBank repeats CH$NAME for synonyms.
            is_opening = key in _OPENING_KEYS and "$" not in line.split(":")[0]
            repeats = key in seen and (is_opening or (key in _ONCE_ONLY_KEYS and after_gap))
            has_peaks = bool(record and record.peaks.mz)
            is_complete = has_peaks or (after_gap and "peak" not in key and not seen.isdisjoint(_COUNT_KEYS))
            if record and key == "mstype" and key in seen and next(iter(record.fields), key) != key:
                # MS-DIAL's .mat has one header for a feature's MS1 and MS2 peaks.
                group = record.line
                yield _finish(record, group)
                record, seen = _with_header_of(record), seen.difference(_COUNT_KEYS)
            elif record is None or repeats or (is_complete and (after_gap or is_opening or key in seen)):
                if record:
                    yield _finish(record, group)
                record, seen, group = SpectrumRecord(name, number, monitor, several_a_line=True), set(), None
            elif has_peaks:
                report_skipped(monitor, name, number, f"{quoted(line)} stands among the peaks; it is skipped")
                continue
            seen.add(key)
            record.set(key, value, number)
            # MassBank's three columns are one peak, whatever numbers they hold.
            record.peaks.several_a_line &= key != "peak"
            after_gap, in_annotations = False, key == "annotation" and line[:3].upper() == "PK$"
        else:
            report_skipped(monitor, name, number, f"{quoted(line)} is not understood; it is skipped")
    if record:
        yield _finish(record, group)


def _split_field(line: str) -> tuple[str, str] | None:
    if match := _MZVAULT.match(line):
        key, value = match.groups()
        if plain_key(key) in ("positivescan", "negativescan"):
            key, value = "polarity", key
    elif match := _MASSBANK.match(line):
        key, value = match.groups()
        if key.lower() in _MASSBANK_GROUPS:
            key, value = first_word(value)
    elif match := _NIST_SYNONYM.match(line):
        key, value = _NIST_KEYS.get(match[1], "synon"), match[2]
    elif match := _FIELD.match(line):
        key, value = match.groups()
        if key.strip().lower() == MATCHMS_TIME_KEY:
            return MATCHMS_TIME_KEY, value
    else:
        return None
    return plain_key(_MASSBANK_KEYS.get(key.lower(), key)), value


def _with_header_of(earlier: SpectrumRecord) -> SpectrumRecord:
    record = SpectrumRecord(earlier.source, earlier.line, earlier.monitor, several_a_line=True)
    for key, value in earlier.fields.items():
        if key not in ("mstype", *_COUNT_KEYS):
            record.set(key, value)
    return record


def _finish(record: SpectrumRecord, group: int | None) -> Block:
    stated, found = record.first(_COUNT_KEYS), len(record.peaks.mz)
    if stated is not None and stated.lstrip("0") != str(found).lstrip("0"):
        text = f"the peak count is given as {quoted(stated)}, but {found} were read; those are used"
        record.monitor.notice(f"{place(record.source, record.line)}: {text}.", kind="peak counts")
    return replace(record.to_block(), group=group)

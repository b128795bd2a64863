"""Spectra in JSON, as GNPS, MoNA and matchms write them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mkl_sop.io.json_values import objects, opens_json
from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.peaks import report_skipped
from mkl_sop.io.values import plain_key
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.monitor import Monitor

_PEAK_KEYS = ("peaksjson", "peaks", "spectrum")


def recognises(head: str) -> bool:
    """Return whether the start of a file is JSON with a key that spectrum records have, such as "peaks"."""
    names_a_part = re.search(r'"(peaks_json|peaks|spectrum|spectrum_id|metaData)"\s*:', head, re.I)
    return opens_json(head) and names_a_part is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield a block for each JSON object. Other items are skipped with a notice."""
    for line, item in objects(source):
        if not isinstance(item, dict):
            report_skipped(monitor, str(source), line, "this item is not a spectrum; it is skipped")
            continue
        record = SpectrumRecord(str(source), line, monitor)
        # GNPS's page of one spectrum keeps the peaks and the annotation in parts of their own.
        parts = _dicts([item.get("spectruminfo")])
        parts = [*parts, *_dicts(item.get("annotations"))[:1]] if parts else [item]
        fields = {plain_key(key): value for part in parts for key, value in part.items()}
        _add_peaks(record, next((fields.pop(key) for key in _PEAK_KEYS if key in fields), []))
        _set_fields(record, fields)
        for compound in _dicts(fields.get("compound"))[:1]:
            for entry in _dicts(compound.get("names"))[:1]:
                record.set("name", str(entry.get("name") or ""))
            _set_fields(record, {"inchi": compound.get("inchi"), "metadata": compound.get("metaData")})
        yield record.to_block()


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _set_fields(record: SpectrumRecord, fields: dict[str, Any]) -> None:
    for key, value in fields.items():
        first = value[0] if isinstance(value, list) and value and key == "pepmass" else value
        if isinstance(first, str | int | float):
            record.set(key, str(first))
    for entry in _dicts(fields.get("metadata")):
        key, value = str(entry.get("name")), str(entry.get("value"))
        is_time = plain_key(key) == "retentiontime"
        record.set(key, f"{value} {entry.get('unit') or ''}" if is_time else value)


def _add_peaks(record: SpectrumRecord, peaks: Any) -> None:
    if isinstance(peaks, str) and peaks.lstrip().startswith("["):
        try:
            peaks = json.loads(peaks)
        except (ValueError, RecursionError):
            peaks = None
    elif isinstance(peaks, str):
        peaks = [pair.split(":") for pair in peaks.split()]
    if not isinstance(peaks, list):
        report_skipped(record.monitor, record.source, record.line, "the list of peaks cannot be read")
        return
    for peak in peaks:
        cells = peak if isinstance(peak, list) else [peak]
        record.peaks.add_cells(record.line, [str(cell) for cell in cells])

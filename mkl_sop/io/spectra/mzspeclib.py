"""The text form of mzSpecLib 1.0 (Klein et al., Anal. Chem. 96, 2024)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.fields import SpectrumRecord
from mkl_sop.io.spectra.peaks import report_skipped
from mkl_sop.spectra.spectrum import Block
from mkl_sop.support.errors import quoted
from mkl_sop.support.monitor import Monitor

_SECTION = re.compile(r"<(AttributeSet +)?(\w+)(?:=(.*))?>")
_ATTRIBUTE = re.compile(r"(?:\[([0-9]+)\])?\w+:\w+\|\"?([^=\"]*)\"?=(?:\w+:[0-9]+\|)?(.*)")
# Our field names for the terms of the vocabulary. Other terms keep their names.
_FIELDS = {
    "library spectrum name": "name",
    "experimental precursor monoisotopic m/z": "precursor mz",
    "theoretical monoisotopic m/z": "precursor ion",
    "adduct ion formula": "adduct",
    "scan start time": "retention time",
}


class _Attribute(NamedTuple):
    line: int
    group: str | None
    """The number that ties a value to its unit."""
    name: str
    value: str


def recognises(head: str) -> bool:
    """Return whether the file starts with <mzSpecLib."""
    return re.match(r"\s*<mzSpecLib", head) is not None


def read(source: Source, monitor: Monitor) -> Iterator[Block]:
    """Yield a block for each Spectrum section, with the attributes of its subsections and attribute sets."""
    name, record = str(source), None
    sets: dict[tuple[str, str], list[_Attribute]] = {}
    sections: list[tuple[str, list[_Attribute]]] = []
    attributes: list[_Attribute] | None = []
    for number, raw in source.lines():
        if not (line := raw.strip()) or line.startswith("#"):
            continue
        if section := _SECTION.fullmatch(line):
            is_set, kind, label = section.groups()
            if record and kind in ("Spectrum", "Cluster"):
                yield _finished(record, sections, sets)
                record = None
            attributes = None if kind == "Peaks" else []
            if is_set:
                attributes = sets.setdefault((kind, label), [])
            elif kind == "Spectrum":
                record, sections = SpectrumRecord(name, number, monitor), []
                record.set("id", label or "")
            if not is_set and attributes is not None:
                sections.append((kind, attributes))
        elif attributes is None and record:
            record.peaks.add_cells(number, line.split()[:2])
        elif attributes is not None and (attribute := _ATTRIBUTE.fullmatch(line)):
            attributes.append(_Attribute(number, *attribute.groups()))
        else:
            report_skipped(monitor, name, number, f"{quoted(line)} is not understood; it is skipped")
    if record:
        yield _finished(record, sections, sets)


def _finished(
    record: SpectrumRecord,
    sections: list[tuple[str, list[_Attribute]]],
    sets: dict[tuple[str, str], list[_Attribute]],
) -> Block:
    """Return the record as a block, with the attributes of its sections as fields.

    A section's own attributes overrule those of the sets that it names, and of the set `all`.
    """
    for kind, own in sections:
        named = [attribute.value for attribute in own if attribute.name == "library attribute set name"]
        for attributes in (own, *(sets.get((kind, label), []) for label in (*named, "all"))):
            units = {each.group: each.value for each in attributes if each.name == "unit" and each.group}
            for line, group, name, value in attributes:
                field = _FIELDS.get(name, name)
                unit = f" {units[group]}" if field == "retention time" and group in units else ""
                record.set(field, value.strip('"') + unit, line)
    return record.to_block()

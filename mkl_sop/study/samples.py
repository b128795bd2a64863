"""A study's samples: their groups, which are blanks, and what the blanks explain."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from mkl_sop.io.tables.sample_columns import SampleColumn
from mkl_sop.io.tables.samples import SampleRow, read_sample_rows
from mkl_sop.io.values import plain_key
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import InputError, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import counted, one_line, plain_label, some_of

BLANK_FACTOR = 3.0
_BLANK = re.compile(r"(?<![a-z])(?:blanks?|blk|blnk)(?![a-z])|(?-i:(?<=[a-z])Blank(?![a-z]))", re.I)
_EXTENSION = re.compile(r"(?:\.(?:mzml|mzxml|mzdata|raw|d|wiff2?|cdf|abf|ibf|lcd|gz))+$", re.I)
_GROUP_KEYS = ("group", "samplegroup", "class", "sampleclass", "condition", "treatment")
_KIND_KEYS = ("sampletype", "type", "filetype")


@dataclass(frozen=True)
class Sample:
    name: str
    """The header of its areas, which no other column has."""
    group: str = ""
    is_blank: bool = False
    attributes: dict[str, str] = field(default_factory=dict)


def describe_samples(
    columns: Sequence[SampleColumn], metadata: Path | None, taken: Collection[str], monitor: Monitor
) -> list[Sample]:
    """The metadata overrule what the table itself says. No sample gets a name that is `taken`."""
    rows = _joined(columns, metadata, monitor) if metadata else {}
    grouping, samples, names = _grouping_column(list(rows.values())), [], set(taken)
    for column in columns:
        attributes = rows[column].attributes if column in rows else {}
        group = attributes.get(grouping, "") or column.group
        kind = (
            next((text for title, text in attributes.items() if plain_key(title) in _KIND_KEYS), "")
            or column.kind
        )
        # A stated type decides. Another column may well say "blank" of a sample, as in "blank-corrected".
        is_blank = bool(_BLANK.search(kind or f"{column.name} {group}"))
        is_blank |= not kind and any(map(_BLANK.fullmatch, attributes.values()))
        name, uses = one_line(column.name), 1
        while name in names:
            name = f"{one_line(column.name)} ({(uses := uses + 1)})"
        names.add(name)
        samples.append(Sample(name, group, is_blank, attributes))
    if blanks := [sample.name for sample in samples if sample.is_blank]:
        monitor.notice(f"Taken as blanks: {some_of(blanks)}.")
    if groups := Counter(sample.group for sample in samples if sample.group and grouping):
        sizes = [f"{group} ({size})" for group, size in groups.items()]
        monitor.notice(f"Samples are grouped by {grouping}: {some_of(sizes)}.")
    return samples


def blank_warnings(areas: Floats, samples: Sequence[Sample]) -> tuple[FeatureWarning, ...]:
    """The blanks explain a feature that no sample has at several times their mean."""
    is_blank, areas = np.array([sample.is_blank for sample in samples]), np.nan_to_num(areas)
    if is_blank.all() or not areas[is_blank].any():
        return ()
    ratio = areas[~is_blank].max() / areas[is_blank].mean()
    text = f"the blanks explain it: its highest area in a sample is {ratio:.1f} times their mean"
    return (FeatureWarning(WarningKind.IN_BLANKS, text),) if ratio < BLANK_FACTOR else ()


def _file_key(name: str) -> str:
    """A file's name without its folder, extension and case."""
    return plain_label(_EXTENSION.sub("", PureWindowsPath(name).name))


def _joined(columns: Sequence[SampleColumn], path: Path, monitor: Monitor) -> dict[SampleColumn, SampleRow]:
    rows, wanted = read_sample_rows(path), {_file_key(column.name) for column in columns}
    row_of: dict[str, SampleRow] = {}
    strays = []
    for row in rows:
        if (key := next((key for key in map(_file_key, row.names) if key in wanted), None)) is None:
            strays.append(row.names[0])
        elif replace(row_of.setdefault(key, row), line=row.line) != row:
            raise InputError(
                path, f"the sample {quoted(row.names[0])} is in line {row_of[key].line} too", row.line
            )
    lacking = [column.name for column in columns if _file_key(column.name) not in row_of]
    for names, fault in (
        (strays, "names {} that the quantification table lacks"),
        (lacking, "lacks {} of the quantification table"),
    ):
        if names:
            monitor.notice(f"{path} {fault.format(counted(len(names), 'sample'))}: {some_of(names)}.")
    return {column: row_of[key] for column in columns if (key := _file_key(column.name)) in row_of}


def _grouping_column(rows: Sequence[SampleRow]) -> str:
    """One that is named like a group, or else the first that divides the samples into any."""

    def preference(title: str) -> tuple[bool, ...]:
        key, values = plain_key(title), {row.attributes[title] for row in rows}
        return key not in _GROUP_KEYS, len(values) == 1, key in _KIND_KEYS, len(values) == len(rows)

    return min(rows[0].attributes, key=preference, default="") if rows else ""

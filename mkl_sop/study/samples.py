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
# The types that programs offer beside "blank". Other values, such as mzML or leaf, say nothing about blanks.
_NO_BLANK = re.compile(
    r"(?:\w+ )?(?:samples?|qc|pool(?:ed)?|quality control|standards?|std|control|unknown)", re.I
)
_EXTENSION = re.compile(r"(?:\.(?:mzml|mzxml|mzdata|raw|d|wiff2?|cdf|abf|ibf|lcd|gz))+$", re.I)
_POLARITY = re.compile(
    r"[-_ .]?(?:(?<![a-z])(?:esi[-_ ]?)?(?:pos|neg)(?:itive|ative)?"
    r"|(?-i:(?<=[a-z])(?:Pos|Neg|POS|NEG)))(?![a-z])",
    re.I,
)
_GROUP_KEYS = ("group", "samplegroup", "class", "sampleclass", "condition", "treatment")
_KIND_KEYS = ("sampletype", "type", "filetype")


@dataclass(frozen=True)
class Sample:
    """One sample of a study, with its group, whether it is a blank, and its metadata."""

    name: str
    """The header of its areas, which no other column has."""
    group: str = ""
    is_blank: bool = False
    attributes: dict[str, str] = field(default_factory=dict)


def describe_samples(
    tables: Sequence[Sequence[SampleColumn]],
    metadata: Sequence[Path],
    taken: Collection[str],
    monitor: Monitor,
) -> tuple[list[Sample], list[list[int]]]:
    """Return the study's samples and, for each table, the place of each of its columns among them.

    The metadata overrule what a table itself says. Folders, extensions and letter case do not matter for
    joining the two. No sample gets a name that is `taken`.
    """
    row_of = _joined([column.name for columns in tables for column in columns], metadata, monitor)
    merged, places = _merged(tables, row_of, monitor)
    grouping, samples, names = _grouping_column(list(row_of.values())), [], set(taken)
    for label, columns in merged:
        attributes = next((row_of[column.name].attributes for column in columns if column.name in row_of), {})
        group = attributes.get(grouping, "") or columns[0].group
        name, uses = one_line(label), 1
        while name in names:
            name = f"{one_line(label)} ({(uses := uses + 1)})"
        names.add(name)
        samples.append(Sample(name, group, _is_blank(columns[0], attributes, monitor), attributes))
    if blanks := [sample.name for sample in samples if sample.is_blank]:
        monitor.notice(f"Taken as blanks: {some_of(blanks)}.")
    elif metadata:
        monitor.notice("No sample is taken as a blank. The value blank in a column sample_type marks one.")
    if groups := Counter(sample.group for sample in samples if sample.group and grouping):
        sizes = [f"{group} ({size})" for group, size in groups.items()]
        monitor.notice(f"Samples are grouped by {grouping}: {some_of(sizes)}.")
        if ungrouped := [sample.name for sample in samples if not (sample.group or sample.is_blank)]:
            monitor.notice(f"These samples have no {grouping}, and are no blanks: {some_of(ungrouped)}.")
    return samples, places


def blank_warnings(areas: Floats, samples: Sequence[Sample]) -> tuple[FeatureWarning, ...]:
    """Return a warning if no sample's area reaches `BLANK_FACTOR` times the blanks' mean area.

    Such a feature is only flagged, and never removed.
    """
    is_blank, areas = np.array([sample.is_blank for sample in samples]), np.nan_to_num(areas)
    if is_blank.all() or not areas[is_blank].any():
        return ()
    ratio = areas[~is_blank].max() / areas[is_blank].mean()
    text = f"the blanks explain it: its highest area in a sample is {ratio:.1f} times their mean"
    return (FeatureWarning(WarningKind.IN_BLANKS, text),) if ratio < BLANK_FACTOR else ()


def without_polarity(name: str) -> str:
    """Return a name without its word for the polarity, such as liver_1 for liver_pos_1."""
    return _POLARITY.sub("", name).strip("-_ ") or name


def _is_blank(column: SampleColumn, attributes: dict[str, str], monitor: Monitor) -> bool:
    """Return whether a sample is a blank.

    Its stated type decides, if that is a known one. Otherwise the word "blank" in its name or group does, or
    another cell that is just that word.
    """
    by_key = [(_key_of(title), text) for title, text in attributes.items()]
    kinds = [text for key, text in by_key if key in _KIND_KEYS]
    groups = [text for key, text in by_key if key in _GROUP_KEYS] or [column.group]
    is_called_blank = any(map(_BLANK.search, groups)) or any(map(_BLANK.fullmatch, attributes.values()))
    for stated in (kinds, [column.kind]):
        if any(map(_BLANK.search, stated)):
            return True
        if kind := next(filter(_NO_BLANK.fullmatch, stated), None):
            if is_called_blank:
                doubt = f"is called a blank, but has the type {quoted(kind)}, so it is not taken as one"
                monitor.notice(f"The sample {column.name} {doubt}.", "doubtful blanks")
            return False
    return is_called_blank or bool(_BLANK.search(_file_key(column.name, keeps_case=True)))


def _key_of(title: str) -> str:
    """Return a header's plain key, which for a repeated header is that of its first use."""
    return plain_key(re.sub(r" \(column [0-9]+\)$", "", title))


def _file_key(name: str, *, keeps_case: bool = False) -> str:
    """A file's name without its folder, extension and case. A name such as "WT 1/10" is no path."""
    is_path = _EXTENSION.search(name) or re.search(r"\\|^[~.]*/|^[A-Za-z]:/", name)
    bare = _EXTENSION.sub("", PureWindowsPath(name).name if is_path else name)
    return bare if keeps_case else plain_label(bare)


def _merged(
    tables: Sequence[Sequence[SampleColumn]], row_of: dict[str, SampleRow], monitor: Monitor
) -> tuple[list[tuple[str, list[SampleColumn]]], list[list[int]]]:
    """Each sample's name and columns; and for each table, the sample of each of its columns.

    Two tables' columns are one sample if their names differ only in the polarity, or if the metadata give
    them one name.
    """
    merged: list[tuple[str, list[SampleColumn]]] = []
    place_of: dict[str, int] = {}
    places: list[list[int]] = []
    for columns in tables:
        own, earlier = list[int](), dict(place_of)
        for column in columns:
            stated = row_of[column.name].names if column.name in row_of else ()
            labels = [column.name, without_polarity(column.name), *stated]
            label = next((text for text in labels if earlier.get(_file_key(text)) not in (None, *own)), None)
            own.append(len(merged) if label is None else earlier[_file_key(label)])
            if label is None:
                merged.append((column.name, [column]))
            else:
                merged[own[-1]] = label, [*merged[own[-1]][1], column]
            place_of = dict.fromkeys(map(_file_key, labels), own[-1]) | place_of
        places.append(own)
    if lone := [name for name, columns in merged if len(columns) < len(tables)]:
        monitor.notice(
            f"Not every table has {some_of(lone)}, so a compound's summed areas there lack the other tables' "
            "ions. Files are one sample if their names differ only by pos and neg, or if --metadata gives "
            "them one name in a column sample."
        )
    return merged, places


def _joined(names: Sequence[str], paths: Sequence[Path], monitor: Monitor) -> dict[str, SampleRow]:
    """The metadata of each of these columns that has any. A row may leave out a file's polarity."""
    keys_of = {name: (_file_key(name), _file_key(without_polarity(name))) for name in names}
    wanted, row_of = {key for keys in keys_of.values() for key in keys}, dict[str, SampleRow]()
    for path in paths:
        own, strays = dict[str, SampleRow](), []
        for row in read_sample_rows(path, monitor):
            if (key := next((key for key in map(_file_key, row.names) if key in wanted), None)) is None:
                strays.append(row.names[0])
            elif replace(own.setdefault(key, row), line=row.line) != row:
                raise InputError(
                    path, f"the sample {quoted(row.names[0])} is in line {own[key].line} too", row.line
                )
        if strays:
            count = counted(len(strays), "sample")
            monitor.notice(f"{path} names {count} that the quantification table lacks: {some_of(strays)}.")
        row_of = own | row_of
    found = {name: row_of[key] for name, keys in keys_of.items() for key in reversed(keys) if key in row_of}
    if paths and (lacking := [name for name in keys_of if name not in found]):
        count, files = counted(len(lacking), "sample"), " with ".join(map(str, paths))
        monitor.notice(f"{files} lacks {count} of the quantification table: {some_of(lacking)}.")
    return found


def _grouping_column(rows: Sequence[SampleRow]) -> str:
    """Return the header to group samples by: one named like a group, or else the first that divides them."""

    def preference(title: str) -> tuple[bool, ...]:
        key, values = _key_of(title), {row.attributes.get(title) for row in rows}
        return key not in _GROUP_KEYS, len(values) == 1, key in _KIND_KEYS, len(values) == len(rows)

    return min(rows[0].attributes, key=preference, default="") if rows else ""

"""SD files and molfiles, V2000 and V3000."""

import re
from collections.abc import Iterator

from mkl_sop.io.sources import Source
from mkl_sop.io.structures.tables import ID_KEYS, NAME_KEYS, STRUCTURE_KEYS, StructureRow
from mkl_sop.io.values import is_blank, plain_key
from mkl_sop.support import limits
from mkl_sop.support.errors import InputError

_COUNTS_LINE = re.compile(r"[ 0-9]{6}.{0,80}V[23]000\s*|(?:[ 0-9]{2}[0-9]){6,}\s*", re.I)
TAG = re.compile(r">[^<]{0,80}<([^>]{0,200})>")


def recognises(head: str) -> bool:
    """Return whether the start of a file has a molfile's counts line or its `M  END`."""
    return re.search(r"^M  END|^[ 0-9]{6}.{0,80}V[23]000[ \t]*$", head, re.M) is not None


def read(source: Source, with_fields: bool = False) -> Iterator[StructureRow]:
    """Return a row for each record of the file. `with_fields` keeps all its data items too."""
    return (row_of(str(source), first, lines, with_fields) for first, lines in records(source))


def records(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each record's first line, and the record's lines without the closing $$$$."""
    lines: list[str] = []
    first = 1
    for number, line in source.lines():
        if line.startswith("$$$$"):
            yield first, lines
            lines, first = [], number + 1
        elif len(lines) < limits.LINES_PER_MOLECULE:
            lines.append(line)
        else:
            raise InputError(
                str(source), f"a record has more than {limits.LINES_PER_MOLECULE:,} lines", first
            )
    if any(map(str.strip, lines)):
        yield first, lines


def row_of(source: str, first: int, lines: list[str], with_fields: bool = False) -> StructureRow:
    """Return the molfile, id and name of one record, which starts at line `first`.

    Any SMILES or InChI among its data items follows the molfile as a fallback. A damaged record gives a row
    with a `problem`.
    """
    # The header's three lines may be blank, and editors add or drop blank lines, so count from here.
    counts = next((index for index, line in enumerate(lines) if _COUNTS_LINE.fullmatch(line)), None)
    ends = [index for index, line in enumerate(lines) if line.startswith("M  END")]
    tags, fields = dict[str, str](), dict[str, str]()
    for index, line in enumerate(lines):
        if tag := TAG.match(line):
            value = next(filter(None, map(str.strip, lines[index + 1 : index + 3])), "")
            if not is_blank(value) and not TAG.match(value):
                tags.setdefault(plain_key(tag[1]), value)
                fields.setdefault(tag[1], value)
    title = lines[max(counts - 3, 0)].strip() if counts else ""
    title = title if title.upper() != "UNNAMED" and not re.search(r"[0-9 ]{10}[23]D", title) else ""
    notations = [tags[key] for key in STRUCTURE_KEYS if key in tags]
    problem = None
    if len(ends) > 1:
        problem = f"{len(ends)} molecules stand in one record: a line of $$$$ is missing"
    elif counts is not None and ends:
        notations.insert(
            0, "\n\n\n" + "\n".join(line for line in lines[counts : ends[0] + 1] if line.strip())
        )
    elif not notations:
        problem = "the record is cut short, or is not a molfile"
    row_id = next((tags[key] for key in ID_KEYS if key in tags), title)
    name = next((tags[key] for key in NAME_KEYS if key in tags), title)
    return StructureRow(
        source, first, row_id, name, tuple(notations), problem, fields=fields if with_fields else {}
    )

"""From rows of a file to one candidate for each 2D structure."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.lazy_structures import LazyStructure, connectivity_hash_of, standardise_lazily
from mkl_sop.chem.structures import Structure, is_plain, standardise
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.support.errors import ParseError
from mkl_sop.support.parallel import batches, map_tasks

ROWS_PER_TASK = 500
# "(S)-nicotine" tells a chemist more than a systematic name without stereochemistry does.
_LONGEST_COMMON_NAME = 30
# A CAS number, a vendor's code such as AKOS015894, or an InChIKey.
_CODE = re.compile(r"(?=.*[0-9]{3}|[0-9]+-[0-9]{2}-[0-9]$)[A-Z0-9 #_:.-]+|[A-Z]{14}-[A-Z]{10}-[A-Z]")
_STEREO = re.compile(r"^InChI=.*/[bt]|^(?!InChI=)\S*[@/\\]")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A standardised structure, with the id, name and other labels that its sources give it."""

    structure: Structure
    id: str = ""
    name: str = ""
    altered: bool = False
    """Whether the row was a salt, an ion or labelled, so that its name describes a different form."""
    has_stereo: bool = False
    """Whether the row was one stereoisomer, so that its name says more than a spectrum can. Not stored."""
    count: float = 0.0
    """The value in the column that `--prior` names. Of several rows, the highest is kept."""
    other_ids: tuple[str, ...] = ()
    """The ids of the other rows that have this structure, in any source."""
    origins: tuple[str, ...] = ()
    """What its sources say about it, such as "in ChEBI". The study's prior learns from these."""

    @property
    def ids(self) -> tuple[str, ...]:
        """All its ids, with the main one first."""
        return (self.id, *self.other_ids) if self.id else ()

    def labels(self) -> list[Any]:
        """Return the values of all fields but the structure, for JSON. `with_labels` reads them back."""
        return [getattr(self, field.name) for field in fields(self)[1:]]

    @classmethod
    def with_labels(cls, structure: Structure, labels: Sequence[Any]) -> "Candidate":
        """Return the candidate for a structure and the values that `labels` gave."""
        *single, other_ids, origins = labels
        values: list[Any] = [*single, tuple(other_ids), tuple(origins)]
        return cls(structure, *values)


@dataclass(frozen=True)
class Rejection:
    """A row that gave no usable structure: where it stands, what it holds, and why it was rejected."""

    source: str
    line: int | None
    id: str
    structure: str
    reason: str


def to_candidate(
    row: StructureRow, definition: FingerprintDefinition, *, drop_isotopes: bool = False, lazily: bool = False
) -> Candidate | Rejection:
    """Return a row's candidate, from the first of its notations that can be standardised, or a rejection.

    `drop_isotopes` removes isotope labels instead of rejecting the row. With `lazily`, a plain SMILES gives a
    `LazyStructure`.
    """
    reasons = [row.problem] if row.problem else []
    for notation in () if row.problem else row.notations:
        try:
            structure, altered = (
                (standardise_lazily(notation, definition), False)
                if lazily and is_plain(notation)
                else standardise(notation, definition, drop_isotopes=drop_isotopes)
            )
        except ParseError as error:
            reasons.append(str(error))
        else:
            has_stereo = bool(_STEREO.search(notation))
            return Candidate(
                structure, row.id, row.name, altered, has_stereo, row.count, row.other_ids, row.origins
            )
    shown = row.notations[0][:500] if row.notations and "\n" not in row.notations[0] else ""
    return Rejection(row.source, row.line, row.id, shown, reasons[0] if reasons else "no structure is given")


def to_candidates(
    rows: Iterable[StructureRow],
    definition: FingerprintDefinition,
    jobs: int | None,
    *,
    drop_isotopes: bool = False,
) -> Iterator[Candidate | Rejection]:
    """Yield a candidate or a rejection for each row, in the rows' order, using `jobs` processes."""
    task = partial(_convert_batch, definition, drop_isotopes)
    for outcomes in map_tasks(task, batches(rows, ROWS_PER_TASK), jobs):
        yield from outcomes


def _convert_batch(
    definition: FingerprintDefinition, drop_isotopes: bool, rows: list[StructureRow]
) -> list[Candidate | Rejection]:
    return [to_candidate(row, definition, drop_isotopes=drop_isotopes) for row in rows]


def separate(outcomes: Iterable[Candidate | Rejection]) -> tuple[list[Candidate], list[Rejection]]:
    """Return the candidates and the rejections as two lists, each in its original order."""
    candidates: list[Candidate] = []
    rejections: list[Rejection] = []
    for outcome in outcomes:
        if isinstance(outcome, Candidate):
            candidates.append(outcome)
        else:
            rejections.append(outcome)
    return candidates, rejections


def listed_candidates(
    rows: Iterable[StructureRow], definition: FingerprintDefinition
) -> tuple[list[Candidate], list[Rejection]]:
    """Return a candidate list's merged candidates, in no particular order, and its rejected rows.

    Isotope labels are dropped, not rejected, because a list is not searched by mass. Structures that cannot
    have a duplicate in the list stay lazy.
    """
    outcomes = (to_candidate(row, definition, drop_isotopes=True, lazily=True) for row in rows)
    candidates, rejections = separate(outcomes)
    hashes = [connectivity_hash_of(candidate.structure) for candidate in candidates]
    counts, alone, doubtful = Counter(hashes), list[Candidate](), list[Candidate]()
    for candidate, connectivity_hash in zip(candidates, hashes, strict=True):
        is_alone = counts[connectivity_hash] == 1 and isinstance(candidate.structure, LazyStructure)
        (alone if is_alone else doubtful).append(candidate)
    return alone + merge_duplicates(doubtful), rejections


def merge_duplicates(*sources: Iterable[Candidate]) -> list[Candidate]:
    """Return one candidate for each InChIKey first block and its tautomers, in order of mass.

    The structure that stands for a group is chosen by structure alone, so that order, ids and names cannot
    affect a score. The id and name come from the earliest source that has them, and there from the row that
    describes that structure best. A real name goes before a CAS number or a vendor's code, whatever its
    source. The other rows' ids, and the origins of all, are kept.
    """
    source_of = {candidate: number for number, source in enumerate(sources) for candidate in source}
    groups: list[list[Candidate]] = []
    group_of: dict[str, list[Candidate]] = {}
    for candidate in sorted(source_of, key=_structure_preference):
        keys = candidate.structure.tautomer_key, candidate.structure.block
        group = group_of.get(keys[0]) or group_of.get(keys[1]) or []
        if not group:
            groups.append(group)
        group.append(candidate)
        for key in keys:
            group_of.setdefault(key, group)
    merged = [_representative(group, source_of) for group in groups]
    return sorted(
        merged, key=lambda candidate: (candidate.structure.formula.mass, candidate.structure.inchikey)
    )


def _structure_preference(candidate: Candidate) -> tuple[bool, int, str]:
    structure = candidate.structure
    return structure.block != structure.tautomer_key, abs(structure.charge), structure.smiles


def _representative(group: list[Candidate], source_of: dict[Candidate, int]) -> Candidate:
    if len(group) == 1:
        return group[0]
    structure = group[0].structure
    first, *_ = rows = sorted(
        group,
        key=lambda candidate: (
            source_of[candidate],
            candidate.structure.block != structure.block,
            candidate.altered,
            not candidate.name,
            not _is_real_name(candidate.name),
            len(candidate.name) > _LONGEST_COMMON_NAME,
            candidate.has_stereo,
            len(candidate.id),
            candidate.id,
            candidate.name,
        ),
    )
    names = [row.name for row in rows if row.name]
    name = next(filter(_is_real_name, names), "".join(names[:1]))
    # A code that has given way to a real name is still the user's label.
    label = first.id or ("" if name == first.name else first.name)
    ids = list(dict.fromkeys(filter(None, [label, *(own for row in rows for own in row.ids)])))
    return replace(
        first,
        structure=structure,
        id="".join(ids[:1]),
        name=name,
        count=max(row.count for row in rows),
        other_ids=tuple(ids[1:]),
        origins=tuple(sorted({origin for row in rows for origin in row.origins})),
    )


def _is_real_name(name: str) -> bool:
    return not _CODE.fullmatch(name[:100])

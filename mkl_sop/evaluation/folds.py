"""Splitting a library into training spectra and queries that share no structure.

Structures are compared by their skeleton, as for `--exclude`, so a query's tautomers are not trained on
either.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mkl_sop.libraries.library import LibraryRecord, drawn_spectrum
from mkl_sop.support import defaults
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.errors import InputError, MklSopError, quoted
from mkl_sop.support.options import check_choice, check_ranges

_GIVEN_FOLDS = ("train", "val", "test")


@dataclass(frozen=True)
class SplitSettings:
    """How a library is cross-validated: the options `--split`, `--folds` and `--match`."""

    split: str = "structure"
    folds: int = defaults.FOLDS
    match: str = "mass"
    """What a query's candidates share. "formula" gives away the answer's formula, and keeps its isomers."""

    def __post_init__(self) -> None:
        check_choice("split", self.split, ("structure", "contributor", "given"))
        check_choice("match", self.match, ("mass", "formula"))
        check_ranges(folds=self.folds)


@dataclass(frozen=True)
class Fold:
    """The library spectra that one fold trains on, and those that it ranks."""

    name: str
    training: list[LibraryRecord]
    queries: list[LibraryRecord]


def make_folds(records: Sequence[LibraryRecord], settings: SplitSettings) -> list[Fold]:
    """Return the folds of a library, split by structure, by contributor, or as its field `fold` says.

    A query is one unmerged spectrum of each compound and adduct, drawn whether or not its peaks are fit to
    learn from. The split "given" instead has a single fold, which trains on `train`, ranks every spectrum of
    `test`, and leaves `val` unused.
    """
    if settings.split == "given":
        parts = [_given_fold(record) for record in records]
        training, queries = (
            [record for record, part in zip(records, parts, strict=True) if part == name]
            for name in ("train", "test")
        )
        if not queries:
            raise MklSopError("no usable spectrum of the library has the fold test")
        return [_disjoint("test", training, queries)]
    by_structure = settings.split == "structure"
    groups = [record.skeleton if by_structure else _contributor(record) for record in records]
    fold_of = _deal(set(zip(groups, (record.skeleton for record in records), strict=True)), settings)
    folds = []
    for number in range(settings.folds):
        inside, outside = (
            [
                record
                for record, group in zip(records, groups, strict=True)
                if (fold_of[group] == number) == wanted
            ]
            for wanted in (True, False)
        )
        folds.append(_disjoint(str(number + 1), outside, _one_spectrum_for_each_ion(inside)))
    return folds


def _disjoint(name: str, training: Iterable[LibraryRecord], queries: list[LibraryRecord]) -> Fold:
    asked = {record.skeleton for record in queries}
    return Fold(name, [record for record in training if record.skeleton not in asked], queries)


def _deal(groups_and_skeletons: set[tuple[str, str]], settings: SplitSettings) -> dict[str, int]:
    """Return each group's fold. The largest group goes first, each to the fold with the fewest structures."""
    sizes = Counter(group for group, _ in groups_and_skeletons)
    if len(sizes) < settings.folds:
        raise MklSopError(
            f"{settings.folds} folds need as many {settings.split}s, and the library has {len(sizes)}"
        )
    filled, fold_of = [0] * settings.folds, {}
    # Training holds out the skeletons with the lowest hashes, so the folds must use a different hash.
    for group in sorted(sizes, key=lambda group: (-sizes[group], stable_hash(f"fold of {group}"))):
        fold_of[group] = filled.index(min(filled))
        filled[fold_of[group]] += sizes[group]
    return fold_of


def _one_spectrum_for_each_ion(records: Iterable[LibraryRecord]) -> list[LibraryRecord]:
    by_ion: dict[tuple[str, str, str], list[LibraryRecord]] = {}
    for record in records:
        key = record.structure.tautomer_key, record.structure.formula_text, str(record.measurement.adduct)
        by_ion.setdefault(key, []).append(record)
    return [drawn_spectrum(by_ion[key]) for key in sorted(by_ion)]


def _contributor(record: LibraryRecord) -> str:
    if record.contributor:
        return record.contributor
    cause = "a split by contributor needs a CONTRIBUTOR field or a MassBank accession"
    raise InputError(record.source, cause, record.line)


def _given_fold(record: LibraryRecord) -> str:
    if record.fold.lower() not in _GIVEN_FOLDS:
        cause = f"the field fold must be train, val or test, not {quoted(record.fold)}"
        raise InputError(record.source, cause, record.line)
    return record.fold.lower()

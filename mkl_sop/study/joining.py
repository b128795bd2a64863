"""Joining a study's quantification tables to its features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.io.tables.quantities import QuantityRow
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.spectra.spectrum import Block, Feature, Spectrum, polarity_of, sign_of
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.study.matching import Entry, Matching, match
from mkl_sop.study.samples import Sample, blank_warnings
from mkl_sop.support.errors import InputError, ParseError, place, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.scratch import Shelf
from mkl_sop.support.text import counted, one_line, some_of

_NOT_IN_TABLE = FeatureWarning(WarningKind.NOT_IN_TABLE, "the quantification table has no row for it")
_FileAndSign: TypeAlias = tuple[str | None, int | None]
"""A file of spectra, and a sign."""


@dataclass(frozen=True, eq=False)
class AreaTable:
    """A quantification table: its name, its rows of peak areas, and the samples of its columns."""

    name: str
    rows: Shelf[int, QuantityRow]
    places: Sequence[int]
    """For each column of areas, its place among the study's samples."""


def join_tables(
    features: Shelf[int, Feature], tables: Sequence[AreaTable], samples: Sequence[Sample], monitor: Monitor
) -> Iterator[Feature]:
    """Yield a feature with its areas for every row, in the tables' order, and then those that have no row.

    A row without a spectrum becomes a feature too. So does a row whose m/z or time contradicts the spectrum
    of its id. It then gets an id such as `12_2`, and a notice names both.
    """
    by_run, ids = defaultdict[_FileAndSign, list[Entry]](list), list[str]()
    for number, feature in enumerate(features):
        first = feature.blocks[0]
        ids.append(one_line(feature.id))
        # OpenMS gives a row's number as the scan.
        own_ids = first.own_id or feature.id, *filter(None, [first.scan] * (not first.is_raw_scan))
        entry = Entry(
            number, own_ids, stated_precursor(feature), feature.retention_time, first.spectrum.adduct
        )
        by_run[first.spectrum.source, sign_of(first.spectrum.polarity)].append(entry)
    rows = [list(map(_entry, range(len(table.rows)), table.rows)) for table in tables]
    taken, unjoined = set(ids), list[int]()
    for table, own_rows, runs in zip(tables, rows, _runs_of_tables(tables, rows, by_run), strict=True):
        entries = [entry for run in runs for entry in by_run[run]]
        matching = match(own_rows, entries, _only_sign(runs))
        yield from _features_of_rows(table, matching, features, runs, samples, taken, monitor)
        joined = set(matching.feature_of.values())
        if not matching.is_by_id:
            count = f"{len(joined):,} of its {counted(len(own_rows), 'row')}"
            monitor.notice(
                f"{table.name} does not have the spectra's ids, so {count} are joined by m/z and time."
            )
        if left := sorted(entry.number for entry in entries if entry.number not in joined):
            doubt = " Are the two from one export?" * (len(left) > len(entries) / 2)
            names = some_of([ids[number] for number in left])
            monitor.notice(f"{table.name} has no row for {counted(len(left), 'feature')}: {names}.{doubt}")
            unjoined += left
    yield from (replace(features[number], warnings=(_NOT_IN_TABLE,)) for number in sorted(unjoined))


def _entry(number: int, row: QuantityRow) -> Entry:
    return Entry(number, (row.id,), row.mz, row.retention_time, None, row.neutral_mass)


def _only_sign(runs: Sequence[_FileAndSign]) -> int | None:
    signs = {sign for _, sign in runs} - {None}
    return signs.pop() if len(signs) == 1 else None


def _runs_of_tables(
    tables: Sequence[AreaTable], rows: Sequence[Sequence[Entry]], by_run: dict[_FileAndSign, list[Entry]]
) -> list[list[_FileAndSign]]:
    """Return each table's runs. A run goes to the table that matches most of its features, in any order."""
    if len(tables) == 1:
        return [list(by_run)]
    runs: list[list[_FileAndSign]] = [[] for _ in tables]
    for run, entries in by_run.items():
        runs[int(np.argmax([len(match(own, entries, run[1]).feature_of) for own in rows]))].append(run)
    for table in (table for table, own in zip(tables, runs, strict=True) if not own):
        cause = "has no spectra of its own: each table needs the file of spectra that was exported with it"
        raise InputError(table.name, cause)
    return runs


def _features_of_rows(
    table: AreaTable,
    matching: Matching,
    features: Shelf[int, Feature],
    runs: Sequence[_FileAndSign],
    samples: Sequence[Sample],
    taken: set[str],
    monitor: Monitor,
) -> Iterator[Feature]:
    """Yield each row's feature with its areas. `taken` has the ids in use, and gets those of new features."""
    own_samples = [samples[place] for place in table.places]
    for number, row in enumerate(table.rows):
        if number in matching.feature_of:
            feature = features[matching.feature_of[number]]
        else:
            feature = _without_spectrum(row, taken, runs)
            if namesake := matching.contradicted.get(number):
                _report_mismatch(place(table.name, row.line), row, feature, namesake, monitor)
        _fill_in(feature, row)
        areas = np.full(len(samples), np.nan)
        areas[table.places] = row.areas
        warnings = blank_warnings(row.areas, own_samples)
        yield replace(feature, areas=areas, table_fields=row.fields, row_id=row.id, warnings=warnings)


def _without_spectrum(row: QuantityRow, taken: set[str], runs: Sequence[_FileAndSign]) -> Feature:
    """Return a feature for a row without a spectrum, in the spectra's run and polarity if there is one."""
    name, uses = row.id, 1
    while one_line(name) in taken:
        name = f"{row.id}_{(uses := uses + 1)}"
    taken.add(one_line(name))
    sources, sign = {source for source, _ in runs}, _only_sign(runs)
    spectrum = Spectrum(
        np.empty(0),
        np.empty(0),
        precursor_mz=round(protonated(sign).mz(row.mz), 6) if sign and row.mz == row.neutral_mass else row.mz,
        polarity=polarity_of(sign) if sign else None,
        feature_id=name,
        retention_time=row.retention_time,
        source=sources.pop() if len(sources) == 1 else None,
    )
    return Feature(name, [Block(spectrum, ms_level=1, own_id=row.id)])


def _fill_in(feature: Feature, row: QuantityRow) -> None:
    """Give the feature's spectra the row's time, and its adduct as a hint, where they state none."""
    for block in feature.blocks:
        spectrum = block.spectrum
        if spectrum.retention_time is None:
            spectrum.retention_time = row.retention_time
        if row.adduct and not spectrum.adduct and not block.adduct_problem:
            sign = None if block.polarity_is_a_guess else sign_of(spectrum.polarity)
            # CAMERA lists several adducts in a cell, and such a hint is of no use.
            with suppress(ParseError):
                adduct = parse_adduct(row.adduct, sign)
                if sign in (None, adduct.sign):
                    spectrum.adduct, spectrum.polarity = str(adduct), polarity_of(adduct.sign)
                    block.adduct_is_a_hint = True


def _report_mismatch(where: str, row: QuantityRow, own: Feature, spectrum: Entry, monitor: Monitor) -> None:
    def described(mz: float | None, time: float | None) -> str:
        return " at ".join([*([f"m/z {mz:.4f}"] if mz else []), *([f"{time / 60:.2f} min"] if time else [])])

    monitor.notice(
        f"{where}: the feature {quoted(row.id)} is {described(row.mz, own.retention_time)}, "
        f"but its spectrum is {described(spectrum.mz, spectrum.time)}. "
        f"They are not joined, and the row is {quoted(own.id)}.",
        kind="rows that contradict their spectra",
    )

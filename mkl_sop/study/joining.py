"""Joining a quantification table to the features, by the user's ids, checked against m/z and time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.io.tables.quantities import QuantityRow, QuantityTable
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.spectra.spectrum import Block, Feature, Spectrum, polarity_of, sign_of
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind
from mkl_sop.study.samples import Sample, blank_warnings
from mkl_sop.support.errors import ParseError, place, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.scratch import Shelf
from mkl_sop.support.text import composed, counted, one_line, some_of

# A spectrum's precursor and time are those of one scan, and a row's are means over all samples.
_MZ_DALTONS, _MZ_PPM, _SECONDS = 0.02, 50.0, 30.0
_OTHER_UNITS = {1 / 60: "seconds", 60.0: "minutes"}
_NOT_IN_TABLE = FeatureWarning(WarningKind.NOT_IN_TABLE, "the quantification table has no row for it")


class _Measured(NamedTuple):
    number: int
    mz: float | None
    time: float | None

    def miss(self, row: QuantityRow, factor: float) -> float:
        """In tolerances, with the row's time multiplied by the factor. What is unknown agrees."""
        of_mz = abs(row.mz - (self.mz or row.mz)) / max(_MZ_DALTONS, row.mz * _MZ_PPM * 1e-6)
        if self.time is None or row.retention_time is None:
            return of_mz
        return max(of_mz, abs(factor * row.retention_time - self.time) / _SECONDS)


def join_table(
    features: Iterable[Feature], table: QuantityTable, samples: Sequence[Sample], monitor: Monitor
) -> Iterator[Feature]:
    """A feature for every row, in the table's order, and then the features that have no row."""
    with closing(Shelf[Feature]()) as shelved, closing(Shelf[QuantityRow]()) as rows:
        by_id: defaultdict[str, list[_Measured]] = defaultdict(list)
        ids, runs = [], set[tuple[str | None, str | None]]()
        for number, feature in enumerate(features):
            shelved[number], first = feature, feature.blocks[0]
            ids.append(one_line(feature.id))
            runs.add((first.spectrum.source, first.spectrum.polarity))
            by_id[_id_key(first.own_id or feature.id)].append(
                _Measured(number, stated_precursor(feature), feature.retention_time)
            )
        misses = dict.fromkeys([1.0, *_OTHER_UNITS], 0.0)
        count = 0
        for count, row in enumerate(table.rows, 1):
            rows[count] = row
            for factor in misses:
                misses[factor] += min(
                    [1.0, *(own.miss(row, factor) for own in by_id.get(_id_key(row.id), ()))]
                )
        factor = min(misses, key=misses.__getitem__)
        if factor != 1:
            monitor.notice(
                f"{table.name}: its times are read as {_OTHER_UNITS[factor]}, as the spectra show."
            )
        unjoined, taken = dict.fromkeys(range(len(ids))), set(ids)
        for row in (rows[number] for number in range(1, count + 1)):
            namesakes = [own for own in by_id.get(_id_key(row.id), ()) if own.number in unjoined]
            nearest = min(namesakes, key=lambda own: own.miss(row, factor), default=None)
            if nearest and nearest.miss(row, factor) <= 1:
                del unjoined[nearest.number]
                feature = shelved[nearest.number]
            else:
                feature = _without_spectrum(row, factor, taken, runs)
                if nearest:
                    _report_mismatch(place(table.name, row.line), row, feature, nearest, monitor)
            _fill_in(feature, row, factor)
            yield replace(
                feature, areas=row.areas, table_fields=row.fields, warnings=blank_warnings(row.areas, samples)
            )
        if unjoined:
            doubt = " Are the two from one export?" * (len(unjoined) > len(ids) / 2)
            names = some_of([ids[number] for number in unjoined])
            monitor.notice(
                f"{table.name} has no row for {counted(len(unjoined), 'feature')}: {names}.{doubt}"
            )
        yield from (replace(shelved[number], warnings=(_NOT_IN_TABLE,)) for number in unjoined)


def _id_key(text: str) -> str:
    """XCMS writes FT0012 in its table and 12 in its spectra, and a spreadsheet may write 12.0."""
    match = re.fullmatch(r"(?:FT)?0*([0-9]+)(?:[.,]0)?", text.strip())
    return match[1] if match else composed(one_line(text))


def _without_spectrum(
    row: QuantityRow, factor: float, taken: set[str], runs: set[tuple[str | None, str | None]]
) -> Feature:
    """It belongs to the spectra's run and polarity, where they have only one."""
    name, uses = row.id, 1
    while one_line(name) in taken:
        name = f"{row.id}_{(uses := uses + 1)}"
    taken.add(one_line(name))
    sources, signs = {source for source, _ in runs}, {sign_of(polarity) for _, polarity in runs} - {None}
    sign = signs.pop() if len(signs) == 1 else None
    spectrum = Spectrum(
        np.empty(0),
        np.empty(0),
        precursor_mz=row.mz,
        polarity=polarity_of(sign) if sign else None,
        feature_id=name,
        retention_time=row.retention_time and round(row.retention_time * factor, 6),
        source=sources.pop() if len(sources) == 1 else None,
    )
    return Feature(name, [Block(spectrum, ms_level=1, own_id=row.id)])


def _fill_in(feature: Feature, row: QuantityRow, factor: float) -> None:
    """The row's time, and its adduct as a hint, for spectra that state none."""
    for block in feature.blocks:
        spectrum = block.spectrum
        if spectrum.retention_time is None and row.retention_time is not None:
            spectrum.retention_time = round(row.retention_time * factor, 6)
        if row.adduct and not spectrum.adduct and not block.adduct_problem:
            sign = None if block.polarity_is_a_guess else sign_of(spectrum.polarity)
            # CAMERA lists several adducts in a cell, and such a hint is of no use.
            with suppress(ParseError):
                adduct = parse_adduct(row.adduct, sign)
                if sign in (None, adduct.sign):
                    spectrum.adduct, spectrum.polarity = str(adduct), polarity_of(adduct.sign)
                    block.adduct_is_a_hint = True


def _report_mismatch(
    where: str, row: QuantityRow, own: Feature, spectrum: _Measured, monitor: Monitor
) -> None:
    def described(mz: float | None, time: float | None) -> str:
        return " at ".join([*([f"m/z {mz:.4f}"] if mz else []), *([f"{time / 60:.2f} min"] if time else [])])

    monitor.notice(
        f"{where}: the feature {quoted(row.id)} is {described(row.mz, own.retention_time)}, "
        f"but its spectrum is {described(spectrum.mz, spectrum.time)}. "
        f"They are not joined, and the row is {quoted(own.id)}.",
        kind="rows that contradict their spectra",
    )

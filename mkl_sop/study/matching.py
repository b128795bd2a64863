"""Matching a quantification table's rows to the spectra, by id or else by m/z and retention time."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.common_adducts import common_adducts, protonated
from mkl_sop.support.errors import ParseError
from mkl_sop.support.text import composed, one_line

# A spectrum's precursor and time are those of one scan, and a row's are means over all samples. These are
# daltons, ppm and seconds. An id is evidence too, so without one the masses must agree more closely.
_WITH_AN_ID, _WITHOUT_AN_ID = (0.02, 50.0, 30.0), (0.005, 15.0, 20.0)
_BIN, _NEIGHBOURS = 0.01, 5


class Entry(NamedTuple):
    """A feature or a row, as far as matching needs it. What is unknown agrees with anything."""

    number: int
    ids: tuple[str, ...]
    mz: float | None
    time: float | None
    adduct: str | None = None
    neutral_mass: float | None = None


@dataclass(frozen=True)
class Matching:
    """Which feature each row of a table belongs to, and whether the ids decided that."""

    feature_of: dict[int, int]
    """The number of each matched row's feature, by the number of the row."""
    contradicted: dict[int, Entry]
    """By the number of a row, the feature that has its id, but not its m/z or time."""
    is_by_id: bool


def match(rows: Sequence[Entry], features: Sequence[Entry], sign: int | None) -> Matching:
    """Match rows to features by id, or by m/z and time if that joins over 1.5 times as many.

    In that case the ids are taken to be another program's.
    """
    by_id, by_mass = _by_id(rows, features, sign), _by_mass_and_time(rows, features, sign)
    return by_mass if len(by_mass.feature_of) > 1.5 * len(by_id.feature_of) else by_id


def _by_id(rows: Sequence[Entry], features: Sequence[Entry], sign: int | None) -> Matching:
    namesakes: defaultdict[str, list[Entry]] = defaultdict(list)
    for feature in features:
        for key in dict.fromkeys(map(_id_key, feature.ids)):
            namesakes[key].append(feature)
    feature_of, contradicted, taken = {}, {}, set[int]()
    for row in rows:
        free = [own for own in namesakes.get(_id_key(row.ids[0]), ()) if own.number not in taken]
        if free:
            miss, nearest = min((_miss(row, own, sign, _WITH_AN_ID), own) for own in free)
            if miss <= 1:
                feature_of[row.number] = nearest.number
                taken.add(nearest.number)
            else:
                contradicted[row.number] = nearest
    return Matching(feature_of, contradicted, True)


def _by_mass_and_time(rows: Sequence[Entry], features: Sequence[Entry], sign: int | None) -> Matching:
    """Match the nearest pairs first. A row is compared with the features of its mass that elute around it."""
    daltons, ppm, _ = _WITHOUT_AN_ID
    bins: defaultdict[int, list[Entry]] = defaultdict(list)
    for feature in sorted((own for own in features if own.mz), key=_time):
        bins[round((feature.mz or 0) / _BIN)].append(feature)
    pairs = []
    for row in rows:
        for mz in _possible_mz(row, [protonated(own) for own in ([sign] if sign else [1, -1])]):
            reach = max(daltons, mz * ppm * 1e-6)
            for key in range(round((mz - reach) / _BIN), round((mz + reach) / _BIN) + 1):
                place = bisect_left(own := bins.get(key, []), _time(row), key=_time)
                for feature in own[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]:
                    pairs.append((_miss(row, feature, sign, _WITHOUT_AN_ID), row.number, feature.number))
    feature_of, taken = dict[int, int](), set[int]()
    for miss, of_row, of_feature in sorted(pairs):
        if miss <= 1 and of_row not in feature_of and of_feature not in taken:
            feature_of[of_row] = of_feature
            taken.add(of_feature)
    return Matching(feature_of, {}, False)


def _time(entry: Entry) -> float:
    return entry.time or 0.0


def _possible_mz(row: Entry, adducts: Sequence[Adduct]) -> Iterator[float]:
    if row.mz:
        yield row.mz
    if row.neutral_mass:
        yield row.neutral_mass
        yield from (adduct.mz(row.neutral_mass) for adduct in adducts)


def _miss(row: Entry, feature: Entry, sign: int | None, tolerances: tuple[float, float, float]) -> float:
    """Return how far apart a row and a feature are, in tolerances, so that up to 1 is a match.

    A row of a neutral mass stands for all ions of its compound.
    """
    (daltons, ppm, seconds), adducts, of_mz = tolerances, [], 0.0
    if row.neutral_mass:
        adducts = common_adducts(sign)
        with suppress(ParseError):
            adducts += [parse_adduct(feature.adduct)] if feature.adduct else []
    if feature.mz:
        errors = (abs(mz - feature.mz) for mz in _possible_mz(row, adducts))
        of_mz = min(errors, default=0.0) / max(daltons, feature.mz * ppm * 1e-6)
    if row.time is None or feature.time is None:
        return of_mz
    of_time = abs(row.time - feature.time) / seconds
    # The smaller part breaks ties, but does not count towards the limit.
    return max(of_mz, of_time) + 1e-3 * (min(of_mz, of_time) - 1)


def _id_key(text: str) -> str:
    """Return an id in a form that can be compared.

    XCMS writes FT0012 in its table and 12 in its spectra, and a spreadsheet may write 12.0.
    """
    match = re.fullmatch(r"(?:FT)?0*([0-9]+)(?:[.,]0)?", text.strip())
    return match[1] if match else composed(one_line(text))

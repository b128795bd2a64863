"""The groups of a positive and a negative run that are one compound.

Two groups are judged as two adducts are: by their neutral masses, times and areas, against the pairs that
chance gives. The runs are separate injections, so their times are aligned first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from mkl_sop.chem.common_adducts import DEFAULT_ION_ODDS
from mkl_sop.spectra.annotation import tolerances_at
from mkl_sop.study.grouping import Join, Member, Relation
from mkl_sop.study.links import LEAST_LOG_ODDS, Links, adduct_links, likely_links
from mkl_sop.study.observations import PEAKS, FileRun
from mkl_sop.study.pair_evidence import PairEvidence
from mkl_sop.study.samples import without_polarity
from mkl_sop.support.arrays import Floats, Integers

# Runs are aligned on the pairs of likely ions that elute within so many seconds, if there are enough.
_WIDEST_DRIFT, _LEAST_PAIRS, _LIKELY = 60.0, 10, np.log(0.5)
# `PairEvidence` suits ions of one injection, which differ by up to about so many seconds.
_USUAL_SCATTER, _MOST_SCATTER = 2.0, 12.0


@dataclass(frozen=True, eq=False)
class GroupedRun:
    """A run with its groups of related ions, and the offset and σ of its precursors' mass errors."""

    run: FileRun
    groups: list[list[Member]]
    offset_ppm: float
    sigma_ppm: float


def of_one_sample_set(runs: Sequence[FileRun]) -> list[tuple[int, int]]:
    """Return the index pairs of a positive and a negative run that measured the same samples.

    They are the only run of each polarity, or their paths differ only in words such as pos and neg.
    """
    positive, negative = ([place for place, run in enumerate(runs) if run.sign == sign] for sign in (1, -1))
    if len(positive) == len(negative) == 1:
        return [(positive[0], negative[0])]

    def named(places: list[int]) -> dict[tuple[str, ...], int]:
        return {tuple(map(without_polarity, PurePath(runs[place].name).parts)): place for place in places}

    negatives = named(negative)
    return [(place, negatives[name]) for name, place in named(positive).items() if name in negatives]


def pair_groups(positive: GroupedRun, negative: GroupedRun) -> Iterator[tuple[int, int, list[Member]]]:
    """Yield the indices of a positive and a negative group that are one compound, and the latter's members.

    The negative group's head, its member with the commonest adduct, carries the join as `other_polarity`.
    """
    sides = _Heads(positive), _Heads(negative)
    sigma_ppm = max(positive.sigma_ppm, negative.sigma_ppm)
    drift, scatter = _drift(*sides, sigma_ppm)
    times = np.concatenate([sides[0].times, sides[1].times - drift])
    order = np.argsort(times, kind="stable")
    both = _as_one_run(*sides, times * _USUAL_SCATTER / scatter, order)
    is_negative = order >= len(sides[0].times)

    def across(evidence: PairEvidence) -> Links:
        links = adduct_links(evidence)
        return links.select(is_negative[links.rows] & ~is_negative[links.parents])

    # No fragments are compared, so their tolerance does not matter.
    links = likely_links(across, PairEvidence(both, sigma_ppm, sigma_ppm), both.ion_log_probabilities)
    log_odds, taken = links.log_odds + both.ion_log_probabilities[links.parent_kinds], set[int]()
    for link in np.lexsort((links.parents, links.rows, -log_odds)).tolist():
        of_positive, of_negative = pair = int(order[links.parents[link]]), int(order[links.rows[link]])
        if log_odds[link] > LEAST_LOG_ODDS and taken.isdisjoint(pair):
            taken.update(pair)
            apart, place = abs(times[of_positive] - times[of_negative]), of_negative - len(sides[0].times)
            evidence = f"the same neutral mass in the other polarity, co-elution ({apart:.1f} s apart)"
            join = Join(Relation.ADDUCT, both.ids[links.parents[link]], evidence, float(log_odds[link]))
            head = sides[1].members[place]
            yield (
                of_positive,
                place,
                [replace(own, other_polarity=join) if own is head else own for own in negative.groups[place]],
            )


class _Heads:
    """Each group's head, which is its member with the commonest adduct, and the ions that it may be."""

    def __init__(self, grouped: GroupedRun) -> None:
        self.run = run = grouped.run
        row_of = {position: row for row, position in enumerate(run.positions.tolist())}
        self.members = [min(group, key=_rarity) for group in grouped.groups]
        self.rows = np.array([row_of[member.position] for member in self.members])
        self.times = run.times[self.rows]
        self.mz = run.mz[self.rows] - tolerances_at(run.mz[self.rows], grouped.offset_ppm)
        head_of = np.full(len(run.ids), -1)
        head_of[self.rows] = np.arange(len(self.rows))
        shown = np.array([run.adducts.index(own.adduct) if own.adduct else -1 for own in self.members])
        heads = head_of[run.ion_rows]
        is_kept = (heads >= 0) & ((shown[heads] < 0) | (shown[heads] == run.ion_adducts))
        self.ion_heads, self.ion_adducts = heads[is_kept], run.ion_adducts[is_kept]
        self.ion_log_probabilities = np.where(shown[heads] < 0, run.ion_log_probabilities, 0.0)[is_kept]

    def likely_masses(self) -> tuple[Floats, Floats]:
        """Return the neutral masses of the likely ions in ascending order, and their retention times."""
        is_likely = self.ion_log_probabilities > _LIKELY
        heads, adducts = self.ion_heads[is_likely], self.ion_adducts[is_likely]
        masses = np.array(
            [
                self.run.adducts[adduct].molecule_mass(mz)
                for adduct, mz in zip(adducts, self.mz[heads], strict=True)
            ]
        )
        return np.sort(masses), self.times[heads][masses.argsort()]


def _rarity(member: Member) -> tuple[bool, float]:
    return member.relation != Relation.ADDUCT, -DEFAULT_ION_ODDS.get(
        member.adduct, 0.0
    ) if member.adduct else 0.0


def _drift(positive: _Heads, negative: _Heads, sigma_ppm: float) -> tuple[float, float]:
    """By how many seconds the negative run is later, and by how many a compound's two times scatter."""
    (masses, times), (other_masses, other_times) = positive.likely_masses(), negative.likely_masses()
    reach = 3 * tolerances_at(masses, sigma_ppm)
    windows = other_masses.searchsorted([masses - reach, masses + reach]).T.tolist()
    each = (
        other_times[first:end] - time
        for (first, end), time in zip(windows, times, strict=True)
        if end > first
    )
    lags = np.array([own[np.abs(own).argmin()] for own in each])
    if len(lags := lags[np.abs(lags) <= _WIDEST_DRIFT]) < _LEAST_PAIRS:
        return 0.0, 2 * _USUAL_SCATTER
    drift = float(np.median(lags))
    return drift, float(np.clip(1.25 * np.median(np.abs(lags - drift)), _USUAL_SCATTER, _MOST_SCATTER))


def _as_one_run(positive: _Heads, negative: _Heads, times: Floats, order: Integers) -> FileRun:
    """Return both sides' heads as one run in this `order`.

    It has no peaks and no exporter's links, as those do not span polarities.
    """
    sides, count = (positive, negative), len(order)
    areas = np.vstack([own.run.areas[own.rows] for own in sides])
    is_in_both = positive.run.areas.any(axis=0) & negative.run.areas.any(axis=0)
    ids = [own.run.ids[row] for own in sides for row in own.rows.tolist()]
    mz = np.concatenate([positive.mz, negative.mz])[order]
    ion_rows = order.argsort()[np.concatenate([positive.ion_heads, negative.ion_heads + len(positive.rows)])]
    by_row, nothing, no_peaks = (
        ion_rows.argsort(kind="stable"),
        np.zeros(count, int),
        np.zeros((count, PEAKS)),
    )
    return replace(
        positive.run,
        positions=order,
        ids=[ids[place] for place in order.tolist()],
        times=times[order],
        mz=mz,
        isolated_mz=mz,
        peak_mz=no_peaks,
        peak_weights=no_peaks,
        areas=areas[order][:, is_in_both],
        ion_rows=ion_rows[by_row],
        ion_adducts=np.concatenate([own.ion_adducts for own in sides])[by_row],
        ion_log_probabilities=np.concatenate([own.ion_log_probabilities for own in sides])[by_row],
        networks=nothing,
        shape_groups=nothing,
        partners=nothing[:0],
        marked_fragments=nothing[:0],
    )

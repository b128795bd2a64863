"""The little that the grouping needs to know about each feature, in arrays."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypedDict

import numpy as np

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.io.tables.ion_identities import ion_identity
from mkl_sop.ranking.levels import STANDARD, level_of_hit
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.scoring import softmax_of
from mkl_sop.search.ions import Ion
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.spectra.annotation import tolerances_at
from mkl_sop.spectra.peaks import NO_PEAKS, distinct
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.mass_calibration import confident_errors
from mkl_sop.support import defaults
from mkl_sop.support.arrays import Floats, Integers

# So many of a feature's strongest fragments are kept for comparing spectra.
PEAKS = 24
# One spectrum is often wrong about its ion, so the prior odds keep this share.
_PRIOR_SHARE = 0.15


class Observation(TypedDict):
    """What a feature's own ranking showed, in JSON types."""

    mz: float
    """The m/z of the monoisotopic ion."""
    isolated_mz: float
    """The m/z that was fragmented, which may be a heavier isotopologue's."""
    ions: dict[str, float]
    """Each adduct's probability."""
    peaks: list[list[float]]
    """The m/z values of its strongest fragments, and their intensities."""
    is_standard: bool
    errors: Sequence[Sequence[float]] | None
    """Its `confident_errors`, for the mass calibration."""


def observe(feature: Feature, ranking: Ranking, ions: Sequence[Ion]) -> Observation | None:
    """Return what the grouping needs to know about a feature, or `None` if it lacks an m/z or a time.

    `ions` are all the ions that the feature may be.
    """
    query, stated = ranking.query, stated_precursor(feature)
    mz = query.precursor_mz if query else stated
    if mz is None or feature.retention_time is None:
        return None
    peaks = query.peaks if query else NO_PEAKS
    if len(feature.spectra) > 1:
        peaks = peaks.select(distinct(peaks, tolerances_at(peaks.mz, defaults.FRAGMENT_PPM)))
    peaks = peaks.strongest(PEAKS)
    is_standard = bool(ranking.hits) and level_of_hit(ranking, 0) == STANDARD
    return Observation(
        mz=mz,
        isolated_mz=stated if stated and query and query.isotopologue else mz,
        ions={str(ranking.hits[0].formula_ion.ion.adduct): 1.0}
        if is_standard
        else _ion_probabilities(ranking, ions),
        peaks=[peaks.mz.round(5).tolist(), peaks.intensity.round(5).tolist()],
        is_standard=is_standard,
        errors=confident_errors(ranking),
    )


def _ion_probabilities(ranking: Ranking, ions: Sequence[Ion]) -> dict[str, float]:
    """Return each adduct's probability, as a mixture of the ranking's and the prior's.

    Permanent ions are left out, as they form no other adducts.
    """
    shown: defaultdict[Ion, float] = defaultdict(float)
    for formula in ranking.formulas:
        shown[formula.formula_ion.ion] += formula.probability
    if ranking.hits and not ranking.formulas:
        for hit, probability in zip(ranking.hits, softmax_of(ranking.hits).tolist(), strict=True):
            shown[hit.formula_ion.ion] += probability
    odds = {ion: np.exp(ion.log_odds) for ion in ions if not ion.own_charge and not ion.only_inner_salts}
    # An untried formula says nothing about the ion.
    untried = max(1 - sum(shown.values()), 0.0)
    prior_share, total = _PRIOR_SHARE + (1 - _PRIOR_SHARE) * untried, sum(odds.values())
    return {
        str(ion.adduct): float(prior_share * own / total + (1 - _PRIOR_SHARE) * shown[ion])
        for ion, own in odds.items()
    }


@dataclass(frozen=True, eq=False)
class FileRun:
    """The features of one run and polarity, in order of time. A feature's row is its place here."""

    name: str
    sign: int
    positions: Integers
    """Each row's index among all features of the input."""
    ids: list[str]
    times: Floats
    mz: Floats
    isolated_mz: Floats
    peak_mz: Floats
    """The fragments' m/z as rows × PEAKS, ascending, and padded with zeros at the start."""
    peak_weights: Floats
    """The square roots of their intensities, scaled to add up to 1 for a feature that has any."""
    areas: Floats
    """The peak areas as rows × samples, with 0 for what is missing."""
    is_standard: np.ndarray
    is_confident: np.ndarray
    """Whether it has a confident first hit of its own."""
    adducts: list[Adduct]
    ion_rows: Integers
    """For each ion that a feature may be: the feature's row, in order."""
    ion_adducts: Integers
    ion_log_probabilities: Floats
    networks: Integers
    """The exporter's ion identity networks, numbered from 1, or 0."""
    shape_groups: Integers
    """The exporter's groups of correlated peak shapes, numbered likewise."""
    partners: Integers
    """The exporter's pairs of rows, in both orders, each as first × number of rows + second."""
    marked_fragments: Integers
    """The in-source fragments that the exporter marks, each as its row × number of rows + its parent's."""
    errors: list[Sequence[Sequence[float]]]


class Observations:
    """Collects all features, at a few hundred bytes each."""

    def __init__(self, count: int, samples: int) -> None:
        self._values = np.zeros((count, 3))
        self._peaks = np.zeros((count, 2, PEAKS), np.float32)
        self._areas = np.zeros((count, samples), np.float32)
        self._exported = np.zeros((count, 2), np.int64)
        self._ion_starts, self._ion_adducts, self._ion_probabilities = array("q", [0]), array("h"), array("f")
        self._adducts: dict[str, int] = {}
        self._labels: dict[str | None, int] = {None: 0}
        self._ids: list[str] = []
        self._own_ids: dict[int, str] = {}
        self._partners: dict[int, list[str]] = {}
        self._heavier: dict[int, list[str]] = {}
        self._errors: dict[int, Sequence[Sequence[float]]] = {}
        self._standards: set[int] = set()
        self._positions: defaultdict[tuple[str, int], array[int]] = defaultdict(lambda: array("q"))

    def add(self, feature: Feature, observed: Observation | None) -> None:
        """Record the next feature. It must be called for every feature, in the order of the input."""
        position = len(self._ids)
        self._ids.append(feature.id)
        if observed and observed["ions"]:
            self._add_ions(position, feature, observed["ions"])
            self._add_measured(position, feature, observed)
            self._add_exported(position, feature)
        self._ion_starts.append(len(self._ion_adducts))

    def _add_ions(self, position: int, feature: Feature, ions: Mapping[str, float]) -> None:
        sign = parse_adduct(max(ions, key=ions.__getitem__)).sign
        self._positions[feature.blocks[0].spectrum.source or "", sign].append(position)
        for text, probability in ions.items():
            if parse_adduct(text).sign == sign:
                self._ion_adducts.append(self._adducts.setdefault(text, len(self._adducts)))
                self._ion_probabilities.append(probability)

    def _add_measured(self, position: int, feature: Feature, observed: Observation) -> None:
        self._values[position] = feature.retention_time, observed["mz"], observed["isolated_mz"]
        self._peaks[position, :, PEAKS - len(observed["peaks"][0]) :] = observed["peaks"]
        if feature.areas is not None:
            self._areas[position] = np.nan_to_num(feature.areas)
        if observed["errors"]:
            self._errors[position] = observed["errors"]
        if observed["is_standard"]:
            self._standards.add(position)

    def _add_exported(self, position: int, feature: Feature) -> None:
        identity = ion_identity(feature.table_fields | feature.blocks[0].spectrum.metadata)
        labels = identity.network, identity.shape_group
        self._exported[position] = [self._labels.setdefault(label, len(self._labels)) for label in labels]
        if identity.partners:
            self._partners[position] = identity.partners
        if identity.heavier:
            self._heavier[position] = identity.heavier
        if (own_id := feature.blocks[0].own_id) not in (None, feature.id):
            self._own_ids[position] = str(own_id)

    def runs(self) -> Iterator[FileRun]:
        """Yield a `FileRun` for each input file and polarity.

        Files of one feature each, as SIRIUS keeps them, form one run with the others of their folder.
        """
        sizes: Counter[str] = Counter()
        for (source, _), positions in self._positions.items():
            sizes[source] += len(positions)
        of_run: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for (source, sign), positions in self._positions.items():
            of_run[source if sizes[source] > 1 or not source else str(PurePath(source).parent), sign] += (
                positions
            )
        for (name, sign), members in sorted(of_run.items()):
            # This order settles every tie, so that the order of the file does not.
            members.sort(key=lambda position: (*self._values[position].tolist(), self._ids[position]))
            yield self._run(name, sign, np.array(members))

    def _run(self, name: str, sign: int, positions: Integers) -> FileRun:
        starts = np.asarray(self._ion_starts)
        counts = starts[positions + 1] - starts[positions]
        ions = np.repeat(starts[positions] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        weights = np.sqrt(self._peaks[positions, 1])
        times, mz, isolated_mz = self._values[positions].T
        partners = self._pairs(positions.tolist(), self._partners)
        return FileRun(
            name,
            sign,
            positions,
            [self._ids[position] for position in positions.tolist()],
            times,
            mz,
            isolated_mz,
            self._peaks[positions, 0],
            weights / weights.sum(axis=1, keepdims=True).clip(min=1e-9),
            self._areas[positions],
            np.isin(positions, list(self._standards)),
            np.isin(positions, list(self._errors)),
            list(map(parse_adduct, self._adducts)),
            np.repeat(np.arange(len(positions)), counts),
            np.asarray(self._ion_adducts)[ions],
            np.log(np.asarray(self._ion_probabilities)[ions]),
            self._exported[positions, 0],
            self._exported[positions, 1],
            np.union1d(partners @ (len(positions), 1), partners @ (1, len(positions))),
            self._pairs(positions.tolist(), self._heavier) @ (len(positions), 1),
            [self._errors[position] for position in positions.tolist() if position in self._errors],
        )

    def _pairs(self, positions: list[int], named: Mapping[int, list[str]]) -> Integers:
        """Return the pairs of a row and the row of a feature that it names, as pairs × 2."""
        row_of = {
            self._own_ids.get(position, self._ids[position]): row for row, position in enumerate(positions)
        }
        pairs = [
            (row, row_of[partner])
            for row, position in enumerate(positions)
            for partner in named.get(position, ())
            if partner in row_of
        ]
        return np.array(pairs, np.int64).reshape(-1, 2)

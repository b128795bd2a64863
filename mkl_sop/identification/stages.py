"""The course of a run: each feature alone and then all together."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from mkl_sop.identification.identifier import FeatureRows, Group, Identifier, RankedAlone
from mkl_sop.identification.kinship import Kinship
from mkl_sop.ranking.coverage import PRIOR_SHARES, Coverage
from mkl_sop.results.columns import COMPOUNDS
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.spectra.spectrum import Feature, polarity_of
from mkl_sop.study.database_share import estimate_shares
from mkl_sop.study.error_rates import NameCount, q_values
from mkl_sop.study.grouping import Member, group_ions
from mkl_sop.study.mass_calibration import MassCalibration, describe_calibrations
from mkl_sop.study.observations import Observations
from mkl_sop.study.pair_evidence import PairEvidence
from mkl_sop.study.prior import MOST_FEATURES, learn_prior
from mkl_sop.support.arrays import Integers
from mkl_sop.support.journal import Journal
from mkl_sop.support.kept_work import KeptWork
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, batches, map_tasks
from mkl_sop.support.scratch import Shelf

T = TypeVar("T")
_FEATURES_PER_TASK = 50
_LATER_SETTINGS = ("top_k", "tables_only", "learn_prior")
_CONFIDENCE, _Q_VALUE = map(list(COMPOUNDS.dtypes).index, ("confidence_close", "q_value"))


@dataclass
class Stages:
    """With a journal, finished tasks are kept and not repeated."""

    identifier: Identifier
    monitor: Monitor
    workers: Workers
    journal: Journal | None
    identity: dict[str, Any] | None
    """All that the results depend on, as in run.json. `None` if that is not all in files."""
    calibrations: list[dict[str, Any]] = field(default_factory=list)
    """What run.json says about each run and polarity. It is known once the first rows are given."""
    error_rate: dict[str, Any] = field(default_factory=dict)
    """Likewise about the names. It stays empty unless the model's distribution has rated them."""
    prior: dict[str, Any] = field(default_factory=dict)
    """Likewise about the prior, if one is learned."""

    def rows(self, features: Iterable[Feature], samples: int) -> Iterator[FeatureRows]:
        """Each feature's rows, in the features' order."""
        with closing(Shelf[Feature]()) as shelf, closing(Shelf[FeatureRows]()) as finished:
            keys, timed = array("d"), 0
            for position, feature in enumerate(features):
                shelf[position] = feature
                keys.extend(_sort_key(feature))
                timed += feature.retention_time is not None
            order = np.lexsort(np.array(keys).reshape(-1, 3).T[::-1])
            if is_study := self._is_study(len(order), timed):
                self._as_study(shelf, order, samples, finished, has_times=timed > 1)
            else:
                kept = self._kept(len(order), is_final=True)
                for position, rows in self._ranked(self.identifier.identify, shelf, order, kept):
                    finished[position] = rows
            kinship, names = _kinship(finished, order), NameCount()
            for rows in map(finished.__getitem__, order.tolist()):
                if (listed := rows["listed_probability"]) is not None:
                    names.add(listed, rows["rows"][COMPOUNDS.name][0][_CONFIDENCE])
            if names.compounds:
                self.error_rate.update(names.described(None if is_study else PRIOR_SHARES[Coverage.COMPOUND]))
            q_of = q_values(names.confidences.elements())
            for rows in map(finished.__getitem__, range(len(order))):
                for text, kind in rows["notices"]:
                    self.monitor.notice(text, kind)
                for compound in rows["rows"][COMPOUNDS.name]:
                    compound[_Q_VALUE] = q_of.get(compound[_CONFIDENCE])
                kinship.fill_in(rows)
                yield rows

    def _is_study(self, features: int, timed: int) -> bool:
        """Related ions need retention times, and the databases' share needs a distribution."""
        return self.identifier.search.settings.study and (
            timed > 1 or (features > 1 and self._has_distribution)
        )

    @property
    def _has_distribution(self) -> bool:
        is_calibrated = any(own.is_calibrated for own in self.identifier.rankers.values())
        return is_calibrated and not self.identifier.search.settings.fast

    def _ranked(
        self,
        task: Callable[[list[Feature]], list[T]],
        shelf: Shelf[Feature],
        order: Integers,
        kept: KeptWork | None,
    ) -> Iterator[tuple[int, T]]:
        """What the task makes of each feature, with its position."""
        size = _FEATURES_PER_TASK if self.identifier.search.is_quick else 1
        done = self._done(task, batches(map(shelf.__getitem__, map(int, order)), size), 0, kept)
        return zip(map(int, order), self.monitor.track(done, "Ranking candidates", len(order)), strict=True)

    def _done(
        self, task: Callable[[Any], list[T]], batched: Iterable[Any], stage: int, kept: KeptWork | None
    ) -> Iterator[T]:
        if kept and (earlier := kept.earlier()):
            if stage == 0:
                self.monitor.show("An earlier run has ranked these features alike, so its work is used.")
            # Drawing the tasks also finds the calibrations.
            return chain.from_iterable(results for _, results in zip(batched, earlier, strict=True))
        if self.journal:
            done = self.journal.results(task, batched, self.workers, stage)
        else:
            done = map_tasks(task, batched, self.workers)
        return chain.from_iterable(kept.keeping(done) if kept else done)

    def _kept(self, count: int, *, is_final: bool) -> KeptWork | None:
        """The rankings that precede the study stage also serve a run with other `_LATER_SETTINGS`."""
        if self.identity is None or count <= _FEATURES_PER_TASK:
            return None
        if is_final:
            return KeptWork(self.identity)
        settings = {
            name: value for name, value in self.identity["settings"].items() if name not in _LATER_SETTINGS
        }
        inputs = [file for file in self.identity["inputs"] if file["role"] != "metadata"]
        return KeptWork(self.identity | {"settings": settings, "inputs": inputs})

    def _as_study(
        self,
        features: Shelf[Feature],
        order: Integers,
        samples: int,
        finished: Shelf[FeatureRows],
        *,
        has_times: bool,
    ) -> None:
        """Put each feature's rows into `finished`."""
        with closing(Shelf[RankedAlone]()) as ranked:
            kept = self._kept(count := len(order), is_final=False)
            for position, alone in self._ranked(self.identifier.rank_alone, features, order, kept):
                ranked[position] = alone
            observations, coverages = Observations(count, samples), array("d")
            for position in range(count):
                alone = ranked[position]
                observations.add(features[position], alone["observation"] if has_times else None)
                coverages.extend(alone["coverage"] or ())
            if coverages and self.identifier.search.settings.learn_prior:
                evenly = order[:: math.ceil(count / MOST_FEATURES)].tolist()
                prior, shares = learn_prior(filter(None, (ranked[position]["tally"] for position in evenly)))
                self.prior.update(asdict(prior))
            else:
                prior, shares = None, estimate_shares(coverages)
            grouped = list(self._groups(observations, count))

            def tasks(relatives: Mapping[int, list[tuple[str, str]]] | None) -> Iterator[list[Group]]:
                """Of all groups, or of those that have `relatives`."""
                groups = (
                    Group(
                        [(own, features[own.position], ranked[own.position]["ranking"]) for own in members],
                        calibration,
                        shares,
                        prior,
                        {
                            own.position: some
                            for own in members
                            if (some := (relatives or {}).get(own.position))
                        },
                    )
                    for members, calibration in grouped
                    if relatives is None or any(own.position in relatives for own in members)
                )
                return batches(groups, _FEATURES_PER_TASK)

            done = self._done(self.identifier.conclude, tasks(None), 1, self._kept(count, is_final=True))
            for position, rows in self.monitor.track(
                done, "Joining related ions" if has_times else "Rating the hits", count
            ):
                finished[position] = rows
            for text in describe_calibrations(self.calibrations):
                self.monitor.notice(text, "mass calibrations")
            if self._has_distribution:
                with self.monitor.step("Comparing the compounds"):
                    relatives = _kinship(finished, order).sure_relatives()
                    for position, rows in chain.from_iterable(
                        map_tasks(self.identifier.conclude, tasks(relatives), self.workers)
                    ):
                        finished[position] = rows

    def _groups(
        self, observations: Observations, count: int
    ) -> Iterator[tuple[list[Member], MassCalibration]]:
        settings, is_left = self.identifier.search.settings, np.ones(count, bool)
        for run in observations.runs():
            calibration = MassCalibration.of(run.errors)
            self.calibrations.append(
                {"run": run.name, "polarity": polarity_of(run.sign), "confident_hits": len(run.errors)}
                | asdict(calibration)
                | {"advice": calibration.advice(settings)}
            )
            is_left[run.positions] = False
            evidence = PairEvidence(run, calibration.precursor_sigma(settings), settings.fragment_ppm)
            yield from ((members, calibration) for members in group_ions(evidence))
        yield from (([Member(position)], MassCalibration()) for position in np.flatnonzero(is_left).tolist())


def _kinship(finished: Shelf[FeatureRows], order: Integers) -> Kinship:
    return Kinship((position, finished[position]) for position in order.tolist())


def _sort_key(feature: Feature) -> tuple[float, float, float]:
    """Features are ranked in order of mass, so that a task's share their candidates.

    The rest keeps the tasks, and thus the scores' rounding, apart from the files' order.
    """
    peaks = sum(spectrum.mz.sum() + spectrum.intensity.sum() for spectrum in feature.spectra)
    return stated_precursor(feature) or 0.0, feature.retention_time or 0.0, peaks

"""The course of a run: each feature alone and then, where they have retention times, all together."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from mkl_sop.identification.identifier import FeatureRows, Group, Identifier
from mkl_sop.spectra.spectrum import Feature, polarity_of
from mkl_sop.study.grouping import Member, group_ions
from mkl_sop.study.mass_calibration import MassCalibration, describe_calibrations
from mkl_sop.study.observations import Observations
from mkl_sop.study.pair_evidence import PairEvidence
from mkl_sop.support.journal import Journal
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, batches, map_tasks
from mkl_sop.support.scratch import Shelf

T = TypeVar("T")
_FEATURES_PER_TASK = 50


@dataclass
class Stages:
    """With a journal, finished tasks are kept and not repeated."""

    identifier: Identifier
    monitor: Monitor
    workers: Workers
    journal: Journal | None
    calibrations: list[dict[str, Any]] = field(default_factory=list)
    """What run.json says about each run and polarity. It is known once the first rows are given."""

    def rows(self, features: Iterable[Feature], samples: int) -> Iterator[FeatureRows]:
        """Each feature's rows, in the features' order."""
        with closing(Shelf[Feature]()) as shelf:
            count = timed = 0
            for count, feature in enumerate(features, 1):
                shelf[count - 1] = feature
                timed += feature.retention_time is not None
            if self.identifier.search.settings.study and timed > 1:
                identified = self._as_study(shelf, count, samples)
            else:
                identified = self._ranked(self.identifier.identify, shelf, count)
            for rows in identified:
                for text, kind in rows["notices"]:
                    self.monitor.notice(text, kind)
                yield rows

    def _ranked(
        self, task: Callable[[list[Feature]], list[T]], shelf: Shelf[Feature], count: int
    ) -> Iterator[T]:
        size = _FEATURES_PER_TASK if self.identifier.search.is_quick else 1
        done = self._done(task, batches(map(shelf.__getitem__, range(count)), size), 0)
        return self.monitor.track(done, "Ranking candidates", count)

    def _done(self, task: Callable[[Any], list[T]], batched: Iterable[Any], stage: int) -> Iterator[T]:
        if self.journal:
            return chain.from_iterable(self.journal.results(task, batched, self.workers, stage))
        return chain.from_iterable(map_tasks(task, batched, self.workers))

    def _as_study(self, features: Shelf[Feature], count: int, samples: int) -> Iterator[FeatureRows]:
        with closing(Shelf[str]()) as rankings, closing(Shelf[FeatureRows]()) as concluded:
            observations = Observations(count, samples)
            for position, alone in enumerate(self._ranked(self.identifier.rank_alone, features, count)):
                rankings[position] = alone["ranking"]
                observations.add(features[position], alone["observation"])
            groups = (
                Group(
                    [(member, features[member.position], rankings[member.position]) for member in members],
                    calibration,
                )
                for members, calibration in self._groups(observations, count)
            )
            done = self._done(self.identifier.conclude, batches(groups, _FEATURES_PER_TASK), 1)
            for position, rows in self.monitor.track(done, "Joining related ions", count):
                concluded[position] = rows
            for text in describe_calibrations(self.calibrations):
                self.monitor.notice(text, "mass calibrations")
            yield from map(concluded.__getitem__, range(count))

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

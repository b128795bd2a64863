"""The course of a run: each feature alone and then all together."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np

from mkl_sop.identification.grouping import Ions, group_study
from mkl_sop.identification.identifier import FeatureRows, Group, GroupedFeature, Identifier, RankedAlone
from mkl_sop.identification.kinship import Kinship
from mkl_sop.ranking.coverage import PRIOR_SHARES, Coverage
from mkl_sop.results.columns import COMPOUNDS
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import COMMON
from mkl_sop.study.database_share import estimate_shares
from mkl_sop.study.error_rates import NameCount, q_values
from mkl_sop.study.mass_calibration import describe_calibrations
from mkl_sop.study.observations import Observations
from mkl_sop.study.prior import MOST_FEATURES, learn_prior
from mkl_sop.support.arrays import Integers
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, batches
from mkl_sop.support.scratch import Shelf
from mkl_sop.support.task_store import CachedRun, TaskStore, stored_results

T = TypeVar("T")
_Relatives: TypeAlias = Mapping[int, Sequence[tuple[str, str]]]
RANKING = "ranking"
_FEATURES_PER_TASK = 50
_LATER_SETTINGS = ("top_k", "tables_only", "learn_prior")
_CONFIDENCE, _Q_VALUE = map(list(COMPOUNDS.dtypes).index, ("confidence_close", "q_value"))


@dataclass
class Stages:
    identifier: Identifier
    monitor: Monitor
    workers: Workers
    unfinished: TaskStore | None
    """Where a run that is stopped finds its tasks again."""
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
        with closing(Shelf[int, Feature]()) as shelf, closing(Shelf[int, FeatureRows]()) as finished:
            keys, timed = array("d"), 0
            for position, feature in enumerate(features):
                shelf[position] = feature
                keys.extend(_sort_key(feature))
                timed += feature.retention_time is not None
            order = np.lexsort(np.array(keys).reshape(-1, 3).T[::-1])
            if is_study := self._is_study(len(order), timed):
                self._as_study(shelf, order, samples, finished, has_times=timed > 1)
            else:
                stores = self._stores(len(order), is_final=True)
                for position, rows in self._ranked(self.identifier.identify, shelf, order, stores):
                    finished[position] = rows
            kinship, names = _kinship(finished, order), NameCount()
            for rows in map(finished.__getitem__, order.tolist()):
                if (listed := rows["listed_probability"]) is not None:
                    names.add(listed, rows["rows"][COMPOUNDS.name][0][_CONFIDENCE])
            if names.compounds:
                self.error_rate.update(names.described(None if is_study else PRIOR_SHARES[Coverage.COMPOUND]))
            q_of = q_values(names.confidences.elements())
            warned = Counter[str]()
            for rows in finished:
                self._report(rows["notices"], warned)
                for compound in rows["rows"][COMPOUNDS.name]:
                    compound[_Q_VALUE] = q_of.get(compound[_CONFIDENCE])
                kinship.fill_in(rows)
                yield rows
            for kind, count in warned.items():
                if count > 1:
                    self.monitor.notice(
                        f"{count:,} features have the warning {kind}. They are in warnings.tsv."
                    )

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
        features: Shelf[int, Feature],
        order: Integers,
        stores: Sequence[TaskStore],
    ) -> Iterator[tuple[int, T]]:
        """What the task makes of each feature, with its position."""
        if any(isinstance(own, CachedRun) and own.get(RANKING, 0) for own in stores):
            self.monitor.show("An earlier run has ranked these features alike, so its work is used.")
        size = _FEATURES_PER_TASK if self.identifier.search.is_quick else 1
        tasks = batches(map(features.__getitem__, order.tolist()), size)
        done = chain.from_iterable(stored_results(task, tasks, self.workers, RANKING, stores))
        return zip(order.tolist(), self.monitor.track(done, "Ranking candidates", len(order)), strict=True)

    def _stores(self, count: int, *, is_final: bool) -> list[TaskStore]:
        """The rankings that precede the study stage also serve a run with other `_LATER_SETTINGS`."""
        cached = None
        if (identity := self.identity) and count > _FEATURES_PER_TASK:
            settings = {
                name: own for name, own in identity["settings"].items() if name not in _LATER_SETTINGS
            }
            inputs = [file for file in identity["inputs"] if file["role"] != "metadata"]
            cached = CachedRun.of(
                identity if is_final else identity | {"settings": settings, "inputs": inputs}
            )
        return [store for store in (self.unfinished, cached) if store]

    def _as_study(
        self,
        features: Shelf[int, Feature],
        order: Integers,
        samples: int,
        finished: Shelf[int, FeatureRows],
        *,
        has_times: bool,
    ) -> None:
        """Put each feature's rows into `finished`."""
        count, settings = len(order), self.identifier.search.settings
        alone = self._ranked(self.identifier.rank_alone, features, order, self._stores(count, is_final=False))
        with closing(Shelf(alone)) as ranked:
            observations, coverages = Observations(count, samples), array("d")
            for feature, own in zip(features, ranked, strict=True):
                observations.add(feature, own["observation"] if has_times else None)
                coverages.extend(own["coverage"] or ())
            if coverages and settings.learn_prior:
                evenly = order[:: math.ceil(count / MOST_FEATURES)].tolist()
                prior, shares = learn_prior(filter(None, (ranked[position]["tally"] for position in evenly)))
                self.prior.update(asdict(prior))
            else:
                prior, shares = None, estimate_shares(coverages)
            compounds = list(group_study(observations, count, settings, self.calibrations))
            for text in describe_calibrations(self.calibrations):
                self.monitor.notice(text, "mass calibrations")

            def concluded(
                stage: str, some: Iterable[list[Ions]], relatives: _Relatives
            ) -> Iterator[tuple[int, FeatureRows]]:
                groups = (
                    Group([_side(ions, features, ranked, relatives) for ions in own], shares, prior)
                    for own in some
                )
                tasks, stores = batches(groups, _FEATURES_PER_TASK), self._stores(count, is_final=True)
                return chain.from_iterable(
                    stored_results(self.identifier.conclude, tasks, self.workers, stage, stores)
                )

            label = "Joining related ions" if has_times else "Rating the hits"
            for position, rows in self.monitor.track(concluded("pooling", compounds, {}), label, count):
                finished[position] = rows
            if self._has_distribution:
                with self.monitor.step("Comparing the compounds"):
                    relatives = _kinship(finished, order).sure_relatives()
                    doubtful = (
                        own
                        for own in compounds
                        if any(member.position in relatives for members, _ in own for member in members)
                    )
                    for position, rows in concluded("families", doubtful, relatives):
                        finished[position] = rows

    def _report(self, notices: Sequence[tuple[str, str]], counts: Counter[str]) -> None:
        """A warning that many features have is shown for the first, and then only counted."""
        for text, kind in notices:
            if not kind or kind in COMMON:
                self.monitor.notice(text, kind or "candidate lists")
            else:
                counts[kind] += 1
                if counts[kind] == 1:
                    self.monitor.notice(text)


def _side(
    ions: Ions, features: Shelf[int, Feature], ranked: Shelf[int, RankedAlone], relatives: _Relatives
) -> list[GroupedFeature]:
    members, calibration = ions
    return [
        GroupedFeature(
            own,
            features[own.position],
            ranked[own.position]["ranking"],
            calibration,
            relatives.get(own.position, ()),
        )
        for own in members
    ]


def _kinship(finished: Shelf[int, FeatureRows], order: Integers) -> Kinship:
    return Kinship((position, finished[position]) for position in order.tolist())


def _sort_key(feature: Feature) -> tuple[float, float, float]:
    """Features are ranked in order of mass, so that a task's share their candidates.

    The rest keeps the tasks, and thus the scores' rounding, apart from the files' order.
    """
    peaks = sum(spectrum.mz.sum() + spectrum.intensity.sum() for spectrum in feature.spectra)
    return stated_precursor(feature) or 0.0, feature.retention_time or 0.0, peaks

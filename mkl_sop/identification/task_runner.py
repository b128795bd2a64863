"""Handing a run's tasks to the workers, and taking those from a task store that are already done."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

from mkl_sop.identification.feature_rows import FeatureRows
from mkl_sop.identification.run_features import RunFeatures
from mkl_sop.identification.tasks import Group, RankedAlone, Tasks
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers, batches
from mkl_sop.support.task_store import CachedRun, TaskStore, stored_results

T = TypeVar("T")
RANKING = "ranking"
_FEATURES_PER_TASK = 50
# The rankings that precede the study stage do not depend on these.
_LATER_SETTINGS = ("top_k", "tables_only", "learn_prior")


@dataclass(frozen=True)
class TaskRunner:
    """Runs each method of `Tasks` over a whole run. Results come with their feature's position."""

    tasks: Tasks
    monitor: Monitor
    workers: Workers
    unfinished: TaskStore | None
    """Where a run that was stopped finds its tasks again."""
    identity: dict[str, Any] | None
    """All that the results depend on, as in run.json. Without it, nothing is kept in the cache."""

    def identify(self, features: RunFeatures) -> Iterator[tuple[int, FeatureRows]]:
        """Yield each feature's final rows, as a compound of its own."""
        return self._rank(self.tasks.identify, features, self._stores(len(features), is_final=True))

    def rank_alone(self, features: RunFeatures) -> Iterator[tuple[int, RankedAlone]]:
        """Yield each feature's ranking, for the study stage."""
        return self._rank(self.tasks.rank_alone, features, self._stores(len(features), is_final=False))

    def conclude(
        self, groups: Iterable[Group], stage: str, features: int
    ) -> Iterator[tuple[int, FeatureRows]]:
        """Yield the final rows of the groups' features. `stage` names this pass in the task stores."""
        some, stores = batches(groups, _FEATURES_PER_TASK), self._stores(features, is_final=True)
        return chain.from_iterable(stored_results(self.tasks.conclude, some, self.workers, stage, stores))

    def _rank(
        self, task: Callable[[list[Feature]], list[T]], features: RunFeatures, stores: list[TaskStore]
    ) -> Iterator[tuple[int, T]]:
        if any(isinstance(store, CachedRun) and store.get(RANKING, 0) for store in stores):
            self.monitor.show("An earlier run has ranked these features alike, so its work is used.")
        size = _FEATURES_PER_TASK if self.tasks.search.is_quick else 1
        some = batches(map(features.__getitem__, features.by_mass), size)
        done = chain.from_iterable(stored_results(task, some, self.workers, RANKING, stores))
        return zip(
            features.by_mass, self.monitor.track(done, "Ranking candidates", len(features)), strict=True
        )

    def _stores(self, features: int, *, is_final: bool) -> list[TaskStore]:
        """Return the stores of a stage. A run of one task is too quick to be worth the cache."""
        cached = None
        if self.identity and features > _FEATURES_PER_TASK:
            cached = CachedRun.of(self.identity if is_final else _before_the_study(self.identity))
        return [store for store in (self.unfinished, cached) if store]


def _before_the_study(identity: dict[str, Any]) -> dict[str, Any]:
    """Return the identity without what only the later stages use, so that more runs share the rankings."""
    settings = {name: value for name, value in identity["settings"].items() if name not in _LATER_SETTINGS}
    inputs = [file for file in identity["inputs"] if file["role"] != "metadata"]
    return identity | {"settings": settings, "inputs": inputs}

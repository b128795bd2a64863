"""Fragment scores for a whole validation set, which workers compute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from mkl_sop.network.network import Isomers
from mkl_sop.predictors.fragmentation import FragmentationModel
from mkl_sop.predictors.shared import Predictors
from mkl_sop.support.arrays import Floats
from mkl_sop.support.parallel import batches, map_tasks

_SPECTRA_PER_TASK = 50


def scored_in_workers(predictors: Predictors, jobs: int | None) -> Predictors:
    """Return the predictors with a fragmentation model that shares its scoring among `jobs` workers.

    They give the same scores. They are for this process alone, and must not be stored.
    """
    model = predictors.fragmentation
    return replace(predictors, fragmentation=model and _FragmentationInWorkers(**vars(model), jobs=jobs))


@dataclass(frozen=True, eq=False)
class _FragmentationInWorkers(FragmentationModel):
    jobs: int | None

    def fragment_scores(self, asked: Sequence[Isomers]) -> list[Floats]:
        """Return the scores of `FragmentationModel.fragment_scores`, computed in workers."""
        # Spectra of one formula go into one task, which then fragments their candidates only once.
        formulas = [(ion.fragments.elements, ion.fragments.precursor.tolist()) for isomers, ion in asked]
        order = sorted(range(len(asked)), key=formulas.__getitem__)
        tasks = batches(map(asked.__getitem__, order), _SPECTRA_PER_TASK)
        model = FragmentationModel(self.predictor, self.ion_shares, self.loss_shares)
        scores = chain.from_iterable(map_tasks(model.fragment_scores, tasks, self.jobs))
        by_place = dict(zip(order, scores, strict=True))
        return [by_place[place] for place in range(len(asked))]

"""The network's training steps, in two halves, of which a second process may take one.

The halves are the same for any number of jobs, and so is the network.
"""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller
from pathlib import Path

import autograd
import numpy as np

from mkl_sop.network.gradients import differentiable
from mkl_sop.network.graphs import graph_of
from mkl_sop.network.likelihood import Case, likelihood
from mkl_sop.network.network import one_thread
from mkl_sop.network.optimiser import Optimiser
from mkl_sop.network.vocabulary import Vocabulary
from mkl_sop.network.weights import NetworkWeights, is_hidden_matrix
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Integers
from mkl_sop.support.parallel import resident_worker
from mkl_sop.support.scratch import unusable_temporary_folder

_DROPOUT = 0.1


@dataclass(frozen=True, eq=False)
class IonSpectra:
    """The spectra of one compound as one kind of ion."""

    smiles: str
    skeleton: str
    ion_rows: tuple[int, int]
    spectra: list[Fragments]


def take_steps(
    weights: NetworkWeights,
    steps: Iterable[tuple[Integers, float]],
    ions: Sequence[IonSpectra],
    vocabulary: Vocabulary,
    rng: np.random.Generator,
    jobs: int | None,
) -> NetworkWeights:
    """Return the weights after these gradient steps. The given ones are not changed.

    Each step has the indices of some pairs of ions, and its factor on the learning rate.
    """
    # A pair's ions are of like size, so that both halves take equally long.
    by_size = sorted(ions, key=lambda ion: len(ion.smiles))
    layout = np.dtype([(name, array.dtype, array.shape) for name, array in weights.items()])
    shared = np.zeros(3, layout)
    shared[0] = tuple(weights.values())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            (path := Path(folder) / "weights").write_bytes(shared.tobytes())
        except OSError as error:
            raise unusable_temporary_folder(error) from error
        halves = (
            _Half(number, by_size[number::2], vocabulary, own, path, layout)
            for number, own in enumerate(rng.spawn(2))
        )
        # Once this returns, nothing maps the file, so Windows too can remove it.
        return _step_together(next(halves), next(halves), steps, jobs)


def _step_together(
    first: "_Half", second: "_Half", steps: Iterable[tuple[Integers, float]], jobs: int | None
) -> NetworkWeights:
    with one_thread(), resident_worker(second, jobs) as start:
        for places, pace in steps:
            for work in (methodcaller("find_gradient", places), methodcaller("update", pace)):
                wait = start(work)
                first(work)
                wait()
    return {name: array.copy() for name, array in first.weights.items()}


@dataclass(frozen=True, eq=False)
class _Half:
    """Half of each step's work: one ion of each pair, and half of the weights to update.

    Only the process that runs a half builds its graphs.
    """

    number: int
    ions: Sequence[IonSpectra]
    vocabulary: Vocabulary
    rng: np.random.Generator
    path: Path
    """The mapped file of the weights and both halves' gradients, which would be slow to send."""
    layout: np.dtype[np.void]

    def __call__(self, work: methodcaller) -> None:
        work(self)

    @property
    def weights(self) -> NetworkWeights:
        """All the network's weights, as views of the file that both halves share."""
        return self._shared[0]

    def find_gradient(self, places: Integers) -> None:
        """Write this half's part of the gradient of the pairs' mean loss to the shared file."""
        # Of an odd number of ions, the last has no partner.
        cases = [self._cases[place] for place in places if place < len(self.ions)]
        share, operations = np.float32(len(cases) / len(places) / 2), differentiable(_DROPOUT, self.rng)
        gradient = autograd.grad(lambda weights: -share * likelihood(weights, cases, operations))
        for name, slopes in (gradient(self.weights) if cases else dict.fromkeys(self.weights, 0)).items():
            self._shared[1 + self.number][name][...] = slopes

    def update(self, pace: float) -> None:
        """Add both halves' gradients, and take a step on the weights that this half updates."""
        _, first, second = self._shared
        self._optimiser.step({name: first[name] + second[name] for name in first}, pace)

    @cached_property
    def _shared(self) -> list[NetworkWeights]:
        mapped = np.asarray(np.memmap(self.path, self.layout))
        return [{name: mapped[name][row] for name in self.layout.names or ()} for row in range(len(mapped))]

    @cached_property
    def _optimiser(self) -> Optimiser:
        by_cost = sorted(self.weights, key=lambda name: (is_hidden_matrix(name), self.weights[name].size))
        return Optimiser({name: self.weights[name] for name in by_cost[self.number :: 2]})

    @cached_property
    def _cases(self) -> list[Case]:
        return [
            Case.of(graph_of(ion.smiles), ion.ion_rows, ion.spectra, self.vocabulary) for ion in self.ions
        ]

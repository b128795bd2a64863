"""Learning from a library how molecules fragment.

From random weights, training takes 24 passes over the library. Starting from a trained network, it takes
three passes at a low learning rate.

Weights of the score that were fitted on compounds that the network knows would trust it too much. So the
validation set is scored with a network that has not seen it. Unless training starts from nothing, that
network starts from a second bundled one, which has not seen the bundled model's validation set. The final
network starts from the bundled model's own or, if training starts from nothing, from the validation network.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mkl_sop.libraries.library import Example, LibraryRecord, in_drawn_order
from mkl_sop.network.batches import spectrum_shape
from mkl_sop.network.forward import energy_shares
from mkl_sop.network.ion_kinds import ion_rows
from mkl_sop.network.network import Network
from mkl_sop.network.operations import Operations
from mkl_sop.network.vocabulary import learn_vocabulary
from mkl_sop.network.weights import initial_weights
from mkl_sop.predictors.fragmentation import TABLE_SIZE, FragmentationModel, formula_places
from mkl_sop.spectra.annotation import merge
from mkl_sop.support.arrays import Floats, Integers, stable_hash
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.kernel_cache import min_occurrences
from mkl_sop.training.network_steps import IonSpectra, take_steps
from mkl_sop.training.start import Start, ValidationNetwork


@dataclass(frozen=True)
class Schedule:
    """A number of epochs, and their learning rate.

    The rate rises to `pace` times the optimiser's, and then falls linearly to zero.
    """

    epochs: int
    pace: float

    def steps(self, ions: int, rng: np.random.Generator) -> list[tuple[Integers, float]]:
        """Return for each step the indices of its pairs of ions, and its factor on the learning rate."""
        orders = (rng.permutation(math.ceil(ions / 2)) for _ in range(self.epochs))
        places = [
            some for order in orders for some in np.array_split(order, math.ceil(ions / _IONS_PER_STEP))
        ]
        done = (np.arange(len(places)) + 0.5) / len(places)
        paces = self.pace * np.minimum(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))
        return list(zip(places, paces.tolist(), strict=True))


FROM_NOTHING = Schedule(24, 1.0)
# For a network that is already trained. The rate is low enough not to undo what it has learned.
FURTHER = Schedule(3, 0.2)
_WARM_UP_SHARE = 0.05
_IONS_PER_STEP = 32
# Fewer steps are done sooner than a second process starts.
_LEAST_STEPS_TO_SHARE = 200
# The width of an atom's vector, by the least number of ions that can train it.
_WIDTHS = {0: 24, 500: 64, 4000: 96}


def group_by_ion(records: Iterable[LibraryRecord]) -> list[IonSpectra]:
    """Return the records' spectra, grouped by compound and kind of ion.

    The groups are shuffled by a hash of their structure and ion, so that the first ones are a fair sample.
    """
    groups: dict[tuple[str, str, tuple[int, int]], list[LibraryRecord]] = {}
    for record in records:
        if record.fragments:
            structure = record.structure
            rows = ion_rows(record.measurement.adduct, structure.charge)
            groups.setdefault((structure.tautomer_key, structure.formula_text, rows), []).append(record)
    ions = []
    for key in sorted(groups, key=lambda key: stable_hash(str(key))):
        first = min(groups[key], key=lambda record: record.structure.smiles)
        spectra = [record.fragments for record in in_drawn_order(groups[key]) if record.fragments]
        ions.append(IonSpectra(first.structure.smiles, first.skeleton, key[2], spectra))
    return ions


class NetworkTraining:
    """A library's two networks: one that has not seen the held-out compounds, and the final one."""

    def __init__(
        self,
        ions: Sequence[IonSpectra],
        held_out: Collection[str],
        start: Start | None,
        monitor: Monitor,
        jobs: int | None,
    ) -> None:
        self._ions, self._held_out, self._start, self._monitor = ions, held_out, start, monitor
        self._jobs = jobs

    @cached_property
    def for_validation(self) -> ValidationNetwork:
        """The network that is trained without the held-out compounds. It is trained on first use."""
        fitted = [ion for ion in self._ions if ion.skeleton not in self._held_out]
        seen, start = {stable_hash(ion.skeleton) for ion in fitted}, None
        if self._start:
            seen, start = seen | self._start.for_validation.seen, self._start.for_validation.network
        network = train_network(
            fitted, start, self._monitor, "Training the fragmentation network", self._jobs
        )
        return ValidationNetwork(network, frozenset(seen))

    @cached_property
    def final(self) -> Network:
        """The network that is trained on all compounds, and that the model stores."""
        start = self._start.final if self._start else self.for_validation.network
        return train_network(self._ions, start, self._monitor, "Training it on all compounds", self._jobs)

    def described(self) -> dict[str, Any]:
        """Return the network's part of a model's `info`: its numbers of ions and weights, and its start."""
        return {
            "ions": len(self._ions),
            "weights": sum(array.size for array in self.final.weights.values()),
            "starts_from_bundled": self._start is not None,
            "held_out_are_unseen": True,
        }


def train_network(
    ions: Sequence[IonSpectra],
    start: Network | None,
    monitor: Monitor,
    description: str,
    jobs: int | None = 1,
) -> Network:
    """Return a network that is trained to maximise the likelihood of the ions' spectra.

    It keeps the vocabulary and width of `start`, which is not changed. Without `start`, the vocabulary is
    learned from the ions, and the width follows from their number.
    """
    rng, merged = np.random.default_rng(0), [merge(ion.spectra) for ion in ions]
    if start:
        schedule, vocabulary, weights = FURTHER, start.vocabulary, start.weights
    else:
        schedule = FROM_NOTHING
        vocabulary, compounds = learn_vocabulary(merged, min_occurrences(len(ions)))
        width = max(width for least, width in _WIDTHS.items() if len(ions) >= least)
        weights = initial_weights(width, compounds, rng)
    steps = schedule.steps(len(ions), rng)
    tracked, jobs = (
        monitor.track(steps, description, len(steps)),
        jobs if len(steps) >= _LEAST_STEPS_TO_SHARE else 1,
    )
    weights = take_steps(weights, tracked, ions, vocabulary, rng, jobs)
    stored = {name: _as_stored(array) for name, array in weights.items()}
    energies = energy_shares(stored, np.array(list(map(spectrum_shape, merged))), Operations())
    return Network(stored, vocabulary, energies.mean(axis=0))


def fragmentation_model(network: Network, examples: Sequence[Example]) -> FragmentationModel:
    """Return the network together with how common each ion and loss is among one polarity's examples."""
    spectra = [example.fragments for example in examples]
    ions = _shares(formula_places(spectrum.counts, spectrum.elements) for spectrum in spectra)
    losses = _shares(
        formula_places(spectrum.precursor - spectrum.counts, spectrum.elements) for spectrum in spectra
    )
    return FragmentationModel(network, ions, losses)


def _shares(places_by_compound: Iterable[Integers]) -> Floats:
    """Return the share of the compounds that have each place, or zero where they are too few to keep."""
    counts, compounds = np.zeros(TABLE_SIZE), 0
    for places in places_by_compound:
        counts[places] += 1
        compounds += 1
    return _as_stored(np.where(counts >= min_occurrences(compounds), counts / compounds, 0))


def _as_stored(array: Floats) -> Floats:
    """Round to the file's half precision, so that the saved model scores as the fitted one does."""
    return array.astype(np.float16).astype(array.dtype)

"""A trained network, as ranking and prediction use it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from mkl_sop.chem.adducts import Adduct
from mkl_sop.network.batches import Batch, Molecule, Targets, spectrum_shape
from mkl_sop.network.forward import ForwardPass, energy_shares
from mkl_sop.network.graphs import graph_of
from mkl_sop.network.ion_kinds import ion_rows
from mkl_sop.network.operations import Operations
from mkl_sop.network.vocabulary import Vocabulary
from mkl_sop.network.weights import NetworkWeights
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats

# Larger batches no longer fit the processor's cache.
_MOLECULES_PER_BATCH = 16
_PLAIN = Operations()


@dataclass(frozen=True, eq=False)
class FragmentedIon:
    """The ion of a formula, and fragments of it. Isomers share this."""

    adduct: Adduct
    own_charge: int
    fragments: Fragments


@dataclass(frozen=True, eq=False)
class Network:
    weights: NetworkWeights
    vocabulary: Vocabulary
    typical_energies: Floats
    """The mean share of each energy in the merged spectra that it learned from."""

    def probabilities(
        self, isomers: Sequence[str], ion: FragmentedIon, energies: Floats | None = None
    ) -> Floats:
        """Isomers × fragments. By default, the energies are those that the fragments suggest."""
        energies = self.energies_of(ion.fragments) if energies is None else energies
        probabilities = np.empty((len(isomers), len(ion.fragments.counts)))
        with one_thread():
            for places, forward in self.passes(isomers, ion):
                probabilities[places] = (forward.targets().total @ energies).reshape(len(places), -1)
        return probabilities

    def energies_of(self, fragments: Fragments) -> Floats:
        return np.asarray(energy_shares(self.weights, spectrum_shape(fragments)[None], _PLAIN)[0])

    def passes(self, isomers: Sequence[str], ion: FragmentedIon) -> Iterator[tuple[list[int], ForwardPass]]:
        """A forward pass for each batch of isomers, with their places."""
        rows, targets = ion_rows(ion.adduct, ion.own_charge), Targets.of(ion.fragments, self.vocabulary)
        # Rounding depends on a molecule's place in its batch, which must not follow the candidates' order.
        order = sorted(range(len(isomers)), key=isomers.__getitem__)
        for start in range(0, len(isomers), _MOLECULES_PER_BATCH):
            places = order[start : start + _MOLECULES_PER_BATCH]
            batch = Batch([Molecule(graph_of(isomers[place]), rows, targets) for place in places])
            yield places, ForwardPass(self.weights, batch, _PLAIN)


def one_thread() -> AbstractContextManager[Any]:
    """The matrices are too small for threads to pay, and results then do not depend on their number."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()

"""A trained network, as ranking and prediction use it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, starmap
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.cleavage import formula_codes
from mkl_sop.network.batches import Batch, Molecule, Targets, spectrum_shape
from mkl_sop.network.forward import ForwardPass, energy_shares
from mkl_sop.network.graphs import graph_of
from mkl_sop.network.ion_kinds import ion_rows
from mkl_sop.network.operations import Operations
from mkl_sop.network.vocabulary import Vocabulary
from mkl_sop.network.weights import NetworkWeights
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.parallel import batches

# Larger batches no longer fit the processor's cache.
MOLECULES_PER_BATCH = 16
_PLAIN = Operations()


@dataclass(frozen=True, eq=False)
class FragmentedIon:
    """A precursor ion of one formula, and its fragments. The isomers of that formula share it."""

    adduct: Adduct
    own_charge: int
    fragments: Fragments


Isomers: TypeAlias = tuple[Sequence[str], FragmentedIon]
"""The SMILES of the structures that may have given an ion, and that ion."""


@dataclass(frozen=True, eq=False)
class Network:
    """A trained network, which gives the probability that a structure yields each of some fragments."""

    weights: NetworkWeights
    vocabulary: Vocabulary
    typical_energies: Floats
    """The mean share of each energy in the merged spectra that it learned from."""

    def probabilities(
        self, isomers: Sequence[str], ion: FragmentedIon, energies: Floats | None = None
    ) -> Floats:
        """Return the probability that each isomer gives each of the ion's fragments, isomers × fragments.

        `energies` has a share for each energy. By default it is the mix that the fragments suggest.
        """
        (by_energy,) = self._by_energy([(isomers, ion)])
        return np.asarray(
            by_energy @ (self.energies_of(ion.fragments) if energies is None else energies), float
        )

    def probabilities_of_each(self, asked: Sequence[Isomers]) -> list[Floats]:
        """Return the `probabilities` for each of many spectra.

        A structure takes one pass for each kind of ion, however many spectra ask for it.
        """
        return [
            np.asarray(by_energy @ self.energies_of(ion.fragments), float)
            for by_energy, (_, ion) in zip(self._by_energy(asked), asked, strict=True)
        ]

    def energies_of(self, fragments: Fragments) -> Floats:
        """Return the share of each energy that a spectrum's shape suggests. It must have a fragment."""
        return np.asarray(energy_shares(self.weights, spectrum_shape(fragments)[None], _PLAIN)[0])

    def passes(self, asked: Sequence[Isomers]) -> Iterator[ForwardPass]:
        """Yield forward passes over all these structures in turn, `MOLECULES_PER_BATCH` at a time."""

        def molecules(isomers: Sequence[str], ion: FragmentedIon) -> Iterator[Molecule]:
            rows, targets = ion_rows(ion.adduct, ion.own_charge), Targets.of(ion.fragments, self.vocabulary)
            return (Molecule(graph_of(smiles), rows, targets) for smiles in isomers)

        for some in batches(chain.from_iterable(starmap(molecules, asked)), MOLECULES_PER_BATCH):
            yield ForwardPass(self.weights, Batch(some), _PLAIN)

    def _by_energy(self, asked: Sequence[Isomers]) -> list[Floats]:
        """Return for each spectrum its probabilities, as isomers × fragments × energies."""
        places_by_ion: dict[tuple[object, ...], list[int]] = {}
        for place, (_, ion) in enumerate(asked):
            key = (
                ion_rows(ion.adduct, ion.own_charge),
                ion.fragments.elements,
                ion.fragments.precursor.tobytes(),
            )
            places_by_ion.setdefault(key, []).append(place)
        # Rounding depends on a molecule's place in its batch, which must not follow the candidates' order.
        groups = [places_by_ion[key] for key in sorted(places_by_ion)]
        unions = [_union([asked[place] for place in places]) for places in groups]
        with one_thread():
            totals = [forward.targets().total for forward in self.passes(unions)]
        rows, start, by_place = np.concatenate(totals), 0, {}
        for places, (isomers, ion) in zip(groups, unions, strict=True):
            size, codes = len(isomers) * len(ion.fragments.counts), _codes(ion)
            table = rows[start : (start := start + size)].reshape(len(isomers), len(codes), -1)
            row_of = {smiles: row for row, smiles in enumerate(isomers)}
            for place in places:
                own_isomers, own_ion = asked[place]
                by_place[place] = table[[row_of[smiles] for smiles in own_isomers]][
                    :, codes.searchsorted(_codes(own_ion))
                ]
        return [by_place[place] for place in range(len(asked))]


def _codes(ion: FragmentedIon) -> Integers:
    return formula_codes(ion.fragments.counts, ion.fragments.elements)


def _union(asked: Sequence[Isomers]) -> Isomers:
    """Join spectra of one ion, with each structure and each fragment once, sorted by SMILES and by code."""
    first = asked[0][1]
    counts = np.concatenate([ion.fragments.counts for _, ion in asked])
    distinct = np.unique(formula_codes(counts, first.fragments.elements), return_index=True)[1]
    structures = sorted({smiles for isomers, _ in asked for smiles in isomers})
    return structures, replace(first, fragments=replace(first.fragments, counts=counts[distinct]))


def one_thread() -> AbstractContextManager[Any]:
    """Return a context in which BLAS uses one thread.

    The matrices are too small for threads to pay, and the results then do not depend on their number.
    """
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()

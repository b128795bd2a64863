"""Learning classes from spectra: those that the network simulates for labelled structures, and a library's.

Few measured compounds have a class label, but tens of thousands of structures do.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.structures import Structure
from mkl_sop.io.structures.class_labels import Leaf
from mkl_sop.libraries.library import LibraryRecord
from mkl_sop.network.interpretation import fragments_by_energy
from mkl_sop.network.network import Network
from mkl_sop.predictors.spectrum_classes import ReadSpectrum, SpectrumClassModel, fragment_features
from mkl_sop.predictors.structure_classes import FORMULA_FEATURES, MORGAN, ClassModel
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, SparseMatrix
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.perceptron import EXAMPLES_PER_STEP, fit_perceptron, random_weights

_VOCABULARY, _WIDTH, _EPOCHS, _PACE = 12_000, 256, 7, 1.5
_DROPPED_FEATURES = 0.3
# In each epoch, a measured compound gives so many spectra for each polarity, and a simulated one gives one.
_MEASURED_DRAWS = 8
_POSITIVE_IONS = {"[M+H]+": 0.8, "[M+Na]+": 0.1, "[M+NH4]+": 0.1}
_KEPT_FRAGMENTS = 120
# A real spectrum is of a few energies, has errors of about this log factor, and shows so many fragments.
_ENERGY_CONCENTRATION, _LOG_ERROR, _FEWEST_PEAKS, _MOST_PEAKS, _LEAST_INTENSITY = 0.4, 1.0, 5, 80, 1e-3


class CompoundSpectra(NamedTuple):
    """A source of training spectra for one compound in one polarity, with the compound's classes."""

    draw: Callable[[np.random.Generator], ReadSpectrum]
    """Returns a random spectrum of the compound at each call."""
    leaves: Floats
    """The probability of each leaf, which is a pathway with a superclass and a class."""


def simulated_sources(
    labelled: Sequence[tuple[Structure, Leaf]], network: Network, classes: ClassModel, monitor: Monitor
) -> Iterator[CompoundSpectra]:
    """Yield sources of simulated spectra for each neutral structure, as a positive ion and as [M-H]-.

    An ion for which the network predicts no fragment is skipped.
    """
    rng, asked, leaves = np.random.default_rng(0), [], []
    for structure, leaf in labelled:
        positive = rng.choice(list(_POSITIVE_IONS), p=list(_POSITIVE_IONS.values()))
        asked += [(structure, parse_adduct(text)) for text in (positive, "[M-H]-")]
        leaves += [classes.certainly(leaf)] * 2
    simulated = monitor.track(fragments_by_energy(network, asked), "Simulating spectra", len(asked))
    for (structure, adduct), (ion, by_energy), own in zip(asked, simulated, leaves, strict=True):
        if len(by_energy):
            relative = by_energy / by_energy.max(axis=0).clip(min=1e-30)
            kept = np.argsort(-relative.max(axis=1))[:_KEPT_FRAGMENTS]
            fragments = replace(ion.fragments, counts=ion.fragments.counts[kept])
            every = ReadSpectrum(fragments, structure.formula, adduct.sign)
            yield CompoundSpectra(partial(_as_if_measured, every, by_energy[kept].astype(np.float32)), own)


def _as_if_measured(every: ReadSpectrum, by_energy: Floats, rng: np.random.Generator) -> ReadSpectrum:
    """Return a simulated spectrum with a random mix of energies, noisy heights and a random peak count."""
    probabilities = by_energy @ rng.dirichlet(np.full(by_energy.shape[1], _ENERGY_CONCENTRATION))
    heights = probabilities**2 * rng.lognormal(0, _LOG_ERROR, len(probabilities))
    heights /= heights.max(initial=1e-300)
    count = int(math.exp(rng.uniform(math.log(_FEWEST_PEAKS), math.log(_MOST_PEAKS))))
    seen = np.argsort(-heights)[:count]
    seen = seen[heights[seen] >= _LEAST_INTENSITY]
    fragments = replace(every.fragments, counts=every.fragments.counts[seen], intensity=heights[seen])
    return every._replace(fragments=fragments)


def measured_sources(
    records: Sequence[LibraryRecord], labels: Mapping[str, Leaf], classes: ClassModel
) -> list[CompoundSpectra]:
    """Return a source of library spectra for each compound and polarity, repeated to count 8 times.

    `labels` are by tautomer key. A compound that they lack is labelled by the model of structures.
    """
    spectra_of: dict[tuple[str, int], tuple[Structure, list[Fragments]]] = {}
    for record in records:
        if record.fragments:
            compound = record.structure.tautomer_key, record.measurement.adduct.sign
            spectra_of.setdefault(compound, (record.structure, []))[1].append(record.fragments)
    sources = []
    for (key, sign), (structure, spectra) in spectra_of.items():
        leaves = (
            classes.certainly(labels[key]) if key in labels else classes.of_structures([structure], MORGAN)[0]
        )
        sources.append(
            CompoundSpectra(
                partial(_any_of, [ReadSpectrum(own, structure.formula, sign) for own in spectra]), leaves
            )
        )
    return sources * _MEASURED_DRAWS


def _any_of(spectra: Sequence[ReadSpectrum], rng: np.random.Generator) -> ReadSpectrum:
    return spectra[int(rng.integers(len(spectra)))]


def train_spectrum_classes(
    sources: Sequence[CompoundSpectra], monitor: Monitor, epochs: int = _EPOCHS
) -> SpectrumClassModel:
    """Minimise the cross-entropy of the leaves. Each epoch draws new spectra."""
    rng = np.random.default_rng(0)
    drawn = (source.draw(rng) for source in sources)
    every = np.concatenate([fragment_features(own.fragments, own.sign)[0] for own in drawn])
    keys, counts = np.unique(every, return_counts=True)
    vocabulary = np.sort(keys[np.argsort(-counts, kind="stable")[:_VOCABULARY]])
    # The formula's features end in a constant, and the polarity follows.
    weights = random_weights(len(vocabulary) + FORMULA_FEATURES + 2, _WIDTH, len(sources[0].leaves), rng)
    model = SpectrumClassModel(*weights, vocabulary)

    def batch(places: np.ndarray) -> tuple[SparseMatrix, Floats]:
        features = model.encode([sources[place].draw(rng) for place in places])
        is_kept = rng.random(len(features.data)) > _DROPPED_FEATURES
        features.data *= np.where(features.indices < len(vocabulary), is_kept / (1 - _DROPPED_FEATURES), 1)
        return features, np.array([sources[place].leaves for place in places])

    count = math.ceil(len(sources) / EXAMPLES_PER_STEP)
    steps = [some for _ in range(epochs) for some in np.array_split(rng.permutation(len(sources)), count)]
    batches = monitor.track(map(batch, steps), "Learning the classes of spectra", len(steps))
    fit_perceptron(model, batches, len(steps), _PACE, rng)
    return model

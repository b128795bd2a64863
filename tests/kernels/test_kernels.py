"""Each hashed feature map against a dictionary of the things that it counts."""

import math
from itertools import combinations_with_replacement, permutations

import numpy as np
import pytest

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.ions import protonated
from mkl_sop.chem.structures import standardise
from mkl_sop.kernels.maps import InputMap, OutputMap
from mkl_sop.kernels.spectral import _ELEMENT_STEPS, KERNELS
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.cleaning import Peaks
from tests import composed

STRUCTURES = [standardise(smiles, FingerprintDefinition())[0] for smiles in composed.MOLECULES[::9]]


def fragments_of(structure):
    mz, intensity = np.array(composed.peaks_of(structure.smiles)).T
    return annotate(Peaks(mz, intensity / 100), structure.formula, 0, protonated(1), 10).fragments


def formula(fragments, counts):
    return Formula.of(dict(zip(fragments.elements, counts.tolist(), strict=True)))


def without(one, unit, times):
    return one - Formula.of(unit) * times


def counted(name, fragments):
    parent = formula(fragments, fragments.precursor)
    peaks = [(formula(fragments, c), i) for c, i in zip(fragments.counts, fragments.intensity, strict=True)]
    losses = [(parent - one, height) for one, height in peaks]
    amounts = [*(pair for pair in parent.atoms if pair[0] != "H"), ("rings", fragments.unsaturation)]
    statements = sorted((symbol, step) for symbol, n in amounts for step in _ELEMENT_STEPS if n >= step)
    return {
        "NB": [(one, 1) for one, _ in peaks],
        "NI": [(one, height**0.5) for one, height in peaks],
        "RLB": [(one, 1) for one, _ in losses],
        "RLI": [(one, height**0.5) for one, height in losses],
        "PL": [(a - b, (i * j) ** 0.2) for (a, i), (b, j) in permutations(peaks, 2) if (a - b).is_physical],
        "NH": [(without(one, {"H": 1}, one["H"]), height**0.25) for one, height in peaks],
        "RLH": [(without(one, {"H": 1}, one["H"]), height**0.25) for one, height in losses],
        "NS": [(without(one, {"C": 1, "H": 2}, one["C"]), height**0.25) for one, height in peaks],
        "CEC": [(pair, 1) for pair in combinations_with_replacement(statements, 2)],
    }[name]


def cosine(first, second):
    product = sum(value * second.get(key, 0) for key, value in first.items())
    return product / (math.hypot(*first.values()) * math.hypot(*second.values()) or 1)


@pytest.mark.parametrize("name", KERNELS)
def test_a_spectral_kernel_is_the_cosine_of_what_it_counts(name):
    spectra = [fragments_of(structure) for structure in STRUCTURES]
    # In rising order, so that a repeated key keeps its highest value.
    slow = [dict(sorted(counted(name, one), key=lambda pair: pair[1])) for one in spectra]
    learnt, features = InputMap.learn(name, spectra, least_count=1)
    expected = np.array([[cosine(one, other) for other in slow] for one in slow])
    assert np.triu(expected, 1).max() > 0.1
    np.testing.assert_allclose((features @ learnt.transform(spectra).T).toarray(), expected, atol=1e-12)


def test_features_of_too_few_compounds_are_not_stored():
    first, second = fragments_of(STRUCTURES[0]), fragments_of(STRUCTURES[-1])
    learnt, _ = InputMap.learn("NB", [first, first, first, second, second], least_count=3)
    assert learnt.vocabulary.tolist() == KERNELS["NB"].unit_vector(first)[0].tolist()


def test_unseen_substructures_count_towards_a_fingerprints_length():
    fingerprints = [structure.fingerprint for structure in STRUCTURES]
    outputs = OutputMap.learn(fingerprints, least_count=1)
    caffeine = standardise(composed.CAFFEINE, FingerprintDefinition())[0].fingerprint
    lengths = np.linalg.norm(outputs.transform([*fingerprints, caffeine]).toarray(), axis=1)
    np.testing.assert_allclose(lengths[:-1], 1)
    assert 0 < lengths[-1] < 0.8

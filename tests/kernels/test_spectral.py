"""Each spectral kernel against a dictionary of the things that it counts, or against its formula."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations_with_replacement, permutations, product

import numpy as np
import pytest

from mkl_sop import MklSopError
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.structures import standardise
from mkl_sop.kernels.formulas import _ELEMENT_STEPS
from mkl_sop.kernels.inputs import learn_input
from mkl_sop.kernels.peaks import HEIGHT_SIGMA, MZ_SIGMA
from mkl_sop.kernels.spectral import KERNELS, choose_kernels, kernel_named
from mkl_sop.spectra.annotation import annotate, merge
from mkl_sop.spectra.peaks import NO_PEAKS, Peaks
from mkl_sop.spectra.trees import tree_of
from tests import composed

STRUCTURES = [standardise(smiles, FingerprintDefinition())[0] for smiles in composed.MOLECULES[::18]]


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


def counted_on_tree(name, fragments):
    tree = tree_of(fragments)
    nodes = range(1, len(tree.parents))
    loss = {node: str(formula(fragments, tree.losses[node - 1])) for node in nodes}
    children = {node: [child for child in nodes if tree.parents[child] == node] for node in (0, *nodes)}

    def paths(node):
        return [(loss[child], *rest) for child in children[node] for rest in [(), *paths(child)]]

    def subtrees(node):
        branches = [[None, *((loss[child], below) for below in subtrees(child))] for child in children[node]]
        return [frozenset(filter(None, chosen)) for chosen in product(*branches)]

    every_path = [path for node in children for path in paths(node)]
    return {
        "LB": [(one, 1) for one in loss.values()],
        "LC": Counter(loss.values()).items(),
        "LI": [(loss[node], tree.intensity[node] ** 0.5) for node in nodes],
        "CP2": Counter(path for path in every_path if len(path) == 2).items(),
        "CPC": Counter(every_path).items(),
        "CSC": Counter(one for node in children for one in subtrees(node) if one).items(),
    }.get(name)


def slow_product(name, first, second):
    if name == "PPK":
        return sum(
            math.exp(
                -((p[side] - q[side]) ** 2) / 4 / MZ_SIGMA**2
                - (p[2] ** 0.5 - q[2] ** 0.5) ** 2 / 4 / HEIGHT_SIGMA**2
            )
            for p, q, side in product(first, second, (0, 1))
        )
    return sum(value * second.get(key, 0) for key, value in first.items())


def slow_kernel(name, spectra):
    if name == "PPK":
        described = [one.peaks.tolist() for one in spectra]
    else:
        listed = [
            pairs if (pairs := counted_on_tree(name, one)) is not None else counted(name, one)
            for one in spectra
        ]
        # In rising order, so that a repeated key keeps its highest value.
        described = [dict(sorted(pairs, key=lambda pair: pair[1])) for pairs in listed]
    products = np.array([[slow_product(name, one, other) for other in described] for one in described])
    lengths = np.sqrt(products.diagonal()) + (products.diagonal() == 0)
    return products / np.outer(lengths, lengths)


@pytest.fixture(scope="module")
def spectra():
    empty = annotate(NO_PEAKS, STRUCTURES[0].formula, 0, protonated(1), 10).fragments
    branched = [composed.random_fragments(seed, "C20H28N4O6", peaks=12) for seed in range(8)]
    return [*map(fragments_of, STRUCTURES), *branched, empty]


@pytest.mark.parametrize("name", KERNELS)
def test_a_spectral_kernel_equals_its_slow_form_and_is_positive_semi_definite(name, spectra):
    expected = slow_kernel(name, spectra)
    assert np.triu(expected, 1).max() > 0.1
    learnt, features = learn_input(KERNELS[name], spectra, min_occurrences=1)
    gram = learnt.kernel_with(features, spectra)
    np.testing.assert_allclose(gram, expected, atol=1e-3 if name == "PPK" else 1e-6)
    np.testing.assert_allclose(learnt.kernel_with(features, spectra[::-3]), gram[:, ::-3], atol=1e-6)
    assert np.linalg.eigvalsh(gram).min() > -1e-5


@pytest.mark.parametrize("name", ["NI", "CSC"])
@pytest.mark.parametrize(
    ("form", "function"), [("poly=3", lambda k: (k + 1) ** 3 / 8), ("gaussian=0.5", lambda k: np.exp(k - 1))]
)
def test_a_form_applies_to_the_normalised_kernel(name, form, function, spectra):
    gram = learn_input(kernel_named(f"{name}:{form}"), spectra, min_occurrences=3)[1]
    np.testing.assert_allclose(gram, function(slow_kernel(name, spectra)), atol=1e-6)
    assert np.linalg.eigvalsh(gram).min() > -1e-5


def test_a_peak_that_merged_spectra_repeat_counts_once(spectra):
    weaker = replace(spectra[0], peaks=spectra[0].peaks * [1, 1, 0.5] + [0.002, -0.002, 0])
    for merged in (merge([spectra[0], weaker]), merge([weaker, spectra[0]])):
        np.testing.assert_array_equal(KERNELS["PPK"].encode(merged), KERNELS["PPK"].encode(spectra[0]))


def test_features_of_too_few_compounds_are_not_stored():
    first, second = fragments_of(STRUCTURES[0]), fragments_of(STRUCTURES[-1])
    learnt = learn_input(KERNELS["NB"], [first, first, first, second, second], min_occurrences=3)[0]
    assert learnt.vocabulary.tolist() == KERNELS["NB"].encode(first)[0].tolist()


def test_kernels_are_chosen_by_name_group_and_form():
    chosen = choose_kernels(["ppk, NB,nb:Gaussian=1.0", "trees:poly=3", "NB:gaussian"])
    assert [one.name for one in chosen][:5] == ["PPK", "NB", "NB:gaussian", "LB:poly=3", "LC:poly=3"]
    assert len(chosen) == 9


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("NB,XY", "no kernel 'XY'; choose from NB"),
        ("NB:rbf", "form must be"),
        ("NB:poly=1.5", "whole degree"),
        ("NB:gaussian=nan", "needs a number"),
        ([], "at least one kernel"),
        ([3], "an object with `name` and `features`"),
    ],
)
def test_a_wrong_choice_of_kernels_is_explained(choice, cause):
    with pytest.raises(MklSopError, match=cause):
        choose_kernels(choice)

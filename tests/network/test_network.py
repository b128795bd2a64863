"""The network's gradient, its symmetries, and what it learns."""

from dataclasses import replace

import autograd
import numpy as np
import pytest
from rdkit import Chem

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.network import outcomes
from mkl_sop.network.batches import Batch, Molecule, Targets
from mkl_sop.network.forward import ForwardPass
from mkl_sop.network.gradients import differentiable
from mkl_sop.network.graphs import graph_of
from mkl_sop.network.ion_kinds import ion_kind, ion_rows
from mkl_sop.network.likelihood import Case, likelihood
from mkl_sop.network.network import FragmentedIon, Network
from mkl_sop.network.operations import Operations
from mkl_sop.network.vocabulary import learn_vocabulary
from mkl_sop.network.weights import ENERGIES, initial_weights
from tests import composed
from tests.composed import fragments_of

PROTONATED = parse_adduct("[M+H]+")
MOLECULES = ["CCCNC(=O)c1ccc(Cl)cc1", "OCC1OC(Oc2ccccc2)C(O)C(O)C1O", "CN1C2CCC1CC(OC(=O)CCO)C2"]


@pytest.fixture(scope="module")
def untrained():
    """With no weight at zero, so that each has a say."""
    rng = np.random.default_rng(0)
    vocabulary, compounds = learn_vocabulary(map(fragments_of, MOLECULES), 1)
    weights = {
        name: array + rng.normal(0, 0.1, array.shape).astype(np.float32)
        for name, array in initial_weights(16, compounds, rng).items()
    }
    return Network(weights, vocabulary, np.full(ENERGIES, 1 / ENERGIES))


def ion_of(smiles, adduct=PROTONATED):
    return FragmentedIon(adduct, 0, fragments_of(smiles))


def test_the_gradient_of_every_weight_equals_finite_differences(untrained):
    rng, cases = np.random.default_rng(1), []
    for smiles in MOLECULES:
        whole = fragments_of(smiles)
        spectra = [whole, replace(whole, intensity=whole.intensity[::-1].copy())]
        cases.append(Case.of(graph_of(smiles), ion_rows(PROTONATED, 0), spectra, untrained.vocabulary))
    weights = {name: array.astype(np.float64) for name, array in untrained.weights.items()}
    gradients = autograd.grad(lambda own: likelihood(own, cases, differentiable(0, rng)))(weights)
    for name, array in weights.items():
        step = rng.normal(0, 1e-5, array.shape)
        up, down = (
            likelihood(weights | {name: array + side * step}, cases, Operations()) for side in (1, -1)
        )
        assert gradients[name].any(), name
        assert np.vdot(gradients[name], step) == pytest.approx((up - down) / 2, rel=1e-2), name


@pytest.mark.parametrize("smiles", [*MOLECULES, "CCOC(=O)C12C3C4C1C5C2C3C45", "CCOCc1cnc2ccc(O)cc2c1"])
def test_the_order_of_the_atoms_changes_nothing(untrained, smiles):
    spellings = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 6, randomSeed=1)
    first, *others = untrained.probabilities([smiles, *spellings], ion_of(smiles))
    assert len(set(spellings)) > 3
    np.testing.assert_allclose(others, [first] * 6, rtol=1e-3)


def test_a_structure_gets_the_same_probabilities_alone_and_among_others(untrained):
    smiles = MOLECULES[0]
    isomers = [
        other for other in composed.MOLECULES if composed.formula_of(other) == composed.formula_of(smiles)
    ]
    alone = [untrained.probabilities([isomer], ion_of(smiles))[0] for isomer in isomers]
    assert len(isomers) > 1
    np.testing.assert_allclose(untrained.probabilities(isomers * 10, ion_of(smiles)), alone * 10, rtol=1e-3)


def test_structures_and_their_outcomes_each_add_up_to_one(untrained):
    smiles = MOLECULES[1]
    targets = Targets.of(fragments_of(smiles), untrained.vocabulary)
    batch = Batch([Molecule(graph_of(smiles), ion_rows(PROTONATED, 0), targets)])
    forward = ForwardPass(untrained.weights, batch, Operations())
    for shares in (forward.structures, forward.entries, forward.outcomes(np.array([3]))):
        np.testing.assert_allclose(shares.sum(axis=0), np.ones(ENERGIES), rtol=1e-4)


@pytest.mark.parametrize("smiles", MOLECULES)
def test_the_matches_are_those_of_trying_every_structure_and_outcome(smiles):
    graph, fragments, mol = graph_of(smiles), fragments_of(smiles), Chem.MolFromSmiles(smiles)
    row_of = {tuple(counts): row for row, counts in enumerate(fragments.counts.tolist())}
    expected = set()
    for structure in range(len(graph.formulas)):
        atoms = [mol.GetAtomWithIdx(atom) for atom in graph.cleavage.atoms_of(structure)]
        symbols = [atom.GetSymbol() for atom in atoms] + ["H"] * sum(atom.GetTotalNumHs() for atom in atoms)
        for outcome, row in enumerate(outcomes.OUTCOMES.tolist()):
            change = dict(zip(outcomes.ELEMENTS, row, strict=True))
            counts = tuple(symbols.count(symbol) + change.get(symbol, 0) for symbol in fragments.elements)
            if counts in row_of:
                expected.add((structure, row_of[counts], outcome))
    assert expected
    assert set(map(tuple, outcomes.find_matches(graph, fragments.counts, fragments.elements))) == expected


@pytest.mark.parametrize(
    ("adduct", "kind"),
    [
        ("[M-H]-", "protonated"),
        ("[M+Na]+", "metal"),
        ("[2M+K]+", "metal dimer"),
        ("[2M+H]+", "dimer"),
        ("[M]+", "radical"),
        ("[M+2H]2+", "multiple charge"),
        ("[M+H-H2O]+", "loss"),
        ("[M+Cl]-", "adduct"),
    ],
)
def test_the_kind_of_ion_is_an_input(untrained, adduct, kind):
    smiles, other = MOLECULES[0], parse_adduct(adduct)
    assert ion_kind(other, 0) == kind
    assert not np.allclose(
        *(untrained.probabilities([smiles], ion_of(smiles, one)) for one in (PROTONATED, other))
    )


def test_training_learns_which_bonds_break_and_tells_isomers_apart(model):
    fragmentation = model._rankers[1].predictors.fragmentation
    amides = ["CCCCNC(=O)c1ccccc1", "CCCCC(=O)Nc1ccccc1"]
    for isomers in (amides, amides[::-1]):
        ((right, wrong),) = fragmentation.fragment_scores([(isomers, ion_of(isomers[0]))])
        assert right > 1.2 * wrong


def test_spectra_that_share_structures_get_what_each_gets_alone(untrained):
    amides = ["CCCC(=O)Nc1ccccc1", "CCCNC(=O)c1ccccc1", "CC(C)C(=O)Nc1ccccc1"]
    asked = [
        (amides[:2], ion_of(amides[0])),
        (["CCCOC(=O)c1ccncc1"], ion_of("CCCOC(=O)c1ccncc1")),
        (amides[::-1], ion_of(amides[1])),
        (amides[1:], ion_of(amides[1], parse_adduct("[M+Na]+"))),
    ]
    for (isomers, ion), together in zip(asked, untrained.probabilities_of_each(asked), strict=True):
        alone = [next(untrained.passes([([smiles], ion)])).targets().total for smiles in isomers]
        np.testing.assert_allclose(
            together, np.array(alone) @ untrained.energies_of(ion.fragments), rtol=1e-3
        )


def test_a_bond_may_lie_in_hundreds_of_rings():
    """RDKit finds 264 rings in γ-cyclodextrin."""
    glucose = "OC{0}C(O)C(O)C(C(CO)O{0})"
    graph = graph_of("O9C1C(O)C(O)C(C(CO)O1)" + glucose.format(1) * 6 + "OC1C(O)C(O)C9C(CO)O1")
    assert np.bincount(graph.bonds[:, 2]).tolist() == [2 * 32, 0, 2 * 64]

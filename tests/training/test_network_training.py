"""Where the network starts, what it may see, and the methods that learn from its spectra."""

import time
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import mkl_sop
from mkl_sop.learn.mp_iokr import ExactSystem, modified_examples
from mkl_sop.learn.nystrom import ModifiedSystem
from mkl_sop.libraries import cleaning
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.parallel import resident_worker
from mkl_sop.training import ion_model, parallel_fragments, validation
from mkl_sop.training import network as training
from mkl_sop.training.start import bundled_start
from mkl_sop.training.validation import held_out_skeletons
from tests import composed
from tests.training.test_train import cleaned


@pytest.fixture
def trainings(monkeypatch):
    """The skeletons and the start of each network that is trained, and that network."""
    calls, train_network = [], training.train_network

    def recorded(some, start, *others):
        calls.append(({ion.skeleton for ion in some}, start, train_network(some, start, *others)))
        return calls[-1][2]

    monkeypatch.setattr(training, "train_network", recorded)
    return calls


def test_a_labs_network_starts_from_the_bundled_one(cli, world, library, tmp_path):
    cli("train", library, "--db", world / "structures.tsv", "--out", tmp_path / "a.model")
    own, bundled = (mkl_sop.load_model(path)._network.weights for path in (tmp_path / "a.model", None))
    assert (
        0 < np.linalg.norm(own["layer0.up"] - bundled["layer0.up"]) < 0.3 * np.linalg.norm(own["layer0.up"])
    )


def test_no_compound_that_the_starting_network_has_seen_is_held_out(world, library, trainings, monkeypatch):
    usual, start = held_out_skeletons(cleaned(library).examples), bundled_start()
    start = replace(
        start, for_validation=replace(start.for_validation, seen=frozenset(map(stable_hash, usual)))
    )
    monkeypatch.setattr("mkl_sop.api.training.bundled_start", lambda: start)
    mkl_sop.train(library, db=world / "structures.tsv")
    (fitted, start_of_validated, _), (every, start_of_final, _) = trainings
    assert (start_of_final, start_of_validated) == (start.final, start.for_validation.network)
    assert len(every - fitted) == len(usual)
    assert usual <= fitted


def test_the_bundled_validation_network_has_not_seen_the_compounds_that_its_model_held_out():
    start = bundled_start()
    # Those had the lowest hashes: more than a tenth of the library.
    assert len(start.for_validation.seen) > 5000
    assert min(start.for_validation.seen) > 2**64 / 10
    assert not np.array_equal(
        start.final.weights["layer0.up"], start.for_validation.network.weights["layer0.up"]
    )


@pytest.mark.parametrize("option", ["from_scratch", "exclude"])
def test_from_nothing_the_validated_network_has_seen_no_held_out_compound(
    option, world, library, write, trainings
):
    value = option == "from_scratch" or write("out.tsv", composed.table_text([composed.CAFFEINE]))
    model = mkl_sop.train(library, db=world / "structures.tsv", **{option: value})
    (fitted, nothing, validated), (every, start, final) = trainings
    assert every - fitted == held_out_skeletons(cleaned(library).examples) != set()
    assert (nothing, start, final) == (None, validated, model._network)


def test_with_all_spectra_as_landmarks_the_modified_system_is_theorem_2s():
    rng, count = np.random.default_rng(0), 8
    inputs, outputs, queries = rng.normal(size=(20, 6)), rng.random((20, 5)), rng.normal(size=(3, 6))
    sets = sparse.csr_array(np.hstack([np.zeros((count, count)), rng.random((count, 12)) < 0.2]))
    centred, centred_queries = (side - inputs[:count].mean(axis=0) for side in (inputs, queries))
    exact = ExactSystem(outputs - outputs[:count].mean(axis=0), sets, [centred @ centred.T], np.ones(1))
    system = ModifiedSystem(inputs, sparse.csr_array(outputs), modified_examples(sets), count)
    np.testing.assert_allclose(
        next(system.predict(queries, [0.3])), next(exact.predict([centred @ centred_queries.T], [0.3]))
    )


@pytest.mark.parametrize("method", ["mp-iokr-simulated", "iokr-simulated"])
def test_a_method_with_simulated_spectra_ranks_unseen_compounds(method, world, write):
    library, table = (
        write("a.mgf", composed.library_text(composed.SEEN[::2], ["[M+H]+"])),
        world / "structures.tsv",
    )
    model = mkl_sop.train(library, db=table, method=method, from_scratch=True)
    fit = model.info["polarities"]["positive"]
    assert fit["fitted_on_landmarks"] > fit["compounds"]
    hits = mkl_sop.identify(world / "queries.mgf", model=model, db=table, fast=True).identifications
    first = hits.drop_duplicates("feature_id")
    answers = [composed.UNSEEN[int(name[1:])] for name in first.feature_id]
    assert (first.smiles == answers).sum() > 1.3 * (1 / hits.groupby("feature_id").size()).sum()


def test_two_jobs_train_the_very_model_that_one_does(world, library, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_LEAST_STEPS_TO_SHARE", 1)
    for module in (cleaning, ion_model, parallel_fragments):
        monkeypatch.setattr(module, "_SPECTRA_PER_TASK", 3)
    monkeypatch.setattr(validation, "_COMPOUNDS_PER_TASK", 1)
    for jobs in (1, 2):
        mkl_sop.train(library, db=world / "structures.tsv", jobs=jobs).save(tmp_path / f"{jobs}.model")
    assert (tmp_path / "1.model").read_bytes() == (tmp_path / "2.model").read_bytes()


def test_the_second_process_keeps_its_state_however_it_grows():
    held = []

    def grow(megabytes):
        held.append(b"x" * (megabytes << 20))
        # Loky looks at a worker's memory once a second.
        time.sleep(megabytes / 300)
        return len(held)

    with resident_worker(grow, 2) as start:
        assert [start(megabytes)() for megabytes in (0, 350, 0, 0)] == [1, 2, 3, 4]
    assert not held

import numpy as np
import pytest
from scipy import optimize, sparse

from mkl_sop.learn import blocks, pruning
from mkl_sop.learn.features import Centred, Centring
from mkl_sop.learn.leave_one_out import GAMMA_GRID, Eigenbasis, best_gammas, leave_one_out_errors
from mkl_sop.learn.listwise import fit_listwise, fit_softmax
from mkl_sop.learn.weights import WEIGHT_RULES, align, alignf


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def gram(rows):
    centred = rows - rows.mean(0)
    return centred @ centred.T


def test_centred_features_act_as_their_dense_form(rng):
    raw = rng.random((90, 40)) * (rng.random((90, 40)) < np.linspace(0.005, 0.3, 40))
    features, dense = Centred(sparse.csr_array(raw[:80])), raw - raw[:80].mean(0)
    centring = Centring.of(raw[:80] @ raw[:80].T)
    np.testing.assert_allclose(centring(raw[:80] @ raw.T), dense[:80] @ dense.T, atol=1e-12)
    np.testing.assert_allclose(features.times(raw.T), dense[:80] @ raw.T, atol=1e-12)


@pytest.mark.parametrize("gamma", [1e-3, 0.5, 100])
def test_leave_one_out_equals_refits_that_centre_again(rng, gamma):
    inputs, outputs = rng.random((12, 4)), rng.random((12, 20))
    expected = 0
    for left_out in range(12):
        x, y = np.delete(inputs, left_out, 0), np.delete(outputs, left_out, 0)
        similarity = (y - y.mean(0)) @ (outputs[left_out] - y.mean(0))
        estimate = x.mean(0) + (x - x.mean(0)).T @ np.linalg.solve(gram(y) + gamma * np.eye(11), similarity)
        expected += np.sum((inputs[left_out] - estimate) ** 2)
    errors = leave_one_out_errors(Eigenbasis.of(gram(outputs)), [gram(inputs)], [gamma])
    assert errors.item() == pytest.approx(expected)


def test_gamma_is_small_for_predictable_inputs_and_large_for_noise(rng):
    outputs = rng.normal(size=(40, 10))
    kernels = [gram(outputs[:, :3]), gram(rng.normal(size=(40, 30)))]
    errors, mu = leave_one_out_errors(Eigenbasis.of(gram(outputs)), kernels, GAMMA_GRID), np.array([0.9, 0.1])
    predictable, noise = best_gammas(errors, mu, jointly=False)
    combined = leave_one_out_errors(
        Eigenbasis.of(gram(outputs)), [0.9 * kernels[0] + 0.1 * kernels[1]], GAMMA_GRID
    )
    assert best_gammas(errors, mu, jointly=True).tolist() == [GAMMA_GRID[combined.argmin()]] * 2
    assert predictable <= 1e-3
    assert noise >= 100


def test_alignf_equals_non_negative_least_squares(rng):
    outputs = rng.normal(size=(30, 6))
    views = [
        outputs[:, :3],
        50 * outputs[:, 2:],
        outputs + rng.normal(size=(30, 6)),
        rng.normal(size=(30, 2)),
    ]
    kernels = [gram(view) for view in views]
    expected = optimize.nnls(np.array([kernel.ravel() for kernel in kernels]).T, gram(outputs).ravel())[0]
    np.testing.assert_allclose(alignf(kernels, gram(outputs)), expected / expected.sum(), atol=1e-4)


def test_align_weights_each_kernel_by_its_correlation_with_the_target(rng):
    outputs = rng.normal(size=(30, 6))
    kernels = [gram(outputs[:, :3]), gram(50 * outputs[:, 2:]), gram(rng.normal(size=(30, 2)))]
    expected = np.array([np.corrcoef(kernel.ravel(), gram(outputs).ravel())[0, 1] for kernel in kernels])
    np.testing.assert_allclose(align(kernels, gram(outputs)), expected / expected.sum())


@pytest.mark.parametrize("name", WEIGHT_RULES)
def test_an_empty_kernel_gets_no_learned_weight(rng, name):
    rule, target = WEIGHT_RULES[name], gram(rng.normal(size=(8, 3)))
    assert rule([np.zeros((8, 8)), target], target).tolist() == ([0.5, 0.5] if name == "uniform" else [0, 1])
    assert rule([np.zeros((8, 8))] * 2, target).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("most", [25, 10_000])
def test_pruning_in_blocks_keeps_the_most_important_weights(rng, monkeypatch, most):
    monkeypatch.setattr(blocks, "_WIDTHS", (3, 3))
    raws = [rng.random((15, width)) * (rng.random((15, width)) < 0.5) for width in (11, 6)]
    coefficients = [rng.normal(size=(15, 7)) for _ in raws]
    whole = np.vstack([(raw - raw.mean(0)).T @ c for raw, c in zip(raws, coefficients, strict=True)])
    importance = np.abs(whole) * (np.hstack(raws) > 0).sum(0)[:, None] ** 0.25
    expected = np.where(importance >= np.sort(importance.ravel())[-most:].min(), whole, 0)
    pruner = pruning.Pruner(most, 7, threads=2)
    for raw, c in zip(raws, coefficients, strict=True):
        pruner.add(sparse.csr_array(raw), c - c.mean(0))
    np.testing.assert_allclose(pruner.weights().toarray(), expected, atol=1e-10)


def test_listwise_weights_recover_those_that_drew_the_answers(rng):
    lists = list(rng.normal(size=(600, 6, 2)))
    answers = [np.argmax(scores @ [2.0, 0.5] + rng.gumbel(size=6)) for scores in lists]
    np.testing.assert_allclose(fit_listwise(lists, answers, np.ones(2), 1.0)[0], [2.0, 0.5], rtol=0.2)


def test_listwise_weights_keep_their_bounds_and_count_each_list_as_often_as_asked(rng):
    lists = list(rng.normal(size=(1500, 4, 2)))
    answers = [np.argmax(scores @ [1.5, -1] + rng.gumbel(size=4)) for scores in lists[:1000]] + [0] * 500
    counted = lists, answers, np.array([1.0, 0.5])
    counts = [1] * 1000 + [0] * 500
    np.testing.assert_allclose(fit_listwise(*counted, 3.0, counts=counts)[0], [1.5, -1], rtol=0.15)
    assert fit_listwise(*counted, 3.0, lowest=0)[0][1] == pytest.approx(0)
    assert fit_listwise(*counted, np.array([3.0, 0]))[0][1] == 0.5


def test_weights_are_recovered_when_only_a_set_that_holds_the_answer_is_known(rng):
    lists = rng.normal(size=(2000, 6, 2))
    answers = np.argmax(lists @ [2.0, -1.0] + rng.gumbel(size=(2000, 6)), axis=1)
    is_answer = np.arange(6) // 2 == answers[:, None] // 2
    stacked = sparse.csr_array(lists.reshape(-1, 2))
    fitted, _ = fit_softmax(stacked, [6] * 2000, is_answer.ravel(), np.zeros(2), 3.0, np.ones(2000))
    np.testing.assert_allclose(fitted, [2.0, -1.0], rtol=0.15)

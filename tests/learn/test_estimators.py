"""Each estimator against its paper's formula as printed, and against the objective that it minimises."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.base import clone

from mkl_sop.learn import IOKR, MPIOKR, SOSC, ExactMPIOKR, blocks, expected_closeness
from mkl_sop.learn.checks import membership
from mkl_sop.learn.contrasts import Contrasts
from mkl_sop.learn.leave_one_out import Eigenbasis
from mkl_sop.learn.mp_iokr import JointSystem, SeparateSystem, modified_examples
from mkl_sop.learn.nystrom import CandidateSets, NystromSystem, Span
from mkl_sop.learn.sosc import risk_gradient

RIDGE, GAMMAS, POOL, QUERIES = 0.37, [0.01, 3.0, 0.01, 1.0], 25, 4


@dataclass
class Task:
    """Features that are not centred, one example a row: training examples first, then further candidates."""

    count: int
    views: list
    query_views: list
    outputs: np.ndarray
    sets: list

    def columns(self, rows, like):
        """Centred, and one example a column, as in the papers."""
        return (rows - like[: self.count].mean(0)).T

    @property
    def psi(self):
        return self.columns(self.outputs, self.outputs)

    def phi(self, mu, queries=False):
        pairs = zip(self.query_views if queries else self.views, self.views, mu, strict=True)
        return [np.sqrt(weight) * self.columns(rows, like) for rows, like, weight in pairs]

    def fit(self, estimator):
        """The fitted estimator, and its centred predictions as columns."""
        count = self.count
        inputs = len(self.outputs) if isinstance(estimator, ExactMPIOKR) else count
        kernels = [view[:inputs] @ view[:inputs].T for view in self.views]
        if isinstance(estimator, IOKR | SOSC):
            estimator.fit(kernels, self.outputs[:count] @ self.outputs[:count].T)
        else:
            estimator.fit(kernels, self.outputs[:count] @ self.outputs.T, self.sets)
        weights = estimator.transform(
            [q @ v[:inputs].T for q, v in zip(self.query_views, self.views, strict=True)]
        )
        return estimator, self.columns(weights @ self.outputs[: weights.shape[1]], self.outputs)


@pytest.fixture(
    params=[(9, 30, 1, 5), (14, 5, 1, 6), (10, 12, 0, 3), (8, 10, 1, 1), (6, 9, 0, 0)],
    ids=["wide outputs", "narrow outputs", "some empty sets", "lone candidates", "no candidates"],
)
def task(request):
    count, width, least, most = request.param
    rng, total = np.random.default_rng(count), count + POOL
    outputs = rng.random((total, width)) * (rng.random((total, width)) < 0.6)
    sets = [rng.choice(total, rng.integers(least, most + 1), replace=False) for _ in range(count)]
    views = [rng.random((total + QUERIES, size)) for size in (3, 20, 7, 5)]
    return Task(count, [view[:total] for view in views], [view[total:] for view in views], outputs, sets)


def assert_same(predicted, expected):
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(predicted, expected, rtol=0, atol=1e-8)


def printed_matrices(task, gamma):
    """Ψ′ and A, with a column for every candidate."""
    psi, sets = task.psi[:, : task.count], [task.psi[:, some] for some in task.sets]
    means = np.column_stack([one.mean(1) if one.size else np.zeros(len(psi)) for one in sets])
    spreads = np.hstack([(one - means[:, [i]]) / np.sqrt(max(one.shape[1], 1)) for i, one in enumerate(sets)])
    reverse = np.linalg.inv(gamma * np.eye(task.count) + psi.T @ psi)
    estimate = np.hstack([np.eye(task.count) - reverse @ psi.T @ means, reverse @ psi.T @ spreads])
    return np.hstack([psi - means, spreads]), estimate


def proposition_4(task, mu, gamma):
    targets, a = printed_matrices(task, gamma)
    phi, queries = np.vstack(task.phi(mu))[:, : task.count], np.vstack(task.phi(mu, queries=True))
    return (
        targets @ a.T @ np.linalg.solve(RIDGE * np.eye(task.count) + phi.T @ phi @ a @ a.T, phi.T @ queries)
    )


def proposition_5(task, mu, gammas=GAMMAS):
    targets = printed_matrices(task, 1.0)[0]
    a = np.vstack([printed_matrices(task, gamma)[1] for gamma in gammas])
    phi = linalg.block_diag(*(one[:, : task.count] for one in task.phi(mu)))
    right = phi.T @ np.vstack(task.phi(mu, queries=True))
    return targets @ a.T @ np.linalg.solve(RIDGE * np.eye(len(a)) + phi.T @ phi @ a @ a.T, right)


def direct_minimiser(task, mu, candidate_inputs):
    """Objective (1) as least squares in explicit features, with a term for each pair (i, j)."""
    phi, psi = np.vstack(task.phi(mu)), task.psi
    rows, targets = list(np.sqrt(RIDGE) * np.eye(len(phi))), [np.zeros(len(psi))] * len(phi)
    for i, some in enumerate(task.sets):
        others = [(candidate_inputs[:, j], psi[:, j]) for j in some] or [(0, 0)]
        rows += [(phi[:, i] - x) / np.sqrt(len(others)) for x, _ in others]
        targets += [(psi[:, i] - y) / np.sqrt(len(others)) for _, y in others]
    weights = np.linalg.lstsq(np.array(rows), np.array(targets), rcond=None)[0]
    return weights.T @ np.vstack(task.phi(mu, queries=True))


def on_landmarks(task, landmarks, gamma):
    """The centred predictions as columns, both directly and through the landmarks' coefficients."""
    inputs, queries = np.hstack(task.views)[: task.count], np.hstack(task.query_views)
    span = Span.of(inputs[:landmarks] @ inputs[:landmarks].T)
    kept, outputs = inputs[span.kept], sparse.csr_array(task.outputs)
    rivals = CandidateSets(
        outputs, membership(task.sets, task.count, len(task.outputs)), outputs[:landmarks], gamma
    )
    system = NystromSystem(span.coordinates(inputs @ kept.T), outputs[: task.count], rivals, threads=2)
    (predicted,) = system.predict(span.coordinates(queries @ kept.T), [RIDGE])
    assert_same((queries - inputs.mean(0)) @ kept.T @ system.coefficients(span, RIDGE), predicted)
    return predicted.T


def test_with_every_example_as_a_landmark_the_nystrom_form_is_proposition_4(task):
    expected = proposition_4(task, np.ones(4), 0.2)
    np.testing.assert_allclose(on_landmarks(task, task.count, 0.2), expected, atol=1e-6)


def test_with_fewer_landmarks_it_minimises_the_objective_within_their_span(task, monkeypatch):
    monkeypatch.setattr(blocks, "_WIDTHS", (3, 3))
    inputs, outputs = linalg.orth(np.hstack(task.views)[:4].T), linalg.orth(task.outputs[:4].T)
    projected = replace(
        task, views=[np.hstack(task.views) @ inputs], query_views=[np.hstack(task.query_views) @ inputs]
    )
    phi, psi = projected.phi([1])[0][:, : task.count], outputs.T @ task.psi
    known = psi[:, : task.count]
    estimates = phi @ known.T @ np.linalg.solve(0.2 * np.eye(len(psi)) + known @ known.T, psi)
    expected = direct_minimiser(projected, [1], estimates)
    np.testing.assert_allclose(on_landmarks(task, 4, 0.2), expected, atol=1e-6)


def test_the_joint_form_is_proposition_4(task):
    fitted, predicted = task.fit(MPIOKR(ridge=RIDGE, gamma=0.2, joint=True, mkl="align"))
    assert_same(predicted, proposition_4(task, fitted.mu_, 0.2))


@pytest.mark.parametrize("mkl", ["uniform", "alignf"])
def test_the_separate_form_is_proposition_5_and_minimises_the_objective(task, mkl):
    fitted, predicted = task.fit(MPIOKR(ridge=RIDGE, gamma=GAMMAS, mkl=mkl))
    assert_same(predicted, proposition_5(task, fitted.mu_))
    known = task.psi[:, : task.count]
    estimates = [
        phi[:, : task.count]
        @ np.linalg.solve(gamma * np.eye(task.count) + known.T @ known, known.T @ task.psi)
        for phi, gamma in zip(task.phi(fitted.mu_), GAMMAS, strict=True)
    ]
    assert_same(predicted, direct_minimiser(task, fitted.mu_, np.vstack(estimates)))


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-8), (np.float32, 2e-3)])
@pytest.mark.parametrize("joint", [True, False])
def test_explicit_output_features_give_the_same_in_either_precision(task, joint, dtype, error):
    mu, count = np.array([0.5, 0.2, 0.3, 0.0]), task.count
    outputs = sparse.csr_array(task.outputs.astype(dtype))
    contrasts = Contrasts.of(outputs[:count], outputs, membership(task.sets, count, len(task.outputs)))
    basis = Eigenbasis.of((task.psi[:, :count].T @ task.psi[:, :count]).astype(dtype))
    phi = [one[:, :count].astype(dtype) for one in task.phi([1] * 4)]
    kernels = [one.T @ one for one in phi]
    cross = [one.T @ query.astype(dtype) for one, query in zip(phi, task.phi([1] * 4, True), strict=True)]
    if joint:
        system, expected = JointSystem(contrasts, basis, kernels, mu, 0.2), proposition_4(task, mu, 0.2)
    else:
        system, expected = (
            SeparateSystem(contrasts, basis, kernels, mu, np.array(GAMMAS)),
            proposition_5(task, mu),
        )
        assert len(system.matrix) <= 2 * count
    (predicted,) = system.predict(cross, [RIDGE])
    assert predicted.dtype == dtype
    np.testing.assert_allclose(predicted.T, expected, rtol=0, atol=error)


def test_theorem_2_rewrites_the_pairwise_loss_as_a_sum_of_squares(task):
    residuals = np.random.default_rng(0).normal(size=(len(task.outputs), 6))
    pairwise = sum(
        np.mean([np.sum((residuals[i] - residuals[j]) ** 2) for j in some] or [np.sum(residuals[i] ** 2)])
        for i, some in enumerate(task.sets)
    )
    modified = modified_examples(membership(task.sets, task.count, len(task.outputs)))
    assert np.sum((modified.T @ residuals) ** 2) == pytest.approx(pairwise)


def test_the_exact_form_minimises_the_objective_with_the_candidates_own_inputs(task):
    fitted, predicted = task.fit(ExactMPIOKR(ridge=RIDGE, mkl="align"))
    assert_same(predicted, direct_minimiser(task, fitted.mu_, np.vstack(task.phi(fitted.mu_))))


def test_iokr_is_ridge_regression_in_explicit_features(task):
    fitted, predicted = task.fit(IOKR(ridge=RIDGE))
    task.sets = [[]] * task.count
    assert_same(predicted, direct_minimiser(task, fitted.mu_, None))


def test_iokr_selects_the_ridge_that_refitting_would(task):
    ridges, rows, outputs = [0.01, 0.3, 10], task.views[1][: task.count], task.outputs[: task.count]
    errors = np.zeros(len(ridges))
    for index, ridge in enumerate(ridges):
        for left_out in range(task.count):
            x, y = np.delete(rows, left_out, 0), np.delete(outputs, left_out, 0)
            weights = IOKR(ridge=ridge).fit(x @ x.T, y @ y.T).transform(rows[[left_out]] @ x.T)
            errors[index] += np.sum((weights @ y - outputs[left_out]) ** 2) / task.count
    fitted = IOKR(ridge=ridges).fit(rows @ rows.T, outputs @ outputs.T)
    np.testing.assert_allclose(fitted.leave_one_out_errors_, errors)
    assert fitted.ridge_ == ridges[errors.argmin()]


def test_section_10_gradient_equals_finite_differences(task):
    phi, psi = task.phi([1] * 4)[1][:, : task.count], task.psi[:, : task.count]
    at = np.random.default_rng(0).normal(size=(task.count, task.count))

    def risk(a):
        return np.sum((psi - psi @ a @ phi.T @ phi) ** 2) / task.count

    steps = 1e-5 * np.eye(at.size).reshape(-1, *at.shape)
    expected = np.array([risk(at + step) - risk(at - step) for step in steps]).reshape(at.shape) / 2e-5
    np.testing.assert_allclose(risk_gradient(at, phi.T @ phi, psi.T @ psi), expected, atol=1e-6)


def test_section_11_equals_a_direct_solve(task):
    beta, count = 0.02, task.count
    fitted, predicted = task.fit(SOSC(beta=beta))
    phi, psi = np.vstack(task.phi(fitted.mu_))[:, :count], task.psi[:, :count]
    k_x, k_y = phi.T @ phi, psi.T @ psi
    system = np.kron(k_y, k_x @ k_x) + count * beta * np.eye(count**2)
    a = np.linalg.solve(system, (k_y @ k_x).ravel()).reshape(count, count)
    np.testing.assert_allclose(risk_gradient(a, k_x, k_y), -2 * beta * a, atol=1e-10)
    assert_same(predicted, psi @ a @ phi.T @ np.vstack(task.phi(fitted.mu_, queries=True)))


@pytest.mark.parametrize("kind", [IOKR, SOSC, MPIOKR, ExactMPIOKR])
def test_estimators_follow_the_habits_of_scikit_learn(task, kind):
    estimator = kind(mkl="alignf")
    with pytest.raises(ValueError, match="not fitted"):
        estimator.transform(np.eye(2))
    before = estimator.get_params()
    fitted, predicted = task.fit(estimator)
    assert (fitted is estimator, fitted.get_params()) == (True, before)
    assert all(name in before or name.endswith("_") for name in vars(fitted))
    assert vars(clone(fitted)) == before
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).dual_coef_, fitted.dual_coef_)
    assert not np.allclose(task.fit(fitted.set_params(mkl="uniform"))[1], predicted)


def test_predict_gives_the_nearest_candidate_of_each_set():
    rng = np.random.default_rng(0)
    x, y, candidates = (
        rng.normal(size=(12, 3)),
        rng.normal(size=(12, 4)),
        3 * rng.random((9, 1)) * rng.normal(size=(9, 4)),
    )
    fitted = IOKR().fit(x @ x.T, y @ y.T)
    distances = np.linalg.norm((fitted.transform(x @ x.T) @ y)[:, None] - candidates, axis=2)
    arguments = x @ x.T, candidates @ y.T, np.sum(candidates**2, axis=1)
    assert fitted.predict(*arguments).tolist() == distances.argmin(1).tolist()
    assert fitted.predict(*arguments, [[5, 6, 7]] * 12).tolist() == (5 + distances[:, 5:8].argmin(1)).tolist()


EYE = np.eye(3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: IOKR(ridge=0).fit(EYE, EYE), "ridge must be positive"),
        (lambda: SOSC(beta=[1, 2]).fit(EYE, EYE), "one number"),
        (lambda: IOKR(mkl="best").fit(EYE, EYE), "mkl must be one of"),
        (lambda: IOKR().fit(np.eye(4), EYE), r"shape \(4, 4\), but needs \(3, 3\)"),
        (lambda: IOKR().fit(np.triu(EYE + 1), EYE), "K_x is not symmetric"),
        (lambda: IOKR().fit(EYE * np.nan, EYE), "NaN"),
        (lambda: IOKR().fit(EYE, np.eye(3, 5)), "K_y must be square"),
        (lambda: IOKR().fit([EYE, EYE], EYE).transform(EYE), "needs"),
        (lambda: MPIOKR().fit(EYE, EYE, [[1], [3], []]), "set 1 must hold whole numbers from 0 to 2"),
        (lambda: MPIOKR().fit(EYE, EYE, [[1], [-1], []]), "set 1 must hold"),
        (lambda: MPIOKR(gamma=[1, 2], joint=True).fit([EYE, EYE], EYE, [[]] * 3), "gamma must be one number"),
        (lambda: IOKR().fit(1 - EYE, EYE), "K_x is not positive semi-definite"),
        (lambda: MPIOKR().fit(EYE, EYE, [0, 1, 2]), "a list of whole numbers for each"),
        (lambda: expected_closeness([-1], [1], 1, 2), "from 0 up"),
        (lambda: expected_closeness([1, 1], [[1], [1]], 1, 2), "one for each residual"),
        (lambda: IOKR().set_params(alpha=1), "no parameter 'alpha'"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()

"""The reduced solve against Proposition 5 as printed, and against the objective that it minimises."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import linalg, sparse

from mkl_sop.learn.features import Centred
from mkl_sop.learn.mp_iokr import ReducedSystem, ranking_targets
from mkl_sop.learn.reverse import Eigenbasis

RIDGE = 0.37


@dataclass
class Problem:
    """Centred features, one example a column, as in the paper."""

    inputs: list
    queries: list
    outputs: np.ndarray
    sets: list
    mu: np.ndarray
    gammas: np.ndarray
    system: ReducedSystem

    @property
    def cross_kernels(self):
        return [phi.T @ query for phi, query in zip(self.inputs, self.queries, strict=True)]


@pytest.fixture(
    params=[(9, 30, 1, 5), (14, 5, 1, 6), (10, 12, 0, 3), (8, 10, 1, 1), (6, 9, 0, 0)],
    ids=["wide outputs", "narrow outputs", "some empty sets", "lone candidates", "no candidates"],
)
def problem(request):
    count, width, least, most = request.param
    rng = np.random.default_rng(count)
    raw_outputs, pool = (
        rng.random((rows, width)) * (rng.random((rows, width)) < 0.6) for rows in (count, 25)
    )
    members = [rng.choice(25, rng.integers(least, most + 1), replace=False) for _ in range(count)]
    membership = np.array([np.isin(np.arange(25), some) for some in members], float)
    raw_inputs = [rng.random((count + 4, size)) for size in (3, 20, 7, 5)]
    inputs = [(raw[:count] - raw[:count].mean(0)).T for raw in raw_inputs]
    queries = [(raw[count:] - raw[:count].mean(0)).T for raw in raw_inputs]
    mu, gammas = np.array([0.5, 0.2, 0.3, 0.0]), np.array([0.01, 3.0, 0.01, 1.0])

    outputs = Centred(sparse.csr_array(raw_outputs))
    basis = Eigenbasis.of(outputs.gram())
    ranking = ranking_targets(outputs, basis, sparse.csr_array(pool), sparse.csr_array(membership))
    system = ReducedSystem(ranking, [phi.T @ phi for phi in inputs], mu, gammas)
    mean = raw_outputs.mean(0)
    sets = [(pool[some] - mean).T for some in members]
    return Problem(inputs, queries, (raw_outputs - mean).T, sets, mu, gammas, system)


def reverse_matrices(problem):
    psi = problem.outputs
    return [np.linalg.inv(gamma * np.eye(psi.shape[1]) + psi.T @ psi) for gamma in problem.gammas]


def proposition_5(problem):
    """With a column for every candidate, and the ℓK × ℓK system."""
    psi, count = problem.outputs, problem.outputs.shape[1]
    means = np.column_stack([one.mean(1) if one.size else np.zeros(len(psi)) for one in problem.sets])
    spreads = np.hstack(
        [(one - means[:, [i]]) / np.sqrt(max(one.shape[1], 1)) for i, one in enumerate(problem.sets)]
    )
    targets = np.hstack([psi - means, spreads])
    stacked = np.vstack(
        [
            np.hstack([np.eye(count) - m @ psi.T @ means, m @ psi.T @ spreads])
            for m in reverse_matrices(problem)
        ]
    )
    diagonal = linalg.block_diag(
        *(mu * phi.T @ phi for mu, phi in zip(problem.mu, problem.inputs, strict=True))
    )
    right = np.vstack([mu * kernel for mu, kernel in zip(problem.mu, problem.cross_kernels, strict=True)])
    system = RIDGE * np.eye(len(diagonal)) + diagonal @ stacked @ stacked.T
    return targets @ stacked.T @ np.linalg.solve(system, right)


def direct_minimiser(problem):
    """Objective (1) as least squares in explicit features, with a term for each pair (i, j)."""
    psi = problem.outputs
    scaled = [np.sqrt(mu) * phi for mu, phi in zip(problem.mu, problem.inputs, strict=True)]
    features = np.vstack(scaled)
    estimate = np.vstack([phi @ m @ psi.T for phi, m in zip(scaled, reverse_matrices(problem), strict=True)])
    rows, targets = list(np.sqrt(RIDGE) * np.eye(len(features))), [np.zeros(len(psi))] * len(features)
    for i, candidates in enumerate(problem.sets):
        others = list(candidates.T) or [np.zeros(len(psi))]
        for other in others:
            rows.append((features[:, i] - estimate @ other) / np.sqrt(len(others)))
            targets.append((psi[:, i] - other) / np.sqrt(len(others)))
    weights = np.linalg.lstsq(np.array(rows), np.array(targets), rcond=None)[0]
    return weights.T @ np.vstack([np.sqrt(mu) * x for mu, x in zip(problem.mu, problem.queries, strict=True)])


@pytest.mark.parametrize("slow", [proposition_5, direct_minimiser])
def test_the_reduced_solve_gives_the_same_predictions(problem, slow):
    expected = slow(problem)
    assert np.abs(expected).max() > 0.01
    (predicted,) = problem.system.predict(problem.cross_kernels, [RIDGE])
    np.testing.assert_allclose(predicted.T, expected, rtol=0, atol=1e-8)


def test_the_coefficients_give_the_same_predictions(problem):
    pairs = zip(problem.system.coefficients(RIDGE), problem.cross_kernels, strict=True)
    np.testing.assert_allclose(sum(c.T @ k for c, k in pairs), proposition_5(problem), rtol=0, atol=1e-8)


def test_the_system_has_at_most_twice_as_many_rows_as_examples(problem):
    assert len(problem.system.matrix) <= 2 * problem.outputs.shape[1]

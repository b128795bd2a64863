"""The public estimators. They take kernel matrices that are not centred, and centre them themselves.

Every `K_x` may be a stack of K matrices, which the parameter `mkl` weights. After `fit`, an estimator has:

- `mu_` and `alignments_`, each (K,): the kernels' weights, and their alignments with the output kernel.
- `dual_coef_` (K, inputs, m) and `intercept_` (m,): the linear map that `transform` applies.

As in scikit-learn, constructors only store, `get_params`, `set_params` and `sklearn.clone` work, and bad
arguments raise `ValueError`. Its search classes do not apply, as they cannot cut an output kernel into folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from mkl_sop.learn import checks
from mkl_sop.learn.contrasts import Contrasts
from mkl_sop.learn.features import Array, Centring
from mkl_sop.learn.iokr import RidgeSystem
from mkl_sop.learn.leave_one_out import GAMMA_GRID, Eigenbasis, best_gammas, leave_one_out_errors
from mkl_sop.learn.mp_iokr import ExactSystem, reverse_system
from mkl_sop.learn.sosc import CompressionSystem
from mkl_sop.learn.systems import System
from mkl_sop.learn.weights import WEIGHT_RULES, alignments

Sets = Sequence[Sequence[int]]


@dataclass(eq=False, kw_only=True)
class _Estimator:
    mkl: str = "uniform"
    """How several input kernels are weighted: uniform, align or alignf."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments by name. `deep` is accepted for scikit-learn, and ignored."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments by name, and return the estimator."""
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    def transform(self, K_x: ArrayLike) -> Array:
        """Return the predictions as (n, m) weights of the fitted outputs: h(x_q) = Σ_j result[q, j] ψ(y_j).

        `K_x` compares n queries with the fitted inputs: (n, inputs), or (K, n, inputs) for K kernels.
        """
        if not hasattr(self, "intercept_"):
            raise ValueError(f"this {type(self).__name__} is not fitted yet; call fit first")
        kernels = checks.kernel_stack("K_x", K_x, *self.dual_coef_.shape[:2])
        return np.asarray(np.tensordot(kernels, self.dual_coef_, ([0, 2], [0, 1])) + self.intercept_)

    def decision_function(
        self, K_x: ArrayLike, K_y: ArrayLike, squared_norms: ArrayLike | None = None
    ) -> Array:
        """Return the scores ⟨h(x), ψ(y)⟩ of n queries and c candidates, as (n, c).

        `K_y` (c, m) compares the candidates with the fitted outputs. The scores rank by distance to h(x) if
        all ψ(y) are equally long. If not, give the c values k(y, y) as `squared_norms`, and half of each is
        subtracted.
        """
        weights = self.transform(K_x)
        scores: Array = weights @ checks.finite_array("K_y", K_y, (None, weights.shape[1])).T
        if squared_norms is not None:
            scores -= checks.finite_array("squared_norms", squared_norms, (scores.shape[1],)) / 2
        return scores

    def predict(
        self,
        K_x: ArrayLike,
        K_y: ArrayLike,
        squared_norms: ArrayLike | None = None,
        candidate_sets: Sets | None = None,
    ) -> NDArray[np.intp]:
        """Return for each query the index of its best candidate, which is a row of `K_y`.

        `candidate_sets` may list the rows that each query can choose from. The other arguments are those of
        `decision_function`.
        """
        scores = self.decision_function(K_x, K_y, squared_norms)
        if candidate_sets is not None:
            allowed = checks.membership(candidate_sets, *scores.shape).toarray() > 0
            if not allowed.any(axis=1).all():
                raise ValueError("each query needs at least one candidate")
            scores[~allowed] = -np.inf
        return np.asarray(scores.argmax(axis=1))

    def _prepare(self, K_x: ArrayLike, K_y: ArrayLike, *, with_candidates: bool) -> "_Problem":
        if self.mkl not in list(WEIGHT_RULES):
            raise ValueError(f"mkl must be one of {', '.join(WEIGHT_RULES)}, not {self.mkl!r}")
        raw, outputs = checks.kernel_stack("K_x", K_x), checks.finite_array("K_y", K_y, (None, None))
        count = len(outputs)
        checks.check_kernel("K_y", outputs[:, :count] if with_candidates else outputs)
        inputs = self._input_count(outputs)
        for kernel in raw:
            checks.check_kernel("K_x", checks.finite_array("K_x", kernel, (inputs, inputs)))
        with_mean = raw[:, :, :count].mean(axis=2)
        kernels = [Centring(means)(kernel) for means, kernel in zip(with_mean, raw, strict=True)]
        kernels = [kernel - kernel[:count].mean(axis=0) for kernel in kernels]
        output_kernel = Centring.of(outputs[:, :count])(outputs[:, :count])
        training = [kernel[:count, :count] for kernel in kernels]
        mu = WEIGHT_RULES[self.mkl](training, output_kernel)
        return _Problem(kernels, with_mean, outputs, output_kernel, mu, alignments(training, output_kernel))

    def _input_count(self, outputs: Array) -> int:
        return len(outputs)

    def _finish(self, problem: "_Problem", system: System, ridge: float) -> Self:
        """Fold the centring into the coefficients and an intercept, so that queries need none."""
        count = len(problem.outputs)
        coefficients = np.array(list(system.coefficients(ridge)))
        coefficients[:, :count] -= coefficients.sum(axis=1, keepdims=True) / count
        intercept = -np.tensordot(problem.products_with_mean, coefficients, 2)
        intercept[:count] += 1 / count
        self.mu_: Array = problem.mu
        self.alignments_: Array = problem.alignments
        self.dual_coef_: Array = coefficients
        self.intercept_: Array = intercept
        return self


@dataclass(frozen=True, eq=False)
class _Problem:
    kernels: list[Array]
    """Centred on the ℓ training examples, as `output_kernel` is."""
    products_with_mean: Array
    outputs: Array
    output_kernel: Array
    mu: Array
    alignments: Array


@dataclass(eq=False, kw_only=True)
class IOKR(_Estimator):
    """Input-output kernel regression, which minimises Σ_i ‖h(x_i) − ψ(y_i)‖² + λ‖h‖².

    `ridge` is λ: one value, or several for leave-one-out to choose from. After `fit`, `ridge_` is the chosen
    value, and `leave_one_out_errors_` has the mean squared error of each.
    """

    ridge: float | Sequence[float] = 1.0

    def fit(self, K_x: ArrayLike, K_y: ArrayLike) -> Self:
        """Fit to `K_x`, which is (ℓ, ℓ) or (K, ℓ, ℓ), and `K_y`, which is (ℓ, ℓ). Return the estimator."""
        ridges = checks.positive_numbers("ridge", self.ridge)
        problem = self._prepare(K_x, K_y, with_candidates=False)
        count = len(problem.outputs)
        system = RidgeSystem(sparse.eye_array(count), problem.kernels, problem.mu)
        self.leave_one_out_errors_: Array = system.leave_one_out(problem.output_kernel, ridges) / count
        self.ridge_: float = ridges[int(self.leave_one_out_errors_.argmin())]
        return self._finish(problem, system, self.ridge_)


@dataclass(eq=False, kw_only=True)
class SOSC(_Estimator):
    """Structured output by sample compression, which minimises R(A) + β‖A‖² for h(x) = ΨA k(x).

    R is the mean squared residual of the training examples, and `beta` is β.
    """

    beta: float = 1e-4

    def fit(self, K_x: ArrayLike, K_y: ArrayLike) -> Self:
        """Fit to `K_x`, which is (ℓ, ℓ) or (K, ℓ, ℓ), and `K_y`, which is (ℓ, ℓ). Return the estimator."""
        beta = checks.one_positive_number("beta", self.beta)
        problem = self._prepare(K_x, K_y, with_candidates=False)
        count, basis = len(problem.outputs), Eigenbasis.of(problem.output_kernel)
        system = CompressionSystem(sparse.eye_array(count), basis, problem.kernels, problem.mu)
        return self._finish(problem, system, count * beta)


@dataclass(eq=False, kw_only=True)
class MPIOKR(_Estimator):
    """Magnitude-preserving IOKR, for candidates without inputs. With λ = `ridge`, it minimises

        Σ_i 1/n_i Σ_(j in C_i) ‖(h(x_i) − h(x_j)) − (ψ(y_i) − ψ(y_j))‖² + λ‖h‖²

    C_i is the set of the n_i candidates of example i. A reverse regression from outputs to inputs estimates
    the candidates' inputs x_j. After `fit`, `gamma_` has that regression's ridge for each kernel.
    """

    ridge: float = 1.0
    gamma: float | Sequence[float] | None = None
    """The reverse regression's ridge: one, one for each kernel, or `None` to select by leave-one-out."""
    joint: bool = False
    """One reverse regression for the combined kernel (Proposition 4), not one for each (Proposition 5)."""

    def fit(self, K_x: ArrayLike, K_y: ArrayLike, candidate_sets: Sets) -> Self:
        """Fit to the training examples and their candidate sets, and return the estimator.

        `K_x` is (ℓ, ℓ) or (K, ℓ, ℓ). `K_y` is (ℓ, m): the training outputs against themselves, then against
        any further outputs. Each of the ℓ candidate sets lists columns of `K_y`. An empty set asks for plain
        regression of its example.
        """
        ridge = checks.one_positive_number("ridge", self.ridge)
        problem = self._prepare(K_x, K_y, with_candidates=True)
        sets = checks.membership(candidate_sets, *problem.outputs.shape)
        basis = Eigenbasis.of(problem.output_kernel)
        self.gamma_: Array = self._gammas(problem, basis)
        own = sparse.eye_array(sets.shape[1], format="csr")
        contrasts = Contrasts.of(own[: sets.shape[0]], own, sets, products=problem.outputs)
        system = reverse_system(contrasts, basis, problem.kernels, problem.mu, self.gamma_)
        return self._finish(problem, system, ridge)

    def _gammas(self, problem: _Problem, basis: Eigenbasis) -> Array:
        if self.gamma is None:
            errors = leave_one_out_errors(basis, problem.kernels, GAMMA_GRID)
            return best_gammas(errors, problem.mu, jointly=self.joint)
        given = checks.positive_numbers("gamma", self.gamma)
        if len(given) not in (1, 1 if self.joint else len(problem.mu)):
            raise ValueError("gamma must be one number or, unless joint is set, one for each kernel")
        return np.array(np.broadcast_to(given, len(problem.mu)))


@dataclass(eq=False, kw_only=True)
class ExactMPIOKR(_Estimator):
    """Magnitude-preserving IOKR, for candidates that have inputs of their own (Theorem 2).

    It minimises the objective of `MPIOKR`, and needs no reverse regression.
    """

    ridge: float = 1.0

    def fit(self, K_x: ArrayLike, K_y: ArrayLike, candidate_sets: Sets) -> Self:
        """Fit to the training examples and their candidate sets, and return the estimator.

        `K_y` and the sets are as in `MPIOKR.fit`. `K_x` is (m, m) or (K, m, m), over the inputs of all the
        columns of `K_y`.
        """
        ridge = checks.one_positive_number("ridge", self.ridge)
        problem = self._prepare(K_x, K_y, with_candidates=True)
        count, width = problem.outputs.shape
        sets = checks.membership(candidate_sets, count, width)
        centred = np.eye(width) - (np.arange(width) < count) / count
        return self._finish(problem, ExactSystem(centred, sets, problem.kernels, problem.mu), ridge)

    def _input_count(self, outputs: Array) -> int:
        return int(outputs.shape[1])

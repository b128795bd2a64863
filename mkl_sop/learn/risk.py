"""Risks of a linear predictor h(x) = WX(x), and bounds on them.

The source is the supplement of Giguère, Laviolette, Marchand and Sylla (ICML 2013, PMLR 28). X(x) are the
input features, the outputs have N dimensions, and the residual is r = ‖ψ(y) − h(x)‖.

Let ŷ be the candidate nearest to h(x). If y is a candidate, ŷ is within r of h(x) too, so the triangle
inequality bounds the loss (`loss_bound`):

    L = ½‖ψ(y) − ψ(ŷ)‖² ≤ 2r²

The converse fails. Their section 7 gives a distribution on which the least-squares predictor is almost always
wrong, and another linear predictor almost always right.

Let Q be the isotropic Gaussian over predictors V, with mean W and deviation σ, and let q = 1 + 4σ²‖X‖². Their
equations (5) and (6) are (`expected_squared_residual`, `expected_closeness`)

    E_Q ‖ψ(y) − VX‖² = r² + σ²N‖X‖²
    E_Q exp(−2‖ψ(y) − VX‖²) = q^(−N/2) exp(−2r²/q)

As printed, (6) has a further factor σ^(N_X N_Y), which does not belong.

The PAC-Bayes bound (`pac_bayes_bound`) follows in three steps.

1. Let f(V) = 1 − exp(−2‖ψ(y) − VX‖²), which lies in [0, 1]. Take ℓ ≥ 8 and a fixed prior P. By the
   PAC-Bayes-kl theorem (Seeger 2002; Maurer 2004), with probability 1 − δ and for all Q at once,

       kl(training mean of E_Q f ‖ true mean of E_Q f) ≤ (KL(Q‖P) + ln(2√ℓ/δ)) / ℓ

2. Take P as the Gaussian around 0 with the same σ, so that KL(Q‖P) = ‖W‖²/(2σ²). σ is the best of 48 values
   that are fixed beforehand, so δ is divided by 48. Equation (6) gives the training mean.

3. Let t = 2r². For N ≥ 2 and t ≤ 1, ln q ≥ 1 − 1/q gives q^(−N/2) e^(−t/q) ≤ e^(−t). So

       E_Q f ≥ 1 − e^(−t) ≥ (1 − 1/e) t

   As E_Q f rises with t, L ≤ min(1, t) ≤ e/(e − 1) × E_Q f holds for every t.

So the expected loss is at most e/(e − 1) times the largest true mean that step 1 allows. A bound of 1 or more
is vacuous. The assumptions are:

- The examples are independent draws from the distribution of later queries.
- The answer is always among the candidates, and L ≤ 1, as holds for unit vectors without negative entries.
- X and ψ are fixed before the sample is seen. W may depend on the sample in any way, so the choice of λ,
  MP-IOKR and pruning are allowed, and centring is a weight on a constant input. A kernel that is learned on
  the same sample is not allowed. That rules out learned μ_k, and a fingerprint whose list of substructures,
  scales or landmarks come from the library.
"""

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from mkl_sop.learn.features import Array

# The bound holds for all of these at once, because they are fixed before any sample is seen.
SIGMA_GRID = tuple(2.0 ** (-step / 2) for step in range(48))


def expected_squared_residual(
    squared_residuals: ArrayLike, squared_input_norms: ArrayLike, sigma: float, output_dimension: int
) -> Array:
    """Return E_Q ‖ψ(y) − VX(x)‖² for each example, by equation (5) of Giguère et al. (ICML 2013).

    Q is the Gaussian over predictors V around the fitted one, with the deviation `sigma`.
    `squared_input_norms` is ‖X(x)‖²: one number, or one for each residual.
    """
    residuals, norms = _checked(squared_residuals, squared_input_norms, sigma, output_dimension)
    return np.asarray(residuals + sigma**2 * output_dimension * norms)


def expected_closeness(
    squared_residuals: ArrayLike, squared_input_norms: ArrayLike, sigma: float, output_dimension: int
) -> Array:
    """Return E_Q exp(−2‖ψ(y) − VX(x)‖²) for each example, by equation (6) of Giguère et al. (ICML 2013).

    The arguments are those of `expected_squared_residual`. As printed, the equation has a further factor that
    does not belong, and is left out.
    """
    residuals, norms = _checked(squared_residuals, squared_input_norms, sigma, output_dimension)
    widening = 4 * sigma**2 * norms
    exponent = output_dimension / 2 * np.log1p(widening) + 2 * residuals / (1 + widening)
    return np.asarray(np.exp(-exponent))


def loss_bound(squared_residuals: ArrayLike) -> Array:
    """Return twice each squared residual, which is an upper bound on the loss ½‖ψ(y) − ψ(ŷ)‖².

    ŷ is the candidate nearest to h(x). The bound assumes that y is among the candidates.
    """
    return np.asarray(2 * _checked(squared_residuals, 0, 0, 1)[0])


def pac_bayes_bound(
    squared_residuals: ArrayLike,
    squared_input_norms: ArrayLike,
    squared_weight_norm: float,
    output_dimension: int,
    delta: float = 0.05,
) -> float:
    """Return an upper bound on the expected loss ½‖ψ(y) − ψ(ŷ)‖², which holds with probability 1 − delta.

    A bound of 1 or more is vacuous. The residuals and input norms are those of the training examples, and
    `squared_weight_norm` is ‖W‖². The bound assumes that the examples were drawn independently, that both
    feature maps were fixed beforehand, that the loss never exceeds 1, and that the answer is always among the
    candidates.
    """
    residuals = np.asarray(squared_residuals, float)
    if residuals.ndim != 1 or len(residuals) < 8:
        raise ValueError("the bound needs the residuals of at least 8 examples")
    if not squared_weight_norm >= 0:
        raise ValueError("squared_weight_norm must be a number from 0 up")
    if not 0 < delta < 1 or output_dimension < 2:
        raise ValueError("delta must be between 0 and 1, and output_dimension at least 2")
    count = len(residuals)
    confidence = math.log(2 * math.sqrt(count) * len(SIGMA_GRID) / delta)
    bounds = []
    for sigma in SIGMA_GRID:
        empirical = 1 - expected_closeness(residuals, squared_input_norms, sigma, output_dimension).mean()
        bounds.append(_largest_mean(empirical, (squared_weight_norm / (2 * sigma**2) + confidence) / count))
    return math.e / (math.e - 1) * min(bounds)


def _checked(residuals: ArrayLike, norms: ArrayLike, sigma: float, dimension: int) -> tuple[Array, Array]:
    residuals, norms = np.asarray(residuals, float), np.asarray(norms, float)
    if norms.shape not in ((), residuals.shape):
        raise ValueError("squared_input_norms must be one number, or one for each residual")
    if not (np.all(residuals >= 0) and np.all(norms >= 0) and sigma >= 0 and dimension >= 1):
        raise ValueError("squared residuals, squared norms and sigma must be from 0 up, the dimension from 1")
    return residuals, norms


def _largest_mean(empirical: float, divergence: float) -> float:
    """Return the largest p with kl(empirical ‖ p) ≤ divergence."""

    def excess(mean: float) -> float:
        both = scipy.special.rel_entr([empirical, 1 - empirical], [mean, 1 - mean])
        return float(both.sum() - divergence)

    nearly_one = 1 - 1e-12
    if empirical >= nearly_one or excess(nearly_one) <= 0:
        return 1.0
    return float(scipy.optimize.brentq(excess, empirical, nearly_one))

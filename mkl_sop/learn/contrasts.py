"""All that MP-IOKR needs of its candidates: each set's mean, and the sum of the sets' covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from mkl_sop.learn.features import Array, Centred, Matrix, dense

_RANK_TOLERANCE = 1e-12
# A sparse matrix filled beyond this share is quicker in a product as a dense one.
_DENSE_SHARE = 0.03


def averaging_matrix(sets: Matrix) -> Matrix:
    """Return the ℓ × n matrix that averages over each candidate set C_i, with 1/n_i where j is in C_i.

    `sets` is ℓ × n, with a one in those places.
    """
    return sparse.diags_array(1 / np.maximum(sets.sum(axis=1), 1)) @ sets


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The products through which the candidate sets enter MP-IOKR's systems.

    Ψ holds the centred training outputs as columns, Ψ̄ the sets' means, and Σ = Σ_i cov(C_i).
    """

    differences: Array
    """(Ψ − Ψ̄)ᵀ, ℓ × d."""
    spreads: Array
    """(ΣΨ)ᵀ, ℓ × d: the solution sees Σ only through ΣΨ."""
    mean_products: Array
    """ΨᵀΨ̄, ℓ × ℓ."""
    spread_products: Array
    """ΨᵀΣΨ, ℓ × ℓ."""

    @classmethod
    def of(cls, outputs: Matrix, candidates: Matrix, sets: Matrix, products: Matrix = None) -> "Contrasts":
        """Compute the contrasts of ℓ × d `outputs` with n × d `candidates`, neither of which is centred.

        `sets` is ℓ × n, with a one where j is in C_i. An empty set asks for plain regression of its example.

        Where the d coordinates are not orthonormal, `products` (ℓ × d) holds the inner products of the
        outputs with them. That is how a kernel matrix stands in for features.
        """
        outputs = outputs.astype(np.float64)
        inner = Centred(outputs if products is None else products)
        averaging = averaging_matrix(sets).astype(candidates.dtype)
        means = dense(averaging @ candidates).astype(np.float64)
        moment = candidates.T @ (sparse.diags_array(averaging.sum(axis=0)) @ candidates)
        if sparse.issparse(moment) and moment.nnz > _DENSE_SHARE * moment.shape[0] ** 2:
            moment = moment.toarray()
        spreads = inner.times(moment) - inner.times(means.T) @ means
        centre = Centred(outputs).mean
        means[sets.sum(axis=1) > 0] -= centre
        return cls(dense(outputs) - centre - means, spreads, inner.times(means.T), inner.times(spreads.T))

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        """Zᵀ (r × d) and ΨᵀZ (ℓ × r), with r ≤ ℓ, such that ZZᵀΨ = ΣΨ. A pivoted Cholesky gives them."""
        largest = self.spread_products.diagonal().max()
        tolerance = _RANK_TOLERANCE * max(largest, np.abs(self.mean_products).max() ** 2, 1e-200)
        if largest <= tolerance:
            return self.spreads[:0], self.spread_products[:, :0]
        factor, pivots, rank, _ = linalg.lapack.dpstrf(self.spread_products, tol=tolerance, lower=True)
        spread = linalg.solve_triangular(factor[:rank, :rank], self.spreads[pivots[:rank] - 1], lower=True)
        return spread, np.tril(factor[:, :rank])[np.argsort(pivots)]

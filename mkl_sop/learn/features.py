"""Sparse features that act as if centred, without ever being made dense."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]
Sparse: TypeAlias = Any

# A column filled beyond this share is quicker in a dense product than in a sparse one.
_DENSE_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Centred:
    """ℓ examples, one a row of `raw`, less their mean."""

    raw: Sparse

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.raw.mean(axis=0))

    def gram(self) -> Array:
        """The centred kernel matrix, ℓ × ℓ."""
        return self.kernel_with(self.raw)

    def kernel_with(self, others: Sparse) -> Array:
        """Products with n other examples, which are centred by the same mean: ℓ × n."""
        common = np.bincount(self.raw.indices, minlength=self.raw.shape[1]) > _DENSE_SHARE * self.raw.shape[0]
        products: Array = (self.raw[:, ~common] @ others[:, ~common].T).toarray()
        products += self.raw[:, common].toarray() @ others[:, common].toarray().T
        products -= (self.raw @ self.mean)[:, None]
        products -= others @ self.mean - self.mean @ self.mean
        return products

    def times(self, matrix: Array) -> Array:
        """(ℓ × d centred features) @ (d × n matrix)."""
        product: Array = self.raw @ np.ascontiguousarray(matrix)
        product -= self.mean @ matrix
        return product

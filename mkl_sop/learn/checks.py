"""Checks of what a caller passes to the estimators."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from mkl_sop.learn.features import Array, Matrix

_ASYMMETRY = 1e-5


def finite_array(name: str, values: ArrayLike, *shapes: tuple[int | None, ...]) -> Array:
    """Return the values as float64, or raise `ValueError` unless they are finite and have one of the shapes.

    In a shape, `None` stands for any length.
    """
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a dense array of numbers") from error
    for shape in shapes:
        if len(shape) == array.ndim and all(
            n in (None, has) for n, has in zip(shape, array.shape, strict=True)
        ):
            break
    else:
        wanted = " or ".join(str(shape).replace("None", "any") for shape in shapes)
        raise ValueError(f"{name} has the shape {array.shape}, but needs {wanted}")
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} is empty, or holds NaN or infinity")
    return array


def kernel_stack(
    name: str, values: ArrayLike, kernels: int | None = None, columns: int | None = None
) -> Array:
    """Return one kernel matrix or several as K × rows × columns, and check any sizes that are given."""
    single = [(None, columns)] if kernels in (None, 1) else []
    array = finite_array(name, values, *single, (kernels, None, columns))
    return array if array.ndim == 3 else array[None]


def check_kernel(name: str, kernel: Array) -> None:
    """Raise `ValueError` unless the matrix is symmetric, positive semi-definite and at least 2 × 2."""
    if len(kernel) < 2 or kernel.shape != kernel.T.shape:
        raise ValueError(f"{name} must be square, over at least two examples, not {kernel.shape}")
    if np.abs(kernel - kernel.T).max() > _ASYMMETRY * np.abs(kernel).max():
        raise ValueError(f"{name} is not symmetric, so it is no kernel matrix")
    slack = _ASYMMETRY * np.abs(kernel).max() * len(kernel) ** 0.5 or 1.0
    if linalg.lapack.dpotrf(kernel + slack * np.eye(len(kernel)))[1]:
        raise ValueError(f"{name} is not positive semi-definite, so it is no kernel matrix")


def positive_numbers(name: str, values: float | Sequence[float]) -> list[float]:
    """Return one number or several as a list, or raise `ValueError` unless all are positive and finite."""
    listed = np.atleast_1d(np.asarray(values, object)).tolist()
    if not listed or not all(isinstance(number, Real) and 0 < float(number) < np.inf for number in listed):
        raise ValueError(f"{name} must be positive, not {values!r}")
    return [float(number) for number in listed]


def one_positive_number(name: str, value: float) -> float:
    """Return the value as a float, or raise `ValueError` unless it is a single positive, finite number."""
    if np.ndim(value):
        raise ValueError(f"{name} must be one number, not {value!r}")
    return positive_numbers(name, value)[0]


def membership(candidate_sets: Sequence[Sequence[int]], count: int, outputs: int) -> Matrix:
    """Return the sets as a sparse count × outputs matrix, with a one for each member of each set."""
    try:
        members = [np.unique(np.asarray(list(some))) for some in candidate_sets]
    except TypeError as error:
        raise ValueError("candidate_sets must hold a list of whole numbers for each example") from error
    if len(members) != count:
        raise ValueError(f"{count} candidate sets are needed, not {len(members)}")
    for index, some in enumerate(members):
        if len(some) and (some.dtype.kind not in "iu" or some[0] < 0 or some[-1] >= outputs):
            raise ValueError(f"candidate set {index} must hold whole numbers from 0 to {outputs - 1}")
    columns = np.concatenate(members).astype(np.int64)
    starts = np.cumsum([0, *map(len, members)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (count, outputs))

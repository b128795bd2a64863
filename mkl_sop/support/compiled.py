"""Compilation of hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first use.

    Numba keeps the code beside the source, in the home folder or in NUMBA_CACHE_DIR.
    """
    return _compile(function)


def vectorised(function: F) -> F:
    """As `compiled`, for loops over finite floats whose sums may be taken in any order."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "nnan"}, error_model="numpy")


def inlined(function: F) -> F:
    """For a small helper of compiled functions. Calling one with arrays costs more than its work."""
    return cast(F, numba.njit(inline="always")(function))


def _compile(function: F, **options: Any) -> F:
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # None of those can be written, so each run compiles anew.
        return cast(F, numba.njit(**options)(function))

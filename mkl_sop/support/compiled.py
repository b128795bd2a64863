"""Compilation of hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first use.

    Numba keeps the code beside the source, in the home folder or in NUMBA_CACHE_DIR.
    """
    try:
        return cast(F, numba.njit(cache=True)(function))
    except RuntimeError:
        # None of those can be written, so each run compiles anew.
        return cast(F, numba.njit(function))

"""Compilation of hot loops.

NumPy's sorting, searching and array expressions each take up to seconds to compile, which a first run
pays. So compiled functions are plain loops, and their callers do the rest.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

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


@contextmanager
def on_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` if this process starts to compile, and only once."""

    class Listener(event.Listener):  # type: ignore[misc]
        has_announced = False

        def on_start(self, _: object) -> None:
            if not self.has_announced:
                self.has_announced = True
                announce()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        # Workers compile unseen, so one small function is tried here.
        bisected(np.zeros(1), 0.0)
        yield


def _compile(function: F, **options: Any) -> F:
    # No function is passed as a value to compiled code, which is all that such a wrapper serves.
    options["no_cfunc_wrapper"] = True
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # None of those can be written, so each run compiles anew.
        return cast(F, numba.njit(**options)(function))


@compiled
def bisected(ascending: Any, value: float) -> int:
    """As `np.searchsorted` for one value."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low

"""Compilation of hot loops.

NumPy's sorting, searching and array expressions each take up to seconds to compile, which a first run pays.
So compiled functions are plain loops, and their callers do the rest.

Signed overflow is undefined in compiled code, so hashes must use unsigned integers.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Return the function, to be compiled by Numba on first use.

    Numba caches the machine code beside the source, in the home folder or in NUMBA_CACHE_DIR.
    """
    return _compile(function)


def vectorised(function: F) -> F:
    """Compile as `compiled` does, for loops over finite floats whose sums may be taken in any order."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "nnan"}, error_model="numpy")


def inlined(function: F) -> F:
    """Compile a small helper into its compiled callers, where a call with arrays costs more than its work."""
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
    dispatcher = numba.njit(**options)(function)
    # Where no folder can be written, each run compiles anew.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, with a key that also covers the functions and constants that a function uses.

    Numba itself notices a change only in a function's own file, but compiles in what it uses from others.
    """

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        digest = hashlib.sha256(repr(list(_compiled_in(self._py_func, set()))).encode()).hexdigest()
        return (*super()._index_key(signature, codegen), digest)


def _compiled_in(function: Any, seen: set[Any]) -> Iterator[object]:
    """Yield the code and the constants of the function, and of all compiled functions that it calls."""
    seen.add(function)
    codes, names = [function.__code__], list[str]()
    for code in codes:
        names += code.co_names
        codes += filter(inspect.iscode, code.co_consts)
        yield code.co_code, [own for own in code.co_consts if not inspect.iscode(own)]
    values = [function.__globals__.get(name) for name in names]
    for value in values:
        if (
            inspect.ismodule(value)
            and value.__name__.partition(".")[0] == function.__module__.partition(".")[0]
        ):
            values += [own for name in names if not inspect.ismodule(own := getattr(value, name, None))]
        elif hasattr(value, "py_func") and value.py_func not in seen:
            yield from _compiled_in(value.py_func, seen)
        elif isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
            yield value.tolist() if isinstance(value, np.ndarray) else value


@compiled
def bisected(ascending: Any, value: float) -> int:
    """Return the index of the first element that is not below `value`, as `np.searchsorted` does."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low

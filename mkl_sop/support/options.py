"""The legal values of options."""

from collections.abc import Collection
from numbers import Integral, Real

from mkl_sop.support import limits
from mkl_sop.support.errors import MklSopError

_RANGES: dict[str, tuple[type, float, float]] = {
    "ppm": (Real, 0.01, 1000),
    "fragment_ppm": (Real, 0.1, 200),
    "top_k": (Integral, 0, 10**9),
    "folds": (Integral, 2, 100),
    "jobs": (Integral, 1, 1024),
    "rt_tolerance": (Real, 0, 10**6),
    "rt_window": (Real, 0, 10**6),
    "precursor_mz": (Real, 1, limits.PRECURSOR_MZ),
}


def check_ranges(**options: float | None) -> None:
    """Raise `MklSopError` if an option, given by its name, is not a number in its legal range."""
    for name, value in options.items():
        kind, low, high = _RANGES[name]
        if value is None and name in ("jobs", "precursor_mz"):
            continue
        if value is None or not isinstance(value, kind) or not low <= value <= high:
            what = "a whole number" if kind is Integral else "a number"
            raise MklSopError(
                f"{name.replace('_', '-')} must be {what} from {low:,} to {high:,}, not {value!r}"
            )


def check_choice(name: str, value: str, known: Collection[str]) -> None:
    """Raise `MklSopError`, listing the choices, if the option `name` is not one of the `known` values."""
    if not isinstance(value, str) or value not in known:
        raise MklSopError(f"{name} must be one of {', '.join(known)}, not {value!r}")

"""One rule for the units of time, which weighs all inputs of a run.

A file may hold seconds where minutes are expected, or the reverse. Its entries that share their m/z with a
spectrum show how its times relate to the spectra's. Which of the two is wrong follows from how firmly each
states its unit, and from how long the run would be.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mkl_sop.io.tables.headers import Firmness
from mkl_sop.support.arrays import Floats
from mkl_sop.support.monitor import Monitor

# By the factor that corrects the times as they were read.
_TRUE_UNITS = {1 / 60: "seconds", 60.0: "minutes"}
_SAME_MZ, _SAME_TIME_SHARE, _MOST_COMPARED = 0.01, 0.15, 30
# A run that ends outside these seconds counts against its unit as much as a program's habit counts for it.
_SHORTEST_RUN, _LONGEST_RUN, _IMPLAUSIBLE = 60.0, 5 * 3600.0, Firmness.USUAL
# Fewer agreeing entries may be chance, which must not overrule a header that states its unit.
_ENTRIES_AGAINST_A_HEADER = 3


@dataclass(frozen=True, eq=False)
class Timed:
    """The entries of one input that have an m/z and a time."""

    name: str
    entries: Sequence[tuple[float, float]] | Floats
    """Each is an m/z, and seconds as they were read."""
    firmness: Firmness = Firmness.STATED


def time_factors(spectra: Timed, others: Sequence[Timed], monitor: Monitor) -> list[float]:
    """Return the factors that correct the times to seconds: the spectra's, and then each other input's."""
    measured = np.reshape(spectra.entries, (-1, 2))
    measured = measured[measured[:, 0].argsort()]
    ratios = [_ratio(own, measured) for own in others]

    def cost(factor: float) -> float:
        factors = [factor, *(factor * ratio if ratio else 1.0 for ratio in ratios)]
        if not all(own == 1 or own in _TRUE_UNITS for own in factors):
            return np.inf
        is_plausible = _SHORTEST_RUN <= factor * measured[:, 1].max(initial=0) <= _LONGEST_RUN
        overruled = (
            own.firmness for own, of_own in zip((spectra, *others), factors, strict=True) if of_own != 1
        )
        return sum(overruled) + _IMPLAUSIBLE * (not is_plausible)

    factor = min([1.0, *_TRUE_UNITS], key=cost)
    if factor != 1:
        witnesses = ", ".join(
            own.name for own, ratio in zip(others, ratios, strict=True) if ratio == 1 / factor
        )
        unit = _TRUE_UNITS[factor]
        monitor.notice(f"The spectra's times are read as {unit}, as {witnesses} and the run's length show.")
    factors = [factor * ratio if ratio else 1.0 for ratio in ratios]
    for own, of_own in zip(others, factors, strict=True):
        if of_own != 1:
            monitor.notice(f"{own.name}: its times are read as {_TRUE_UNITS[of_own]}, as the spectra show.")
        elif own.firmness == Firmness.ASSUMED and len(own.entries):
            monitor.notice(f"The times in {own.name} have no unit, and are read as minutes.")
    return [factor, *factors]


def _ratio(own: Timed, measured: Floats) -> float | None:
    """Return the factor under which an input's times agree with the `measured` ones, or `None` if unclear."""
    mz, times = np.reshape(own.entries, (-1, 2)).T
    firsts, ends = measured[:, 0].searchsorted([mz - _SAME_MZ, mz + _SAME_MZ])
    sizes = (ends - firsts).clip(max=_MOST_COMPARED)
    entries = np.repeat(np.arange(len(mz)), sizes)
    of_spectra = measured[np.repeat(firsts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum()), 1]

    def agreeing(ratio: float) -> int:
        return len(
            np.unique(entries[np.abs(ratio * times[entries] - of_spectra) <= _SAME_TIME_SHARE * of_spectra])
        )

    as_read, other = agreeing(1.0), max(_TRUE_UNITS, key=agreeing)
    least = _ENTRIES_AGAINST_A_HEADER if own.firmness == Firmness.STATED else 1
    if agreeing(other) >= max(least, 2 * as_read + 1):
        return other
    return 1.0 if as_read else None

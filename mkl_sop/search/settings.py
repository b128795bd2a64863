"""The options of a search."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mkl_sop.chem.formula import ATOM_MASS
from mkl_sop.support import defaults
from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.options import check_choice, check_ranges

INSTRUMENTS: dict[str, dict[str, Any]] = {
    "orbitrap": {"ppm": 5.0, "least_mda": 1.0, "fragment_ppm": 10.0, "expected_ppm": 2.0},
    "tof": {"ppm": 20.0, "least_mda": 5.0, "fragment_ppm": 25.0, "expected_ppm": 6.0},
}


@dataclass(frozen=True)
class SearchSettings:
    """The tolerances and switches of a run. Times are in seconds."""

    ppm: float = defaults.PPM
    fragment_ppm: float = defaults.FRAGMENT_PPM
    top_k: int = defaults.TOP_K
    rt_tolerance: float = defaults.RT_TOLERANCE
    ignore_formula: bool = False
    fast: bool = False
    tables_only: bool = False
    least_mda: float = defaults.LEAST_MDA
    """The precursor's tolerance is never narrower than this many mDa."""
    instrument: str | None = None
    expected_ppm: float | None = None
    """The standard deviation of a precursor's error, by default a third of the fragments' tolerance."""
    elements: tuple[str, ...] | None = None
    ignore_adduct: bool = False
    rt_window: float = defaults.RT_WINDOW
    """By how many seconds a feature may miss the time of a standard or suspect."""
    study: bool = True
    """Whether the features are also judged together."""
    learn_prior: bool = True
    """Whether a study learns which kinds of candidate it holds."""

    def __post_init__(self) -> None:
        check_ranges(ppm=self.ppm, fragment_ppm=self.fragment_ppm)
        check_ranges(top_k=self.top_k, rt_tolerance=self.rt_tolerance, rt_window=self.rt_window)

    @classmethod
    def from_options(
        cls,
        *,
        instrument: str | None,
        ppm: float | None,
        fragment_ppm: float | None,
        elements: str | Iterable[str] | None = None,
        **others: Any,
    ) -> "SearchSettings":
        """Return the settings for a user's options, with the tolerances of `instrument` as defaults.

        A tolerance that the user states overrules the instrument's. A stated `ppm` has no floor in mDa.
        """
        tolerances = {}
        if instrument is not None:
            instrument = str(instrument).lower()
            check_choice("the instrument", instrument, INSTRUMENTS)
            tolerances = INSTRUMENTS[instrument].copy()
        if ppm is not None:
            tolerances |= {"ppm": ppm, "least_mda": 0.0}
        if fragment_ppm is not None:
            tolerances["fragment_ppm"] = fragment_ppm
        symbols = None if elements is None else _parse_elements(elements)
        return cls(instrument=instrument, elements=symbols, **tolerances, **others)

    def ppm_at(self, precursor_mz: float) -> float:
        """Return the precursor's tolerance in ppm at this m/z, widened to `least_mda` where that is more."""
        return max(self.ppm, 1000 * self.least_mda / precursor_mz)


def _parse_elements(elements: str | Iterable[str]) -> tuple[str, ...]:
    """Return the distinct element symbols in "CHNOPSCl", "C, H, O" or a list. C and H are required."""
    text = "".join(map(str, elements)) if isinstance(elements, Iterable) else str(elements)
    symbols = re.findall(r"[A-Z][a-z]?|[^\s,]", text)
    if not {"C", "H"} <= set(symbols) <= ATOM_MASS.keys():
        raise MklSopError(
            f"elements must be symbols with C and H among them, such as CHNOPSCl, not {quoted(text)}"
        )
    return tuple(dict.fromkeys(symbols))

"""Options, their defaults and their legal ranges."""

from dataclasses import dataclass
from numbers import Integral, Real

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.spectra.spectrum import sign_of
from mkl_sop.support import defaults, limits
from mkl_sop.support.errors import MklSopError

METHODS = ("mp-iokr",)
_RANGES: dict[str, tuple[type, float, float]] = {
    "ppm": (Real, 0.01, 1000),
    "fragment_ppm": (Real, 0.1, 200),
    "top_k": (Integral, 0, 10**9),
    "jobs": (Integral, 1, 1024),
    "rt_tolerance": (Real, 0, 10**6),
    "precursor_mz": (Real, 1, limits.PRECURSOR_MZ),
}


def check_ranges(**options: float | None) -> None:
    for name, value in options.items():
        kind, low, high = _RANGES[name]
        if value is None and name in ("jobs", "precursor_mz"):
            continue
        if value is None or not isinstance(value, kind) or not low <= value <= high:
            what = "a whole number" if kind is Integral else "a number"
            raise MklSopError(
                f"{name.replace('_', '-')} must be {what} from {low:,} to {high:,}, not {value!r}"
            )


@dataclass(frozen=True)
class Gaps:
    """Values for spectra whose file does not state them."""

    adduct: str | None = None
    ion_mode: str | None = None
    precursor_mz: float | None = None

    def __post_init__(self) -> None:
        check_ranges(precursor_mz=self.precursor_mz)
        if self.ion_mode not in (None, "positive", "negative"):
            raise MklSopError(f"ion-mode must be positive or negative, not {self.ion_mode!r}")
        sign = sign_of(self.ion_mode)
        if self.adduct is not None and sign not in (parse_adduct(self.adduct, sign).sign, None):
            raise MklSopError(f"the adduct {self.adduct} contradicts the ion mode {self.ion_mode}")


@dataclass(frozen=True)
class SearchSettings:
    ppm: float = defaults.PPM
    fragment_ppm: float = defaults.FRAGMENT_PPM
    top_k: int = defaults.TOP_K
    rt_tolerance: float = defaults.RT_TOLERANCE
    ignore_formula: bool = False

    def __post_init__(self) -> None:
        check_ranges(ppm=self.ppm, fragment_ppm=self.fragment_ppm)
        check_ranges(top_k=self.top_k, rt_tolerance=self.rt_tolerance)


@dataclass(frozen=True)
class TrainingSettings:
    method: str = defaults.METHOD
    fragment_ppm: float = defaults.FRAGMENT_PPM
    least_candidates: int = 32
    most_candidates: int = 64
    most_weights: int = 3_000_000
    """For each polarity."""

    def __post_init__(self) -> None:
        check_ranges(fragment_ppm=self.fragment_ppm)
        if self.method not in METHODS:
            raise MklSopError(f"the method must be one of {', '.join(METHODS)}, not {self.method!r}")

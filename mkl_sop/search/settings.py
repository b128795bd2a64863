"""The options of a search."""

from dataclasses import dataclass

from mkl_sop.support import defaults
from mkl_sop.support.options import check_ranges


@dataclass(frozen=True)
class SearchSettings:
    ppm: float = defaults.PPM
    fragment_ppm: float = defaults.FRAGMENT_PPM
    top_k: int = defaults.TOP_K
    rt_tolerance: float = defaults.RT_TOLERANCE
    ignore_formula: bool = False
    fast: bool = False
    tables_only: bool = False

    def __post_init__(self) -> None:
        check_ranges(ppm=self.ppm, fragment_ppm=self.fragment_ppm)
        check_ranges(top_k=self.top_k, rt_tolerance=self.rt_tolerance)

"""The options that choose a method of training."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.neighbours import CandidateRule
from mkl_sop.io.definitions import read_definition
from mkl_sop.kernels.outputs import output_kernel_name
from mkl_sop.kernels.spectral import GROUPS, Kernel, choose_kernels
from mkl_sop.learn.weights import WEIGHT_RULES
from mkl_sop.support import defaults
from mkl_sop.support.errors import MklSopError
from mkl_sop.support.options import check_choice, check_ranges

_SIMULATING_METHODS = ("mp-iokr-simulated", "iokr-simulated")
METHODS = ("iokr", "mp-iokr", "mp-iokr-joint", "sosc", *_SIMULATING_METHODS)
# Each simulated candidate costs as much time and memory as a spectrum, so the default rule draws few.
_SIMULATED_CANDIDATES = CandidateRule("isomers", 4)
METHOD_OPTIONS = ("method", "mkl", "kernels", "fingerprint", "fingerprint_kernel", "training_candidates")


def _parse_memory(given: object) -> float:
    match = re.fullmatch(
        r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+) ?(?:([mgt])(i?)b?)?", str(given).strip().lower()
    )
    if not match or not float(match[1]):
        raise MklSopError(f"memory must be a size such as 16GB, 1500MB or 8 (gigabytes), not {given!r}")
    return float(match[1]) * (1024.0 if match[3] else 1000.0) ** (2 + "mgt".index(match[2] or "g"))


@dataclass(frozen=True)
class TrainingSettings:
    """The method, kernels, fingerprint and limits of one training.

    The default method, kernels and fingerprint were chosen by cross-validation on MassBank, and on
    benchmarks. `benchmark --compare` can judge any other choice on a user's data.
    """

    method: str = defaults.METHOD
    fragment_ppm: float = defaults.FRAGMENT_PPM
    mkl: str = defaults.MKL
    kernels: tuple[Kernel, ...] = GROUPS[defaults.KERNELS]
    fingerprint: FingerprintDefinition = field(default_factory=FingerprintDefinition)
    fingerprint_kernel: str = defaults.FINGERPRINT_KERNEL
    training_candidates: CandidateRule = field(default_factory=CandidateRule)
    most_weights: int = 3_000_000
    """How many weights pruning keeps for each polarity."""
    memory: float = defaults.MEMORY_GB * 1e9
    """The memory budget, in bytes."""
    landmark_share: float | None = field(default=None, compare=False)
    """The landmarks for each training compound, or `None` for an exact fit. `within_memory` sets it."""

    def __post_init__(self) -> None:
        check_ranges(fragment_ppm=self.fragment_ppm)
        check_choice("the method", self.method, METHODS)
        check_choice("mkl", self.mkl, WEIGHT_RULES)

    def with_options(self, *, folder: Path = Path(), **options: Any) -> "TrainingSettings":
        """Return a copy with some of `METHOD_OPTIONS` or `memory` changed, given as users write them.

        A fingerprint's file is looked for from `folder`.
        """
        parsers: dict[str, Callable[[Any], Any]] = {
            "kernels": choose_kernels,
            "fingerprint": lambda path: read_definition(None if path is None else Path(path), folder),
            "fingerprint_kernel": output_kernel_name,
            "training_candidates": CandidateRule.parse,
            "memory": _parse_memory,
        }
        return replace(
            self,
            **{name: parsers[name](value) if name in parsers else value for name, value in options.items()},
        )

    @property
    def simulates(self) -> bool:
        """Whether the training candidates get simulated spectra."""
        return self.method in _SIMULATING_METHODS

    @property
    def candidate_rule(self) -> CandidateRule:
        """The rule that really draws the training candidates.

        Plain IOKR and SOSC train on none. For methods that simulate spectra, the default rule becomes four
        isomers.
        """
        if self.simulates:
            return (
                _SIMULATED_CANDIDATES
                if self.training_candidates == CandidateRule()
                else self.training_candidates
            )
        return self.training_candidates if self.method.startswith("mp-") else CandidateRule("none")

    def described(self) -> dict[str, Any]:
        """Return the settings as a model's `info` has them, in JSON types."""
        rule = self.candidate_rule
        return {
            "method": self.method,
            "fragment_ppm": self.fragment_ppm,
            "mkl": self.mkl,
            "kernels": {kernel.name: kernel.description for kernel in self.kernels},
            "fingerprint": str(self.fingerprint),
            "fingerprint_kernel": self.fingerprint_kernel,
            "training_candidates": str(rule),
            **dict(zip(("least_candidates", "most_candidates"), rule.size_limits, strict=True)),
            "most_weights": self.most_weights,
        }

"""Polynomial and Gaussian forms of a normalised kernel. Both keep it positive semi-definite."""

import math
from dataclasses import dataclass

import numpy as np

from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import MklSopError, quoted

_DEFAULTS = {"poly": 2.0, "gaussian": 1.0}


@dataclass(frozen=True)
class Form:
    """A function that is applied to a normalised kernel's values k.

    `poly` is ((k + 1) / 2)^parameter, and `gaussian` is exp(−parameter × (2 − 2k)).
    """

    kind: str
    parameter: float

    @classmethod
    def parse(cls, text: str) -> "Form":
        """Return the form for a text such as "poly", "poly=3" or "gaussian=0.5", or raise `MklSopError`."""
        kind, equals, written = (part.strip() for part in text.lower().partition("="))
        if kind not in _DEFAULTS:
            raise MklSopError(f"a kernel's form must be poly[=DEGREE] or gaussian[=G], not {quoted(text)}")
        try:
            parameter = float(written) if equals else _DEFAULTS[kind]
        except ValueError:
            parameter = math.nan
        if not 0.001 <= parameter <= 100 or (kind == "poly" and not parameter.is_integer()):
            needed = "a whole degree from 1" if kind == "poly" else "a number from 0.001"
            raise MklSopError(f"the form {quoted(text)} needs {needed} to 100")
        return cls(kind, parameter)

    def __call__(self, kernel: Floats) -> Floats:
        if self.kind == "poly":
            return np.asarray(((kernel + 1) / 2) ** int(self.parameter))
        # 2 − 2k is the squared distance between two unit vectors.
        return np.asarray(np.exp(2 * self.parameter * (kernel - 1)))

    def __str__(self) -> str:
        return self.kind if self.parameter == _DEFAULTS[self.kind] else f"{self.kind}={self.parameter:g}"

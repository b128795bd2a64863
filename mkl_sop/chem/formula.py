"""Molecular formulas and their monoisotopic masses."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from rdkit import Chem

from mkl_sop.support.errors import ParseError, quoted

ELECTRON_MASS = 0.000548579909
_TABLE = Chem.GetPeriodicTable()
ATOMIC_NUMBER: dict[str, int] = {_TABLE.GetElementSymbol(number): number for number in range(1, 104)}
ATOM_MASS: dict[str, float] = {
    symbol: _TABLE.GetMostCommonIsotopeMass(number) for symbol, number in ATOMIC_NUMBER.items()
}
_TERM = re.compile(r"([A-Z][a-z]?)([0-9]{0,5})")
_FORMULA = re.compile(r"\[?((?:[A-Z][a-z]?[0-9]{0,5})+)(?:\][0-9]?)?(?:[+-]+[0-9]?)?")


@dataclass(frozen=True)
class Formula:
    """Atom counts in Hill order. Counts may be negative, as in the change that an adduct makes."""

    atoms: tuple[tuple[str, int], ...] = ()

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "Formula":
        """Return the formula with these counts by element symbol. Counts of zero are left out."""
        leading = ("C", "H") if counts.get("C") else ()
        symbols = (*leading, *sorted(counts.keys() - leading))
        return cls(tuple([(symbol, counts[symbol]) for symbol in symbols if counts.get(symbol)]))

    @classmethod
    def from_row(cls, elements: Iterable[str], counts: Iterable[int]) -> "Formula":
        """Return the formula for a row of counts, one for each of `elements`."""
        listed = counts.tolist() if isinstance(counts, np.ndarray) else counts
        return cls.of(dict(zip(elements, listed, strict=True)))

    @cached_property
    def mass(self) -> float:
        """The monoisotopic mass of the neutral atoms in Da. `Adduct` allows for an ion's electrons."""
        return sum(ATOM_MASS[symbol] * count for symbol, count in self.atoms)

    @property
    def is_physical(self) -> bool:
        """Whether it has atoms and no negative count, as a real molecule or ion must."""
        return bool(self.atoms) and all(count > 0 for _, count in self.atoms)

    def with_charge(self, charge: int) -> str:
        """Return the formula with a charge, as PubChem writes it: `C5H14NO+`, `C12H14N2+2`."""
        size = str(abs(charge)) if abs(charge) > 1 else ""
        return f"{self}{'+' if charge > 0 else '-'}{size}" if charge else str(self)

    def __hash__(self) -> int:
        # Formulas are looked up all the time, and the mass is computed only once.
        return hash(self.mass)

    def __getitem__(self, symbol: str) -> int:
        return dict(self.atoms).get(symbol, 0)

    def __add__(self, other: "Formula") -> "Formula":
        counts = dict(self.atoms)
        for symbol, count in other.atoms:
            counts[symbol] = counts.get(symbol, 0) + count
        return Formula.of(counts)

    def __mul__(self, factor: int) -> "Formula":
        if factor == 1:
            return self
        return Formula.of({symbol: count * factor for symbol, count in self.atoms})

    def __sub__(self, other: "Formula") -> "Formula":
        return self + other * -1

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        return "".join(symbol + (str(count) if count != 1 else "") for symbol, count in self.atoms)


@lru_cache(maxsize=65_536)
def parse_formula(text: str) -> Formula:
    """Read `C8H10N4O2`. A charge at the end, as in `C5H14NO+` or `[C5H14NO]+`, is passed over."""
    match = _FORMULA.fullmatch("".join(text.split()))
    if not match:
        raise ParseError(f"{quoted(text)} is not a molecular formula")
    counts: Counter[str] = Counter()
    for symbol, count in _TERM.findall(match[1]):
        if symbol not in ATOM_MASS:
            raise ParseError(f"the formula {quoted(text)} has the unknown element {symbol}")
        counts[symbol] += int(count or 1)
    if not counts.total():
        raise ParseError(f"the formula {quoted(text)} has no atoms")
    return Formula.of(counts)


HYDROGEN = parse_formula("H")

"""Training candidates: the structures that a compound could be mistaken for."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mkl_sop.chem.fingerprints import tanimoto
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate, merge_duplicates
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.errors import MklSopError, quoted

_MASS_REACH = 60.0
_HYDROGEN_DISTANCE = 0.5
# Beyond this many rows of one formula, a sample is read.
_ROWS_PER_FORMULA = 500
_DEFAULT_LEAST, _DEFAULT_MOST = 32, 64
_POOL = 128


class FormulaIndex:
    """The databases' distinct formulas in order of mass, with the rows that have each."""

    def __init__(self, databases: DatabaseSet) -> None:
        self._databases = databases.databases
        self._rows: dict[str, list[tuple[int, int]]] = {}
        for which, database in enumerate(self._databases):
            for row, text in enumerate(database.formulas()):
                self._rows.setdefault(text, []).append((which, row))
        formulas = sorted(map(parse_formula, self._rows), key=lambda formula: (formula.mass, formula.atoms))
        self._texts = [str(formula) for formula in formulas]
        self._masses = np.array([formula.mass for formula in formulas])
        self._symbols = sorted({symbol for formula in formulas for symbol, _ in formula.atoms})
        self._counts = np.array([self._vector(formula) for formula in formulas], np.float32)
        self._read: dict[str, list[Candidate]] = {}

    def training_set(self, structure: Structure, least: int, most: int) -> list[Structure]:
        """Return up to `most` isomers of a structure, filled up to `least` from the nearest formulas.

        The compound itself is never among them.
        """
        chosen: list[Structure] = []
        for text in self._nearest_formulas(structure.formula):
            room = (most if text == str(structure.formula) else least) - len(chosen)
            if room <= 0:
                break
            others = [candidate.structure for candidate in self._with_formula(text)]
            # Each compound draws its own sample, by structure alone.
            others.sort(key=lambda other: stable_hash(other.block + structure.block))
            chosen += [other for other in others if not other.is_same_compound(structure)][:room]
        return chosen

    def _vector(self, formula: Formula) -> list[float]:
        counts = dict(formula.atoms)
        return [
            counts.get(symbol, 0) * (_HYDROGEN_DISTANCE if symbol == "H" else 1) for symbol in self._symbols
        ]

    def _nearest_formulas(self, formula: Formula) -> Iterator[str]:
        first, last = np.searchsorted(self._masses, [formula.mass - _MASS_REACH, formula.mass + _MASS_REACH])
        distances = np.abs(self._counts[first:last] - np.array(self._vector(formula), np.float32)).sum(axis=1)
        order = np.lexsort((np.abs(self._masses[first:last] - formula.mass), distances))
        return (self._texts[first + index] for index in order)

    def _with_formula(self, text: str) -> list[Candidate]:
        if text not in self._read:
            rows = self._rows[text]
            sample = rows[:: 1 + len(rows) // _ROWS_PER_FORMULA]
            found = (candidate for which, row in sample for candidate in self._databases[which].take([row]))
            self._read[text] = merge_duplicates(found)
        return self._read[text]


@dataclass(frozen=True)
class CandidateRule:
    """How the structures are drawn that MP-IOKR learns to rank below a training compound.

    The rules of `--training-candidates` are:
    - `isomers`: up to 64 isomers, filled up to 32 from the nearest formulas.
    - `isomers:N`: N structures, isomers first and then the nearest formulas.
    - `all`: all isomers, filled up to 128 from the nearest formulas.
    - `random:N`, `similar:N`: N of those of `all`, at random or the most similar by Tanimoto. Similar ones
      rank worse, because the difference to a close relative leaves out what the two share.
    - `none`: no structures, which gives IOKR.
    """

    kind: str = "isomers"
    size: int | None = None

    @classmethod
    def parse(cls, text: str) -> "CandidateRule":
        """Return the rule for a text such as "isomers" or "random:16", or raise `MklSopError`."""
        match = re.fullmatch(
            r"(isomers|all|none)|(isomers|random|similar):([1-9][0-9]{0,3})", str(text).strip().lower()
        )
        if not match:
            known = "isomers, all, none, isomers:N, random:N or similar:N"
            raise MklSopError(f"the training candidates must be {known}, not {quoted(str(text))}")
        return cls(match[1]) if match[1] else cls(match[2], int(match[3]))

    @property
    def size_limits(self) -> tuple[int, int | None]:
        """The size up to which a set is filled, and the largest size, which is `None` if unlimited."""
        limits = {"isomers": (_DEFAULT_LEAST, _DEFAULT_MOST), "all": (_POOL, None), "none": (0, 0)}
        return (self.size, self.size) if self.size else limits[self.kind]

    def draw(self, index: FormulaIndex, structure: Structure) -> list[Structure]:
        """Return a compound's training candidates. The same compound and databases give the same ones."""
        if self.kind == "isomers":
            return index.training_set(structure, self.size or _DEFAULT_LEAST, self.size or _DEFAULT_MOST)
        pool = (
            []
            if self.kind == "none"
            else index.training_set(structure, max(_POOL, self.size or 0), sys.maxsize)
        )
        if self.kind == "random":
            pool.sort(key=lambda other: stable_hash(structure.block + other.block))
        elif self.kind == "similar" and pool:
            likeness = tanimoto(structure.fingerprint, [other.fingerprint for other in pool])
            pool = [pool[place] for place in np.argsort(-likeness, kind="stable")]
        return pool[: self.size]

    def __str__(self) -> str:
        return f"{self.kind}:{self.size}" if self.size else self.kind

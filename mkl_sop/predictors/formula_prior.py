"""How plausible a molecular formula is, judged by the formulas of known compounds."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from mkl_sop.chem.decomposition import ELEMENTS
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.valence import twice_unsaturation
from mkl_sop.databases.store import Database
from mkl_sop.io.catalogue import STARTER_DATABASE
from mkl_sop.kernels.formulas import element_keys
from mkl_sop.kernels.vectors import key_of, look_up
from mkl_sop.support.arrays import Floats, Integers

_BINS = 32


@dataclass(frozen=True, eq=False)
class FormulaPrior:
    keys: Integers
    """The sorted `formula_keys` of the known formulas."""
    log_frequencies: Floats
    """Traits × bins, against each trait's commonest bin."""

    @classmethod
    def of(cls, known: Iterable[str]) -> "FormulaPrior":
        counts, keys = _read_formulas(set(known))
        counts = counts[np.unique(count_keys(counts), return_index=True)[1]]
        seen = np.array([np.bincount(column, minlength=_BINS) for column in _traits(counts).T]) + 0.5
        return cls(np.sort(keys), np.log(seen / seen.max(axis=1, keepdims=True)))

    def log_odds(self, counts: Integers) -> Floats:
        """For rows of `ELEMENTS`, against the commonest composition, with each trait taken by itself."""
        traits = _traits(counts)
        return np.asarray(self.log_frequencies[np.arange(traits.shape[1]), traits].sum(axis=1))

    def knows(self, keys: Integers) -> np.ndarray:
        return look_up(self.keys, keys)[1]


@cache
def starter_formula_prior() -> FormulaPrior:
    """The prior that training gives a new model, which then stores it."""
    return FormulaPrior.of(Database(STARTER_DATABASE, FingerprintDefinition()).formulas())


def as_counts(formulas: Iterable[Formula]) -> Integers:
    """A row of `ELEMENTS` for each. Other elements are passed over."""
    rows = [
        [atoms.get(symbol, 0) for symbol in ELEMENTS]
        for atoms in (dict(formula.atoms) for formula in formulas)
    ]
    return np.array(rows, np.int64).reshape(-1, len(ELEMENTS))


def count_keys(counts: Integers) -> Integers:
    """A 64-bit key for each row of `ELEMENTS`."""
    return np.asarray(counts @ element_keys(ELEMENTS))


def formula_keys(formulas: Iterable[Formula]) -> Integers:
    """The same keys, for any elements."""
    sums = [sum(count * key_of(symbol) for symbol, count in formula.atoms) % 2**64 for formula in formulas]
    return np.array(sums, np.uint64).view(np.int64)


def _read_formulas(texts: Collection[str]) -> tuple[Integers, Integers]:
    """`as_counts` and `formula_keys` of many formulas, which have few distinct terms, such as C12."""
    terms = re.findall(r"[A-Z][a-z]?[0-9]*|;", ";" + ";".join(texts))
    place_of = {term: place for place, term in enumerate(dict.fromkeys(terms))}
    parts = [Formula() if term == ";" else parse_formula(term) for term in place_of]
    places = np.fromiter(map(place_of.__getitem__, terms), np.int64, len(terms))
    starts = np.flatnonzero(places == 0)
    return np.add.reduceat(as_counts(parts)[places], starts), np.add.reduceat(
        formula_keys(parts)[places], starts
    )


def _traits(counts: Integers) -> Integers:
    """Nitrogen, oxygen and unsaturation for each carbon, in tenths, and the counts of rarer elements."""
    amounts = np.column_stack([counts[:, 2:4], twice_unsaturation(counts, ELEMENTS) / 2])
    per_carbon = amounts / np.maximum(counts[:, :1], 1)
    return np.hstack([np.ceil(10 * per_carbon), counts[:, 4:]]).clip(0, _BINS - 1).astype(np.int64)

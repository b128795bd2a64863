"""How plausible a molecular formula is, judged by the formulas of known compounds.

Two things count: how common the composition is, and how many known formulas are its relatives, which differ
from it by a common unit such as CH2, O or a hexose. A model stores its prior and the known formulas, so it
judges formulas alike whichever database is searched.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import ClassVar

import numpy as np

from mkl_sop.chem.decomposition import ELEMENTS
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.databases.store import Database
from mkl_sop.io.catalogue import STARTER_DATABASE
from mkl_sop.kernels.formulas import element_keys
from mkl_sop.kernels.vectors import key_of, look_up
from mkl_sop.predictors.compositions import check_shapes, fit_mixture, log_probabilities
from mkl_sop.support.arrays import Floats, Integers

# Related compounds differ by these, so a real formula has known ones around it even if it is new.
_COMMON_DIFFERENCES = (
    *("C", "O", "O2", "H2", "NH", "CH2", "C2H4", "C2H2"),
    *("H2O", "CO", "CO2", "CH2O", "C2H2O", "C6H10O5"),
)
_COMPOSITION_WEIGHT = 0.7
_ENDINGS = 2**20


@dataclass(frozen=True, eq=False)
class FormulaPrior(ABC):
    """A prior over molecular formulas, which are given to it as rows of counts of `ELEMENTS`.

    A model stores its fields as arrays.
    """

    keys: Integers
    """The sorted `formula_keys` of the known formulas."""

    heaviest: ClassVar[float] = 1500.0
    """The greatest mass to decompose, in Da. Above it, the bounds on C, N and O give absurd formulas."""
    goes_with_measurements: ClassVar[bool] = True
    """Whether the precursor's error and isotope pattern help to choose the formulas that are annotated."""

    @abstractmethod
    def composition(self, counts: Integers) -> Floats:
        """Return the log odds of each formula, by how common such a composition is."""

    @abstractmethod
    def most_plausible(self, counts: Integers, most: int) -> tuple[Integers, Floats]:
        """Return the counts of at most `most` formulas that are worth annotating, and their log odds."""

    def knows(self, keys: Integers) -> np.ndarray:
        """Return for each formula key whether it is that of a known formula."""
        # Most keys are unknown, and their last bits show that without a search.
        is_known: np.ndarray = self._has_ending.take(keys & (_ENDINGS - 1))
        doubtful = np.flatnonzero(is_known)
        is_known[doubtful] = look_up(self.keys, keys[doubtful])[1]
        return is_known

    @cached_property
    def _has_ending(self) -> np.ndarray:
        has_ending = np.zeros(_ENDINGS, bool)
        has_ending[self.keys & (_ENDINGS - 1)] = True
        return has_ending

    def relatives(self, keys: Integers) -> Floats:
        """Return for each formula key log(1 + the number of known formulas a common difference away)."""
        shifted = keys[:, None] + _difference_keys()
        return np.asarray(np.log1p(self.knows(shifted.ravel()).reshape(shifted.shape).sum(axis=1)))


@dataclass(frozen=True, eq=False)
class MixturePrior(FormulaPrior):
    """The compositions of known formulas as a mixture, whose arrays `fit_mixture` describes."""

    gaussians: Floats
    rare_elements: Floats

    @classmethod
    def of(cls, known: Iterable[str]) -> "MixturePrior":
        """Return the prior fitted to known formulas, given as text. Each distinct formula counts once."""
        counts, keys = _read_formulas(set(known))
        counts = counts[np.unique(count_keys(counts), return_index=True)[1]]
        return cls(np.sort(keys), *fit_mixture(counts))

    def __post_init__(self) -> None:
        check_shapes(self.gaussians, self.rare_elements)

    def composition(self, counts: Integers) -> Floats:
        """Return the log probability of each formula under the mixture."""
        return log_probabilities(counts, self.gaussians, self.rare_elements)

    def most_plausible(self, counts: Integers, most: int) -> tuple[Integers, Floats]:
        """Return the counts of the `most` formulas of the commonest composition, and their log odds.

        The log odds include the formulas' relatives, but the choice and the order do not.
        """
        compositions = self.composition(counts)
        leading = np.argsort(-compositions, kind="stable")[:most]
        relatives = self.relatives(count_keys(counts[leading]))
        return counts[leading], _COMPOSITION_WEIGHT * compositions[leading] + relatives


@cache
def starter_formula_prior() -> MixturePrior:
    """Return the prior fitted to the starter database's formulas, which training stores in a new model."""
    return MixturePrior.of(Database(STARTER_DATABASE, FingerprintDefinition()).formulas())


@cache
def _difference_keys() -> Integers:
    keys = formula_keys(map(parse_formula, _COMMON_DIFFERENCES))
    return np.concatenate([keys, -keys])


def as_counts(formulas: Iterable[Formula]) -> Integers:
    """Return formulas × counts of `ELEMENTS`. Other elements are ignored."""
    rows = [
        [atoms.get(symbol, 0) for symbol in ELEMENTS]
        for atoms in (dict(formula.atoms) for formula in formulas)
    ]
    return np.array(rows, np.int64).reshape(-1, len(ELEMENTS))


def count_keys(counts: Integers) -> Integers:
    """Return a 64-bit key for each row of counts of `ELEMENTS`."""
    return np.asarray(counts @ element_keys(ELEMENTS))


def formula_keys(formulas: Iterable[Formula]) -> Integers:
    """Return a 64-bit key for each formula, of any elements. It agrees with `count_keys`."""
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

"""Common ions and losses. They stand for the rearrangements that no cut explains."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl_sop.chem.cleavage import formula_codes
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats, Integers

ELEMENTS = ("C", "H", "N", "O", "P", "S", "F", "Cl", "Br", "I")
MOST_ENTRIES = 5000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The formulas of common fragment ions and neutral losses. Each is called an entry."""

    counts: Integers
    """Entries × `ELEMENTS`."""
    is_loss: np.ndarray

    def within(self, precursor: Integers, elements: tuple[str, ...]) -> Integers:
        """Return the indices of the entries that are subformulas of the precursor, in rising order."""
        most = _as_columns(precursor[None], elements)[0].astype(self.counts.dtype)
        return np.flatnonzero((self._by_element <= most[:, None]).all(axis=0))

    def entries_of(self, fragments: Fragments) -> Integers:
        """Return the entry of each fragment as an ion and as a loss, or −1, as fragments × 2."""
        codes = (
            formula_codes(counts, fragments.elements).tolist()
            for counts in (fragments.counts, fragments.precursor - fragments.counts)
        )
        pairs = zip(self._entry_by_code, codes, strict=True)
        return np.array([[entries.get(code, -1) for code in own] for entries, own in pairs], np.int32).T

    @cached_property
    def _by_element(self) -> Integers:
        return np.ascontiguousarray(self.counts.T)

    @cached_property
    def _entry_by_code(self) -> tuple[dict[int, int], dict[int, int]]:
        by_code: tuple[dict[int, int], dict[int, int]] = {}, {}
        for entry, code in enumerate(formula_codes(self.counts.astype(np.int64), ELEMENTS).tolist()):
            by_code[int(self.is_loss[entry])][code] = entry
        return by_code


def learn_vocabulary(spectra: Iterable[Fragments], least_compounds: int) -> tuple[Vocabulary, Floats]:
    """Return the commonest ions and losses of the spectra, and how many spectra have each.

    An entry must occur in `least_compounds` of the spectra, so a compound's spectra should be merged first.
    """
    seen: Counter[tuple[int, ...]] = Counter()
    for spectrum in spectra:
        for is_loss, counts in enumerate((spectrum.counts, spectrum.precursor - spectrum.counts)):
            columns = _as_columns(counts, spectrum.elements)
            seen.update(
                (is_loss, *row) for row in columns[columns.sum(axis=1) == counts.sum(axis=1)].tolist()
            )
    common = sorted((-count, entry) for entry, count in seen.items() if count >= least_compounds)[
        :MOST_ENTRIES
    ]
    entries = np.array([entry for _, entry in common], np.int16).reshape(-1, 1 + len(ELEMENTS))
    return Vocabulary(entries[:, 1:], entries[:, 0] > 0), np.array([-count for count, _ in common], float)


def _as_columns(counts: Integers, elements: tuple[str, ...]) -> Integers:
    """Return the counts with a column for each of `ELEMENTS`. Other elements are dropped."""
    padded = np.column_stack([counts, np.zeros(len(counts), counts.dtype)])
    return padded[:, [elements.index(symbol) if symbol in elements else -1 for symbol in ELEMENTS]]

"""A spectrum's nearest references of another mass.

A peak may match at its own m/z, or shifted by the difference between the precursors. Another adduct of the
same compound counts as an analogue too.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.mass_shifts import formula_of_shift
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.references import Reference
from mkl_sop.spectra.peaks import Peaks

MOST_ANALOGUES = 5
LEAST_SIMILARITY, LEAST_PEAKS = 0.4, 4
# The least and the greatest difference between the precursors' m/z.
_LEAST_SHIFT, MOST_SHIFT = 0.5, 200.0
# In each library, only this many references are compared exactly: those with the highest upper bounds.
_COMPARED = 100


@dataclass(frozen=True)
class Analogue:
    """A reference of another precursor mass whose spectrum resembles the feature's."""

    reference: Reference
    similarity: float
    peaks: int
    """How many peaks match, shifted or not."""
    mass_shift: float
    """The feature's precursor m/z less the reference's."""
    shift_formula: str
    """The simplest change of formula that fits the shift, such as +CH2O, or empty if none does."""


def find_analogues(
    indices: Iterable[ReferenceIndex], peaks: Peaks, precursor_mz: float, signs: Collection[int], ppm: float
) -> list[Analogue]:
    """Return the most similar reference of each of the best `MOST_ANALOGUES` compounds, best first.

    `peaks` must be `weighted`. `signs` are the feature's possible polarities, and `ppm` is the precursor's
    tolerance, within which the shift's formula must fit.
    """
    if len(peaks) < LEAST_PEAKS:
        return []
    found = [match for index in indices for match in _similar(index, peaks, precursor_mz, signs)]
    best: dict[str, tuple[Reference, float, int]] = {}
    for match in sorted(found, key=lambda match: (-match[1], match[0].id)):
        best.setdefault(match[0].compound, match)
    analogues = []
    for reference, similarity, count in list(best.values())[:MOST_ANALOGUES]:
        shift, start = precursor_mz - reference.precursor_mz, reference.formula
        formula = formula_of_shift(shift, precursor_mz * ppm * 1e-6, parse_formula(start) if start else None)
        analogues.append(Analogue(reference, round(similarity, 4), count, round(shift, 4), formula))
    return analogues


def _similar(
    index: ReferenceIndex, peaks: Peaks, precursor_mz: float, signs: Collection[int]
) -> list[tuple[Reference, float, int]]:
    bounds = index.shifted_bounds(peaks, precursor_mz)
    rows = np.flatnonzero(bounds >= LEAST_SIMILARITY)
    distances = np.abs(precursor_mz - index.precursors[rows])
    rows = rows[
        (distances > _LEAST_SHIFT) & (distances <= MOST_SHIFT) & np.isin(index.signs[rows], [0, *signs])
    ]
    similar = {}
    for row in rows[np.argsort(-bounds[rows], kind="stable")[:_COMPARED]].tolist():
        similarity, count = index.compare(peaks, row, precursor_mz - index.precursors[row])
        if similarity >= LEAST_SIMILARITY and count >= LEAST_PEAKS:
            similar[row] = similarity, count
    references = index.references(np.array(list(similar), int))
    return [(reference, *scores) for reference, scores in zip(references, similar.values(), strict=True)]

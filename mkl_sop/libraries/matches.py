"""A spectrum's matches among the references of its precursor."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.structures import Structure
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.references import Reference
from mkl_sop.spectra.peaks import Peaks

# A precursor that no structure corrects may be rounded, or measured badly.
_STATED_PRECURSOR_DA = 0.01


@dataclass(frozen=True)
class LibraryMatch:
    reference: Reference
    similarity: float
    peaks: int
    """How many match."""
    spectrum: Peaks = field(compare=False)
    """The reference's."""
    rt_error: float | None = None
    """For a standard: the feature's time less its own, in seconds."""
    is_in_time: bool | None = None
    """`None` unless it is a standard, and both times are known."""


def find_matches(index: ReferenceIndex, peaks: Peaks, precursor_mz: float, ppm: float) -> list[LibraryMatch]:
    """A match for every reference within the tolerance, however unlike. `peaks` are `weighted`."""
    tolerance = precursor_mz * ppm * 1e-6
    reach = max(tolerance, _STATED_PRECURSOR_DA)
    rows = index.window(precursor_mz - reach, precursor_mz + reach)
    matches = []
    for row, reference in zip(rows.tolist(), index.references(rows), strict=True):
        if not reference.smiles or abs(reference.precursor_mz - precursor_mz) <= tolerance:
            similarity, count = index.compare(peaks, row)
            matches.append(LibraryMatch(reference, round(similarity, 4), count, index.spectrum(row)))
    return matches


def best_of_each(matches: Iterable[LibraryMatch]) -> tuple[LibraryMatch, ...]:
    """The best match for each compound, ion and kind of reference, best first. A standard wins a tie."""
    best: dict[tuple[object, ...], LibraryMatch] = {}
    for match in sorted(
        matches, key=lambda match: (-match.similarity, not match.is_in_time, match.reference.id)
    ):
        reference = match.reference
        best.setdefault(
            (reference.compound, reference.adduct, reference.is_predicted, match.is_in_time), match
        )
    return tuple(best.values())


def matches_of(structure: Structure, adduct: Adduct, matches: Sequence[LibraryMatch]) -> list[LibraryMatch]:
    """Those with a measured reference of this structure and ion."""
    return [
        match
        for match in matches
        if match.reference.is_of(structure)
        and match.reference.adduct == str(adduct)
        and not match.reference.is_predicted
    ]


def elutes_in_time(own: Iterable[LibraryMatch]) -> bool | None:
    """Whether any standard among one compound's matches elutes with the feature. `None` if none can tell."""
    verdicts = [match.is_in_time for match in own if match.is_in_time is not None]
    return any(verdicts) if verdicts else None

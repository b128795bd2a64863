"""A spectrum's matches among the references of its precursor."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.structures import Structure
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.references import Reference
from mkl_sop.spectra.peaks import Peaks

# The least tolerance for a reference without a structure, whose precursor may be rounded or badly measured.
_STATED_PRECURSOR_DA = 0.01


@dataclass(frozen=True)
class LibraryMatch:
    """A reference at a feature's precursor, with the entropy similarity of their spectra, from 0 to 1."""

    reference: Reference
    similarity: float
    peaks: int
    """How many peaks match."""
    spectrum: Peaks = field(compare=False)
    """The reference's peaks."""
    rt_error: float | None = None
    """For a standard: the feature's time less its own, in seconds."""
    is_in_time: bool | None = None
    """Whether a standard elutes within the window. `None` for other references, or if a time is unknown."""


def find_matches(index: ReferenceIndex, peaks: Peaks, precursor_mz: float, ppm: float) -> list[LibraryMatch]:
    """Return a match for every reference within `ppm` of the precursor, however low its similarity.

    `peaks` must be `weighted`.
    """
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
    """Return the best match for each compound, ion and kind of reference, best first.

    A standard that elutes within the window wins a tie.
    """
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
    """Return the matches whose reference is a measured spectrum of this structure and adduct.

    Predicted spectra and references without a structure are left out, so they change no score.
    """
    return [
        match
        for match in matches
        if match.reference.is_of(structure)
        and match.reference.adduct == str(adduct)
        and not match.reference.is_predicted
    ]


def elutes_in_time(own: Iterable[LibraryMatch]) -> bool | None:
    """Return whether any standard among one compound's matches elutes with the feature.

    The result is `None` if no match is a standard that could be compared by time.
    """
    verdicts = [match.is_in_time for match in own if match.is_in_time is not None]
    return any(verdicts) if verdicts else None

"""Comparing a query with spectral libraries and standards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from mkl_sop.libraries.analogues import Analogue, find_analogues
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.matches import LibraryMatch, best_of_each, find_matches
from mkl_sop.libraries.opening import SpectralLibrary
from mkl_sop.libraries.references import Reference
from mkl_sop.libraries.similarity import weighted
from mkl_sop.search.query import Query


def with_matches(
    query: Query,
    libraries: Sequence[SpectralLibrary],
    rt_window: float,
    is_allowed: Callable[[Reference], bool] = lambda _: True,
) -> Query:
    """Return the query with the best library match of each compound and ion at its precursor.

    A match with a standard also says whether the two elute within `rt_window` seconds of each other.
    """
    matches: list[LibraryMatch] = []
    for library in libraries:
        found = [match for match in matches_in(library.index, query) if is_allowed(match.reference)]
        matches += (
            _timed(found, query.retention_time, rt_window, library.time_factor)
            if library.holds_standards
            else found
        )
    single = query.singly_charged and with_matches(query.singly_charged, libraries, rt_window, is_allowed)
    return replace(query, matches=best_of_each(matches), singly_charged=single)


def matches_in(index: ReferenceIndex, query: Query) -> list[LibraryMatch]:
    """Return the query's matches with all references whose precursor, polarity and adduct may be its own."""
    signs, adducts = {ion.adduct.sign for ion in query.ions}, {str(ion.adduct) for ion in query.ions}
    return [
        match
        for match in find_matches(index, weighted(query.peaks), query.precursor_mz, query.ppm)
        if match.reference.sign in (0, *signs)
        and (not query.adduct_is_known or match.reference.adduct in ("", *adducts))
    ]


def analogues_of(query: Query, libraries: Sequence[SpectralLibrary]) -> list[Analogue]:
    """Return the libraries' compounds of another mass whose spectra are most like the query's."""
    indices, signs = [library.index for library in libraries], {ion.adduct.sign for ion in query.ions}
    return find_analogues(indices, weighted(query.peaks), query.precursor_mz, signs, query.ppm)


def _timed(
    matches: Iterable[LibraryMatch], time: float | None, window: float, factor: float
) -> Iterator[LibraryMatch]:
    for match in matches:
        if time is None or match.reference.retention_time is None:
            yield match
        else:
            error = round(time - factor * match.reference.retention_time, 3)
            yield replace(match, rt_error=error, is_in_time=abs(error) <= window)

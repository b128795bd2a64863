"""A query's candidates from all sources together."""

from collections.abc import Sequence

from mkl_sop.databases.candidates import merge_duplicates
from mkl_sop.search.ions import match_listed
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import CandidateSource, Found


def retrieve(query: Query, sources: Sequence[CandidateSource], settings: SearchSettings) -> Found:
    """Ask each source, merge their duplicates, and keep what a stated formula and `--elements` allow."""
    answers = [source.find(query, settings) for source in sources]
    candidates = [ion for found in answers for ion in found.candidates]
    if sum(bool(found.candidates) for found in answers) > 1:
        merged = merge_duplicates(*([ion.candidate for ion in found.candidates] for found in answers))
        candidates = match_listed(merged, query.ions, query.precursor_mz, query.ppm)
    why_empty = ", and ".join(dict.fromkeys(found.why_empty for found in answers if found.why_empty))
    allowed = [ion for ion in candidates if query.allows_elements(ion.candidate.structure.formula)]
    admitted = [ion for ion in allowed if query.allows_formula_of(ion.candidate.structure)]
    if candidates and not allowed:
        why_empty = "every candidate has other elements than --elements allows"
    elif allowed and not admitted:
        why_empty = f"no candidate has the stated formula {query.formula}"
    return Found(
        admitted,
        why_empty,
        [rejection for found in answers for rejection in found.rejections],
        [warning for found in answers for warning in found.warnings],
        [notice for found in answers for notice in found.notices],
    )

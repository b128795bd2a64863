"""A query's candidates from all sources together."""

from collections.abc import Sequence

from mkl_sop.databases.candidates import merge_duplicates
from mkl_sop.search.ions import match_listed
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import CandidateSource, Found, ListSource
from mkl_sop.search.warnings import FeatureWarning, WarningKind


def retrieve(query: Query, sources: Sequence[CandidateSource], settings: SearchSettings) -> Found:
    """Ask each source, merge their duplicates, and keep the candidates of a stated formula."""
    answers = [source.find(query, settings) for source in sources]
    candidates = [ion for found in answers for ion in found.candidates]
    if sum(bool(found.candidates) for found in answers) > 1:
        merged = merge_duplicates(ion.candidate for ion in candidates)
        candidates = match_listed(merged, query.ions, query.precursor_mz, settings.ppm)
    admitted = [ion for ion in candidates if query.admits(ion.candidate.structure)]
    warnings = [warning for found in answers for warning in found.warnings]
    why_empty = ", and ".join(found.why_empty for found in answers)
    if candidates and not admitted:
        why_empty = f"no candidate has the stated formula {query.formula} (--ignore-formula lifts this limit)"
    elif len(admitted) < len(candidates) and any(isinstance(source, ListSource) for source in sources):
        text = f"only the stated formula {query.formula} is ranked (--ignore-formula ranks all)"
        warnings.append(FeatureWarning(WarningKind.STATED_FORMULA, text))
    return Found(
        admitted,
        why_empty,
        [rejection for found in answers for rejection in found.rejections],
        warnings,
        [notice for found in answers for notice in found.notices],
    )

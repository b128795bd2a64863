"""Fitting the weight of a library match, on references from other laboratories than the query's."""

from collections.abc import Sequence

import numpy as np

from mkl_sop.learn.listwise import fit_listwise
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.library import LibraryRecord
from mkl_sop.libraries.matches import best_of_each, matches_of
from mkl_sop.libraries.references import of_record
from mkl_sop.ranking.scoring import TermTable
from mkl_sop.ranking.terms import TERMS, Weights, library_evidence
from mkl_sop.search.library_search import matches_in
from mkl_sop.training.queries import LabelledQuery

_LEAST_QUERIES = 50


def index_of(records: Sequence[LibraryRecord]) -> ReferenceIndex | None:
    """Return an index of the records whose laboratory is known, or `None` unless there are several labs."""
    known = [record for record in records if record.contributor and len(record.measurement.peaks)]
    has_several = len({record.contributor for record in known}) > 1
    return ReferenceIndex.of(list(map(of_record, known))) if has_several else None


def fit_library_weight(
    queries: Sequence[LabelledQuery], tables: Sequence[TermTable], weights: Weights, index: ReferenceIndex
) -> Weights:
    """Return the fitted weight of the term `library`, by name. The score's other `weights` stay fixed.

    The result is empty if too few answers have a reference, or too few lack one. The queries whose answer has
    a reference count as much together as the others, as if a user's library held half of the answers.
    """
    lists, counts, is_held = [], [], []
    for labelled, table in zip(queries, tables, strict=True):
        if labelled.contributor:
            found = matches_in(index, labelled.query)
            matches = best_of_each(
                match for match in found if match.reference.contributor != labelled.contributor
            )
            own = [
                matches_of(ion.candidate.structure, ion.ion.adduct, matches) for ion in labelled.candidates
            ]
            values = [library_evidence(some) if some else 0.0 for some in own]
            lists.append(np.column_stack([table.scores(weights), values]))
            counts.append(labelled.count)
            is_held.append(bool(own[0]))
    held, lacked = sum(is_held), len(is_held) - sum(is_held)
    if min(held, lacked) < _LEAST_QUERIES:
        return {}
    counts = [count * (lacked / held if has else 1) for count, has in zip(counts, is_held, strict=True)]
    (default,) = (term.default_weight for term in TERMS if term.name == "library")
    prior, spread = np.array([1, default]), np.array([0, default])
    fitted, _ = fit_listwise(lists, [0] * len(lists), prior, spread, counts=counts, lowest=0)
    return {"library": round(float(fitted[1]), 3)}

"""Fitting the weight of a library match, on references from other laboratories than the query's."""

from collections.abc import Sequence

import numpy as np

from mkl_sop.learn.listwise import fit_listwise
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.library import Record
from mkl_sop.libraries.matches import best_of_each, matches_of
from mkl_sop.libraries.references import of_record
from mkl_sop.ranking.scoring import TermTable
from mkl_sop.ranking.terms import TERMS, Weights, library_evidence
from mkl_sop.search.library_search import matches_in
from mkl_sop.training.queries import LabelledQuery

_LEAST_MATCHED_QUERIES = 50


def index_of(records: Sequence[Record]) -> ReferenceIndex | None:
    """The records of known laboratories as references, if there are several laboratories."""
    known = [record for record in records if record.contributor and len(record.measurement.peaks)]
    has_several = len({record.contributor for record in known}) > 1
    return ReferenceIndex.of(list(map(of_record, known))) if has_several else None


def fit_library_weight(
    queries: Sequence[LabelledQuery], tables: Sequence[TermTable], weights: Weights, index: ReferenceIndex
) -> Weights:
    """The weight by name, or none if too few answers have a reference. The other `weights` stay.

    A query whose answer has a reference counts half as it is, and half as if the library lacked it.
    """
    lists, counts, matched = [], [], 0
    for labelled, table in zip(queries, tables, strict=True):
        if labelled.contributor:
            found = matches_in(index, labelled.query)
            matches = best_of_each(
                match for match in found if match.reference.contributor != labelled.contributor
            )
            own = [
                matches_of(ion.candidate.structure, ion.ion.adduct, matches) for ion in labelled.candidates
            ]
            values = np.array([library_evidence(some) if some else 0.0 for some in own])
            is_answer = [
                ion.candidate.structure.is_same_compound(labelled.answer) for ion in labelled.candidates
            ]
            cases = [values, np.where(is_answer, 0, values)] if own[0] else [values]
            lists += [np.column_stack([table.scores(weights), case]) for case in cases]
            counts += [labelled.count / len(cases)] * len(cases)
            matched += bool(own[0])
    if matched < _LEAST_MATCHED_QUERIES:
        return {}
    (default,) = (term.default_weight for term in TERMS if term.name == "library")
    prior, spread = np.array([1, default]), np.array([0, default])
    fitted, _ = fit_listwise(lists, [0] * len(lists), prior, spread, counts=counts, lowest=0)
    return {"library": round(float(fitted[1]), 3)}

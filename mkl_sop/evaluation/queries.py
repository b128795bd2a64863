"""A benchmark's queries with their candidates: from a folder, from databases, or from MassSpecGym's lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.candidates import (
    Candidate,
    Rejection,
    listed_candidates,
    merge_duplicates,
    to_candidate,
)
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.identification.search import Search
from mkl_sop.io.sources import Source
from mkl_sop.io.structure_tables import StructureRow, filled_cells, find_structure_table, structure_columns
from mkl_sop.io.structures import keyed_lists
from mkl_sop.libraries.library import Record
from mkl_sop.search.ions import match_listed, search_by_mass
from mkl_sop.search.query import Query, first_known
from mkl_sop.spectra.cleaning import NO_PEAKS
from mkl_sop.spectra.spectrum import Feature, polarity_of
from mkl_sop.support.errors import InputError, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import map_tasks
from mkl_sop.training.validation import LabelledQuery, library_query


@dataclass(frozen=True, eq=False)
class BenchmarkQuery:
    """A labelled query, with what its row of ranks.tsv says about it."""

    labelled: LabelledQuery
    id: str
    polarity: str
    adduct: str
    reason: str = ""


def read_solutions(path: Path, definition: FingerprintDefinition) -> dict[str, Structure]:
    table = find_structure_table(Source(path))
    if table is None or (id_column := table.column(["featureid"])) is None:
        raise InputError(path, "needs the columns feature_id and smiles")
    solutions, columns = {}, structure_columns(table)
    for row in table.rows:
        feature_id = row.cell(id_column)
        listed = StructureRow(
            str(path), row.line, feature_id, "", tuple(filled_cells(row, columns)), row.problem
        )
        outcome = to_candidate(listed, definition, drop_isotopes=True)
        if isinstance(outcome, Rejection):
            raise InputError(path, outcome.reason, row.line)
        if feature_id in solutions:
            raise InputError(path, f"the feature {quoted(feature_id)} has a second solution", row.line)
        solutions[feature_id] = outcome.structure
    return solutions


def pair_with_solutions(
    features: Iterable[Feature], solutions: dict[str, Structure], path: Path
) -> list[tuple[Feature, Structure]]:
    """Pair each feature with its solution.

    Leaving out either side of a mismatch would change the figures unnoticed, so it is an error.
    """
    by_id = {feature.id: feature for feature in features}
    if unsolved := by_id.keys() - solutions.keys():
        raise InputError(path, f"has no solution for the feature {quoted(min(unsolved))}")
    if unmeasured := solutions.keys() - by_id.keys():
        raise InputError(path, f"the feature {quoted(min(unmeasured))} has no spectrum")
    return [(feature, solutions[feature_id]) for feature_id, feature in by_id.items()]


def queries_from_features(
    solved: Sequence[tuple[Feature, Structure]], search: Search, monitor: Monitor, jobs: int | None
) -> list[BenchmarkQuery]:
    """Find each feature's candidates as `identify` does, which never sees the solution."""
    queries = map_tasks(partial(_from_feature, search), solved, jobs)
    return list(monitor.track(queries, "Finding candidates", len(solved)))


def _from_feature(search: Search, solved: tuple[Feature, Structure]) -> BenchmarkQuery:
    feature, answer = solved
    result = search.find(feature)
    query = replace(result.query, precursor_is_measured=False) if result.query else Query(0.0, NO_PEAKS, [])
    polarity = first_known(spectrum.polarity for spectrum in feature.spectra)
    adduct = first_known(spectrum.adduct for spectrum in feature.spectra)
    labelled = LabelledQuery(query, result.found.candidates, answer)
    return BenchmarkQuery(labelled, feature.id, polarity or "unknown", adduct or "unknown", result.reason)


def query_from_record(
    record: Record, source: DatabaseSet | dict[str, list[Candidate]], ppm: float, *, by_formula: bool
) -> BenchmarkQuery:
    """A library spectrum with its candidates from databases or keyed lists.

    `by_formula` keeps only isomers.
    """
    answer, adduct = record.structure, record.measurement.adduct
    query = library_query(record.measurement, answer)
    if isinstance(source, DatabaseSet):
        candidates = search_by_mass(source, query.ions, query.precursor_mz, ppm)
    else:
        candidates = match_listed(source[answer.tautomer_key], query.ions, query.precursor_mz, ppm)
    if by_formula:
        query = replace(query, formula=answer.formula)
        candidates = [ion for ion in candidates if ion.candidate.structure.formula == answer.formula]
    return BenchmarkQuery(
        LabelledQuery(query, candidates, answer), record.id, polarity_of(adduct.sign), str(adduct)
    )


def read_keyed_lists(
    path: Path,
    queries: Sequence[Record],
    definition: FingerprintDefinition,
    monitor: Monitor,
    jobs: int | None,
) -> dict[str, list[Candidate]]:
    """The lists of these queries, by the answer's tautomer key. The key only selects the list."""
    wanted = {record.structure.tautomer_key for record in queries}
    lists: dict[str, list[Candidate]] = {}
    rejections = []
    found = map_tasks(partial(_read_list, wanted, definition), keyed_lists(Source(path)), jobs)
    for key, candidates, rejected in filter(None, monitor.track(found, "Reading candidate lists")):
        lists[key] = merge_duplicates([*lists[key], *candidates]) if key in lists else candidates
        rejections += rejected
    report_rejections(rejections, monitor)
    if unlisted := next((record for record in queries if record.structure.tautomer_key not in lists), None):
        raise InputError(
            path, f"has no list for {quoted(unlisted.structure.smiles)}, of spectrum {unlisted.id}"
        )
    return lists


def _read_list(
    wanted: set[str], definition: FingerprintDefinition, keyed: tuple[StructureRow, list[StructureRow]]
) -> tuple[str, list[Candidate], list[Rejection]] | None:
    answer = to_candidate(keyed[0], definition, drop_isotopes=True)
    if isinstance(answer, Rejection) or answer.structure.tautomer_key not in wanted:
        return None
    return answer.structure.tautomer_key, *listed_candidates(keyed[1], definition)

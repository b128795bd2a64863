"""A benchmark's queries with their candidates: from a folder, from databases, or from MassSpecGym's lists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.candidates import (
    Candidate,
    Rejection,
    listed_candidates,
    merge_duplicates,
    to_candidate,
)
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.evaluation.folders import BenchmarkFolder, Solution
from mkl_sop.io.sources import Source
from mkl_sop.io.structures.formats import keyed_lists
from mkl_sop.io.structures.tables import StructureRow
from mkl_sop.libraries.compounds import contributor_of
from mkl_sop.libraries.library import LibraryRecord
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.ions import match_listed, search_by_mass
from mkl_sop.search.query import Query, first_known
from mkl_sop.search.retrieval import Search
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.cleaning import CleanSpectrum
from mkl_sop.spectra.spectrum import Feature, polarity_of
from mkl_sop.support.errors import InputError, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import map_tasks
from mkl_sop.training.queries import LabelledQuery, library_query


@dataclass(frozen=True, eq=False)
class BenchmarkQuery:
    """A labelled query, with what its row of ranks.tsv says about it."""

    labelled: LabelledQuery
    id: str
    polarity: str
    adduct: str
    """The true adduct, whether or not the query knows it."""
    reason: str = ""
    benchmark: str = ""
    """The name of its folder."""


def queries_from_folder(
    folder: BenchmarkFolder, search: Search, monitor: Monitor, jobs: int | None, *, known_adduct: bool
) -> list[BenchmarkQuery]:
    """Find each feature's candidates as `identify` does, which never sees the solution."""
    if known_adduct:
        for feature, solution in folder.solved:
            for block in feature.blocks if solution.adduct else ():
                block.spectrum.adduct, block.adduct_is_a_hint = str(solution.adduct), False
    # Candidates from a database take longer to send between processes than to find.
    queries = map_tasks(
        partial(_from_feature, search, folder.name), folder.solved, 1 if search.is_quick else jobs
    )
    return list(monitor.track(queries, f"Finding candidates for {folder.name}", len(folder.solved)))


def _from_feature(search: Search, benchmark: str, solved: tuple[Feature, Solution]) -> BenchmarkQuery:
    feature, solution = solved
    result = FeatureResult(feature, *search.find(feature))
    query = result.query or Query(0.0, search.settings.ppm, CleanSpectrum(), [])
    if not solution.has_measured_precursor:
        single = query.singly_charged and replace(query.singly_charged, precursor_is_measured=False)
        query = replace(query, precursor_is_measured=False, singly_charged=single)
    polarity = first_known(spectrum.polarity for spectrum in feature.spectra)
    adduct = solution.adduct or first_known(spectrum.adduct for spectrum in feature.spectra)
    labelled = LabelledQuery(
        query,
        result.found.candidates,
        solution.structure,
        contributor=contributor_of(feature.blocks[0].spectrum),
    )
    return BenchmarkQuery(
        labelled, feature.id, polarity or "unknown", str(adduct or "unknown"), result.reason, benchmark
    )


def query_from_record(
    record: LibraryRecord,
    source: DatabaseSet | dict[str, list[Candidate]],
    settings: SearchSettings,
    *,
    by_formula: bool,
) -> BenchmarkQuery:
    """Return a library spectrum as a query, with its candidates from databases or MassSpecGym's lists.

    The query knows its adduct, and its precursor is calculated. `by_formula` keeps only the answer's isomers.
    """
    answer, adduct = record.structure, record.measurement.adduct
    query = library_query(record.measurement, answer, settings=settings)
    if isinstance(source, DatabaseSet):
        candidates = search_by_mass(source, query.ions, query.precursor_mz, query.ppm)
    else:
        candidates = match_listed(source[answer.tautomer_key], query.ions, query.precursor_mz, query.ppm)
    if by_formula:
        query = replace(query, formula=answer.formula)
        candidates = [ion for ion in candidates if ion.candidate.structure.formula == answer.formula]
    return BenchmarkQuery(
        LabelledQuery(query, candidates, answer, contributor=record.contributor),
        record.id,
        polarity_of(adduct.sign),
        str(adduct),
    )


def read_keyed_lists(
    path: Path,
    queries: Sequence[LibraryRecord],
    definition: FingerprintDefinition,
    monitor: Monitor,
    jobs: int | None,
) -> dict[str, list[Candidate]]:
    """Return these queries' candidate lists from MassSpecGym's JSON, by the answer's tautomer key.

    The file keys each list by its answer. That key only selects the list, and is not added to it.
    """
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

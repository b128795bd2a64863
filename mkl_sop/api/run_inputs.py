"""Opening the inputs of `identify`: the model, spectra, tables, libraries and databases."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from mkl_sop.api.run_options import RunOptions
from mkl_sop.api.study_tables import JoinedStudy
from mkl_sop.databases.candidates import Rejection
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.sets import DatabaseSet, open_databases
from mkl_sop.io.catalogue import STARTER_DATABASE, is_pubchem
from mkl_sop.io.provenance import HashedInputs, versions
from mkl_sop.io.spectra.inputs import as_items, read_features
from mkl_sop.io.tables.headers import Firmness
from mkl_sop.libraries.opening import SpectralLibrary
from mkl_sop.model.model import BUNDLED_MODEL, Model, read_model
from mkl_sop.ranking.ranker import ion_odds_of
from mkl_sop.ranking.ranking import likeliest_formulas
from mkl_sop.results.suspects import SuspectSearch
from mkl_sop.results.tables import compound_area_columns
from mkl_sop.search.retrieval import Search
from mkl_sop.search.sources import CandidateSource, DatabaseSource, ListSource
from mkl_sop.search.suspects import SuspectList, read_suspects
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.samples import Sample
from mkl_sop.study.time_units import Timed
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import Workers


@dataclass(frozen=True)
class RunInputs:
    """A run's inputs, read and ready to be ranked."""

    model: Model
    study: JoinedStudy
    """The features with their areas, and the samples."""
    features_with_spectra: int
    search: Search
    rejections: Sequence[Rejection]
    """The databases' rows that could not be used."""
    suspect_search: SuspectSearch | None
    description: dict[str, Any]
    """What run.json says about the inputs and the settings."""
    are_files: bool
    """Whether the spectra and the model are files, so that a later run can tell whether they are the same."""


class _TimedInputs(NamedTuple):
    study: JoinedStudy
    libraries: list[SpectralLibrary]
    suspects: SuspectList | None
    suspect_search: SuspectSearch | None


def open_inputs(options: RunOptions, workers: Workers, scratch: ExitStack, monitor: Monitor) -> RunInputs:
    """Hash and read every input, and return them. What is read stays on disk until `scratch` is closed."""
    hashed, settings = HashedInputs(), options.settings
    model = options.model if isinstance(options.model, Model) else read_model(options.model or BUNDLED_MODEL)
    lists = CandidateLists(options.candidates) if options.candidates else None
    spectra = hashed.of_spectra(as_items(options.spectra))
    count, features = read_features(spectra, options.spectrum_defaults, settings.rt_tolerance, monitor)
    with hashed.reading(options.tables_by_role):
        timed = _read_timed_inputs(options, features, model, scratch, monitor)
    paths = (
        [path for path in options.db if not is_pubchem(path)] if options.db or lists else [STARTER_DATABASE]
    )
    with hashed.reading({"database": paths, "candidate list": [lists.folder] if lists else []}):
        databases = open_databases(paths, model._definition, monitor, workers, options.knowledge.prior)
    options.knowledge.check_counts(databases, monitor)
    search = Search(
        ion_odds_of(model._rankers),
        _candidate_sources(options, model, lists, timed, databases),
        settings,
        options.spectrum_defaults.parsed_adducts,
        timed.libraries,
        timed.suspects,
    )
    return RunInputs(
        model,
        timed.study,
        count,
        search,
        databases.rejections,
        timed.suspect_search,
        _describe(options, model, hashed, databases, timed.study.samples),
        are_files=hashed.are_all_files and model._file is not None,
    )


def _read_timed_inputs(
    options: RunOptions, features: Iterable[Feature], model: Model, scratch: ExitStack, monitor: Monitor
) -> _TimedInputs:
    """Read the tables of areas, the libraries and the suspects, and bring all their times into one unit."""
    knowledge, suspects, suspect_search = options.knowledge, None, None
    libraries = knowledge.open_libraries(model._definition, monitor)
    # The standards are the first of the libraries.
    standards = zip(knowledge.standards, libraries, strict=False)
    timed = [Timed(str(path), library.index.timed_ions(), Firmness.USUAL) for path, library in standards]
    if knowledge.suspects:
        suspects, table = read_suspects(knowledge.suspects, model._definition, monitor, options.jobs)
        suspect_search = SuspectSearch(table)
        timed.append(Timed(str(knowledge.suspects), suspects.timed_ions(), table.time_firmness))
    study = options.study.join(features, timed, scratch, monitor)
    for place in range(len(knowledge.standards)):
        libraries[place] = replace(libraries[place], time_factor=study.time_factors[place])
    suspects = suspects and suspects.with_times_scaled(study.time_factors[-1])
    return _TimedInputs(study, libraries, suspects, suspect_search)


def _candidate_sources(
    options: RunOptions,
    model: Model,
    lists: CandidateLists | None,
    timed: _TimedInputs,
    databases: DatabaseSet,
) -> list[CandidateSource]:
    """Return the sources in the order in which they give a structure its name."""
    sources: list[CandidateSource] = [ListSource(lists, model._definition)] if lists else []
    sources += [timed.suspects] if timed.suspects else []
    standards = [library.structures for library in timed.libraries if library.holds_standards]
    others = [library.structures for library in timed.libraries if not library.holds_standards]
    # Databases that the user names go before the spectral libraries; the default starter goes after them.
    ordered = [*databases.databases, *others] if options.db else [*others, *databases.databases]
    if len(databases.databases) + options.asks_pubchem > 1:
        databases = databases.as_origins()
    if standards or ordered:
        sources.append(DatabaseSource(replace(databases, databases=[*standards, *ordered])))
    if options.asks_pubchem:
        # Imported only now, as the web client takes long to load.
        from mkl_sop.search.pubchem import PubChemSource

        formulas = partial(likeliest_formulas, model._rankers)
        sources.append(PubChemSource(formulas, model._definition, options.jobs))
    return sources


def _describe(
    options: RunOptions, model: Model, hashed: HashedInputs, databases: DatabaseSet, samples: list[Sample]
) -> dict[str, Any]:
    """Return what run.json says about the inputs and the settings."""
    given, knowledge = options.model, options.knowledge
    lists = [f"lists in {options.candidates.resolve().name}"] if options.candidates else []
    roles = ["spectra", "database", "candidate list", *options.tables_by_role]
    files = sorted(hashed.described, key=lambda file: roles.index(file["role"]))
    of_samples = list(map(asdict, samples))
    return {
        "version": version("mkl-sop"),
        "model": given.name if isinstance(given, Path) else "given in Python" if given else "bundled",
        "candidates": [*databases.names, *["PubChem"] * options.asks_pubchem, *lists],
        "settings": asdict(options.settings) | options.spectrum_defaults.described() | knowledge.described(),
        "optional_terms": knowledge.terms,
        "optional_tables": options.optional_tables,
        "versions": versions(),
        "inputs": files + ([model._file] if model._file else []),
        "fingerprint": model._definition.described(),
        "model_info": model.info,
        "samples": of_samples,
        "compound_areas": compound_area_columns(of_samples),
    }

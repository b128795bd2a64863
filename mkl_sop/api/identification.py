"""The work of `identify`, from paths to results in memory or in a folder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.metadata import version
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.api.lab_knowledge import LabKnowledge
from mkl_sop.api.study_tables import JoinedStudy, StudyTables
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.candidates import Rejection
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.sets import DatabaseSet, open_databases
from mkl_sop.identification.identifier import FeatureRows, Identifier
from mkl_sop.identification.search import Search
from mkl_sop.identification.stages import RANKING, Stages
from mkl_sop.io.catalogue import STARTER_DATABASE, is_pubchem
from mkl_sop.io.provenance import HashedInputs, versions
from mkl_sop.io.spectra.inputs import MetadataDefaults, as_items, read_features
from mkl_sop.io.tables.headers import Firmness
from mkl_sop.libraries.opening import SpectralLibrary
from mkl_sop.model.model import BUNDLED_MODEL, Model, read_model
from mkl_sop.ranking.ranker import ion_odds_of, with_optional_terms
from mkl_sop.ranking.ranking import likeliest_formulas
from mkl_sop.report.exports import export_files
from mkl_sop.report.folder import folder_writer
from mkl_sop.report.results import Results
from mkl_sop.results.columns import (
    COMPOUNDS,
    FAMILY_LINKS,
    QUANTITIES,
    REJECTED_STRUCTURES,
    SUSPECT_HITS,
    TABLES_BY_FEATURE,
)
from mkl_sop.results.files import (
    check_result_folder,
    files_within,
    identify_files,
)
from mkl_sop.results.suspects import SuspectSearch
from mkl_sop.results.tables import (
    FEATURES_PER_PART,
    ResultTables,
    Tally,
    compound_area_columns,
    compounds_frame,
    joined,
    quantities_table,
)
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import CandidateSource, DatabaseSource, ListSource
from mkl_sop.search.suspects import SuspectList, read_suspects
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.samples import Sample
from mkl_sop.study.time_units import Timed
from mkl_sop.support.cluster import open_workers
from mkl_sop.support.errors import MklSopError, plain_interrupts
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges
from mkl_sop.support.parallel import batches
from mkl_sop.support.task_store import UnfinishedRun, unfinished_run
from mkl_sop.support.text import one_line

# What must be the same for a run to be resumed.
_IDENTITY = ("version", "versions", "settings", "inputs", "candidates")
_FEATURES_EXPLAINED_IN_FULL = 50


@dataclass
class Identification:
    """One run. Call either `results` or `write`, once."""

    spectra: Any
    model: Model | Path | None
    db: Sequence[Path]
    candidates: Path | None
    metadata: MetadataDefaults
    settings: SearchSettings
    monitor: Monitor
    jobs: int | None
    scheduler: str | None = None
    knowledge: LabKnowledge = field(default_factory=LabKnowledge)
    study: StudyTables = field(default_factory=StudyTables)

    def __post_init__(self) -> None:
        check_ranges(jobs=self.jobs)
        if self.scheduler is not None and any(map(is_pubchem, self.db)):
            raise MklSopError("PubChem is asked from one process only, so it does not go with --scheduler")
        # A generator must not be used up here.
        given = self.spectra if isinstance(self.spectra, list | tuple) else [self.spectra]
        self._given = [Path(item) if isinstance(item, str | PathLike) else item for item in given]
        self.study = self.study.for_spectra(self._given)
        self._run: dict[str, Any] = {}
        self._rejections: dict[Rejection, None] = {}
        self._suspect_search: SuspectSearch | None = None

    @plain_interrupts()
    def results(self) -> Results:
        return self.results_of(list(self._parts(None, resume=False)))

    @plain_interrupts()
    def write(
        self,
        folder: Path,
        exports: Sequence[str],
        *,
        force: bool,
        resume: bool,
        keep: list[ResultTables] | None = None,
    ) -> Tally:
        """Write the result folder. Each part of the results is also added to `keep`, if that is given."""
        self._check_folder(folder, exports, force)
        with (
            unfinished_run(folder / ".identify.unfinished", RANKING) as unfinished,
            folder_writer(
                folder,
                exports,
                self.monitor,
                unfinished.folder,
                with_report=not self.settings.tables_only,
                optional_tables=self._optional_tables,
            ) as writer,
        ):
            for part in self._parts(unfinished, resume=resume):
                writer.add(part)
                if keep is not None:
                    keep.append(part)
            with self.monitor.step(
                "Writing the tables" if self.settings.tables_only else "Drawing the report"
            ):
                writer.finish(self._rejected(), self._suspects(), self.monitor.notices, self._run, self.jobs)
        return writer.derived.tally

    def results_of(self, parts: Sequence[ResultTables]) -> Results:
        whole = replace(
            joined(parts),
            rejected_structures=self._rejected(),
            suspects=self._suspects(),
            notices=self.monitor.notices,
        )
        return Results(**vars(whole), _jobs=self.jobs)

    def _check_folder(self, folder: Path, exports: Sequence[str], force: bool) -> None:
        # A folder of spectra may hold earlier results, which are not read.
        inputs = [item for item in (*self._given, self.model) if isinstance(item, Path)]
        inputs += files_within([*self.db, *chain(*self._tables_by_role.values())])
        written = [
            *identify_files(self._optional_tables, tables_only=self.settings.tables_only),
            *export_files(exports),
        ]
        check_result_folder(folder, force, written, inputs)

    @property
    def _optional_tables(self) -> list[str]:
        return [*self.knowledge.tables, *self.study.tables, *[FAMILY_LINKS.name] * self.settings.study]

    @property
    def _tables_by_role(self) -> dict[str, list[Path]]:
        return self.knowledge.paths_by_role | self.study.paths_by_role

    def _rejected(self) -> pd.DataFrame:
        return REJECTED_STRUCTURES.frame(REJECTED_STRUCTURES.rows(self._rejections))

    def _suspects(self) -> pd.DataFrame:
        return self._suspect_search.frame() if self._suspect_search else pd.DataFrame()

    def _parts(self, unfinished: UnfinishedRun | None, *, resume: bool) -> Iterator[ResultTables]:
        """Do the run, and give its results some features at a time."""
        monitor, inputs = self.monitor, HashedInputs()
        with open_workers(self.jobs, self.scheduler, monitor) as workers, ExitStack() as scratch:
            model = self.model if isinstance(self.model, Model) else read_model(self.model or BUNDLED_MODEL)
            lists = CandidateLists(self.candidates) if self.candidates else None
            spectra = inputs.of_spectra(as_items(self.spectra))
            count, read = read_features(spectra, self.metadata, self.settings.rt_tolerance, monitor)
            with inputs.reading(self._tables_by_role):
                study, suspects, libraries = self._read_tables(read, model, scratch)
            named = self.db if self.db or lists else [STARTER_DATABASE]
            paths = [path for path in named if not is_pubchem(path)]
            asks_pubchem = len(paths) < len(named)
            with inputs.reading({"database": paths, "candidate list": [lists.folder] if lists else []}):
                databases = open_databases(paths, model._definition, monitor, workers, self.knowledge.prior)
            self.knowledge.check_counts(databases, monitor)
            self._run = self._describe(
                model, inputs, databases.names + ["PubChem"] * asks_pubchem, study.samples
            )
            identity = {key: self._run[key] for key in _IDENTITY}
            is_in_files = inputs.are_all_files and model._file is not None
            if unfinished:
                if resume and not is_in_files:
                    raise MklSopError("a run can be resumed only if its spectra and its model are files")
                unfinished.open(identity, resume, monitor)
            sources = self._sources(model, lists, suspects, libraries, databases, asks_pubchem)
            odds, adducts = ion_odds_of(model._rankers), self.metadata.parsed_adducts
            identifier = Identifier(
                with_optional_terms(model._rankers, self.knowledge.terms),
                Search(odds, sources, self.settings, adducts, libraries, suspects),
                explains_all=count <= _FEATURES_EXPLAINED_IN_FULL,
            )
            self._rejections = dict.fromkeys(databases.rejections)
            # A user's own kernel may change while the model's file does not.
            can_be_kept = is_in_files and not asks_pubchem and not _has_own_kernels(model)
            stages = Stages(
                identifier,
                monitor,
                1 if asks_pubchem else workers,
                unfinished,
                identity if can_be_kept else None,
            )
            self._run["mass_calibration"], self._run["error_rate"] = stages.calibrations, stages.error_rate
            self._run["study_prior"] = stages.prior
            identified = stages.rows(study.features, len(study.samples))
            yield from map(
                self._part, batches(identified, FEATURES_PER_PART) if count or study.samples else [[]]
            )
        report_rejections(self._rejections, monitor)

    def _read_tables(
        self, features: Iterable[Feature], model: Model, scratch: ExitStack
    ) -> tuple[JoinedStudy, SuspectList | None, list[SpectralLibrary]]:
        """The features with their areas, the suspects and the libraries, with all their times in one unit."""
        libraries, suspects = self.knowledge.open_libraries(model._definition, self.monitor), None
        # The standards are the first of the libraries.
        pairs = zip(self.knowledge.standards, libraries, strict=False)
        timed = [Timed(str(path), library.index.timed_ions(), Firmness.USUAL) for path, library in pairs]
        if path := self.knowledge.suspects:
            suspects, table = read_suspects(path, model._definition, self.monitor, self.jobs)
            self._suspect_search = SuspectSearch(table)
            timed.append(Timed(str(path), suspects.timed_ions(), table.time_firmness))
        study = self.study.join(features, timed, scratch, self.monitor)
        for place in range(len(self.knowledge.standards)):
            libraries[place] = replace(libraries[place], time_factor=study.time_factors[place])
        return study, suspects and suspects.with_times_scaled(study.time_factors[-1]), libraries

    def _sources(
        self,
        model: Model,
        lists: CandidateLists | None,
        suspects: SuspectList | None,
        libraries: Sequence[SpectralLibrary],
        databases: DatabaseSet,
        asks_pubchem: bool,
    ) -> list[CandidateSource]:
        """In the order in which they name a structure."""
        sources: list[CandidateSource] = [ListSource(lists, model._definition)] if lists else []
        sources += [suspects] if suspects else []
        standards = [library.structures for library in libraries if library.holds_standards]
        others = [library.structures for library in libraries if not library.holds_standards]
        # The starter database comes last unless the user has named it.
        ordered = [*databases.databases, *others] if self.db else [*others, *databases.databases]
        if len(databases.databases) + asks_pubchem > 1:
            databases = databases.as_origins()
        if standards or ordered:
            sources.append(DatabaseSource(replace(databases, databases=[*standards, *ordered])))
        if asks_pubchem:
            # Imported only now, as the web client takes long to load.
            from mkl_sop.search.pubchem import PubChemSource

            sources.append(
                PubChemSource(partial(likeliest_formulas, model._rankers), model._definition, self.jobs)
            )
        return sources

    def _part(self, some: list[FeatureRows]) -> ResultTables:
        def rows(name: str) -> Iterator[list[Any]]:
            return (row for feature in some for row in feature["rows"][name])

        self._rejections |= dict.fromkeys(Rejection(*row) for row in rows(REJECTED_STRUCTURES.name))
        if self._suspect_search:
            self._suspect_search.add(rows(SUSPECT_HITS.name))
        evidence = {
            one_line(feature["feature_id"]): line for feature in some if (line := feature["evidence"])
        }
        return ResultTables(
            **{table.name: table.frame(rows(table.name)) for table in TABLES_BY_FEATURE},
            rejected_structures=REJECTED_STRUCTURES.frame([]),
            suspects=pd.DataFrame(),
            compounds=compounds_frame(rows(COMPOUNDS.name), self._run),
            quantities=quantities_table(self._run).frame(rows(QUANTITIES.name)),
            notices=[],
            _run=self._run,
            _evidence=None if self.settings.tables_only else evidence,
        )

    def _describe(
        self, model: Model, inputs: HashedInputs, sources: list[str], samples: list[Sample]
    ) -> dict[str, Any]:
        lists, given = [self.candidates] if self.candidates else [], self.model
        roles = ["spectra", "database", "candidate list", *self._tables_by_role]
        described, of_samples = (
            sorted(inputs.described, key=lambda file: roles.index(file["role"])),
            list(map(asdict, samples)),
        )
        return {
            "version": version("mkl-sop"),
            "model": given.name if isinstance(given, Path) else "given in Python" if given else "bundled",
            "candidates": [*sources, *(f"lists in {folder.resolve().name}" for folder in lists)],
            "settings": asdict(self.settings) | self.metadata.described() | self.knowledge.described(),
            "optional_terms": self.knowledge.terms,
            "optional_tables": self._optional_tables,
            "versions": versions(),
            "inputs": described + ([model._file] if model._file else []),
            "fingerprint": model._definition.described(),
            "model_info": model.info,
            "samples": of_samples,
            "compound_areas": compound_area_columns(of_samples),
        }


def _has_own_kernels(model: Model) -> bool:
    inputs = (input_map for ranker in model._rankers.values() for input_map in ranker.fingerprint.inputs)
    return any(input_map.kernel.is_custom for input_map in inputs)

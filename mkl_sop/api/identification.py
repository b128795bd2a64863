"""The work of `identify`, from paths to results in memory or in a folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.metadata import version
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.api.lab_knowledge import LabKnowledge
from mkl_sop.api.study_tables import StudyTables
from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.candidates import Rejection
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.sets import DatabaseSet, open_databases
from mkl_sop.identification.identifier import FeatureRows, Identifier
from mkl_sop.identification.search import Search
from mkl_sop.identification.stages import Stages
from mkl_sop.io.catalogue import STARTER_DATABASE, is_pubchem
from mkl_sop.io.provenance import describe_inputs, versions
from mkl_sop.io.spectra.inputs import MetadataDefaults, noting_inputs, read_features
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
from mkl_sop.results.tables import FEATURES_PER_PART, ResultTables, Tally, joined, quantities_table
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import CandidateSource, DatabaseSource, ListSource
from mkl_sop.search.suspects import read_suspects
from mkl_sop.support.cluster import open_workers
from mkl_sop.support.errors import MklSopError, plain_interrupts
from mkl_sop.support.journal import Journal, journal_in
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges
from mkl_sop.support.parallel import batches
from mkl_sop.support.text import one_line

# What must be the same for a run to be resumed.
_IDENTITY = ("version", "versions", "settings", "inputs", "candidates")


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
            journal_in(folder / ".identify.unfinished") as journal,
            folder_writer(
                folder,
                exports,
                self.monitor,
                journal.folder,
                with_report=not self.settings.tables_only,
                with_network=self.settings.study,
            ) as writer,
        ):
            for part in self._parts(journal, resume=resume):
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

    def _parts(self, journal: Journal | None, *, resume: bool) -> Iterator[ResultTables]:
        """Do the run, and give its results some features at a time."""
        monitor, inputs = self.monitor, list[Path | None]()
        with open_workers(self.jobs, self.scheduler, monitor) as workers:
            model = self.model if isinstance(self.model, Model) else read_model(self.model or BUNDLED_MODEL)
            lists = CandidateLists(self.candidates) if self.candidates else None
            spectra = noting_inputs(self.spectra, inputs)
            count, read = read_features(spectra, self.metadata, self.settings.rt_tolerance, monitor)
            features, samples = self.study.join(read, monitor)
            named = self.db if self.db or lists else [STARTER_DATABASE]
            paths = [path for path in named if not is_pubchem(path)]
            databases, asks_pubchem = (
                open_databases(paths, model._definition, monitor, workers, self.knowledge.prior),
                len(paths) < len(named),
            )
            self.knowledge.check_counts(databases, monitor)
            self._run = self._describe(
                model, filter(None, inputs), paths, databases.names + ["PubChem"] * asks_pubchem
            )
            self._run["samples"] = list(map(asdict, samples))
            identity = {key: self._run[key] for key in _IDENTITY}
            is_in_files = None not in inputs and model._file is not None
            if journal:
                if resume and not is_in_files:
                    raise MklSopError("a run can be resumed only if its spectra and its model are files")
                journal.open(identity, resume, monitor)
            identifier = Identifier(
                with_optional_terms(model._rankers, self.knowledge.terms),
                self._search(model, lists, databases, asks_pubchem),
            )
            self._rejections = dict.fromkeys(databases.rejections)
            # A user's own kernel may change while the model's file does not.
            can_be_kept = is_in_files and not asks_pubchem and not _has_own_kernels(model)
            stages = Stages(
                identifier,
                monitor,
                1 if asks_pubchem else workers,
                journal,
                identity if can_be_kept else None,
            )
            self._run["mass_calibration"], self._run["error_rate"] = stages.calibrations, stages.error_rate
            self._run["study_prior"] = stages.prior
            identified = stages.rows(features, len(samples))
            yield from map(self._part, batches(identified, FEATURES_PER_PART) if count or samples else [[]])
        report_rejections(self._rejections, monitor)

    def _search(
        self, model: Model, lists: CandidateLists | None, databases: DatabaseSet, asks_pubchem: bool
    ) -> Search:
        """The sources stand in the order in which they name a structure."""
        definition, suspects = model._definition, None
        sources: list[CandidateSource] = [ListSource(lists, definition)] if lists else []
        if self.knowledge.suspects:
            suspects, table = read_suspects(self.knowledge.suspects, definition, self.monitor, self.jobs)
            self._suspect_search = SuspectSearch(table)
            sources.append(suspects)
        libraries = self.knowledge.open_libraries(definition, self.monitor)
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
        odds, adducts = ion_odds_of(model._rankers), self.metadata.parsed_adducts
        return Search(odds, sources, self.settings, adducts, libraries, suspects)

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
            compounds=COMPOUNDS.frame(rows(COMPOUNDS.name)).drop_duplicates("compound_id", ignore_index=True),
            quantities=quantities_table(self._run).frame(rows(QUANTITIES.name)),
            notices=[],
            _run=self._run,
            _evidence=None if self.settings.tables_only else evidence,
        )

    def _describe(
        self, model: Model, spectra: Iterable[Path], databases: list[Path], sources: list[str]
    ) -> dict[str, Any]:
        lists, given = [self.candidates] if self.candidates else [], self.model
        read = {
            "spectra": spectra,
            "database": databases,
            "candidate list": lists,
            **self._tables_by_role,
        }
        return {
            "version": version("mkl-sop"),
            "model": given.name if isinstance(given, Path) else "given in Python" if given else "bundled",
            "candidates": [*sources, *(f"lists in {folder.resolve().name}" for folder in lists)],
            "settings": asdict(self.settings) | self.metadata.described() | self.knowledge.described(),
            "optional_terms": self.knowledge.terms,
            "optional_tables": self._optional_tables,
            "versions": versions(),
            "inputs": describe_inputs(read) + ([model._file] if model._file else []),
            "fingerprint": model._definition.described(),
            "model_info": model.info,
        }


def _has_own_kernels(model: Model) -> bool:
    inputs = (input_map for ranker in model._rankers.values() for input_map in ranker.fingerprint.inputs)
    return any(input_map.kernel.is_custom for input_map in inputs)

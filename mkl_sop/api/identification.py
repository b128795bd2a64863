"""The work of `identify`, from paths to results in memory or in a folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.databases.build import report_rejections
from mkl_sop.databases.candidates import Rejection
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.databases.sets import open_databases
from mkl_sop.identification.identifier import Search, identify_features
from mkl_sop.io.catalogue import STARTER_DATABASE, is_pubchem
from mkl_sop.io.inputs import MetadataDefaults, noting_inputs, read_features
from mkl_sop.io.provenance import describe_inputs, versions
from mkl_sop.model.model import BUNDLED_MODEL, Model, read_model
from mkl_sop.report.folder import folder_writer
from mkl_sop.report.results import Results
from mkl_sop.results import tsv as tables
from mkl_sop.results.rows import Rows
from mkl_sop.results.tables import Contents, Tally
from mkl_sop.search.retrieval import Finder
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.cluster import open_workers
from mkl_sop.support.errors import MklSopError, plain_interrupts
from mkl_sop.support.journal import Journal, journal_in
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges
from mkl_sop.support.parallel import batches
from mkl_sop.support.text import one_line

_FEATURES_PER_PART = 500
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

    def __post_init__(self) -> None:
        check_ranges(jobs=self.jobs)
        if self.scheduler is not None and any(map(is_pubchem, self.db)):
            raise MklSopError("PubChem is asked from one process only, so it does not go with --scheduler")
        self._run: dict[str, Any] = {}
        self._rejections: dict[Rejection, None] = {}

    @plain_interrupts()
    def results(self) -> Results:
        return self.results_of(list(self._parts(None, resume=False)))

    @plain_interrupts()
    def write(
        self, folder: Path, exports: Sequence[str], *, resume: bool, keep: list[Contents] | None = None
    ) -> Tally:
        """Each part of the results is also added to `keep`, if that is given."""
        with (
            journal_in(folder / ".identify.unfinished") as journal,
            folder_writer(folder, exports, self.monitor, journal.folder) as writer,
        ):
            for part in self._parts(journal, resume=resume):
                writer.add(part)
                if keep is not None:
                    keep.append(part)
            with self.monitor.step(
                "Writing the tables" if self.settings.tables_only else "Drawing the report"
            ):
                writer.finish(self.rejected, self.monitor.notices, self._run, self.jobs)
        return writer.tally

    def results_of(self, parts: Sequence[Contents]) -> Results:
        whole = Contents.joined(parts)
        found = whole.identifications, whole.features, self.rejected, self.monitor.notices, whole.formulas
        return Results(*found, self._run, whole.evidence, self.jobs)

    @property
    def rejected(self) -> pd.DataFrame:
        return tables.rejection_frame(list(self._rejections))

    def _parts(self, journal: Journal | None, *, resume: bool) -> Iterator[Contents]:
        monitor, inputs = self.monitor, list[Path | None]()
        with open_workers(self.jobs, self.scheduler, monitor) as workers:
            model = self.model if isinstance(self.model, Model) else read_model(self.model or BUNDLED_MODEL)
            lists = CandidateLists(self.candidates) if self.candidates else None
            spectra = noting_inputs(self.spectra, inputs)
            count, features = read_features(spectra, self.metadata, self.settings.rt_tolerance, monitor)
            named = self.db if self.db or lists else [STARTER_DATABASE]
            paths, pubchem = [one for one in named if not is_pubchem(one)], None
            databases = open_databases(paths, model._definition, monitor, workers)
            if len(paths) < len(named):
                from mkl_sop.search.pubchem import PubChemSearch

                pubchem = PubChemSearch(model, self.jobs)
            sources = [*databases.names, *(["PubChem"] if pubchem else [])]
            self._run = self._describe(model, filter(None, inputs), paths, sources)
            if journal:
                if resume and (None in inputs or model._file is None):
                    raise MklSopError("a run can be resumed only if its spectra and its model are files")
                journal.open({key: self._run[key] for key in _IDENTITY}, resume, monitor)
            finder = Finder(
                tuple(model._rankers), model._definition, databases, lists, self.settings, pubchem
            )
            self._rejections = dict.fromkeys(databases.rejections)
            ranked = identify_features(features, count, Search(model, finder), monitor, workers, journal)
            yield from map(self._part, batches(ranked, _FEATURES_PER_PART) if count else [[]])
        report_rejections(self._rejections, monitor)

    def _part(self, some: list[Rows]) -> Contents:
        self._rejections |= dict.fromkeys(rejection for rows in some for rejection in rows.rejections)
        evidence = {one_line(rows.feature["feature_id"]): rows.evidence for rows in some if rows.evidence}
        return Contents(
            tables.frame([hit for rows in some for hit in rows.hits], tables.IDENTIFICATION_COLUMNS),
            tables.frame([rows.feature for rows in some], tables.FEATURE_COLUMNS),
            tables.frame([formula for rows in some for formula in rows.formulas], tables.FORMULA_COLUMNS),
            tables.rejection_frame([]),
            [],
            self._run,
            None if self.settings.tables_only else evidence,
        )

    def _describe(
        self, model: Model, spectra: Iterable[Path], databases: list[Path], sources: list[str]
    ) -> dict[str, Any]:
        lists, given = [self.candidates] if self.candidates else [], self.model
        read = {"spectra": spectra, "database": databases, "candidate list": lists}
        return {
            "version": version("mkl-sop"),
            "model": given.name if isinstance(given, Path) else "given in Python" if given else "bundled",
            "candidates": [*sources, *(f"lists in {folder.resolve().name}" for folder in lists)],
            "settings": asdict(self.settings) | asdict(self.metadata),
            "versions": versions(),
            "inputs": describe_inputs(read) + ([model._file] if model._file else []),
            "fingerprint": model._definition.described(),
            "model_info": model.info,
        }

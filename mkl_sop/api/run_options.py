"""What a user asks of one run of `identify`, on the command line or in Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from mkl_sop.api.lab_knowledge import LabKnowledge
from mkl_sop.api.study_tables import StudyTables
from mkl_sop.io.catalogue import is_pubchem
from mkl_sop.io.spectra.inputs import MetadataDefaults
from mkl_sop.model.model import Model
from mkl_sop.results.columns import FAMILY_LINKS
from mkl_sop.results.files import files_within
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.errors import MklSopError
from mkl_sop.support.options import check_ranges


@dataclass
class RunOptions:
    """The inputs and settings of a run. Nothing has been read yet."""

    spectra: Any
    """Paths, `Spectrum` objects or matchms spectra: one, or an iterable of them."""
    model: Model | Path | None
    db: Sequence[Path]
    candidates: Path | None
    spectrum_defaults: MetadataDefaults
    """The adduct, polarity and precursor of spectra that state none."""
    settings: SearchSettings
    jobs: int | None
    scheduler: str | None = None
    knowledge: LabKnowledge = field(default_factory=LabKnowledge)
    study: StudyTables = field(default_factory=StudyTables)

    def __post_init__(self) -> None:
        check_ranges(jobs=self.jobs)
        if self.scheduler is not None and self.asks_pubchem:
            raise MklSopError("PubChem is asked from one process only, so it does not go with --scheduler")
        self.study = self.study.for_spectra(self._listed_spectra)

    @property
    def asks_pubchem(self) -> bool:
        """Whether PubChem's web service is among the databases."""
        return any(map(is_pubchem, self.db))

    @property
    def optional_tables(self) -> list[str]:
        """The names of the optional result tables that the run writes."""
        return [*self.knowledge.tables, *self.study.tables, *[FAMILY_LINKS.name] * self.settings.study]

    @property
    def tables_by_role(self) -> dict[str, list[Path]]:
        """The paths of the inputs other than spectra, databases and model, by their role in run.json."""
        return self.knowledge.paths_by_role | self.study.paths_by_role

    def input_paths(self) -> list[Path]:
        """Return the paths that no result may replace."""
        # A folder of spectra is not listed file by file, as it may hold earlier results, which are not read.
        paths = [item for item in (*self._listed_spectra, self.model) if isinstance(item, Path)]
        return [*paths, *files_within([*self.db, *chain(*self.tables_by_role.values())])]

    @property
    def _listed_spectra(self) -> list[Any]:
        # A generator must not be used up here.
        given = self.spectra if isinstance(self.spectra, list | tuple) else [self.spectra]
        return [Path(item) if isinstance(item, str | PathLike) else item for item in given]

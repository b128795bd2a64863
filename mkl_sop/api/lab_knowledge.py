"""What a chemist brings to a run besides spectra and databases: libraries, standards, suspects and priors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.libraries.opening import SpectralLibrary, open_library
from mkl_sop.results import columns
from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_choice

PRESETS = ("biological",)


@dataclass(frozen=True)
class LabKnowledge:
    """A run's options for spectral libraries, reference standards, suspects and priors."""

    libraries: Sequence[Path] = ()
    standards: Sequence[Path] = ()
    annotations: Path | None = None
    suspects: Path | None = None
    preset: str | None = None
    prior: str | None = None
    """The name of a database column whose high counts are favoured, such as PubMed_Count."""

    def __post_init__(self) -> None:
        if self.preset is not None:
            check_choice("the preset", self.preset, PRESETS)
        if self.prior is not None and not (isinstance(self.prior, str) and self.prior.strip()):
            raise MklSopError(f"the prior must be the name of a column, not {self.prior!r}")
        if self.annotations and not self._has_references:
            raise MklSopError(
                "--annotations gives structures to a --library or to --standards, and there is none"
            )

    @property
    def _has_references(self) -> bool:
        return bool(self.libraries or self.standards)

    @property
    def paths_by_role(self) -> dict[str, list[Path]]:
        """The paths of these inputs, by their role in run.json."""
        return {
            "library": list(self.libraries),
            "standards": list(self.standards),
            "annotations": [self.annotations] if self.annotations else [],
            "suspects": [self.suspects] if self.suspects else [],
        }

    @property
    def terms(self) -> list[str]:
        """The names of the optional terms that these inputs add to the score."""
        asked = {
            "library": self._has_references,
            "standard_time": self.standards,
            "count": self.prior,
            "biological": self.preset,
        }
        return [name for name, is_asked in asked.items() if is_asked]

    @property
    def tables(self) -> list[str]:
        """The names of the optional result tables that these inputs add."""
        of_references = [columns.LIBRARY_MATCHES.name, columns.ANALOGUES.name] if self._has_references else []
        return [*of_references, *([columns.SUSPECT_HITS.name] if self.suspects else [])]

    def described(self) -> dict[str, Any]:
        """Return these options as the settings in run.json, with file names in place of paths."""
        return {
            "library": ", ".join(path.name for path in self.libraries) or None,
            "standards": ", ".join(path.name for path in self.standards) or None,
            "suspects": self.suspects and self.suspects.name,
            "preset": self.preset,
            "prior": self.prior,
        }

    def open_libraries(self, definition: FingerprintDefinition, monitor: Monitor) -> list[SpectralLibrary]:
        """Open the standards and then the other spectral libraries, and return them in that order."""
        return [
            open_library(path, self.annotations, definition, monitor, holds_standards=holds_standards)
            for paths, holds_standards in ((self.standards, True), (self.libraries, False))
            for path in paths
        ]

    def check_counts(self, databases: DatabaseSet, monitor: Monitor) -> None:
        """Say which databases lack the prior's column. It is an error if all do."""
        if self.prior is None:
            return
        pairs = zip(databases.names, databases.databases, strict=True)
        lacking, column = [name for name, database in pairs if not database.has_counts()], quoted(self.prior)
        if len(lacking) == len(databases.databases):
            advice = "give the table itself as --db, as a built database keeps no further columns"
            raise MklSopError(f"no database has counts in a column {column}; {advice}")
        if lacking:
            monitor.notice(
                f"There are no counts {column} in {' and '.join(lacking)}, so they are taken as 0."
            )

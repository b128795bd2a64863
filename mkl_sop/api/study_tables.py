"""A study's quantification table and sample metadata, as a run's inputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mkl_sop.io.sources import find_sources
from mkl_sop.io.spectra import msdial_tables
from mkl_sop.io.spectra.formats import spectrum_reader
from mkl_sop.io.tables.quantities import read_quantities
from mkl_sop.results import columns
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.joining import join_table
from mkl_sop.study.samples import Sample, describe_samples
from mkl_sop.support.errors import MklSopError
from mkl_sop.support.monitor import Monitor


@dataclass(frozen=True)
class StudyTables:
    quant: Path | None = None
    metadata: Path | None = None

    def for_spectra(self, spectra: Sequence[object]) -> "StudyTables":
        """A table of MS-DIAL that is the only input gives its own areas."""
        quant = self.quant or next(
            (
                path
                for path in spectra
                if isinstance(path, Path) and len(spectra) == 1 and _is_msdial_table(path)
            ),
            None,
        )
        if self.metadata and not quant:
            raise MklSopError("--metadata describes the samples of a --quant table, and there is none")
        return StudyTables(quant, self.metadata)

    @property
    def paths_by_role(self) -> dict[str, list[Path]]:
        roles = {"quantification": self.quant, "metadata": self.metadata}
        return {role: [path] for role, path in roles.items() if path}

    @property
    def tables(self) -> list[str]:
        """The optional tables that the run writes."""
        return [columns.QUANTITIES.name] if self.quant else []

    def join(self, features: Iterable[Feature], monitor: Monitor) -> tuple[Iterable[Feature], list[Sample]]:
        """The features with their areas, and the table's rows that have no spectrum."""
        if self.quant is None:
            return features, []
        table = read_quantities(self.quant)
        samples = describe_samples(
            table.samples,
            self.metadata,
            [*columns.ANNOTATED_COLUMNS, *columns.ANNOTATED_AFTER_AREAS],
            monitor,
        )
        return join_table(features, table, samples, monitor), samples


def _is_msdial_table(path: Path) -> bool:
    sources = find_sources(path) if path.is_file() else []
    return len(sources) == 1 and spectrum_reader(sources[0]) is msdial_tables.read

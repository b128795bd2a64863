"""A study's quantification tables and sample metadata, as a run's inputs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from mkl_sop.io.sources import find_sources
from mkl_sop.io.spectra import msdial_tables
from mkl_sop.io.spectra.formats import spectrum_reader
from mkl_sop.io.tables.quantities import QuantityRow, read_quantities
from mkl_sop.results import columns
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.study.joining import AreaTable, join_tables
from mkl_sop.study.samples import Sample, describe_samples
from mkl_sop.study.time_units import Timed, time_factors
from mkl_sop.support.errors import MklSopError
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.scratch import Shelf


@dataclass(frozen=True)
class JoinedStudy:
    """A run's features joined with its quantification tables, and the samples of those tables."""

    features: Iterable[Feature]
    """The features with their areas, and one for each row of the tables that has no spectrum."""
    samples: list[Sample]
    time_factors: list[float]
    """For each further input, such as standards or suspects, the factor that corrects its unit of time."""


@dataclass(frozen=True)
class StudyTables:
    """The paths of a run's quantification tables (`--quant`) and sample metadata (`--metadata`)."""

    quant: Sequence[Path] = ()
    metadata: Sequence[Path] = ()

    def for_spectra(self, spectra: Sequence[object]) -> "StudyTables":
        """Return the tables to use with these spectra. Metadata without any areas is an error.

        If there is no `--quant` and all the spectra are in MS-DIAL tables, those also give the areas.
        """
        own = [
            path for path in spectra if isinstance(path, Path) and not self.quant and _is_msdial_table(path)
        ]
        quant = own if own and len(own) == len(spectra) else self.quant
        if self.metadata and not quant:
            raise MklSopError("--metadata describes the samples of a --quant table, and there is none")
        return StudyTables(quant, self.metadata)

    @property
    def paths_by_role(self) -> dict[str, list[Path]]:
        """The paths of these tables, by their role in run.json."""
        return {"quantification": list(self.quant), "metadata": list(self.metadata)}

    @property
    def tables(self) -> list[str]:
        """The names of the optional result tables that a run with areas writes."""
        return [columns.QUANTITIES.name, columns.SAMPLE_TABLE] if self.quant else []

    def join(
        self, features: Iterable[Feature], further: Sequence[Timed], scratch: ExitStack, monitor: Monitor
    ) -> JoinedStudy:
        """Read the tables, and return the features joined with their areas.

        The retention times of the spectra, the tables and the `further` inputs are compared to settle their
        units. What is read stays in temporary files until `scratch` is closed.
        """
        if not self.quant and not further:
            return JoinedStudy(features, [], [])
        tables = [read_quantities(path, monitor) for path in self.quant]
        taken = [*columns.ANNOTATED_COLUMNS, *columns.ANNOTATED_AFTER_AREAS, *columns.COMPOUNDS.dtypes]
        samples, places = describe_samples([table.samples for table in tables], self.metadata, taken, monitor)
        shelved = scratch.enter_context(closing(Shelf(enumerate(features))))
        rows = [scratch.enter_context(closing(Shelf(enumerate(table.rows)))) for table in tables]
        of_tables = [
            Timed(table.name, _timed((row.mz, row.retention_time) for row in own), table.times.firmness)
            for table, own in zip(tables, rows, strict=True)
        ]
        spectra = Timed("the spectra", _timed((stated_precursor(own), own.retention_time) for own in shelved))
        of_spectra, *factors = time_factors(spectra, [*of_tables, *further], monitor)
        _scale_features(shelved, of_spectra)
        for own, factor in zip(rows, factors, strict=False):
            _scale_rows(own, factor)
        joined = list(map(AreaTable, (table.name for table in tables), rows, places))
        return JoinedStudy(
            join_tables(shelved, joined, samples, monitor) if joined else shelved,
            samples,
            factors[len(tables) :],
        )


def _timed(entries: Iterator[tuple[float | None, float | None]]) -> list[tuple[float, float]]:
    return [(mz, time) for mz, time in entries if mz and time]


def _scale_features(features: Shelf[int, Feature], factor: float) -> None:
    for number in range(len(features) if factor != 1 else 0):
        feature = features[number]
        for spectrum in (block.spectrum for block in feature.blocks):
            spectrum.retention_time = spectrum.retention_time and round(spectrum.retention_time * factor, 6)
        features[number] = feature


def _scale_rows(rows: Shelf[int, QuantityRow], factor: float) -> None:
    for number in range(len(rows) if factor != 1 else 0):
        time = rows[number].retention_time
        rows[number] = replace(rows[number], retention_time=time and round(time * factor, 6))


def _is_msdial_table(path: Path) -> bool:
    sources = find_sources(path) if path.is_file() else []
    return len(sources) == 1 and spectrum_reader(sources[0]) is msdial_tables.read

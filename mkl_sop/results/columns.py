"""Each table and each of its columns, declared once.

They are a promise to users: add columns at the end, and never rename one. docs/files.md explains them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, TypeVar

import pandas as pd

from mkl_sop.databases.candidates import Rejection
from mkl_sop.libraries.library import DroppedSpectrum
from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.scoring import SCORE_DECIMALS, Hit
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.search.query import first_known
from mkl_sop.spectra import cleaning
from mkl_sop.spectra.warnings import FeatureWarning

Item = TypeVar("Item")
OPTIONAL_INT = "Int64"


@dataclass(frozen=True)
class Column(Generic[Item]):
    name: str
    dtype: Any
    value: Callable[[Item], Any] | None = None
    """By default, the item's attribute of the same name."""
    since: int = 1
    """The first result format that has it."""


@dataclass(frozen=True)
class Table(Generic[Item]):
    """A table with one row for each item."""

    name: str
    columns: Sequence[Column[Item]]

    @property
    def file(self) -> str:
        return f"{self.name}.tsv"

    @property
    def dtypes(self) -> dict[str, Any]:
        return {column.name: column.dtype for column in self.columns}

    @property
    def oldest_columns(self) -> list[str]:
        """The names that every format has."""
        return [column.name for column in self.columns if column.since == 1]

    def rows(self, items: Iterable[Item]) -> list[list[Any]]:
        getters = [column.value or attrgetter(column.name) for column in self.columns]
        return [[getter(item) for getter in getters] for item in items]

    def frame(self, rows: Iterable[Iterable[Any]]) -> pd.DataFrame:
        cells = [list(map(_storable, row)) for row in rows]
        texts = {column.name: "" for column in self.columns if column.dtype is str}
        return pd.DataFrame(cells, columns=list(self.dtypes)).fillna(texts).astype(self.dtypes)


@dataclass(frozen=True)
class RankedHit:
    feature_id: str
    rank: int
    n_tied: int
    confidence: float | None
    confidence_close: float | None
    hit: Hit


@dataclass(frozen=True)
class FormulaOfFeature:
    feature_id: str
    rank: int
    ranked: RankedFormula


def _storable(cell: Any) -> Any:
    """A path in another encoding has characters that pandas cannot store, so they become "?"."""
    return cell.encode(errors="replace").decode() if isinstance(cell, str) and not cell.isascii() else cell


def _rounded(value: float | None, decimals: int) -> float | None:
    return None if value is None else round(value, decimals) + 0.0


def _of_spectra(result: FeatureResult, field: str) -> Any:
    return first_known(getattr(block.spectrum, field) for block in result.feature.blocks)


def _title(result: FeatureResult) -> str | None:
    spectra = (block.spectrum for block in result.feature.blocks)
    return first_known(spectrum.metadata.get("title") or spectrum.name for spectrum in spectra)


def _scans(result: FeatureResult) -> str:
    return ",".join(dict.fromkeys(block.scan for block in result.feature.blocks if block.scan))


def _indices(result: FeatureResult) -> str:
    return ",".join(str(block.index) for block in result.feature.blocks if not block.is_raw_scan)


def _native_ids(result: FeatureResult) -> str:
    return "|".join(block.native_id for block in result.feature.blocks if block.native_id)


def _removed_by(step: str) -> Callable[[FeatureResult], int]:
    return lambda result: result.query.spectrum.removed[step] if result.query else 0


IDENTIFICATIONS = Table[RankedHit](
    "identifications",
    [
        Column("feature_id", str),
        Column("rank", int),
        Column("score", float, lambda row: row.hit.score),
        Column("kernel_score", float, lambda row: round(row.hit.terms["kernel"], SCORE_DECIMALS)),
        Column("name", str, lambda row: row.hit.candidate_ion.candidate.name),
        Column("formula", str, lambda row: row.hit.structure.formula_text),
        Column("adduct", str, lambda row: str(row.hit.hypothesis.ion.adduct)),
        Column("ppm_error", float, lambda row: round(row.hit.candidate_ion.ppm_error, 2)),
        Column("smiles", str, lambda row: row.hit.structure.smiles),
        Column("inchikey", str, lambda row: row.hit.structure.inchikey),
        Column("database_id", str, lambda row: row.hit.candidate_ion.candidate.id),
        Column("formula_fit", float, lambda row: round(row.hit.hypothesis.annotation.fit, 3)),
        Column("n_tied", int),
        Column("confidence", float, since=2),
        Column("fragment_score", float, lambda row: _rounded(row.hit.terms.get("fragments"), 3), since=2),
        Column("confidence_close", float, since=3),
    ],
)
FEATURES = Table[FeatureResult](
    "features",
    [
        Column("feature_id", str, lambda row: row.feature.id),
        Column(
            "precursor_mz",
            float,
            lambda row: row.query.precursor_mz if row.query else stated_precursor(row.feature),
        ),
        Column("retention_time", float, lambda row: _of_spectra(row, "retention_time")),
        Column("n_peaks", int, lambda row: sum(len(spectrum.mz) for spectrum in row.feature.spectra)),
        Column("n_candidates", int, lambda row: len(row.ranking.hits)),
        Column("status", str),
        Column("reason", str),
        Column("polarity", str, lambda row: _of_spectra(row, "polarity")),
        Column("n_spectra", int, lambda row: len(row.feature.spectra)),
        Column("scans", str, _scans),
        Column("title", str, _title),
        Column("source", str, lambda row: row.feature.blocks[0].spectrum.source),
        Column("indices", str, _indices, since=2),
        Column("n_repeated", int, _removed_by(cleaning.REPEATED), since=3),
        Column("n_side_lobes", int, _removed_by(cleaning.SIDE_LOBES), since=3),
        Column("n_isotopes", int, _removed_by(cleaning.ISOTOPES), since=3),
        Column("n_noise", int, _removed_by(cleaning.NOISE), since=3),
        Column("file_format", str, lambda row: row.feature.blocks[0].file_format, since=3),
        Column("native_ids", str, _native_ids, since=3),
    ],
)
FORMULAS = Table[FormulaOfFeature](
    "formulas",
    [
        Column("feature_id", str),
        Column("rank", int),
        Column("formula", str, lambda row: row.ranked.hypothesis.formula_text),
        Column("adduct", str, lambda row: str(row.ranked.hypothesis.ion.adduct)),
        Column("score", float, lambda row: round(row.ranked.score, 3)),
        Column("probability", float, lambda row: round(row.ranked.probability, 4)),
        Column("ppm_error", float, lambda row: round(row.ranked.hypothesis.ppm_error, 2)),
        Column("formula_fit", float, lambda row: round(row.ranked.hypothesis.annotation.fit, 3)),
        Column("isotope_fit", float, lambda row: _rounded(row.ranked.hypothesis.isotope_fit, 2)),
        Column("n_candidates", int, lambda row: row.ranked.structures),
    ],
)
WARNINGS = Table[tuple[str, FeatureWarning]](
    "warnings",
    [
        Column("feature_id", str, lambda row: row[0]),
        Column("kind", str, lambda row: row[1].kind.value),
        Column("warning", str, lambda row: row[1].text),
    ],
)
REJECTED_STRUCTURES = Table[Rejection](
    "rejected_structures",
    [
        Column("source", str),
        Column("line", OPTIONAL_INT),
        Column("id", str),
        Column("structure", str),
        Column("reason", str),
    ],
)
DROPPED_SPECTRA = Table[DroppedSpectrum](
    "dropped",
    [
        Column("source", str),
        Column("line", OPTIONAL_INT),
        Column("id", str),
        Column("reason", str),
        Column("detail", str),
    ],
)
# Its rows are derived from the stored evidence.
PEAKS = Table[Any](
    "peaks",
    [
        Column("feature_id", str),
        Column("mz", float),
        Column("intensity", float),
        Column("formula", str),
        Column("ppm_error", float),
        Column("loss", str),
        Column("substructure", str),
        Column("isotope_of", float, since=3),
    ],
)
# best_hits.tsv has these columns of features.tsv, and then those of the first hit.
BEST_HITS_FILE = "best_hits.tsv"
BEST_HITS_FEATURE_COLUMNS = ["feature_id", "precursor_mz", "retention_time", "status", "n_candidates"]

TABLES_BY_FEATURE: list[Table[Any]] = [IDENTIFICATIONS, FEATURES, FORMULAS, WARNINGS]

"""Each result table and each of its columns, declared once.

They are a promise to users: add columns at the end, and never rename one.

`retention_time` and `rt_error` are in seconds, and `rt_min` is in minutes. An error or a shift is the
feature's measured value less the calculated one or the reference's. A hit's `score` can be compared only
within one feature. Users filter warnings by `kind`, so only the words of a warning may change.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

import pandas as pd

from mkl_sop.databases.candidates import Rejection
from mkl_sop.libraries.analogues import Analogue
from mkl_sop.libraries.library import DroppedSpectrum
from mkl_sop.libraries.matches import LibraryMatch
from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.scoring import SCORE_DECIMALS, Hit
from mkl_sop.ranking.suspect_hits import SuspectHit
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.precursors import stated_precursor
from mkl_sop.search.query import first_known
from mkl_sop.spectra import cleaning
from mkl_sop.spectra.warnings import FeatureWarning

Item = TypeVar("Item")
OPTIONAL_INT = "Int64"


@dataclass(frozen=True)
class Column(Generic[Item]):
    """A column of a result table: its name, its pandas dtype, and how its cell is read from an item."""

    name: str
    dtype: Any
    value: Callable[[Item], Any] | None = None
    """Reads the cell from an item. By default, the cell is the item's attribute of the same name."""
    since: int = 1
    """The first result format that has this column."""


@dataclass(frozen=True, eq=False)
class OutputTable(Generic[Item]):
    """The declaration of a table that has one row for each item, such as a hit or a feature."""

    name: str
    columns: Sequence[Column[Item]]
    is_optional: bool = False
    """Its file is written only by a run that has the input for it."""

    @property
    def file(self) -> str:
        """The name of the table's file in a result folder."""
        return f"{self.name}.tsv"

    @cached_property
    def dtypes(self) -> dict[str, Any]:
        """The pandas dtype of each column, by name and in the table's order."""
        return {column.name: column.dtype for column in self.columns}

    @property
    def oldest_columns(self) -> list[str]:
        """The names of the columns that the table has in every result format."""
        return [column.name for column in self.columns if column.since == 1]

    def with_numbers(self, names: Iterable[str]) -> "OutputTable[Item]":
        """Return the table with a further column of floats for each name, as for the samples' areas."""
        return replace(self, columns=[*self.columns, *(Column[Item](name, float) for name in names)])

    def rows(self, items: Iterable[Item]) -> list[list[Any]]:
        """Return a list of cells for each item, in the order of the columns."""
        return [[getter(item) for getter in self._getters] for item in items]

    @cached_property
    def _getters(self) -> list[Callable[[Item], Any]]:
        return [column.value or attrgetter(column.name) for column in self.columns]

    def frame(self, rows: Iterable[Iterable[Any]]) -> pd.DataFrame:
        """Return the rows as a DataFrame with the declared dtypes. Missing text becomes ""."""
        by_column = list(zip(*rows, strict=True)) or [()] * len(self.columns)
        return pd.DataFrame(
            {
                column.name: pd.Series(_storable(cells) if column.dtype is str else cells, dtype=column.dtype)
                for column, cells in zip(self.columns, by_column, strict=True)
            }
        )


@dataclass(frozen=True)
class RankedHit:
    """A row of identifications.tsv: a candidate with its rank, confidences and level for one feature."""

    feature_id: str
    rank: int
    n_tied: int
    """How many candidates have this score, this one and any beyond `--top-k` included."""
    confidence: float | None
    confidence_close: float | None
    hit: Hit
    level: str
    match: LibraryMatch | None
    suspect: str


@dataclass(frozen=True)
class SuspectOfFeature:
    """A suspect together with one feature that has its mass."""

    result: FeatureResult
    located: SuspectHit
    first: RankedHit | None
    """The feature's best hit that may be this suspect, if there is one."""


@dataclass(frozen=True)
class FormulaOfFeature:
    """A row of formulas.tsv: a molecular formula and adduct, with their rank for one feature."""

    feature_id: str
    rank: int
    ranked: RankedFormula
    isotope_fit: float | None
    """`None` without an MS1 isotope pattern."""


def _storable(cells: Iterable[Any]) -> list[str]:
    """Return the cells as text. What pandas cannot store, as in a path of another encoding, becomes "?"."""
    texts = [cell if type(cell) is str else "" if pd.isna(cell) is True else str(cell) for cell in cells]
    return [text if text.isascii() else text.encode(errors="replace").decode() for text in texts]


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


def _reading(path: str) -> Callable[[Any], Any]:
    """Return a getter for a path such as "match.reference.id". It gives `None` if any step is `None`."""
    names = path.split(".")

    def read(value: Any) -> Any:
        for name in names:
            if (value := getattr(value, name)) is None:
                break
        return value

    return read


def _of_pair(path: str) -> Callable[[tuple[str, Any]], Any]:
    """Return a getter for rows of the form (feature id, item). It reads this attribute of the item."""
    return lambda row: attrgetter(path)(row[1])


_LIBRARY_COLUMNS: list[Column[Any]] = [
    Column("library_similarity", float, _reading("match.similarity"), since=3),
    Column("library_peaks", OPTIONAL_INT, _reading("match.peaks"), since=3),
    Column("library_id", str, _reading("match.reference.id"), since=3),
]
_REFERENCE_COLUMNS: list[Column[Any]] = [
    Column("library_id", str, _of_pair("reference.id")),
    *(Column(name, str, _of_pair(f"reference.{name}")) for name in ("name", "formula", "adduct")),
    Column("precursor_mz", float, lambda row: round(row[1].reference.precursor_mz, 5)),
    *(Column(name, str, _of_pair(f"reference.{name}")) for name in ("smiles", "inchikey")),
    Column("predicted", str, lambda row: "yes" if row[1].reference.is_predicted else "no"),
]
_SIMILARITY_COLUMNS: list[Column[Any]] = [
    Column("feature_id", str, lambda row: row[0]),
    Column("similarity", float, _of_pair("similarity")),
    Column("peaks", int, _of_pair("peaks")),
]
_CLASS_COLUMNS: list[Column[Any]] = [
    column
    for name, field in (("pathway", "pathway"), ("superclass", "superclass"), ("class", "narrow_class"))
    for column in (
        Column(name, str, _reading(f"classes.{field}.name"), since=3),
        Column(f"{name}_probability", float, _reading(f"classes.{field}.probability"), since=3),
    )
]

IDENTIFICATIONS = OutputTable[RankedHit](
    "identifications",
    [
        Column("feature_id", str),
        Column("rank", int),
        Column("score", float, lambda row: row.hit.score),
        Column("kernel_score", float, lambda row: _rounded(row.hit.terms.get("kernel"), SCORE_DECIMALS)),
        Column("name", str, lambda row: row.hit.candidate_ion.candidate.name),
        Column("formula", str, lambda row: row.hit.structure.formula_text),
        Column("adduct", str, lambda row: str(row.hit.formula_ion.ion.adduct)),
        Column("ppm_error", float, lambda row: round(row.hit.candidate_ion.ppm_error, 2)),
        Column("smiles", str, lambda row: row.hit.structure.smiles),
        Column("inchikey", str, lambda row: row.hit.structure.inchikey),
        Column("database_id", str, lambda row: row.hit.candidate_ion.candidate.id),
        Column("formula_fit", float, lambda row: round(row.hit.formula_ion.fit, 3)),
        Column("n_tied", int),
        Column("confidence", float, since=2),
        Column("fragment_score", float, lambda row: _rounded(row.hit.terms.get("fragments"), 3), since=2),
        Column("confidence_close", float, since=3),
        Column("level", str, since=3),
        *_LIBRARY_COLUMNS,
        Column("suspect", str, since=3),
    ],
)
FEATURES = OutputTable[FeatureResult](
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
        Column("level", str, since=3),
        *_LIBRARY_COLUMNS,
        Column("suspect", str, lambda row: row.suspects_at(0), since=3),
        Column("library_name", str, _reading("match.reference.name"), since=3),
        *_CLASS_COLUMNS,
        Column("stated_mz", float, lambda row: stated_precursor(row.feature), since=4),
        *(
            Column(
                name, OPTIONAL_INT if name == "isotopologue" else str, _reading(f"membership.{name}"), since=4
            )
            for name in ("compound_id", "ion", "isotopologue", "relation", "joined_by")
        ),
        Column(
            "id_in_file",
            str,
            lambda row: row.feature.row_id or row.feature.blocks[0].own_id or row.feature.id,
            5,
        ),
        Column("fragment_ion", str, _reading("membership.fragment_ion"), since=5),
    ],
)
# What annotated.tsv says about each feature of a compound.
ANSWER_DTYPES = {
    **dict.fromkeys(("name", "formula", "level"), str),
    **dict.fromkeys(("confidence", "confidence_close"), float),
    **dict.fromkeys(("runner_up", "class", "superclass", "smiles", "inchikey"), str),
    **dict.fromkeys(("formula_probability", "class_probability"), float),
}
LIPID_DTYPES = {"lipid_species": str, "lipid_confidence": float}
FAMILY_DTYPES = {"family_id": OPTIONAL_INT, "relative": str, "relative_id": str}
_COMPOUND_DTYPES = {
    "compound_id": str,
    "neutral_mass": float,
    "rt_min": float,
    "n_features": int,
    "feature_ids": str,
    "ions": str,
    **ANSWER_DTYPES,
}
COMPOUNDS = OutputTable[dict[str, Any]](
    "compounds",
    [
        *(Column[dict[str, Any]](name, dtype, itemgetter(name)) for name, dtype in _COMPOUND_DTYPES.items()),
        # The q-value and the family depend on all the run's compounds, so they are filled in last.
        Column("q_value", float, lambda _: None, since=5),
        Column("database_ids", str, itemgetter("database_ids"), since=5),
        *(Column[dict[str, Any]](name, dtype, itemgetter(name), 5) for name, dtype in LIPID_DTYPES.items()),
        *(Column[dict[str, Any]](name, dtype, lambda _: None, 5) for name, dtype in FAMILY_DTYPES.items()),
        Column("in_blanks", str, lambda compound: compound.get("in_blanks"), since=5),
    ],
)
# A column of areas for each sample follows these.
QUANTITIES = OutputTable[Any]("quantities", [Column("feature_id", str)], is_optional=True)
ANNOTATED_FILE = "annotated.tsv"
ANNOTATED_COLUMNS = [
    *("feature_id", "mz", "rt_min", "compound_id", "name", "formula", "adduct", "level", "confidence"),
    *("confidence_close", "runner_up", "class", "superclass", "smiles", "inchikey", "formula_probability"),
    *("class_probability", "flags"),
]
# Later columns follow the areas, so that each earlier one keeps its place.
ANNOTATED_AFTER_AREAS: dict[str, Any] = {
    "q_value": float,
    "database_ids": str,
    **LIPID_DTYPES,
    **FAMILY_DTYPES,
    "file": str,
    "id_in_file": str,
}
FORMULAS = OutputTable[FormulaOfFeature](
    "formulas",
    [
        Column("feature_id", str),
        Column("rank", int),
        Column("formula", str, lambda row: row.ranked.formula_ion.formula_text),
        Column("adduct", str, lambda row: str(row.ranked.formula_ion.ion.adduct)),
        Column("score", float, lambda row: round(row.ranked.score, 3)),
        Column("probability", float, lambda row: round(row.ranked.probability, 4)),
        Column("ppm_error", float, lambda row: round(row.ranked.formula_ion.ppm_error, 2)),
        Column("formula_fit", float, lambda row: round(row.ranked.formula_ion.fit, 3)),
        Column("isotope_fit", float, lambda row: _rounded(row.isotope_fit, 2)),
        Column("n_candidates", int, lambda row: row.ranked.structures),
    ],
)
WARNINGS = OutputTable[tuple[str, FeatureWarning]](
    "warnings",
    [
        Column("feature_id", str, lambda row: row[0]),
        Column("kind", str, lambda row: row[1].kind.value),
        Column("warning", str, lambda row: row[1].text),
    ],
)
LIBRARY_MATCHES = OutputTable[tuple[str, LibraryMatch]](
    "library_matches",
    [*_SIMILARITY_COLUMNS, *_REFERENCE_COLUMNS, Column("rt_error", float, _of_pair("rt_error"))],
    is_optional=True,
)
ANALOGUES = OutputTable[tuple[str, Analogue]](
    "analogues",
    [
        *_SIMILARITY_COLUMNS,
        Column("mass_shift", float, _of_pair("mass_shift")),
        Column("shift_formula", str, _of_pair("shift_formula")),
        *_REFERENCE_COLUMNS,
    ],
    is_optional=True,
)
FAMILY_LINKS = OutputTable[Any](
    "family_links",
    [
        Column("feature_id", str),
        Column("relative_id", str),
        Column("similarity", float),
        Column("peaks", int),
        Column("mass_shift", float),
        Column("difference", str),
    ],
    is_optional=True,
)
NETWORK_FILE = "network.graphml"
# An optional table that is derived from the compounds.
SAMPLE_TABLE, SAMPLE_TABLE_FILE, SAMPLE_TABLE_HEADER = (
    "compound_areas",
    "compound_areas.csv",
    ("sample", "group"),
)
# suspects.tsv has the best of these rows for each suspect, after the list's own columns.
SUSPECT_HITS = OutputTable[SuspectOfFeature](
    "suspects",
    [
        Column("number", int, _reading("located.ion.suspect.number")),
        Column("is_in_time", bool, _reading("located.is_in_time")),
        Column("is_displaced", bool, _reading("located.is_displaced")),
        Column("feature_id", str, _reading("result.feature.id")),
        Column(
            "adduct",
            str,
            lambda row: str((row.first.hit.formula_ion.ion if row.first else row.located.ion).adduct or ""),
        ),
        Column("ppm_error", float, lambda row: _rounded(row.located.ion.ppm_error, 2)),
        Column("rt_error", float, _reading("located.rt_error")),
        Column("rank", OPTIONAL_INT, _reading("first.rank")),
        Column("n_candidates", OPTIONAL_INT, lambda row: len(row.result.ranking.hits)),
        Column("confidence", float, _reading("first.confidence")),
        Column("level", str, _reading("first.level")),
    ],
    is_optional=True,
)
REJECTED_STRUCTURES = OutputTable[Rejection](
    "rejected_structures",
    [
        Column("source", str),
        Column("line", OPTIONAL_INT),
        Column("id", str),
        Column("structure", str),
        Column("reason", str),
    ],
)
DROPPED_SPECTRA = OutputTable[DroppedSpectrum](
    "dropped",
    [
        Column("source", str),
        Column("line", OPTIONAL_INT),
        Column("id", str),
        Column("reason", str),
        Column("detail", str),
    ],
)
# The rows of peaks.tsv are derived from the stored evidence. `intensity` is in percent of the base peak,
# `loss` is from the precursor ion, and `substructure` is the SMILES of the fragment's atoms, without its
# charge or shifted hydrogens. An isotope peak is not scored; `isotope_of` is the m/z of its monoisotopic
# peak.
PEAKS = OutputTable[Any](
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
# These follow, or replace the first hit's. Unlike those, they are also known for a feature without hits.
BEST_HITS_LAST_COLUMNS = list(FEATURES.dtypes)[
    list(FEATURES.dtypes).index("level") : list(FEATURES.dtypes).index("id_in_file")
]
BEST_HITS_OF_FORMULA = ["likeliest_formula", "likeliest_adduct", "likeliest_probability"]

TABLES_BY_FEATURE: list[OutputTable[Any]] = [
    IDENTIFICATIONS,
    FEATURES,
    FORMULAS,
    WARNINGS,
    LIBRARY_MATCHES,
    ANALOGUES,
    FAMILY_LINKS,
]

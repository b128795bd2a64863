"""A benchmark folder: spectra with their solutions, and perhaps candidate lists or structures of its own.

It needs spectra.mgf and solutions.tsv, with `feature_id`, `smiles` and, to judge the ion, `adduct`. If it has
lists, as candidates/<feature_id>.csv[.gz], each is ranked whole. Otherwise the databases are searched,
together with the folder's own structures.tsv[.gz].
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Rejection, to_candidate
from mkl_sop.databases.lists import CandidateLists
from mkl_sop.io.sources import Source
from mkl_sop.io.spectra.inputs import MetadataDefaults, read_features
from mkl_sop.io.structures.tables import StructureRow, filled_cells, find_structure_table, structure_columns
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.support.errors import InputError, ParseError, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.text import composed


@dataclass(frozen=True, eq=False)
class Solution:
    """The true structure and adduct of one feature, from a row of solutions.tsv."""

    structure: Structure
    adduct: Adduct | None
    has_measured_precursor: bool
    """Whether the row has a `precursor_mz`, which says that the precursor was measured.

    Otherwise it may have been computed from the structure, and its mass error would give the answer away. It
    then only centres the search, and is not scored.
    """


@dataclass(frozen=True, eq=False)
class BenchmarkFolder:
    """A folder's features, each with its solution, and any candidates that the folder brings."""

    name: str
    solved: list[tuple[Feature, Solution]]
    lists: CandidateLists | None
    structures: list[Path]
    """Tables to search together with the databases."""

    @classmethod
    def read(
        cls, folder: Path, definition: FingerprintDefinition, rt_tolerance: float, monitor: Monitor
    ) -> "BenchmarkFolder":
        """Read the folder's spectra and solutions, which must have the same feature ids."""
        if not folder.is_dir():
            raise InputError(folder, "is not a folder with spectra.mgf and solutions.tsv")
        solutions = _read_solutions(folder / "solutions.tsv", definition)
        lists = CandidateLists(folder / "candidates") if (folder / "candidates").exists() else None
        _, features = read_features(folder / "spectra.mgf", MetadataDefaults(), rt_tolerance, monitor)
        structures = [] if lists else sorted(folder.glob("structures.tsv*"))
        return cls(
            folder.resolve().name, _paired(features, solutions, folder / "solutions.tsv"), lists, structures
        )


def _read_solutions(path: Path, definition: FingerprintDefinition) -> dict[str, Solution]:
    table = find_structure_table(Source(path))
    if table is None or (id_column := table.column(["featureid"])) is None:
        raise InputError(path, "needs the columns feature_id and smiles")
    solutions, columns = {}, structure_columns(table)
    for row in table.rows:
        feature_id = composed(row.cell(id_column))
        listed = StructureRow(
            str(path), row.line, feature_id, "", tuple(filled_cells(row, columns)), row.problem
        )
        outcome = to_candidate(listed, definition, drop_isotopes=True)
        if isinstance(outcome, Rejection):
            raise InputError(path, outcome.reason, row.line)
        if feature_id in solutions:
            raise InputError(path, f"the feature {quoted(feature_id)} has a second solution", row.line)
        try:
            adduct = next(map(parse_adduct, filled_cells(row, table.columns(["adduct"]))), None)
        except ParseError as error:
            raise InputError(path, str(error), row.line) from error
        is_measured = any(filled_cells(row, table.columns(["precursormz"])))
        solutions[feature_id] = Solution(outcome.structure, adduct, is_measured)
    return solutions


def _paired(
    features: Iterable[Feature], solutions: dict[str, Solution], path: Path
) -> list[tuple[Feature, Solution]]:
    """Return each feature with its solution.

    One without the other is an error, as leaving it out would change the results unnoticed.
    """
    by_id = {composed(feature.id): feature for feature in features}
    if unsolved := by_id.keys() - solutions.keys():
        raise InputError(path, f"has no solution for the feature {quoted(min(unsolved))}")
    if unmeasured := solutions.keys() - by_id.keys():
        raise InputError(path, f"the feature {quoted(min(unmeasured))} has no spectrum")
    return [(feature, solutions[feature_id]) for feature_id, feature in by_id.items()]

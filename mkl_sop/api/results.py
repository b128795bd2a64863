"""What `identify` returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd
from rdkit import Chem

from mkl_sop.report.exports import choose_exports, export_files
from mkl_sop.report.folder import folder_writer
from mkl_sop.results import tables
from mkl_sop.results.annotated import annotated, answers
from mkl_sop.results.compounds import compounds_of_single_features
from mkl_sop.results.files import check_result_folder, identify_files
from mkl_sop.results.tables import ResultTables, records
from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.files import path_from
from mkl_sop.support.monitor import Monitor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_IN_A_NOTEBOOK = 10


@dataclass(frozen=True, eq=False, repr=False)
class Results(ResultTables):
    """What `identify` returns: DataFrames with the columns of the result files of the same name.

    They are `annotated`, `compounds`, `quantities`, `identifications`, `features`, `best_hits`, `formulas`,
    `peaks`, `warnings`, `library_matches`, `analogues`, `family_links`, `suspects` and `rejected_structures`.
    `notices` lists what the command would print.

    >>> results = mkl_sop.identify("example.mgf", top_k=3)
    >>> results.identifications.query("feature_id == 'example-1'")["rank"].tolist()
    [1, 2, 3]
    >>> results.plot("example-1").savefig("caffeine.png")
    >>> results.save("saved", export="xlsx")
    """

    _jobs: int | None = None

    def __post_init__(self) -> None:
        # Without compounds, each feature is one of its own.
        if self.compounds.empty and len(self.features):
            features = self.features.drop(columns="compound_id", errors="ignore")
            compounds = compounds_of_single_features(features, self.identifications, self.formulas)
            object.__setattr__(self, "features", features)
            object.__setattr__(self, "compounds", compounds)

    @property
    def annotated(self) -> pd.DataFrame:
        """Every feature with its compound's answer and its areas."""
        return annotated(tables.tidied(self))

    @property
    def best_hits(self) -> pd.DataFrame:
        """Every feature with its first hit, credible or not."""
        return tables.best_hits(tables.tidied(self))

    @property
    def peaks(self) -> pd.DataFrame:
        """The peaks that were scored, with their formulas and substructures."""
        return tables.peaks(tables.tidied(self))

    def save(
        self, folder: str | PathLike[str], *, force: bool = False, export: str | Iterable[str] = ()
    ) -> None:
        """Write the result folder, with any of the exports xlsx, sdf and mztab.

        Earlier results are replaced only with `force`.
        """
        folder, exports = path_from(folder), choose_exports(export)
        tables_only = bool(self._run["settings"].get("tables_only"))
        names = identify_files(self._run.get("optional_tables", ()), tables_only=tables_only)
        check_result_folder(folder, force, [*names, *export_files(exports)])
        with folder_writer(
            folder,
            exports,
            Monitor(),
            with_report=not tables_only,
            optional_tables=self._run.get("optional_tables", ()),
        ) as writer:
            writer.add(self)
            writer.finish(self.rejected_structures, self.suspects, self.notices, self._run, self._jobs)

    def plot(self, feature_id: str, top_k: int = 3) -> "Figure":
        """Return a figure of the feature's spectrum, with its peak formulas and its leading candidates."""
        from mkl_sop.report.plotting import plot_feature

        feature = self.features[self.features["feature_id"].astype(str) == str(feature_id)]
        if feature.empty:
            raise MklSopError(f"there is no feature {quoted(str(feature_id))}")
        return plot_feature(tables.for_features(self, feature), max(top_k, 0))

    def __repr__(self) -> str:
        return f"<mkl_sop.Results: {len(self.features):,} features, {len(self.identifications):,} hits>"

    def _repr_html_(self) -> str:
        from mkl_sop.report.drawing import HEIGHT, WIDTH, draw
        from mkl_sop.report.page import render

        rows = records(answers(tables.tidied(self)).head(_ROWS_IN_A_NOTEBOOK))
        drawings = [draw(Chem.MolFromSmiles(row["smiles"])) if row["smiles"] else None for row in rows]
        shown = zip(rows, drawings, strict=True)
        return render("notebook.html", shown=list(shown), features=len(self.features), size=(WIDTH, HEIGHT))

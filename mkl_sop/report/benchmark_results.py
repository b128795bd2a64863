"""What a benchmark found, and the folder that it is saved as."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mkl_sop.evaluation import accuracy
from mkl_sop.evaluation.calibration import LISTS, describe_calibration
from mkl_sop.evaluation.class_accuracy import CLASS_COLUMNS, describe_classes
from mkl_sop.evaluation.library_matching import LIBRARY_COLUMNS, describe_library_matching
from mkl_sop.legacy.model_formats import completed_info
from mkl_sop.model.model import Model
from mkl_sop.report import benchmark_tables, model_card
from mkl_sop.report.benchmark_figures import calibration_figure, comparison_figure, curves_figure
from mkl_sop.report.figures import data_url
from mkl_sop.report.page import write_page
from mkl_sop.report.training import weights_figure
from mkl_sop.results.files import BENCHMARK_MODEL, REPORT_FILE, RUN_FILES, own_files
from mkl_sop.results.runs import BENCHMARK, write_run
from mkl_sop.results.tsv import read_table, write_table
from mkl_sop.support.folders import staged_files

_TEXT_COLUMNS = ("feature_id", "polarity", "inchikey", "reason", "adduct", "fold", "benchmark")


@dataclass(frozen=True, eq=False)
class BenchmarkResults:
    """A benchmark's ranks.tsv and run.json, and the tables and figures that follow from them."""

    ranks: pd.DataFrame
    """A row for each query."""
    run: dict[str, Any]
    model: Model | None = None
    """The model to save as benchmark.model. A cross-validation has none."""

    @classmethod
    def read(cls, folder: Path, run: dict[str, Any]) -> "BenchmarkResults":
        """Read the ranks of the benchmark folder whose run.json is `run`. The model is not read."""
        ranks = ["rank", "rank_no_peaks", *(variant["column"] for variant in run.get("variants", []))]
        later = [
            "rank_of_formula",
            "formula_is_known",
            *LIBRARY_COLUMNS,
            *CLASS_COLUMNS,
            *("rank_of_ion", "right_formula", "right_ion", "shortlisted"),
            *(name + ending for name in ("confidence", "right") for ending in LISTS.values()),
        ]
        columns = (
            dict.fromkeys(_TEXT_COLUMNS, str) | {"n_candidates": int} | dict.fromkeys(ranks + later, float)
        )
        required = [name for name in columns if name not in ("adduct", "fold", "benchmark", *later)]
        return cls(read_table(folder / "ranks.tsv", columns, required), run)

    @property
    def info(self) -> dict[str, Any]:
        """The model's `info`, or that of the first fold's model."""
        return completed_info(self.run["models"][0] if self.is_cross_validation else self.run["model"])

    @property
    def is_cross_validation(self) -> bool:
        """Whether the queries came from splitting a library, and not from benchmark folders."""
        return "cross_validation" in self.run

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The table of summary.tsv: Top-k accuracy by subset and method, with 95% intervals."""
        return accuracy.summarise(self.ranks, self.info["method"], in_detail=self.is_cross_validation)

    @cached_property
    def lists(self) -> pd.DataFrame:
        """The table of lists.tsv: the candidate lists' sizes, and how often they hold the answer."""
        return accuracy.describe_lists(self.ranks, in_detail=self.is_cross_validation)

    @cached_property
    def adducts(self) -> pd.DataFrame:
        """The table of adducts.tsv: how many structures, formulas and ions are right, by true adduct."""
        return accuracy.describe_adducts(self.ranks)

    @cached_property
    def headline_subsets(self) -> dict[str, pd.DataFrame]:
        """The queries for which the main results are shown, by the name of their subset.

        Several benchmarks are each a subset, as their pooled accuracy means little. Otherwise there is only
        the `contested_subset`.
        """
        benchmarks = dict(accuracy.by_benchmark(self.ranks))
        return benchmarks if len(benchmarks) > 1 else dict([self.contested_subset])

    @property
    def headlines(self) -> list[str]:
        """A sentence with the result of each benchmark."""
        subsets = list(self.headline_subsets) if len(self.headline_subsets) > 1 else ["all"]
        with_prior = " That is with the learned prior." * bool(self.run["settings"].get("learn_prior"))
        return [
            benchmark_tables.headline(self.summary[self.summary["subset"] == subset], self.info["method"])
            + with_prior
            for subset in subsets
        ]

    def without_adducts(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table's rows without the subsets by adduct, which have a table of their own."""
        return table[~table["subset"].str.contains(r"\[|unknown$")] if len(self.adducts) else table

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The table of comparison.tsv: each variant's and ablation's accuracy, with paired differences."""
        return accuracy.compare(self.ranks, self.run.get("variants", []), in_detail=self.is_cross_validation)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The table of calibration.tsv: the first hits' mean confidence, accuracy and calibration error."""
        return describe_calibration(self.ranks)

    @property
    def error_rates(self) -> pd.DataFrame:
        """The table of error_rates.tsv: how many names are wrong when some answers are removed."""
        return pd.DataFrame(self.run.get("error_rates", []))

    @cached_property
    def library_matching(self) -> pd.DataFrame:
        """The table of library_matching.tsv: what the spectral library of `--references` adds."""
        return describe_library_matching(self.ranks)

    @cached_property
    def classes(self) -> pd.DataFrame:
        """The table of class_accuracy.tsv: how often the predicted compound classes are right."""
        return describe_classes(self.ranks)

    @property
    def extra_tables(self) -> list[model_card.ShownTable]:
        """The tables to show that only a calibrated model, `--references` or `--classes` gives."""
        tables = (
            benchmark_tables.error_rate_table(self.error_rates),
            benchmark_tables.library_table(self.library_matching),
            benchmark_tables.class_table(self.classes),
        )
        return [table for table in tables if table.rows]

    @cached_property
    def contested_subset(self) -> tuple[str, pd.DataFrame]:
        """The name and queries of the subset where methods can differ: the answer is listed among others.

        Only a cross-validation has that subset. Otherwise this is "all".
        """
        subsets = dict(accuracy.subsets(self.ranks, in_detail=self.is_cross_validation))
        name = accuracy.CONTESTED if accuracy.CONTESTED in subsets else "all"
        return name, subsets[name]

    def comparisons(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each comparison's title and its rows of comparison.tsv, once for each headline subset."""
        shown = self.comparison[self.comparison["subset"].isin(self.headline_subsets)]
        return ((str(key[0]), rows) for key, rows in shown.groupby(["comparison", "subset"], sort=False))

    def comparison_figure(self, title: str, rows: pd.DataFrame) -> Figure:
        """Return the figure of one comparison, from a title and rows that `comparisons` yields."""
        columns = {
            variant["label"]: variant["column"]
            for variant in self.run["variants"]
            if variant["comparison"] == title
        }
        return comparison_figure(self.headline_subsets[rows["subset"].iloc[0]], columns, rows)

    def save(self, folder: Path) -> None:
        """Write the ranks, run.json, any model and the derived files, in place of an earlier run's."""
        with staged_files(folder, own_files(folder, RUN_FILES)) as stage:
            write_table(self.ranks, stage / "ranks.tsv")
            write_run(stage, BENCHMARK, self.run)
            if self.model:
                self.model.save(stage / BENCHMARK_MODEL)
            self.write_derived(stage)

    def write_derived(self, folder: Path) -> None:
        """Write the tables and the report that follow from ranks.tsv and run.json."""
        write_table(self.summary, folder / "summary.tsv")
        write_table(self.lists, folder / "lists.tsv")
        for name, table in (
            ("comparison.tsv", self.comparison),
            ("calibration.tsv", self.calibration),
            ("error_rates.tsv", self.error_rates),
            ("adducts.tsv", self.adducts),
            ("library_matching.tsv", self.library_matching),
            ("class_accuracy.tsv", self.classes),
        ):
            if len(table):
                write_table(table, folder / name)
        comparisons = [
            (
                benchmark_tables.comparison_table(title, rows, self.info, self.run),
                data_url(self.comparison_figure(title, rows)),
            )
            for title, rows in self.comparisons()
        ]
        write_page(
            folder / REPORT_FILE,
            "benchmark.html",
            run=self.run,
            headlines=self.headlines,
            accuracy=benchmark_tables.accuracy_tables(self.without_adducts(self.summary)),
            curves=[
                data_url(curves_figure(queries, self.info["method"], name))
                for name, queries in self.headline_subsets.items()
            ],
            details=[*benchmark_tables.adduct_tables(self.adducts), *self.extra_tables],
            lists=benchmark_tables.list_table(self.without_adducts(self.lists)),
            comparisons=comparisons,
            calibration=benchmark_tables.calibration_table(self.calibration),
            reliability=len(self.calibration) and data_url(calibration_figure(self.ranks)),
            model_tables=[model_card.settings_table(self.info), model_card.accuracy_table(self.info)],
            weights_figure=data_url(weights_figure(self.info)),
        )

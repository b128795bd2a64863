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
from mkl_sop.report.figures import data_address
from mkl_sop.report.page import write_page
from mkl_sop.report.training import weights_figure
from mkl_sop.results.files import BENCHMARK_MODEL, REPORT_FILE, RUN_FILES, own_files
from mkl_sop.results.runs import BENCHMARK, write_run
from mkl_sop.results.tsv import read_table, write_table
from mkl_sop.support.folders import staged_files

_TEXT_COLUMNS = ("feature_id", "polarity", "inchikey", "reason", "adduct", "fold", "benchmark")


@dataclass(frozen=True, eq=False)
class BenchmarkResults:
    ranks: pd.DataFrame
    run: dict[str, Any]
    model: Model | None = None

    @classmethod
    def read(cls, folder: Path, run: dict[str, Any]) -> "BenchmarkResults":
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
        return "cross_validation" in self.run

    @cached_property
    def summary(self) -> pd.DataFrame:
        return accuracy.summarise(self.ranks, self.info["method"], in_detail=self.is_cross_validation)

    @cached_property
    def lists(self) -> pd.DataFrame:
        return accuracy.describe_lists(self.ranks, in_detail=self.is_cross_validation)

    @cached_property
    def adducts(self) -> pd.DataFrame:
        return accuracy.describe_adducts(self.ranks)

    @cached_property
    def headline_subsets(self) -> dict[str, pd.DataFrame]:
        """Each benchmark if there are several, as their figures do not add up to one.

        Else the contested subset.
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
        """A table's rows without the subsets by adduct, which have a table of their own."""
        return table[~table["subset"].str.contains(r"\[|unknown$")] if len(self.adducts) else table

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return accuracy.compare(self.ranks, self.run.get("variants", []), in_detail=self.is_cross_validation)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return describe_calibration(self.ranks)

    @property
    def error_rates(self) -> pd.DataFrame:
        return pd.DataFrame(self.run.get("error_rates", []))

    @cached_property
    def library_matching(self) -> pd.DataFrame:
        return describe_library_matching(self.ranks)

    @cached_property
    def classes(self) -> pd.DataFrame:
        return describe_classes(self.ranks)

    @property
    def extra_tables(self) -> list[model_card.ShownTable]:
        """Those that only a calibrated model, `--references` or `--classes` give."""
        tables = (
            benchmark_tables.error_rate_table(self.error_rates),
            benchmark_tables.library_table(self.library_matching),
            benchmark_tables.class_table(self.classes),
        )
        return [table for table in tables if table.rows]

    @cached_property
    def contested_subset(self) -> tuple[str, pd.DataFrame]:
        """The name and queries of the subset where methods can differ: the answer is listed among others."""
        subsets = dict(accuracy.subsets(self.ranks, in_detail=self.is_cross_validation))
        name = accuracy.CONTESTED if accuracy.CONTESTED in subsets else "all"
        return name, subsets[name]

    def comparisons(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each comparison's title and rows, on each headline subset."""
        shown = self.comparison[self.comparison["subset"].isin(self.headline_subsets)]
        return ((str(key[0]), rows) for key, rows in shown.groupby(["comparison", "subset"], sort=False))

    def comparison_figure(self, title: str, rows: pd.DataFrame) -> Figure:
        columns = {
            variant["label"]: variant["column"]
            for variant in self.run["variants"]
            if variant["comparison"] == title
        }
        return comparison_figure(self.headline_subsets[rows["subset"].iloc[0]], columns, rows)

    def save(self, folder: Path) -> None:
        with staged_files(folder, own_files(folder, RUN_FILES)) as stage:
            write_table(self.ranks, stage / "ranks.tsv")
            write_run(stage, BENCHMARK, self.run)
            if self.model:
                self.model.save(stage / BENCHMARK_MODEL)
            self.write_derived(stage)

    def write_derived(self, folder: Path) -> None:
        """Write all that follows from ranks.tsv and run.json."""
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
                data_address(self.comparison_figure(title, rows)),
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
                data_address(curves_figure(queries, self.info["method"], name))
                for name, queries in self.headline_subsets.items()
            ],
            details=[*benchmark_tables.adduct_tables(self.adducts), *self.extra_tables],
            lists=benchmark_tables.list_table(self.without_adducts(self.lists)),
            comparisons=comparisons,
            calibration=benchmark_tables.calibration_table(self.calibration),
            reliability=len(self.calibration) and data_address(calibration_figure(self.ranks)),
            model_tables=[model_card.settings_table(self.info), model_card.accuracy_table(self.info)],
            weights_figure=data_address(weights_figure(self.info)),
        )

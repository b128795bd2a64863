"""A benchmark's results as tables to read, for the terminal and for the report."""

from dataclasses import replace
from typing import Any

import pandas as pd

from mkl_sop.evaluation.accuracy import FORMULA, ION, NO_PEAKS_CONTROL, TOP_KS
from mkl_sop.evaluation.error_rates import DRAWS, Q_VALUE
from mkl_sop.evaluation.evaluator import ABLATION
from mkl_sop.report.model_card import ShownTable

_ACCURACY_NOTE = (
    "Each cell has the number of queries, then their share with its 95% interval, bootstrapped by structure. "
    "An answer that is not in its list is a miss."
)
# In summary.tsv these stand among the methods, but they judge formulas.tsv and not the structures.
_OTHER_ANSWERS = {FORMULA: "True formula", ION: "True ion"}


def headline(of_subset: pd.DataFrame, method: str) -> str:
    """Return the result in words, from the rows of summary.tsv for one subset."""
    hits, first = of_subset.set_index(["method", "k"])["hits"].to_dict(), of_subset.iloc[0]
    queries = first["queries"]

    def share(name: str, k: int) -> str:
        return f"{hits[name, k]:,.0f} ({hits[name, k] / queries:.0%})"

    return (
        f"Of {queries:,} queries ({first['subset']}), the right structure is first for {share(method, 1)} "
        f"and among the first ten for {share(method, 10)}. "
        f"Without peaks it is first for {share(NO_PEAKS_CONTROL, 1)}."
    )


def accuracy_tables(summary: pd.DataFrame) -> list[ShownTable]:
    """Return, for each subset, a table of the structures' Top-k by method and one of formulas and ions."""
    tables, top_ks = [], [f"Top-{k}" for k in TOP_KS]
    for (subset, queries), of_subset in summary.groupby(["subset", "queries"], sort=False):
        cells = {
            str(method): list(map(_hits, group.to_dict("records")))
            for method, group in of_subset.groupby("method", sort=False)
        }
        methods = [[method, *own] for method, own in cells.items() if method not in _OTHER_ANSWERS]
        tables.append(
            ShownTable(f"Structures of {queries:,} queries: {subset}", ["Method", *top_ks], methods, 1)
        )
        if others := [[label, *cells[name]] for name, label in _OTHER_ANSWERS.items() if name in cells]:
            tables.append(ShownTable(f"Their formulas: {subset}", ["In formulas.tsv", *top_ks], others, 1))
    return [*tables[:-1], replace(tables[-1], notes=[_ACCURACY_NOTE])]


def adduct_tables(adducts: pd.DataFrame) -> list[ShownTable]:
    """Return a table for each benchmark, with a row for each true adduct."""
    headers = ["Adduct", "Queries", "Top-1", "Top-10", "No peaks", "Formula", "Ion"]
    note = (
        "No peaks is the control's Top-1. Formula and ion are right at the top of formulas.tsv, and in "
        "brackets in the first hit."
    )
    tables = []
    for name, own in adducts.groupby("benchmark", sort=False):
        rows = [
            [
                row["adduct"],
                *(f"{row[column]:,}" for column in ("queries", "top_1", "top_10", "top_1_no_peaks")),
                *(f"{row[column]:,} ({row[f'first_hit_{column}']:,})" for column in ("formula", "ion")),
            ]
            for row in own.to_dict("records")
        ]
        tables.append(ShownTable(f"By adduct: {name}", headers, rows, 1, [note]))
    return tables


def list_table(lists: pd.DataFrame) -> ShownTable:
    """Return lists.tsv as a table to show: how long the candidate lists are, and how many hold the answer."""
    rows = [
        [
            row["subset"],
            f"{row['queries']:,}",
            f"{row['coverage']:.0%}",
            f"{row['candidates_median']:,.0f} ({row['candidates_q1']:,.0f}–{row['candidates_q3']:,.0f})",
            f"{row['candidates_max']:,.0f}",
            "–" if row["beyond_shortlist"] is None else f"{row['beyond_shortlist']:,}",
        ]
        for row in lists.to_dict("records")
    ]
    return ShownTable(
        "Candidate lists",
        ["Subset", "Queries", "Answer listed", "Median size (quartiles)", "Largest", "Beyond the shortlist"],
        rows,
        1,
        ["An answer beyond the shortlist is ranked, but its fragment score is only an estimate."],
    )


def calibration_table(calibration: pd.DataFrame) -> ShownTable:
    """Return calibration.tsv as a table to show: the first hits' confidence beside their accuracy."""
    shares = ("mean_confidence", "accuracy", "calibration_error")
    rows = [
        [row["subset"], row["lists"], f"{row['queries']:,}", *(f"{row[name]:.3f}" for name in shares)]
        for row in calibration.to_dict("records")
    ]
    note = (
        "Of each query's first hit. With close isomers, it is confidence_close that is judged. The expected "
        "calibration error is over ten equally wide bins."
    )
    headers = ["Subset", "Lists", "Queries", "Confidence", "Right", "Error"]
    return ShownTable("Confidence", headers, rows, 2, [note if rows else "The model was not calibrated."])


def error_rate_table(error_rates: pd.DataFrame) -> ShownTable:
    """Return error_rates.tsv as a table to show, with only the rows for all benchmarks or folds together."""

    def wrong(count: float, names: float) -> str:
        return f"{names:,.0f}, {count / names:.0%} wrong" if names else "0"

    rows = [
        [
            f"{row['share_removed']:.0%}: {row['removed']}" if row["share_removed"] else "nothing",
            f"{row['share_listed']:.2f} ({row['share_estimated']:.2f})",
            f"{row['first_formula_right']:,.0f}",
            wrong(row["names_wrong"], row["names"]),
            wrong(row["wrong_at_q"], row["names_at_q"]),
            ", ".join(
                "–" if pd.isna(row[name]) else f"{row[name]:.2f}"
                for name in ("calibration_error", "calibration_error_close")
            ),
        ]
        for row in error_rates.to_dict("records")
        if row["subset"] == "all"
    ]
    headers = ["Removed", "Listed (estimate)", "Formula", "Names", f"At q ≤ {Q_VALUE:g}", "Calibration"]
    note = (
        "The share of the answers that the candidates hold, with the run's own estimate. Then how often the "
        "first formula is right, and how many names are given; a close isomer counts as right. Calibration "
        "is the error of confidence and of confidence_close. "
        f"Figures are means over {DRAWS} choices of the removed answers."
    )
    return ShownTable("With answers removed", headers, rows, 1, [note])


def library_table(matching: pd.DataFrame) -> ShownTable:
    """Return library_matching.tsv as a table to show: right first hits without and with the library."""
    counts = (
        "queries",
        "top_1_without_library",
        "top_1_by_similarity",
        "top_1",
        "level_2a",
        "level_2a_right",
    )
    rows = [
        [row["subset"], row["library"], *(f"{row[name]:,}" for name in counts)]
        for row in matching.to_dict("records")
    ]
    headers = ["Subset", "The library", "Queries", "Without it", "Similarity", "With it", "Level 2a", "Right"]
    note = (
        "First hits without the library, by similarity alone, and with the library. Then how many first hits "
        "have level 2a, and how many of those are right. No reference is from a query's stated contributor."
    )
    return ShownTable("With a spectral library", headers, rows, 2, [note])


def class_table(classes: pd.DataFrame) -> ShownTable:
    """Return class_accuracy.tsv as a table to show: right classes at each level, beside a control."""
    rows = [
        [
            row["level"],
            row["case"],
            *(f"{row[name]:,}" for name in ("queries", "hits", "hits_of_commonest")),
            *(f"{row[name]:.3f}" for name in ("mean_probability", "calibration_error")),
        ]
        for row in classes.to_dict("records")
    ]
    headers = ["Level", "Ranked", "Queries", "Right", "Commonest", "Probability", "Error"]
    return ShownTable("Classes", headers, rows, 2, ["The control always names the answers' commonest class."])


def comparison_table(
    title: str, compared: pd.DataFrame, info: dict[str, Any], run: dict[str, Any]
) -> ShownTable:
    """Return the table of one comparison on one subset. `info` is the model's, and `run` is run.json."""
    has_refitted_weights = all("ablation_weights" in fit for fit in info["polarities"].values())
    rows: list[list[str]] = []
    for variant, group in compared[compared["k"].isin([1, 10])].groupby("variant", sort=False):
        cells = [
            (f"{row['hits']:,.0f}", _difference(row) if rows else "") for row in group.to_dict("records")
        ]
        rows.append([str(variant), *(cell for pair in cells for cell in pair)])
    first = compared.iloc[0]
    notes = [
        f"Hits of {first['queries']:,} queries ({first['subset']}). Differences from the first row are in "
        "points, with paired 95% intervals."
    ]
    # Before format 3, variants were scored otherwise.
    if not has_refitted_weights:
        notes.append(
            "A variant that is named by options is a fit of its own, not pruned, and ranks by kernel score "
            "and formula fit alone. Where a term is left out, the others keep their weights."
        )
    elif title == ABLATION:
        notes.append("Where a term is left out, the others' weights are fitted again.")
    else:
        notes.append("Each variant is a fit of its own with the whole score, and is not pruned.")
    # Before format 5, which also brought the error rates, every ablation had the whole score's shortlist.
    if title == ABLATION and "error_rates" not in run:
        notes.append(
            "A term that is left out has still helped to choose the candidates that are fragmented in "
            "silico. On long lists that flatters its row."
        )
    headers = ["Variant", "Top-1", "Difference", "Top-10", "Difference"]
    return ShownTable(f"{title}: {first['subset']}", headers, rows, 1, notes)


def _hits(row: dict[Any, Any]) -> str:
    interval = f"{100 * row['ci_low']:.0f}–{row['ci_high']:.0%}"
    return f"{row['hits']:,.0f} = {row['hits'] / row['queries']:.0%} ({interval})"


def _difference(row: dict[Any, Any]) -> str:
    middle, low, high = (100 * row[name] for name in ("difference", "difference_low", "difference_high"))
    return f"{middle:+.1f} ({low:+.1f} to {high:+.1f})".replace("-", "−")

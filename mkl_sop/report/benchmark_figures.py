"""A benchmark's figures: Top-k curves, paired differences and calibration."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mkl_sop.evaluation.accuracy import NO_PEAKS_CONTROL, RANDOM_CONTROL, TOP_KS, hits_at
from mkl_sop.evaluation.calibration import first_hits, reliability
from mkl_sop.report.figures import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, new_figure

_KS = np.arange(1, max(TOP_KS) + 1)
_CONTROLS = {NO_PEAKS_CONTROL: ("rank_no_peaks", "--"), RANDOM_CONTROL: (RANDOM_CONTROL, ":")}
_LOOKS = [(colour, marker) for marker in "os^D" for colour in (BLUE, ORANGE, GREEN, PINK, SKY, RED)]


def curves_figure(queries: pd.DataFrame, method: str, subset: str) -> Figure:
    """Return a figure of Top-k accuracy against k, for the method and its two controls."""
    with new_figure(6.5, 3.3) as figure:
        axes = figure.subplots()
        _draw_curves(axes, queries, {method: "rank"})
        axes.set_title(f"{len(queries):,} queries ({subset})")
        figure.legend(loc="outside right center")
    return figure


def comparison_figure(queries: pd.DataFrame, columns: Mapping[str, str], compared: pd.DataFrame) -> Figure:
    """Return a figure of the variants' Top-k curves, and of their Top-1 differences from the first one.

    `columns` gives each variant's column of ranks, by its label. `compared` are the comparison's rows of
    comparison.tsv. The right panel is also the left one's legend.
    """
    first = compared[compared["k"] == 1]
    with new_figure(9, max(3.0, 0.9 + 0.22 * len(first))) as figure:
        curves, differences = figure.subplots(1, 2)
        _draw_curves(curves, queries, columns)
        curves.set_title("Top-k accuracy")
        figure.legend(handles=curves.lines[-len(_CONTROLS) :], loc="outside lower left", ncols=2)
        differences.axvline(0, color=GREY, linewidth=0.8)
        for place, (row, (colour, marker)) in enumerate(zip(first.to_dict("records"), cycle(_LOOKS))):
            differences.hlines(place, 100 * row["difference_low"], 100 * row["difference_high"], color=colour)
            differences.plot(100 * row["difference"], place, marker, color=colour, markersize=5)
        differences.set(
            yticks=range(len(first)), yticklabels=list(first["variant"]), ylim=(len(first) - 0.5, -0.5)
        )
        differences.set(
            title="Top-1 against the first variant", xlabel="Points, with the paired 95% interval"
        )
    return figure


def calibration_figure(ranks: pd.DataFrame) -> Figure:
    """Return a reliability diagram of the first hits, beside their error rate against the share kept."""
    with new_figure(9, 3.6) as figure:
        reliable, yielding = figure.subplots(1, 2)
        reliable.plot([0, 1], [0, 1], ":", color=GREY)
        for (lists, confidence, right), (colour, marker) in zip(
            first_hits(ranks), [(BLUE, "o"), (ORANGE, "s"), (GREEN, "^")], strict=False
        ):
            sizes, stated, found = reliability(confidence, right)
            reliable.plot(stated, found, color=colour, linewidth=1, label=lists)
            reliable.scatter(stated, found, 8 + 300 * sizes / sizes.sum(), colour, marker=marker)
            kept = np.arange(1, len(right) + 1)
            errors = 1 - np.cumsum(right[np.argsort(-confidence, kind="stable")]) / kept
            shown = np.unique(np.linspace(len(right) // 50, len(right) - 1, 200).astype(int))
            yielding.plot(100 * kept[shown] / len(right), 100 * errors[shown], color=colour)
        reliable.set(
            title="Reliability", xlabel="Confidence (area: share of the hits)", ylabel="Share that is right"
        )
        reliable.legend(title="Candidate lists", loc="upper left")
        yielding.set(
            title="Error against yield",
            xlabel="Most confident first hits kept (%)",
            ylabel="Wrong (%)",
            ylim=(0, 100),
        )
    return figure


def _draw_curves(axes: Axes, queries: pd.DataFrame, columns: Mapping[str, str]) -> None:
    def curve(column: str) -> list[float]:
        return [100 * hits_at(queries, column, k).mean() for k in _KS.tolist()]

    for (label, column), (colour, marker) in zip(columns.items(), cycle(_LOOKS)):
        axes.plot(_KS, curve(column), color=colour, marker=marker, markersize=3, linewidth=1, label=label)
    for label, (column, dashes) in _CONTROLS.items():
        axes.plot(_KS, curve(column), dashes, color=GREY, label=label)
    axes.set(xlabel="k", ylabel="Answer among the first k (%)", xticks=[1, 5, 10, 15, 20], ylim=(0, 100))
    axes.grid(axis="y", color="#e8ebef")

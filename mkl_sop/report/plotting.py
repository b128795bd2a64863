"""One feature as a matplotlib figure: its spectrum, and its leading candidates."""

import json
import math
import re
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from rdkit import Chem

from mkl_sop.report.drawing import HEIGHT, WIDTH, draw
from mkl_sop.report.figures import BLUE, GREY, figure_style
from mkl_sop.results import tables
from mkl_sop.results.answers import hit_label
from mkl_sop.results.tables import ResultTables, evidence_by_row, records

_HITS_PER_ROW = 3
_LABELLED_PEAKS = 12
_SUBSCRIPTS = str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉⁺⁻")


def plot_feature(results: ResultTables, top_k: int) -> Figure:
    """Draw the one feature that `results` hold."""
    hits, evidence = records(results.identifications.head(top_k)), next(evidence_by_row(results))
    feature = records(results.features)[0]
    feature["precursor_intensity"] = json.loads(evidence)["precursor_intensity"] if evidence else 0
    heights = [3.2] + [2.2] * math.ceil(len(hits) / _HITS_PER_ROW)
    with figure_style():
        figure = plt.figure(figsize=(8, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), _HITS_PER_ROW, height_ratios=heights)
        _draw_spectrum(figure.add_subplot(grid[0, :]), feature, tables.peaks(results))
        for place, hit in enumerate(hits):
            _draw_hit(figure.add_subplot(grid[_HITS_PER_ROW + place]), hit)
    return figure


def _draw_spectrum(axes: Axes, feature: dict[str, Any], peaks: pd.DataFrame) -> None:
    explained, others = peaks[peaks["formula"] != ""], peaks[peaks["formula"] == ""]
    axes.vlines(others["mz"], 0, others["intensity"], GREY, "dashed", label="unexplained", linewidth=1)
    axes.vlines(explained["mz"], 0, explained["intensity"], BLUE, label="has a formula")
    if feature["precursor_mz"]:
        axes.vlines(feature["precursor_mz"], 0, feature["precursor_intensity"], "black", linewidth=1)
        axes.plot(feature["precursor_mz"], 0, "k^", clip_on=False, label="precursor")
    room, placed = np.ptp(axes.get_xlim()) / 55, list[float]()
    for peak in explained.nlargest(_LABELLED_PEAKS, "intensity").to_dict("records"):
        if all(abs(peak["mz"] - other) > room for other in placed):
            placed.append(peak["mz"])
            label = peak["formula"].translate(_SUBSCRIPTS)
            axes.annotate(
                label,
                (peak["mz"], peak["intensity"]),
                (0, 3),
                textcoords="offset points",
                rotation=90,
                ha="center",
                va="bottom",
                size=8,
            )
    top = max(peaks["intensity"].max() if len(peaks) else 100, feature["precursor_intensity"], 1e-3)
    axes.set(
        xlabel="m/z", ylabel="Intensity (%)", ylim=(0, 1.4 * top), title=f"Feature {feature['feature_id']}"
    )
    axes.set_yticks([tick for tick in axes.get_yticks() if tick <= min(100, 1.4 * top)])
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)


def _draw_hit(axes: Axes, hit: dict[str, Any]) -> None:
    name = hit_label(hit)
    confidence = "" if hit.get("confidence") is None else f", confidence {hit['confidence']:.2f}"
    axes.set_title(
        f"{hit['rank']}. {name[:26]}{'…' * (len(name) > 26)}\nscore {hit['score']:.2f}{confidence}",
        loc="center",
        size=9,
    )
    axes.set(xlim=(0, WIDTH), ylim=(HEIGHT, 0), aspect="equal")
    axes.set_axis_off()
    if drawing := draw(Chem.MolFromSmiles(hit["smiles"])):
        steps = re.findall(r"([ML])([-\d.]+),([-\d.]+)", drawing.lines)
        if steps:
            codes = [Path.MOVETO if step[0] == "M" else Path.LINETO for step in steps]
            axes.add_patch(PathPatch(Path(np.array([step[1:] for step in steps], float), codes), fill=False))
        for x, y, size, letter in drawing.letters:
            axes.add_patch(PathPatch(_outline(letter, x, y, size), color="black", linewidth=0, snap=False))


def _outline(letter: str, x: float, y: float, size: float) -> Path:
    """Return a letter as a path in the drawing's own units, so that letters scale with the bonds."""
    return TextPath((0, 0), letter, size=0.92 * size).transformed(Affine2D().scale(1, -1).translate(x, y))

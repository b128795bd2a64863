"""The report on a trained model."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mkl_sop.report.figures import BLUE, ORANGE, data_url, new_figure
from mkl_sop.report.model_card import Info, model_card
from mkl_sop.report.page import write_page


def weights_figure(info: Info) -> Figure:
    """Return a bar chart of each kernel's weight μ_k and any recorded alignment with the fingerprints."""
    names, fits = list(info["kernels"]), info["polarities"]
    panels = {"mu": f"Weight μ_k ({info['mkl']})", "alignment": "Alignment with the fingerprint kernel"}
    panels = {key: title for key, title in panels.items() if all(key in fit for fit in fits.values())}
    with new_figure(7.5, 1.1 + 0.3 * len(names)) as figure:
        for axes, (key, title) in zip(
            figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
        ):
            for place, (polarity, fit) in enumerate(fits.items()):
                rows = np.arange(len(names)) + 0.38 * (place - (len(fits) - 1) / 2)
                colour = BLUE if polarity == "positive" else ORANGE
                bars = axes.barh(rows, [fit[key][name] for name in names], 0.36, color=colour, label=polarity)
                axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=7)
            axes.set(title=title, yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.6))
            axes.margins(x=0.12)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def write_training_report(info: Info, name: str, path: Path) -> None:
    """Write an HTML page with the tables and the kernel weights of the model that is called `name`."""
    figure = data_url(weights_figure(info))
    write_page(path, "training.html", name=name, tables=model_card(info), weights_figure=figure)

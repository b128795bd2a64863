"""Draw how well the stated error rate holds, from a benchmark's error_rates.tsv.

python benchmarks/error_figure.py ERROR_RATES_TSV FIGURE
"""

import sys
from pathlib import Path

import pandas as pd

from mkl_sop.report.figures import BLUE, GREY, ORANGE, new_figure, save_figure

LINES = {
    "answer": ("Isomers of the missing ones stay", ORANGE, "s"),
    "answer and its formula": ("Their isomers go too", BLUE, "o"),
}

if __name__ == "__main__":
    table, path = map(Path, sys.argv[1:])
    # With no answer left there may be no names, and so no error rate.
    rates = pd.read_csv(table, sep="\t").query("subset == 'all' and share_removed < 1")
    with new_figure(6, 3.2) as figure:
        axes = figure.subplots()
        axes.axhline(10, color=GREY, linestyle=":", label="The stated rate")
        for removed, (label, colour, marker) in LINES.items():
            rows = rates[rates.removed.isin(["nothing", removed])].sort_values("share_removed")
            wrong = 100 * rows.wrong_at_q / rows.names_at_q
            axes.plot(100 * (1 - rows.share_removed), wrong, color=colour, marker=marker, label=label)
        axes.set(
            xlabel="Compounds that the database holds (%)",
            ylabel="Wrong names at q_value ≤ 0.1 (%)",
            xlim=(0, 104),
            ylim=(0, 25),
        )
        axes.legend()
    save_figure(figure, path)

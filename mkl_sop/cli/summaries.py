"""What each command prints when it is done."""

from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.cli.console import say, show_table
from mkl_sop.kernels.spectral import KERNELS
from mkl_sop.pipeline.identify import NO_CANDIDATES, RANKED, SKIPPED
from mkl_sop.report.results import Results

_FEATURES_SHOWN = 10
_REASONS_SHOWN = 3


def show_results(results: Results, folder: Path) -> None:
    best = results.identifications.drop_duplicates("feature_id").merge(results.features, on="feature_id")
    rows = [
        (
            hit["feature_id"],
            (hit["name"] or hit["smiles"])[:60],
            hit["formula"],
            hit["adduct"],
            hit["n_candidates"],
        )
        for hit in best.head(_FEATURES_SHOWN).to_dict("records")
    ]
    if rows:
        show_table(["Feature", "Best hit", "Formula", "Adduct", "Candidates"], rows, numeric=[4])
    if len(best) > len(rows):
        say(f"... and {len(best) - len(rows):,} more.")
    status = results.features["status"]
    counts = {name: int((status == name).sum()) for name in (RANKED, NO_CANDIDATES, SKIPPED)}
    say(
        f"Features: {counts[RANKED]:,} of {len(status):,} ranked, "
        f"{counts[NO_CANDIDATES]:,} without candidates, {counts[SKIPPED]:,} skipped."
    )
    unranked = results.features.loc[status != RANKED, "reason"].str.split("; ").str[0]
    for reason, count in unranked.value_counts().head(_REASONS_SHOWN).items():
        say(f"  {count:,}: {reason}")
    if len(results.rejected_structures):
        say(f"Rejected structures, with reasons: {folder / 'rejected_structures.tsv'}")
    say(f"Report: {folder / 'report.html'}")
    say(f"Tables: {folder / 'identifications.tsv'}, {folder / 'features.tsv'}")


def show_training(info: dict[str, Any]) -> None:
    dropped, polarities = info["spectra_dropped"], info["polarities"]
    say(f"Spectra: {info['spectra_read']:,} read, {sum(dropped.values()):,} dropped.")
    for verb, counts in (("dropped", dropped), ("repaired", info["spectra_repaired"])):
        for reason, count in counts.items():
            say(f"  {count:>7,} {verb}: {reason}")
    headers = [f"{symbol} {polarity[:3]}" for polarity in polarities for symbol in ("μ_k", "γ_k")]
    rows = []
    for name, kernel in KERNELS.items():
        cells = [(f"{fit['mu'][name]:.3f}", f"{fit['gamma'][name]:g}") for fit in polarities.values()]
        rows.append([name, kernel.description, *(cell for pair in cells for cell in pair)])
    show_table(["Kernel", "Compares", *headers], rows, numeric=range(2, 6))
    for polarity, fit in polarities.items():
        say(f"{polarity.capitalize()}: {fit['compounds']:,} compounds, λ = {fit['lambda']:g}.")
        if held := fit["held_out"]:
            first, blind = (held[name] / held["queries"] for name in ("top_1", "top_1_no_peaks"))
            say(
                f"  Held-out Top-1: {first:.0%} of {held['queries']:,} compounds, against {blind:.0%} with "
                f"no peaks (median list: {held['median_candidates']:g} candidates)."
            )


def show_benchmark(summary: pd.DataFrame) -> None:
    rows = []
    for (subset, method, queries), group in summary.groupby(["subset", "method", "queries"], sort=False):
        cells = [
            f"{row['hits']:.0f} ({100 * row['ci_low']:.0f}–{100 * row['ci_high']:.0f})"
            for row in group.to_dict("records")
        ]
        rows.append([f"{subset!s:.3} {queries}", method, *cells])
    headers = ["Queries", "Method", *(f"Top-{k}" for k in summary["k"].unique())]
    show_table(headers, rows, numeric=range(2, len(headers)))
    say("Hits, with the accuracy's 95% interval in percent, bootstrapped by structure.")

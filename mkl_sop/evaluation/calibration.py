"""How well the first hits' confidence matches how often they are right."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mkl_sop.evaluation.accuracy import by_benchmark
from mkl_sop.support.arrays import Floats

BINS = 10
# The ways in which first hits are judged, each with the ending of its columns in ranks.tsv.
LISTS = {
    "as given": "",
    "answer removed from a third": "_third_removed",
    "as given, with close isomers": "_close",
    "answer removed from a third, with close isomers": "_close_third_removed",
}
_COMMON_ADDUCTS = ("[M+H]+", "[M-H]-")


def first_hits(ranks: pd.DataFrame) -> Iterator[tuple[str, Floats, Floats]]:
    """Yield, for each of `LISTS`, its name, the first hits' confidences, and whether each is right."""
    for name, ending in LISTS.items():
        if f"confidence{ending}" in ranks and len(rated := ranks[ranks[f"confidence{ending}"].notna()]):
            yield name, rated[f"confidence{ending}"].to_numpy(float), rated[f"right{ending}"].to_numpy(float)


def reliability(confidence: Floats, right: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the size, mean confidence and accuracy of each of ten equally wide bins that holds any hit."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    sizes = np.bincount(bins).astype(float)
    filled = sizes > 0
    stated, found = (np.bincount(bins, values)[filled] / sizes[filled] for values in (confidence, right))
    return sizes[filled], stated, found


def calibration_error(confidence: Floats, right: Floats) -> float:
    """Return the expected calibration error: the bins' mean |confidence − accuracy|, weighted by size."""
    sizes, stated, found = reliability(confidence, right)
    return float(sizes @ np.abs(stated - found) / sizes.sum())


def describe_calibration(ranks: pd.DataFrame) -> pd.DataFrame:
    """Return calibration.tsv: the first hits' mean confidence, accuracy and calibration error, by subset."""
    rows = []
    rare = ranks[~ranks["adduct"].isin(_COMMON_ADDUCTS)] if "adduct" in ranks else ranks[:0]
    benchmarks = list(by_benchmark(ranks))
    for subset, queries in [
        ("all", ranks),
        *(benchmarks if len(benchmarks) > 1 else []),
        *ranks.groupby("polarity"),
        ("rare adducts", rare),
    ]:
        for lists, confidence, right in first_hits(queries):
            error = calibration_error(confidence, right)
            rows.append((subset, lists, len(right), confidence.mean(), right.mean(), error))
    columns = ["subset", "lists", "queries", "mean_confidence", "accuracy", "calibration_error"]
    return pd.DataFrame(rows, columns=columns).round(4)

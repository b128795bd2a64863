"""The accuracy of a fit on a quarter of the compounds as landmarks, beside that of the exact fit."""

import argparse
from pathlib import Path

import pandas as pd

from mkl_sop.api.benchmarks import Benchmark
from mkl_sop.evaluation.folds import SplitSettings
from mkl_sop.search.settings import SearchSettings
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.settings import TrainingSettings

SHARES = {"exact": None, "landmarks": 0.25}
SCORES = {"whole score": "rank", "--fast": "rank as with --fast", "no peaks": "rank_no_peaks"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("database", type=Path)
    parser.add_argument(
        "folder", type=Path, nargs="?", help="a benchmark; without it, three folds by structure"
    )
    parser.add_argument("--only", nargs="+", choices=SHARES, default=list(SHARES))
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--keep", type=Path, help="a folder for the whole results")
    given = parser.parse_args()
    search = SearchSettings(top_k=0, ignore_formula=True, learn_prior=False)
    for name in given.only:
        training = TrainingSettings(landmark_share=SHARES[name])
        job = Benchmark([given.library], [given.database], training, search, [], Monitor(), given.jobs)
        results = (
            job.on_folders([given.folder])
            if given.folder
            else job.cross_validate(SplitSettings(folds=3), None)
        )
        if given.keep:
            results.save(given.keep / name)
        show(name, results.ranks)


def show(name: str, ranks: pd.DataFrame) -> None:
    """Of the queries whose answer is among five or more candidates."""
    counted = ranks[ranks["rank"].notna() & (ranks["n_candidates"] >= 5)]
    for score, column in SCORES.items():
        first, leading = ((counted[column] <= k).sum() for k in (1, 10))
        print(f"{name}, {score}: Top-1 {first:,}, Top-10 {leading:,} of {len(counted):,}", flush=True)


if __name__ == "__main__":
    main()

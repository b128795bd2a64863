"""How many first hits a threshold on the confidence keeps, and how many of those are wrong.

python benchmarks/thresholds.py RANKS_TSV
"""

import sys

import pandas as pd

THRESHOLDS = (0.5, 0.7, 0.9)


def main(path: str) -> None:
    ranks, rows = pd.read_csv(path, sep="\t"), []
    for kind in ("", "_close"):
        for threshold in THRESHOLDS:
            is_kept = ranks[f"confidence{kind}"] >= threshold
            is_kept_of_fewer = ranks[f"confidence{kind}_third_removed"] >= threshold
            rows.append(
                {
                    "column": f"confidence{kind}",
                    "threshold": threshold,
                    "kept": is_kept.mean(),
                    "wrong": 1 - ranks.loc[is_kept, f"right{kind}"].mean(),
                    "wrong_third_removed": 1
                    - ranks.loc[is_kept_of_fewer, f"right{kind}_third_removed"].mean(),
                }
            )
    pd.DataFrame(rows).round(3).to_csv(sys.stdout, sep="\t", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])

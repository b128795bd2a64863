"""`train` on one core and then on two, with the arguments that follow. Linux only.

python benchmarks/cores.py LIBRARY... --db DATABASE

Leave the second core idle meanwhile, as other work there slows the first.
"""

import os
import sys
import tempfile
from pathlib import Path

from measure import MKL_SOP, measure


def main(*arguments: str) -> None:
    cores, seconds = sorted(os.sched_getaffinity(0)), []
    with tempfile.TemporaryDirectory() as folder:
        for jobs in (1, 2):
            os.sched_setaffinity(0, cores[:jobs])
            model = Path(folder) / f"{jobs}.model"
            cost = measure(*MKL_SOP, "train", *arguments, "--jobs", jobs, "--out", model)
            print(f"--jobs {jobs}: {cost}", flush=True)
            seconds.append(cost.seconds)
    print(f"Two cores are {seconds[0] / seconds[1]:.2f} times as fast.")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Time and memory at the usual size and at ten times it, on repeated or generated data."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import generated
from measure import MKL_SOP, Cost, measure


def compare(what: str, usual: int, run: Callable[[int], Cost]) -> None:
    costs = []
    for size in (usual, 10 * usual):
        costs.append(cost := run(size))
        print(f"{size:,} {what}: {cost}", flush=True)
    small, large = costs
    time, memory = large.processor_seconds / small.processor_seconds, large.megabytes / small.megabytes
    print(f"Ten times the {what} take {time:.1f} times the processor time and {memory:.2f} times the memory.")


def build(given: argparse.Namespace, work: Path) -> None:
    def run(size: int) -> Cost:
        generated.write_structures(given.structures, size, table := work / "generated.tsv")
        cost = measure(*MKL_SOP, "db", "build", table, "--out", work / f"{size}.db", "--jobs", given.jobs)
        print(cost.output, f"{(work / f'{size}.db').stat().st_size / 1e6:.0f} MB on disk")
        return cost

    compare("rows", given.rows, run)
    generated.write_queries(given.library, 2000, queries := work / "few.mgf")
    compare(
        "rows searched", given.rows, lambda size: _identify(given, queries, work / f"{size}.db", "--fast")
    )


def identify(given: argparse.Namespace, work: Path) -> None:
    def run(size: int) -> Cost:
        generated.write_queries(given.library, size, queries := work / f"{size}.mgf")
        options = "--db", given.database, "--export", "all", "--jobs", given.jobs, "--out", work / str(size)
        return measure(*MKL_SOP, "identify", queries, *options, "--top-k", given.top_k, "--force")

    def report(size: int) -> Cost:
        return measure(
            *MKL_SOP, "report", work / str(size), "--export", "all", "--jobs", given.jobs, "--force"
        )

    compare("spectra", 10_000, run)
    compare("features to report", 10_000, report)


def study(given: argparse.Namespace, work: Path) -> None:
    def run(size: int) -> Cost:
        generated.write_study(given.study, size, spectra := work / "study.mgf", quant := work / "quant.csv")
        return _identify(given, spectra, given.database, "--quant", quant, "--fast")

    compare("features", 10_000, run)


def train(given: argparse.Namespace, work: Path) -> None:
    def run(size: int) -> Cost:
        generated.write_library(given.database, size, 3, library := work / "generated.mgf")
        options = "--db", given.database, "--memory", given.memory, "--jobs", given.jobs
        cost = measure(*MKL_SOP, "train", library, "--out", work / f"{size}.model", *options)
        print(cost.output)
        return cost

    # A few structures are lost to cleaning, or are tautomers of others.
    compare("structures", 5050, run)


def _identify(given: argparse.Namespace, queries: Path, database: Path, *more: object) -> Cost:
    options = "--db", database, "--tables-only", "--force", "--jobs", given.jobs, *more
    return measure(*MKL_SOP, "identify", queries, "--out", queries.with_suffix(""), *options)


def main() -> None:
    works = {"build": build, "identify": identify, "study": study, "train": train}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=works)
    parser.add_argument("library", type=Path, help="a gzipped MGF")
    parser.add_argument("structures", type=Path, help="a gzipped TSV with the column smiles")
    parser.add_argument("database", type=Path, help="those structures, built")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--rows", type=int, default=200_000, help="for build: the smaller size")
    parser.add_argument("--top-k", type=int, default=10, help="for identify")
    parser.add_argument("--study", type=Path, help="for study: a folder with spectra.mgf.gz and quant.csv")
    parser.add_argument("--memory", default="16", help="for train")
    parser.add_argument("--keep", type=Path, help="a folder to leave the inputs and results in")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        works[given.work](given, given.keep or Path(folder))


if __name__ == "__main__":
    main()

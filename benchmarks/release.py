"""This version beside an earlier release, each pair in turn on the same core. Linux only.

Install both alike, with compiled bytecode. Otherwise that decides the time of a short run.
"""

import argparse
import os
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

import generated
from measure import MKL_SOP, Cost, measure


@dataclass(frozen=True)
class Bench:
    given: argparse.Namespace
    work: Path

    def unknown_adducts(self) -> None:
        folder = self.given.data / "casmi2022"
        databases = "--db", self.given.database, "--db", folder / "structures.tsv.gz"
        self._compare("CASMI 2022", folder / "spectra.mgf", *databases, "--tables-only")

    def library_spectra(self) -> None:
        options = self._queries(self.given.spectra), "--db", self.given.database, "--tables-only"
        self._compare(f"{self.given.spectra:,} library spectra", *options)
        self._compare("... with --fast", *options, "--fast")

    def one_spectrum(self) -> None:
        self._compare("One spectrum with its report", self._queries(1), runs=9)

    def first_run(self) -> None:
        """Each with an empty folder for its compiled loops."""
        costs = []
        for name, program in (("own", MKL_SOP), ("earlier", [self.given.release])):
            empty = "env", f"NUMBA_CACHE_DIR={self.work / name}"
            costs.append(self._identify([*empty, *program], self._queries(5)))
        print(f"The first run: {costs[0]} against {costs[1]}")
        print(f"  {costs[0].processor_seconds / costs[1].processor_seconds:.2f} of the processor time")

    def second_run(self) -> None:
        folder = self.given.data / "studies/ecoli_iron"
        study = folder / "spectra.mgf.gz", "--quant", folder / "quant.csv"
        program = "env", "MKL_SOP_KEPT_MB=1000", f"MKL_SOP_CACHE={self.work / 'cache'}", *MKL_SOP
        first = self._identify(program, *study)
        print(f"A study's first run: {first}")
        for name, options in {
            "the same again": (),
            "with --metadata": ("--metadata", folder / "metadata.tsv"),
        }.items():
            cost = self._identify(program, *study, *options)
            print(f"  {name}: {cost}; {first.seconds / cost.seconds:.1f} times as fast")

    def _compare(self, name: str, spectra: Path, *options: object, runs: int = 1) -> None:
        programs = MKL_SOP, [self.given.release]
        for program in programs:
            # Compiles the loops, and builds the databases into the cache, if no earlier run has.
            self._identify(program, self._queries(20), *options)
        # The two take turns, as the machine's speed drifts.
        pairs = [
            [self._identify(program, spectra, *options).seconds for program in programs] for _ in range(runs)
        ]
        own, earlier = map(statistics.median, zip(*pairs, strict=True))
        print(f"{name}: {own:.1f} s against {earlier:.1f} s; {own / earlier:.2f} of the time")

    def _queries(self, count: int) -> Path:
        generated.write_queries(
            self.given.data / "massbank_library.mgf.gz", count, path := self.work / f"{count}.mgf"
        )
        return path

    def _identify(self, program: object, *arguments: object) -> Cost:
        return measure(*program, "identify", *arguments, "--out", tempfile.mkdtemp(dir=self.work))


def main() -> None:
    parts = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder with massbank_library.mgf.gz, casmi2022 and studies"
    )
    parser.add_argument("database", type=Path, help="a built database")
    parser.add_argument("release", type=Path, help="the command mkl-sop of the earlier release")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--spectra", type=int, default=10_000)
    parser.add_argument("--core", type=int, default=0)
    given = parser.parse_args()
    os.sched_setaffinity(0, [given.core])
    with tempfile.TemporaryDirectory() as folder:
        for part in given.only:
            getattr(Bench(given, Path(folder)), part)()


if __name__ == "__main__":
    main()

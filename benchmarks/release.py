"""This version beside an earlier release, as ratios of processor time. Linux only, with two cores.

The two run at once, each on a core of its own, as a shared machine's speed drifts within minutes. Install
both alike, with compiled bytecode. Otherwise that decides the time of a short run.
"""

import argparse
import gzip
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import generated
from measure import MKL_SOP, Cost, measure


@dataclass(frozen=True)
class Bench:
    given: argparse.Namespace
    work: Path

    def bacteria(self) -> None:
        self._compare("E. coli, every default", "identify", *self._study)

    def liver(self) -> None:
        spectra = self.given.data / "studies/mouse_liver/positive.mgf.gz"
        self._compare("Mouse liver, every default", "identify", spectra)

    def unknown_adducts(self) -> None:
        folder = self.given.data / "casmi2022"
        options = "--db", self.given.database, "--db", folder / "structures.tsv.gz", "--tables-only"
        self._compare("CASMI 2022, tables only", "identify", folder / "spectra.mgf", *options)

    def raw_lists(self) -> None:
        folder = self.given.data / "casmi2016_training"
        blocks = re.findall(r"BEGIN IONS.*?END IONS\n", (folder / "spectra.mgf").read_text(), re.S)
        (some := self.work / "some.mgf").write_text("".join(blocks[::4]))
        options = "--candidates", folder / "candidates"
        self._compare("Every fourth of CASMI 2016's raw lists", "identify", some, *options)

    def prediction(self) -> None:
        with gzip.open(self.given.data / "casmi2022/structures.tsv.gz", "rt") as table:
            (some := self.work / "some.tsv").write_text("".join(islice(table, self.given.structures + 1)))
        self._compare(f"{self.given.structures:,} predicted spectra", "predict", some)

    def one_spectrum(self) -> None:
        self._compare("One spectrum with its report", "identify", self._queries(1))

    def first_run(self) -> None:
        """Each with an empty folder for its compiled loops."""
        self._compare("The first run", "identify", self._queries(5), is_first=True)

    def two_cores(self) -> None:
        """Leave the machine idle meanwhile."""
        one, two = (self._run(MKL_SOP, cores, "identify", *self._study) for cores in ("0", "0,1"))
        print(f"E. coli on one core: {one}; on two: {two}; {one.seconds / two.seconds:.2f} times as fast")

    def second_run(self) -> None:
        program = "env", "MKL_SOP_KEPT_MB=1000", f"MKL_SOP_CACHE={self.work / 'cache'}", *MKL_SOP
        first = self._run(program, "0", "identify", *self._study[:3])
        print(f"A study's first run: {first}")
        for name, arguments in {"the same again": self._study[:3], "with --metadata": self._study}.items():
            cost = self._run(program, "0", "identify", *arguments)
            print(f"  {name}: {cost}; {first.seconds / cost.seconds:.1f} times as fast")

    @property
    def _study(self) -> tuple[object, ...]:
        folder = self.given.data / "studies/ecoli_iron"
        return (
            folder / "spectra.mgf.gz",
            "--quant",
            folder / "quant.csv",
            "--metadata",
            folder / "metadata.tsv",
        )

    def _compare(self, name: str, *arguments: object, is_first: bool = False) -> None:
        databases = [own for pair in pairwise(arguments) if pair[0] == "--db" for own in pair]
        queries, programs = self._queries(20), [MKL_SOP, (self.given.release,)]

        def warm_up(program: tuple[object, ...], core: str) -> None:
            """Compile the loops, and build the databases into the cache, if no earlier run has."""
            self._run(program, core, "identify", queries, *databases)

        def cost(program: tuple[object, ...], core: str) -> Cost:
            empty = ["env", f"NUMBA_CACHE_DIR={tempfile.mkdtemp(dir=self.work)}"] * is_first
            return self._run((*empty, *program), core, *arguments)

        with ThreadPoolExecutor(2) as threads:
            if not is_first:
                list(threads.map(warm_up, programs, "01"))
            both = list(threads.map(cost, programs, "01"))
        own, earlier = (one.processor_seconds for one in both)
        memory = " against ".join(f"{one.megabytes:,.0f} MB" for one in both)
        print(
            f"{name}: {own:.1f} s against {earlier:.1f} s, {earlier / own:.2f} times as fast; {memory}",
            flush=True,
        )

    def _queries(self, count: int) -> Path:
        path = self.work / f"{count}.mgf"
        generated.write_queries(self.given.data / "massbank_library.mgf.gz", count, path)
        return path

    def _run(self, program: tuple[object, ...], cores: str, command: object, *arguments: object) -> Cost:
        out = Path(tempfile.mkdtemp(dir=self.work)) / ("a.msp" if command == "predict" else "results")
        jobs = "--jobs", len(cores.split(","))
        return measure("taskset", "--cpu-list", cores, *program, command, *arguments, *jobs, "--out", out)


def main() -> None:
    parts = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the benchmarks, the studies and MassBank")
    parser.add_argument("database", type=Path, help="a structure table or database that both can read")
    parser.add_argument("release", type=Path, help="the command mkl-sop of the earlier release")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--structures", type=int, default=5000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in given.only:
            getattr(Bench(given, Path(folder)), part)()


if __name__ == "__main__":
    main()

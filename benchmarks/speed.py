"""mkl-sop beside other tools, each pair in one run on the same cores. Linux only."""

import argparse
import gzip
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import generated
import numpy as np
from measure import MKL_SOP, Cost, measure

HERE = Path(__file__).parent
MODES = {"full": (), "--fast": ("--fast",)}


@dataclass(frozen=True)
class Bench:
    given: argparse.Namespace
    work: Path

    def lists(self) -> None:
        folder = self.given.casmi
        peer, found = self._peer("rdkit_fingerprints", folder / "candidates")
        print(f"RDKit on {found['molecules']:,} molecules: {peer}")
        for name, mode in MODES.items():
            cost = self._identify(folder / "spectra.mgf", "--candidates", folder / "candidates", *mode)
            print(f"identify, {name}: {cost}; {cost.seconds / peer.seconds:.2f} times RDKit's time")

    def search(self) -> None:
        queries, library = self._queries(10_000), self.work / "library.mgf"
        library.write_bytes(gzip.decompress(self.given.library.read_bytes()))
        peers = {name: self._peer(name, queries, library) for name in ("cosine_search", "flash_search")}
        for name, (cost, found) in peers.items():
            print(f"{name}: {cost}, of which the search {found}")
        for name, mode in MODES.items():
            cost = self._identify(queries, "--db", self.given.database, "--tables-only", *mode)
            ratios = {peer: round(cost.seconds / found["seconds"], 1) for peer, (_, found) in peers.items()}
            rate = 10_000 / cost.seconds / len(os.sched_getaffinity(0))
            print(
                f"identify, {name}: {cost}; {rate:.0f} spectra a second a core; times their search: {ratios}"
            )

    def kernels(self) -> None:
        queries = self._queries(2025)
        (_, peer), (_, own) = self._peer("cosine_pairs", queries), _own("spectral_kernels", queries)
        print(f"CosineGreedy: {peer}; PPK: {own}; {peer['seconds'] / own['seconds']:.0f} times as fast")

    def separate(self) -> None:
        literal_cost, literal = _own("separate_form", "literal", 8)
        print(f"Literal, 8 kernels: {literal['seconds']:.1f} s, {literal_cost.megabytes:,.0f} MB")
        for count in (2, 4, 8, 16):
            cost, own = _own("separate_form", "reduced", count)
            print(f"MPIOKR, {count} kernels: {own['seconds']:.1f} s, {cost.megabytes:,.0f} MB")
            if count == 8:
                speed, memory = literal["seconds"] / own["seconds"], cost.megabytes / literal_cost.megabytes
                error = np.abs(np.subtract(own["predicted"], literal["predicted"])).max()
                print(f"  {speed:.1f} times as fast in {memory:.2f} of the memory, and {error:.0e} apart")

    def ridge(self) -> None:
        rng, problem = np.random.default_rng(0), self.work / "problem.npz"
        inputs = rng.normal(size=(4000, 6000)) / 77
        outputs = inputs @ rng.normal(size=(6000, 5000)) + rng.normal(size=(4000, 5000))
        np.savez(problem, kernel=inputs @ inputs.T, outputs=outputs, ridges=np.geomspace(1e-3, 1e2, 10))
        (_, peer), (_, own) = self._peer("kernel_ridge", problem), _own("iokr", problem)
        print(f"KernelRidge: {peer}; IOKR: {own}; {peer['seconds'] / own['seconds']:.1f} times as fast")

    def _queries(self, count: int) -> Path:
        generated.write_queries(self.given.library, count, path := self.work / f"{count}.mgf")
        return path

    def _identify(self, *arguments: object) -> Cost:
        return measure(*MKL_SOP, "identify", *arguments, "--out", self.work / "results", "--force")

    def _peer(self, *arguments: object) -> tuple[Cost, dict]:
        return _answer(measure(self.given.peers, HERE / "peers.py", *arguments))


def _own(*arguments: object) -> tuple[Cost, dict]:
    return _answer(measure(sys.executable, HERE / "arrays.py", *arguments))


def _answer(cost: Cost) -> tuple[Cost, dict]:
    return cost, json.loads(cost.output.splitlines()[-1])


def main() -> None:
    parts = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="a gzipped MGF")
    parser.add_argument("database", type=Path, help="a built database")
    parser.add_argument("casmi", type=Path, help="the folder casmi2016_training")
    parser.add_argument("peers", type=Path, help="the Python of the environment with the other tools")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cores", nargs="+", type=int, default=[0], help="the other tools mostly use one")
    given = parser.parse_args()
    os.sched_setaffinity(0, given.cores)
    with tempfile.TemporaryDirectory() as folder:
        cache = Bench(given, Path(folder))
        # Compiles the loops, if no earlier run has.
        cache._identify(cache._queries(100))
        for part in given.only:
            getattr(cache, part)()


if __name__ == "__main__":
    main()

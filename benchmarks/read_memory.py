"""Peak memory of reading a generated MGF at two sizes, side by side. Linux and macOS only."""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SMALL_SHARE = 10


def write_mgf(path: Path, megabytes: int) -> None:
    """Features as MZmine's SIRIUS export has them: an MS1 block and two MS2 blocks under one id."""
    chance = random.Random(0)
    peaks = "".join(f"{50 + 3 * n + chance.random():.5f} {chance.random() * 1e5:.1f}\n" for n in range(80))
    with path.open("w") as file:
        for feature in range(sys.maxsize):
            if file.tell() >= megabytes * 10**6:
                return
            mz = chance.uniform(300, 900)
            head = f"BEGIN IONS\nFEATURE_ID={feature}\nPEPMASS={mz:.4f}\nCHARGE=1+\n"
            file.write(f"{head}MSLEVEL=1\n{mz:.4f} 100\n{mz + 1.0034:.4f} 20\nEND IONS\n")
            file.write(f"{head}MSLEVEL=2\n{peaks}END IONS\n" * 2)


def read(path: Path) -> None:
    """What `identify` does before it ranks."""
    from mkl_sop.io.spectra.inputs import MetadataDefaults, read_features
    from mkl_sop.support.monitor import SilentMonitor

    started = time.perf_counter()
    count = sum(1 for _ in read_features(path, MetadataDefaults(), 20, SilentMonitor())[1])
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    print(count, time.perf_counter() - started, peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.read:
        read(arguments.read)
        return
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "generated.mgf"
        for size in (arguments.megabytes // SMALL_SHARE, arguments.megabytes):
            write_mgf(path, size)
            answer = subprocess.check_output([sys.executable, __file__, "--read", path], text=True)
            count, seconds, peak = map(float, answer.split())
            print(f"{size:,} MB, {count:,.0f} features: {seconds:.0f} s, {peak:.0f} MB at the peak")
            peaks.append(peak)
    print(f"{SMALL_SHARE} times the input takes {peaks[1] / peaks[0]:.2f} times the memory.")


if __name__ == "__main__":
    main()

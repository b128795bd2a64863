"""The time and memory of a whole process with its workers. Linux only."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import psutil

MKL_SOP = (sys.executable, "-m", "mkl_sop")
# Each run is to do its whole work.
os.environ["MKL_SOP_KEPT_MB"] = "0"


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.processor_seconds:.1f} processor s, {self.megabytes:,.0f} MB"


def measure(*command: object) -> Cost:
    """Memory is the highest sum over all processes, looked at four times a second."""
    started, ended = time.perf_counter(), threading.Event()
    with tempfile.TemporaryFile("w+") as output, ThreadPoolExecutor(1) as watcher:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)
        peak = watcher.submit(_highest_memory, psutil.Process(process.pid), ended)
        try:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode, seconds = os.waitstatus_to_exitcode(status), time.perf_counter() - started
        finally:
            ended.set()
        output.seek(0)
        text = output.read()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{text}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak.result() / 1e6, text)


def _highest_memory(process: psutil.Process, ended: threading.Event) -> int:
    peak = 0
    while not ended.wait(0.25):
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(True))))
    return peak

"""How large a report of 2,000 features is, and how long Chromium takes to open it, against one of 20.

python benchmarks/report_size.py LIBRARY [DATABASE]
"""

import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import mkl_sop

COUNTS = (20, 2000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def seconds_to_open(browser: Browser, report: Path) -> float:
    """Until the overview, or else the first feature, is drawn."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(report.as_uri())
    page.locator("#study .scatter, article .card").first.wait_for()
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def main(library: str, database: str = "starter") -> None:
    spectra = mkl_sop.read_spectra(library)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser, times = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET), []
        for count in COUNTS:
            # Without a formula or an adduct, nearly every feature has its full ten candidates.
            some = enumerate(spectra[:: max(1, len(spectra) // count)][:count])
            features = [replace(one, feature_id=str(n), formula=None, adduct=None) for n, one in some]
            hits = mkl_sop.identify(features, db=database, out=folder, force=True).identifications
            report = Path(folder) / "report.html"
            times.append(statistics.median(seconds_to_open(browser, report) for _ in range(3)))
            size = report.stat().st_size / 1e6
            print(f"{len(features):,} features, {len(hits):,} hits: {size:.1f} MB, {times[-1]:.2f} s")
    print(f"ratio of the times: {times[1] / times[0]:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

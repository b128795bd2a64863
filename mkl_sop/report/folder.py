"""Writing a result folder some features at a time, so that memory does not grow with their number."""

import gzip
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.report.exports import EXPORTS, export_files, write_exports
from mkl_sop.results import tsv as tables
from mkl_sop.results.runs import RESULTS, write_run
from mkl_sop.results.tables import EVIDENCE_FILE, Contents, Tally
from mkl_sop.support import limits
from mkl_sop.support.files import writing
from mkl_sop.support.folders import staged_results
from mkl_sop.support.monitor import Monitor

_NOT_ALWAYS_WRITTEN = ("rejected_structures.tsv", "report.html", "peaks.tsv", EVIDENCE_FILE)


class FolderWriter:
    def __init__(self, stage: Path, exports: Sequence[str]) -> None:
        self._stage, self._exports = stage, exports
        self._kept: list[Contents] = []
        self._rows: Counter[str] = Counter()
        self.tally = Tally()

    def add(self, part: Contents) -> None:
        """Only those features are held on to that the report or the exports will need."""
        tidied = part.tidied()
        if self._exports or self._rows["features"] < limits.FEATURES_IN_A_REPORT:
            self._kept.append(tidied)
        self.tally.add(tidied)
        for name in ("identifications", "features", "formulas"):
            tables.append_table(getattr(part, name), self._stage / f"{name}.tsv")
            self._rows[name] += len(getattr(part, name))
        tables.append_table(tidied.best_hits, self._stage / "best_hits.tsv")
        if part.evidence is not None:
            tables.append_table(tidied.peaks, self._stage / "peaks.tsv")
            lines = "".join(f"{line}\n" for line in part.evidence_by_row() if line)
            with writing(path := self._stage / EVIDENCE_FILE), path.open("ab") as file:
                file.write(gzip.compress(lines.encode(), 3, mtime=0))

    def finish(
        self, rejected: pd.DataFrame, notices: list[str], run: dict[str, Any], jobs: int | None
    ) -> None:
        tables.write_or_remove(rejected, self._stage / "rejected_structures.tsv")
        write_run(self._stage, RESULTS, run | {"notices": notices, "rows": dict(self._rows)})
        with_report = not run["settings"].get("tables_only")
        if self._exports or with_report:
            kept = replace(
                Contents.joined(self._kept), rejected_structures=rejected, notices=notices, run=run
            )
            write_exports(kept, self._stage, self._exports)
        if with_report:
            from mkl_sop.report.html import write_report

            write_report(kept, self.tally, self._stage / "report.html", jobs)


@contextmanager
def folder_writer(
    folder: Path, exports: Sequence[str], monitor: Monitor, work_folder: Path | None = None
) -> Iterator[FolderWriter]:
    with staged_results(folder, _NOT_ALWAYS_WRITTEN, work_folder) as stage:
        yield FolderWriter(stage, exports)
    for name in export_files(other for other in EXPORTS if other not in exports):
        if (folder / name).exists():
            monitor.notice(f"{folder / name} is left as it was, and is not from this run.")

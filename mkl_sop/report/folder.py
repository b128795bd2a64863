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
from mkl_sop.results import columns, tables
from mkl_sop.results.files import EVIDENCE_FILE, REPORT_FILE, RUN_FILES, own_files
from mkl_sop.results.runs import RESULTS, write_run
from mkl_sop.results.tables import ResultTables, Tally
from mkl_sop.results.tsv import append_table, write_table
from mkl_sop.support import limits
from mkl_sop.support.files import writing
from mkl_sop.support.folders import staged_files
from mkl_sop.support.monitor import Monitor


class DerivedFiles:
    """Writes what follows from the tables and the evidence: best hits, peaks, exports and the report."""

    def __init__(self, stage: Path, exports: Sequence[str]) -> None:
        self._stage, self._exports = stage, exports
        self._kept: list[ResultTables] = []
        self.tally = Tally()

    def add(self, part: ResultTables) -> None:
        """Only those features are held on to that the report or the exports will need."""
        part = tables.tidied(part)
        if self._exports or self.tally.statuses.total() < limits.FEATURES_IN_A_REPORT:
            self._kept.append(part)
        self.tally.add(part)
        append_table(tables.best_hits(part), self._stage / columns.BEST_HITS_FILE)
        if part._evidence is not None:
            append_table(tables.peaks(part), self._stage / columns.PEAKS.file)

    def finish(
        self, suspects: pd.DataFrame, notices: list[str], jobs: int | None, *, with_report: bool
    ) -> None:
        if self._exports or with_report:
            kept = replace(tables.joined(self._kept), suspects=suspects, notices=notices)
            write_exports(kept, self._stage, self._exports)
        if with_report:
            from mkl_sop.report.html import write_report

            write_report(kept, self.tally, self._stage / REPORT_FILE, jobs)


class FolderWriter:
    """Writes all the files of `identify`."""

    def __init__(self, stage: Path, exports: Sequence[str]) -> None:
        self._stage = stage
        self._rows: Counter[str] = Counter()
        self.derived = DerivedFiles(stage, exports)

    def add(self, part: ResultTables) -> None:
        for table in columns.TABLES_BY_FEATURE:
            if not table.is_optional or table.name in part._run.get("optional_tables", ()):
                append_table(getattr(part, table.name), self._stage / table.file)
                self._rows[table.name] += len(getattr(part, table.name))
        if part._evidence is not None:
            lines = "".join(f"{line}\n" for line in tables.evidence_by_row(part) if line)
            with writing(path := self._stage / EVIDENCE_FILE), path.open("ab") as file:
                file.write(gzip.compress(lines.encode(), 3, mtime=0))
        self.derived.add(part)

    def finish(
        self,
        rejected: pd.DataFrame,
        suspects: pd.DataFrame,
        notices: list[str],
        run: dict[str, Any],
        jobs: int | None,
    ) -> None:
        if len(rejected):
            write_table(rejected, self._stage / columns.REJECTED_STRUCTURES.file)
        if columns.SUSPECT_HITS.name in run.get("optional_tables", ()):
            write_table(suspects, self._stage / columns.SUSPECT_HITS.file)
        write_run(self._stage, RESULTS, run | {"notices": notices, "rows": dict(self._rows)})
        self.derived.finish(suspects, notices, jobs, with_report=not run["settings"].get("tables_only"))


@contextmanager
def folder_writer(
    folder: Path, exports: Sequence[str], monitor: Monitor, work_folder: Path | None = None
) -> Iterator[FolderWriter]:
    """A writer whose files replace those of an earlier run when the block ends."""
    with staged_files(folder, own_files(folder, RUN_FILES), work_folder) as stage:
        yield FolderWriter(stage, exports)
    for name in export_files(other for other in EXPORTS if other not in exports):
        if (folder / name).exists():
            monitor.notice(f"{folder / name} is left as it was, and is not from this run.")

"""Writing a result folder some features at a time, so that memory does not grow with their number.

The files are written to a `stage` folder. They replace an earlier run's only once all are whole. If one
cannot be replaced, as while Excel has it open, the result folder stays as it was.
"""

import gzip
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from mkl_sop.report.exports import EXPORTS, export_files, open_exports
from mkl_sop.report.sample_table import SampleTable
from mkl_sop.results import columns, tables
from mkl_sop.results.annotated import annotated
from mkl_sop.results.files import EVIDENCE_FILE, REPORT_FILE, RUN_FILES, own_files
from mkl_sop.results.runs import RESULTS, write_run
from mkl_sop.results.tables import ResultTables, Tally
from mkl_sop.results.tsv import append_table, write_table
from mkl_sop.support.files import writing
from mkl_sop.support.folders import staged_files
from mkl_sop.support.monitor import Monitor


class DerivedFiles:
    """Writes what follows from the stored tables and evidence: the other tables, exports and the report.

    `mkl-sop report` uses it to write these files again without scoring.
    """

    def __init__(
        self,
        stage: Path,
        exports: Sequence[str],
        work: ExitStack,
        *,
        with_report: bool,
        optional_tables: Collection[str],
    ) -> None:
        self._stage, self._exports = stage, open_exports(stage, exports, work)
        if columns.SAMPLE_TABLE in optional_tables:
            self._exports.append(SampleTable(stage / columns.SAMPLE_TABLE_FILE))
        if columns.FAMILY_LINKS.name in optional_tables:
            from mkl_sop.report.graphml import NetworkFile

            self._exports.append(NetworkFile(stage / columns.NETWORK_FILE))
        self._groups: set[str] = set()
        self._report = None
        if with_report:
            from mkl_sop.report.html import Report

            self._report = Report()
        self.tally = Tally()

    def add(self, part: ResultTables) -> pd.DataFrame:
        """Write the derived rows of some features, and return the compounds that no earlier part had.

        A compound can occur in several parts, as each part has the compounds of all its features.
        """
        part = tables.tidied(part)
        new = part.compounds.loc[[name not in self._groups for name in part.compounds["compound_id"]]]
        self._groups.update(new.loc[new["n_features"] > 1, "compound_id"])
        self.tally.add(part, answers := annotated(part))
        append_table(tables.best_hits(part), self._stage / columns.BEST_HITS_FILE)
        append_table(answers, self._stage / columns.ANNOTATED_FILE)
        if part._evidence is not None:
            append_table(tables.peaks(part), self._stage / columns.PEAKS.file)
        for export in self._exports:
            export.add(part, new)
        if self._report:
            self._report.add(part)
        return new

    def finish(
        self, run: dict[str, Any], suspects: pd.DataFrame, notices: list[str], jobs: int | None
    ) -> None:
        """Complete the exports and write the report, after the last part."""
        for export in self._exports:
            export.finish(self.tally.described_run | run, suspects, notices)
        if self._report:
            self._report.write(self._stage / REPORT_FILE, self.tally, notices, jobs)


class FolderWriter:
    """Writes all the files of `identify`."""

    def __init__(self, stage: Path, derived: DerivedFiles) -> None:
        self._stage, self.derived = stage, derived
        self._rows: Counter[str] = Counter()

    def add(self, part: ResultTables) -> None:
        """Append some features' rows to every table, and their evidence to evidence.jsonl.gz."""
        new_compounds = self.derived.add(part)
        for table in (*columns.TABLES_BY_FEATURE, columns.COMPOUNDS, columns.QUANTITIES):
            if not table.is_optional or table.name in part._run.get("optional_tables", ()):
                rows = new_compounds if table is columns.COMPOUNDS else getattr(part, table.name)
                append_table(rows, self._stage / table.file)
                self._rows[table.name] += len(rows)
        if part._evidence is not None:
            lines = "".join(f"{line}\n" for line in tables.evidence_by_row(part) if line)
            with writing(path := self._stage / EVIDENCE_FILE), path.open("ab") as file:
                file.write(gzip.compress(lines.encode(), 3, mtime=0))

    def finish(
        self,
        rejected: pd.DataFrame,
        suspects: pd.DataFrame,
        notices: list[str],
        run: dict[str, Any],
        jobs: int | None,
    ) -> None:
        """Write the rejected structures, the suspects and run.json, and complete the derived files."""
        if len(rejected):
            write_table(rejected, self._stage / columns.REJECTED_STRUCTURES.file)
        if columns.SUSPECT_HITS.name in run.get("optional_tables", ()):
            write_table(suspects, self._stage / columns.SUSPECT_HITS.file)
        write_run(self._stage, RESULTS, run | {"notices": notices, "rows": dict(self._rows)})
        self.derived.finish(run, suspects, notices, jobs)


@contextmanager
def folder_writer(
    folder: Path,
    exports: Sequence[str],
    monitor: Monitor,
    work_folder: Path | None = None,
    *,
    with_report: bool,
    optional_tables: Collection[str],
) -> Iterator[FolderWriter]:
    """Yield a writer whose files replace those of an earlier run when the block ends.

    An export that this run does not write is left alone, with a notice.
    """
    with staged_files(folder, own_files(folder, RUN_FILES), work_folder) as stage, ExitStack() as work:
        yield FolderWriter(
            stage,
            DerivedFiles(stage, exports, work, with_report=with_report, optional_tables=optional_tables),
        )
    for name in export_files(other for other in EXPORTS if other not in exports):
        if (folder / name).exists():
            monitor.notice(f"{folder / name} is left as it was, and is not from this run.")

"""The formats that `--export` adds."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import pandas as pd

from mkl_sop.results.tables import ResultTables
from mkl_sop.support.errors import MklSopError, quoted

# Each writer is imported when it is used, as some take long to load.
EXPORTS = {"xlsx": "workbook:WorkbookExport", "sdf": "sdf:SdfExport", "mztab": "mztab:MzTabExport"}


class Export(Protocol):
    """A writer that takes the results some features at a time, so that it need not hold them all."""

    def add(self, part: ResultTables, new_compounds: pd.DataFrame) -> None:
        """Take the results of some more features.

        `part` is tidied. `new_compounds` are those of its compounds that no earlier part had.
        """

    def finish(self, run: dict[str, Any], suspects: pd.DataFrame, notices: list[str]) -> None:
        """Complete the file after the last part. `run` is the content of run.json."""


def choose_exports(names: str | Iterable[str]) -> list[str]:
    """Return the exports that a text such as "xlsx,sdf" or "all" names. An unknown name is an error."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    chosen = {name.strip().lower() for text in listed for name in str(text).split(",")} - {""}
    if unknown := chosen - {*EXPORTS, "all"}:
        raise MklSopError(
            f"there is no export {quoted(min(unknown))}; choose from {', '.join(EXPORTS)} and all"
        )
    return [name for name in EXPORTS if chosen & {name, "all"}]


def export_files(exports: Iterable[str]) -> list[str]:
    """Return the file name of each export, such as results.xlsx."""
    return [f"results.{name}" for name in exports]


def open_exports(folder: Path, exports: Sequence[str], work: ExitStack) -> list[Export]:
    """Return a writer into the folder for each export. What they hold open is released with `work`."""
    pairs = zip(exports, export_files(exports), strict=True)
    return [resolve_name(f"mkl_sop.report.{EXPORTS[name]}")(folder / file, work) for name, file in pairs]

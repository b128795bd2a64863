"""The formats that `--export` adds."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name

from mkl_sop.results.tables import ResultTables
from mkl_sop.support.errors import MklSopError, quoted

# Each writer is imported when it is used, as some take long to load.
EXPORTS = {"xlsx": "workbook:write_workbook", "sdf": "sdf:write_sdf", "mztab": "mztab:write_mztab"}


def choose_exports(names: str | Iterable[str]) -> list[str]:
    """From names such as "xlsx,sdf", or "all"."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    chosen = {name.strip().lower() for text in listed for name in str(text).split(",")} - {""}
    if unknown := chosen - {*EXPORTS, "all"}:
        raise MklSopError(
            f"there is no export {quoted(min(unknown))}; choose from {', '.join(EXPORTS)} and all"
        )
    return [name for name in EXPORTS if chosen & {name, "all"}]


def export_files(exports: Iterable[str]) -> list[str]:
    return [f"results.{name}" for name in exports]


def write_exports(results: ResultTables, folder: Path, exports: Sequence[str]) -> None:
    for name, file in zip(exports, export_files(exports), strict=True):
        resolve_name(f"mkl_sop.report.{EXPORTS[name]}")(results, folder / file)

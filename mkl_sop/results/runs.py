"""run.json, which says what a result folder holds and how it was made."""

import json
from pathlib import Path
from typing import Any

from mkl_sop.support.errors import InputError, first_line
from mkl_sop.support.files import check_readable, write_text
from mkl_sop.support.folders import REPLACING_MARKER

FORMAT_VERSION = 5
RUN_FILE = "run.json"
RESULTS, BENCHMARK = "mkl-sop-results", "mkl-sop-benchmark"


def write_run(folder: Path, kind: str, run: dict[str, Any]) -> None:
    """Write the folder's run.json, with its format version. `kind` is `RESULTS` or `BENCHMARK`."""
    described = {"format": kind, "format_version": FORMAT_VERSION, **run}
    write_text(folder / RUN_FILE, json.dumps(described, indent=1, ensure_ascii=False, default=float) + "\n")


def read_run(folder: Path) -> tuple[str, dict[str, Any]]:
    """Return the folder's kind, `RESULTS` or `BENCHMARK`, and the rest of its run.json.

    A file that is cut short, foreign or from a newer release raises an `InputError`.
    """
    path = folder / RUN_FILE
    if not path.is_file():
        raise InputError(folder, "is not a result folder: it has no run.json")
    if (folder / REPLACING_MARKER).exists():
        cause = (
            "holds files of two runs, as replacing them was cut short; run that command again with --force"
        )
        raise InputError(folder, cause)
    check_readable(path)
    try:
        run = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InputError(path, f"is cut short or damaged ({error.msg})", error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"is cut short or damaged ({first_line(error)})") from error
    if not isinstance(run, dict) or run.get("format") not in (RESULTS, BENCHMARK):
        raise InputError(path, "was not written by mkl-sop")
    if (stored := run.pop("format_version", None)) not in range(1, FORMAT_VERSION + 1):
        raise InputError(path, f"has result format {stored}, from a newer mkl-sop; please upgrade")
    return run.pop("format"), run

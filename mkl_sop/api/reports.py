"""Opening a result folder, and writing its derived files again."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from mkl_sop.api.results import Results
from mkl_sop.report.folder import DerivedFiles
from mkl_sop.results.files import own_files
from mkl_sop.results.reading import read_in_parts, read_results, read_suspects
from mkl_sop.results.runs import RESULTS, read_run
from mkl_sop.support.errors import InputError, ParseError, first_line
from mkl_sop.support.folders import staged_files


@dataclass(frozen=True)
class Rebuilt:
    """The names of the derived files that `rebuild` wrote, and of those that it left alone."""

    written: list[str]
    kept: list[str]
    """Files that mkl-sop wrote earlier, which `--force` would replace."""
    foreign: list[str]
    """The user's own files, which are never replaced."""


def open_results(folder: Path) -> Results:
    """Return the results in a folder that `identify` wrote. A benchmark's folder is an error."""
    kind, run = read_run(folder)
    if kind != RESULTS:
        raise InputError(folder, "holds a benchmark, not the results of identify")
    with _reading(folder):
        return Results(**vars(read_results(folder, run)))


def rebuild(folder: Path, exports: Sequence[str], force: bool, jobs: int | None) -> Rebuilt:
    """Write the derived files that the folder lacks and, with `force`, those that mkl-sop wrote before."""
    kind, run = read_run(folder)
    if kind != RESULTS and exports:
        raise InputError(folder, "holds a benchmark, which has no exports")
    with _reading(folder), staged_files(folder) as stage, ExitStack() as work:
        if kind == RESULTS:
            derived = DerivedFiles(
                stage, exports, work, with_report=True, optional_tables=run.get("optional_tables", ())
            )
            for part in read_in_parts(folder, run):
                derived.add(part)
            derived.finish(run, read_suspects(folder, run), run["notices"], jobs)
            work.close()
        else:
            from mkl_sop.report.benchmark_results import BenchmarkResults

            BenchmarkResults.read(folder, run).write_derived(stage)
        names = sorted(path.name for path in stage.iterdir())
        own = own_files(folder, names)
        kept = [] if force else own
        foreign = [name for name in names if name not in own and (folder / name).exists()]
        for name in (*kept, *foreign):
            (stage / name).unlink()
    return Rebuilt([name for name in names if name not in (*kept, *foreign)], kept, foreign)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    from jinja2 import UndefinedError

    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ParseError, UndefinedError) as error:
        raise InputError(
            folder, f"has been changed or damaged ({type(error).__name__}: {first_line(error)})"
        ) from error

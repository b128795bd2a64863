"""Opening a result folder, and writing its derived files again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mkl_sop.report.exports import write_exports
from mkl_sop.report.results import Results
from mkl_sop.results.runs import RESULTS, read_run
from mkl_sop.results.tables import Contents, Tally
from mkl_sop.results.tsv import write_table
from mkl_sop.support.errors import InputError, ParseError, first_line
from mkl_sop.support.folders import staged_results


def open_results(folder: Path) -> Results:
    kind, run = read_run(folder)
    if kind != RESULTS:
        raise InputError(folder, "holds a benchmark, not the results of identify")
    with _reading(folder):
        found = Contents.read(folder, run)
    return Results(
        found.identifications,
        found.features,
        found.rejected_structures,
        found.notices,
        found.formulas,
        run,
        found.evidence,
    )


def rebuild(
    folder: Path, exports: Sequence[str], force: bool, jobs: int | None
) -> tuple[list[str], list[str]]:
    """The names of the files that were written, and of those that exist and were kept."""
    kind, run = read_run(folder)
    if kind != RESULTS and exports:
        raise InputError(folder, "holds a benchmark, which has no exports")
    with _reading(folder), staged_results(folder) as stage:
        if kind == RESULTS:
            _write_derived(Contents.read(folder, run).tidied(), stage, exports, jobs)
        else:
            from mkl_sop.report.benchmark_results import BenchmarkResults

            BenchmarkResults.read(folder, run).write_derived(stage)
        names = sorted(path.name for path in stage.iterdir())
        kept = [name for name in names if not force and (folder / name).exists()]
        for name in kept:
            (stage / name).unlink()
    return [name for name in names if name not in kept], kept


def _write_derived(contents: Contents, folder: Path, exports: Sequence[str], jobs: int | None) -> None:
    from mkl_sop.report.html import write_report

    write_table(contents.best_hits, folder / "best_hits.tsv")
    if contents.evidence is not None:
        write_table(contents.peaks, folder / "peaks.tsv")
    write_exports(contents, folder, exports)
    tally = Tally()
    tally.add(contents)
    write_report(contents, tally, folder / "report.html", jobs)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    from jinja2 import UndefinedError

    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ParseError, UndefinedError) as error:
        raise InputError(
            folder, f"has been changed or damaged ({type(error).__name__}: {first_line(error)})"
        ) from error

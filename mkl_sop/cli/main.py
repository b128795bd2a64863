"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mkl_sop.cli import options, prediction, training
from mkl_sop.cli.benchmark import benchmark
from mkl_sop.cli.command import Command
from mkl_sop.cli.console import say, terminal_monitor
from mkl_sop.cli.identification import identify
from mkl_sop.io.catalogue import DATA_SETS, data_set_named
from mkl_sop.support import defaults
from mkl_sop.support.errors import InputError, MklSopError, causes, plain_interrupts
from mkl_sop.support.files import BUNDLED, atomic_path, check_replaceable
from mkl_sop.support.interrupts import reliable_interrupts

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
db_app = typer.Typer(no_args_is_help=True, help="Work with candidate databases.")
app.add_typer(db_app, name="db")
model_app = typer.Typer(no_args_is_help=True, help="Work with models.")
app.add_typer(model_app, name="model")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"mkl-sop {version('mkl-sop')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Rank candidate molecules for MS/MS spectra, offline."""
    from mkl_sop.support.parallel import free_memory_rarely

    free_memory_rarely()


app.command(cls=Command)(identify)


@app.command(cls=Command)
def report(
    folder: Annotated[
        Path, Argument(parser=options.path, help="A folder that `identify` or `benchmark` wrote.")
    ],
    export: options.Exports = None,
    force: Annotated[
        bool, Option("--force", help="Also replace the reports and exports that exist.")
    ] = False,
    jobs: options.Jobs = None,
) -> None:
    """Write a result folder's report and exports, without scoring again."""
    from mkl_sop.api.reports import rebuild
    from mkl_sop.report.exports import choose_exports
    from mkl_sop.support.options import check_ranges

    check_ranges(jobs=jobs)
    with terminal_monitor() as monitor, monitor.step("Drawing the report"):
        rebuilt = rebuild(folder, choose_exports(export or []), force, jobs)
    for name in rebuilt.written:
        say(f"Wrote {folder / name}")
    if rebuilt.kept:
        say(f"Kept as they are: {', '.join(rebuilt.kept)}. --force replaces them.")
    if rebuilt.foreign:
        say(f"Not replaced, as mkl-sop did not write them: {', '.join(rebuilt.foreign)}.")


app.command(cls=Command)(training.train)
app.command(cls=Command)(prediction.predict)
app.command(cls=Command)(benchmark)
model_app.command("info", cls=Command)(training.model_info)


@db_app.command("build", cls=Command)
def build(
    tables: Annotated[
        list[Path], Argument(parser=options.path, help="Structure tables, or databases to merge.")
    ],
    out: Annotated[Path, Option(parser=options.path, metavar="DB", help="The database file to write.")],
    fingerprint: options.Fingerprint = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Standardise and merge structures into a database."""
    from mkl_sop.databases.build import built_database, report_rejections
    from mkl_sop.databases.store import is_own_database
    from mkl_sop.io.definitions import read_definition
    from mkl_sop.results.columns import REJECTED_STRUCTURES
    from mkl_sop.results.files import check_not_inputs, check_side_table
    from mkl_sop.results.tsv import write_items
    from mkl_sop.support.cluster import open_workers
    from mkl_sop.support.options import check_ranges

    check_ranges(jobs=jobs)
    check_replaceable(out, is_own_database, "a database that mkl-sop can read")
    rejected, definition = out.with_name(f"{out.name}.rejected.tsv"), read_definition(fingerprint)
    check_not_inputs([rejected], tables)
    check_side_table(rejected, REJECTED_STRUCTURES)
    with (
        terminal_monitor() as monitor,
        open_workers(jobs, scheduler, monitor) as workers,
        built_database(tables, out, definition, monitor, workers, resume=resume) as built,
    ):
        report_rejections(built.rejections(), monitor)
        if built.rejected:
            write_items(REJECTED_STRUCTURES, built.rejections(), rejected)
        else:
            rejected.unlink(missing_ok=True)
    merged = built.rows - built.structures - built.rejected
    say(f"Rows: {built.rows:,} read, {merged:,} merged into others, {built.rejected:,} rejected.")
    say(f"Database: {out}, with {built.structures:,} structures")
    if built.rejected:
        say(f"Rejected rows, with reasons: {rejected}")


@app.command(cls=Command)
def fetch(
    name: Annotated[str, Argument(help=f"One of {', '.join(DATA_SETS)}.")],
    url: Annotated[str | None, Option(help="Get the same file from this address, such as a mirror.")] = None,
    force: Annotated[bool, Option("--force", help="Download it again.")] = False,
) -> None:
    """Download a public database or library into the cache."""
    from mkl_sop.databases.download import download

    data_set = data_set_named(name)
    if force or not data_set.path.is_file():
        with terminal_monitor() as monitor:
            download(data_set, url or data_set.url, monitor)
        say("The checksum is right." if data_set.sha256 else "No checksum is known for this file.")
    else:
        say("It is in the cache already; --force downloads it again.")
    say(f"File: {data_set.path}")
    say(f"Licence: {data_set.licence}")
    if data_set.holds_spectra:
        say(f"Use it with --library {name.lower()}, or: mkl-sop train {name.lower()} --out MODEL")
    else:
        say(f"Use it with --db {name.lower()}. The first use standardises it, which takes some minutes.")


@app.command(cls=Command)
def inspect(
    file: Annotated[
        Path,
        Argument(parser=options.path, help="Spectra, a table of areas, structures or a built database."),
    ],
    as_json: Annotated[bool, Option("--json", help="Print every item as JSON.")] = False,
    peaks: Annotated[bool, Option("--peaks", help="Add each spectrum's peaks.")] = False,
    adduct: options.Adducts = None,
    ion_mode: options.IonMode = None,
    precursor_mz: options.PrecursorMz = None,
    rt_tolerance: options.RtTolerance = defaults.RT_TOLERANCE,
) -> None:
    """Show what is read from a file."""
    from mkl_sop.api.inspection import inspect_file
    from mkl_sop.cli.inspection import show_inspection
    from mkl_sop.io.spectra.inputs import MetadataDefaults
    from mkl_sop.support.monitor import SilentMonitor
    from mkl_sop.support.options import check_ranges

    check_ranges(rt_tolerance=rt_tolerance)
    monitor = SilentMonitor()
    kind, items = inspect_file(
        file, MetadataDefaults.from_options(adduct, ion_mode, precursor_mz), rt_tolerance, peaks, monitor
    )
    show_inspection(kind, items, monitor, as_json)


@app.command(cls=Command)
def example(
    out: Annotated[Path, Option(parser=options.path, metavar="FILE", help="Where to write them.")] = Path(
        "example.mgf"
    ),
) -> None:
    """Write the example spectra, which are composed, not measured."""
    spectra = (BUNDLED / "example.mgf").read_bytes()
    if out.is_file() and out.read_bytes() != spectra:
        raise InputError(out, "exists already; choose another name with --out")
    with atomic_path(out) as partial:
        partial.write_bytes(spectra)
    say(f"Wrote {out}. Try: mkl-sop identify {out} --out results")


def main() -> None:
    """Run the command line. An expected error is one line and exit status 2; Ctrl-C is status 130."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal that cannot show β must not end the run.
            stream.reconfigure(errors="backslashreplace")
    try:
        with reliable_interrupts(), plain_interrupts():
            app(prog_name="mkl-sop")
    except (MklSopError, OSError, MemoryError) as error:
        say(f"Error: {'out of memory' if isinstance(error, MemoryError) else error}", "red", stderr=True)
        _show_notes(error)
        sys.exit(2)
    except KeyboardInterrupt as stop:
        _show_notes(stop)
        sys.exit(130)
    except SystemExit as stop:
        # Typer turns most Ctrl-Cs into this.
        _show_notes(stop)
        raise


def _show_notes(error: BaseException) -> None:
    for cause in causes(error):
        for note in getattr(cause, "__notes__", ()):
            say(note, stderr=True)

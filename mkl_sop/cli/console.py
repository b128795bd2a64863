"""The terminal: progress and notices on standard error, results on standard output."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from mkl_sop.support.monitor import Monitor

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress, TaskID

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 20.0


@cache
def _console(*, stderr: bool) -> "Console":
    # Imported only now, as `--help` does without it. Users' text is never markup.
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def printable(text: object) -> str:
    """Return the text with spaces for control characters, by which a file could steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))


def say(text: str, style: str | None = None, *, stderr: bool = False) -> None:
    """Print one line in a Rich style such as "bold". Control characters become spaces, and markup is text."""
    _console(stderr=stderr).print(printable(text), style=style, soft_wrap=True)


def shortened(text: str, most: int, *, keep_end: bool = False) -> str:
    """Return the text cut to `most` characters, with "…" for its end or, with `keep_end`, for its start."""
    if len(text) <= most:
        return text
    return "…" + text[1 - most :] if keep_end else text[: most - 1] + "…"


def terminal_width() -> int:
    """Return the width of standard output, in characters."""
    return _console(stderr=False).width


def show_table(headers: Iterable[str], rows: Iterable[Iterable[object]], numeric: Iterable[int] = ()) -> None:
    """Print a table to standard output. The columns whose indices are in `numeric` are aligned right."""
    from rich import box
    from rich.table import Table

    table, right = (
        Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0)),
        set(numeric),
    )
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else printable(cell) for cell in row))
    _console(stderr=False).print(table)


class TerminalMonitor(Monitor):
    """A monitor that shows notices and progress on standard error: as bars, or as lines in a log."""

    def __init__(self, bars: "Progress") -> None:
        super().__init__()
        self._bars = bars

    def show(self, text: str) -> None:
        """Print a notice in yellow on standard error."""
        say(f"Note: {text}", "yellow", stderr=True)

    def track(self, items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
        """Yield the items while a progress bar counts them."""
        with self._task(description, total) as task:
            shown = time.monotonic()
            for done, item in enumerate(items, 1):
                count = f"{done:,}" + (f"/{total:,}" if total else "")
                self._bars.update(task, completed=done, count=count)
                # A log has no bar to redraw.
                if not self._bars.console.is_terminal and time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
                    say(f"{description}: {count}", stderr=True)
                    shown = time.monotonic()
                yield item

    @contextmanager
    def step(self, description: str) -> Iterator[None]:
        """Show the description while the block runs, for work whose progress cannot be counted."""
        with self._task(description, None):
            yield

    @contextmanager
    def _task(self, description: str, total: int | None) -> Iterator["TaskID"]:
        if not self._bars.console.is_terminal:
            say(f"{description}...", stderr=True)
        task = self._bars.add_task(printable(description), total=total, count="")
        try:
            yield task
        finally:
            self._bars.update(task, visible=False)


@contextmanager
def terminal_monitor() -> Iterator[Monitor]:
    """Yield a `TerminalMonitor`. When the block ends, say how many notices were not shown."""
    from rich import progress

    err = _console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    bars = progress.Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False
    )
    monitor = TerminalMonitor(bars)
    with bars:
        yield monitor
    for text in monitor.overflow():
        monitor.show(text)

"""The errors that a user is meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class MklSopError(Exception):
    """Something is wrong with an input, an option or a stored file. The message names the cause.

    >>> try:
    ...     mkl_sop.Spectrum([138.0662, 110.0713], [100])
    ... except mkl_sop.MklSopError as error:
    ...     print(error)
    a spectrum needs one list of m/z values and one intensity for each
    """


class InputError(MklSopError):
    """A fault in a file, at a line where one is known."""

    def __init__(self, source: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(source, cause, line)
        self.source, self.cause, self.line = source, cause, line

    def __str__(self) -> str:
        return f"{place(self.source, self.line)}: {self.cause}"


class ParseError(MklSopError):
    """A value that cannot be used. The caller knows where it came from, and says so."""


def place(source: str | PathLike[str], line: int | None = None) -> str:
    """Return a place for a message, such as "run.mgf, line 12", or only the source if there is no line."""
    return f"{source}, line {line}" if line else str(source)


def quoted(text: str, limit: int = 60) -> str:
    """Return a user's text in quotes, escaped and shortened to fit a one-line message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def first_line(error: BaseException) -> str:
    """Return the first line of the error's message, or the name of its type if it has no message."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error, then the one during whose handling it arose, and so on."""
    while error:
        yield error
        error = error.__context__


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Raise `KeyboardInterrupt` for the `SystemError` that Ctrl-C causes as a compiled loop returns."""
    try:
        yield
    except SystemError as error:
        if any(isinstance(cause, KeyboardInterrupt) for cause in causes(error)):
            raise KeyboardInterrupt from error
        raise

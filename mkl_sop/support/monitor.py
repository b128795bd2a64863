"""How long work reports progress and things that the user should know."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
NOTICES_PER_KIND = 20
_log = logging.getLogger("mkl_sop")


class Monitor:
    """Collects notices and logs them. The command line subclasses it to draw progress bars."""

    def __init__(self) -> None:
        self._shown: list[str] = []
        self._counts: Counter[str] = Counter()

    def notice(self, text: str, kind: str | None = None) -> None:
        """Record and show a notice, unless it is a repeat. Past a number of one `kind`, only count it."""
        if text in self._shown:
            return
        if kind:
            self._counts[kind] += 1
            if self._counts[kind] > NOTICES_PER_KIND:
                return
        self._shown.append(text)
        self.show(text)

    def overflow(self) -> list[str]:
        """Return a sentence for each kind of notice that had too many, saying how many are not shown."""
        return [
            f"{count - NOTICES_PER_KIND:,} more notices about {kind} are not shown."
            for kind, count in self._counts.items()
            if count > NOTICES_PER_KIND
        ]

    @property
    def notices(self) -> list[str]:
        """The notices recorded so far, followed by the counts of those that were left out."""
        return self._shown + self.overflow()

    def show(self, text: str) -> None:
        """Log a message as a warning, without recording it as a notice."""
        _log.warning("%s", text)

    def track(self, items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
        """Yield the items unchanged. A subclass shows the progress through them, out of `total` if known."""
        yield from items

    @contextmanager
    def step(self, description: str) -> Iterator[None]:
        """Mark the block as long work whose progress cannot be counted, for a subclass to show."""
        yield


class SilentMonitor(Monitor):
    """A monitor that collects notices without showing them, for work whose caller hands them on."""

    def show(self, text: str) -> None:
        """Discard the message."""
        pass

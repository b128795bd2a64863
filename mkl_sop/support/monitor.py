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
        """Record a notice. Past a number of one `kind`, further ones are only counted."""
        if text in self._shown:
            return
        if kind:
            self._counts[kind] += 1
            if self._counts[kind] > NOTICES_PER_KIND:
                return
        self._shown.append(text)
        self.show(text)

    def overflow(self) -> list[str]:
        return [
            f"{count - NOTICES_PER_KIND:,} more notices about {kind} are not shown."
            for kind, count in self._counts.items()
            if count > NOTICES_PER_KIND
        ]

    @property
    def notices(self) -> list[str]:
        return self._shown + self.overflow()

    def show(self, text: str) -> None:
        _log.warning("%s", text)

    def track(self, items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
        yield from items

    @contextmanager
    def step(self, description: str) -> Iterator[None]:
        """Long work whose progress cannot be counted."""
        yield


class SilentMonitor(Monitor):
    """For work whose notices are handed on by its caller."""

    def show(self, text: str) -> None:
        pass

"""Ordered, lazy mapping over worker processes."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def map_tasks(function: Callable[[T], R], tasks: Iterable[T], jobs: int | None) -> Iterator[R]:
    """Results in the order of the tasks. `jobs=None` uses every core."""
    remaining = iter(tasks)
    first = list(islice(remaining, 4))
    # A few tasks finish sooner than workers start.
    if jobs == 1 or len(first) < 4:
        yield from map(function, chain(first, remaining))
        return
    from joblib import Parallel, delayed

    workers = Parallel(n_jobs=jobs or -1, return_as="generator", batch_size=1, max_nbytes=None)
    yield from workers(delayed(function)(task) for task in chain(first, remaining))

"""Sparse products a few columns at a time, which bounds their memory and lets threads share them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

R = TypeVar("R")
_ENTRIES_PER_BLOCK = 8_000_000
_WIDTHS = (32, 128)


def column_blocks(rows: int, columns: int) -> list[slice]:
    """Return slices that cut the columns into blocks of 32 to 128, narrower where there are many rows."""
    width = min(max(_ENTRIES_PER_BLOCK // max(rows, 1), _WIDTHS[0]), _WIDTHS[1])
    return [slice(start, min(start + width, columns)) for start in range(0, columns, width)]


def in_threads(function: Callable[[slice], R], blocks: Sequence[slice], threads: int) -> Iterator[R]:
    """Yield the function's result for each block, in the blocks' order.

    The blocks are computed in rounds of twice the threads, so only one round's results are held at a time.
    """
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(blocks), 2 * threads):
            yield from pool.map(function, blocks[start : start + 2 * threads])

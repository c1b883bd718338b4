"""Long work: on several cores where it can be, and with a progress bar in a terminal."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 3)  # each holds a block in memory, and more would mostly wait for the interpreter


def track(items: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, doing, total, console=console.Console(stderr=True), transient=True)


def in_parallel(work: Callable[[T], R], items: Sequence[T], doing: str) -> Iterator[R]:
    """Results come in the order of `items`."""
    with ThreadPoolExecutor(THREADS) as pool:
        yield from track(pool.map(work, items), doing, len(items))

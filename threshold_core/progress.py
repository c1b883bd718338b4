"""Long work: on several cores where it can be, and with a progress bar in a terminal."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy  # noqa: F401  # so that its BLAS is there to be found
from threadpoolctl import ThreadpoolController

THREADS = min(
    os.cpu_count() or 1, 3
)  # each holds a partition in memory, and more would mostly wait for the interpreter


def track[T](items: Iterable[T], doing: str | None, total: int | None = None) -> Iterable[T]:
    if not doing or not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, doing, total, console=console.Console(stderr=True), transient=True)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread_for_blas() -> Iterator[None]:
    """On a busy machine BLAS's own threads make small products many times slower. The limit ends with the block."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


def in_parallel[T, R](work: Callable[[T], R], items: Sequence[T], doing: str | None) -> Iterator[R]:
    """Results come in the order of `items`."""
    yield from track(as_they_come(work, items) if len(items) > 1 else map(work, items), doing, len(items))


def as_they_come[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Other threads work on the items while this one makes the next. Results come in the order of `items`.

    It suits items that take many small steps to make: two threads at those would mostly wait for the interpreter.
    """
    under_way: deque[Future[R]] = deque()
    with one_thread_for_blas(), ThreadPoolExecutor(THREADS) as pool:
        for item in items:
            under_way.append(pool.submit(work, item))
            if len(under_way) > THREADS:  # so that items do not pile up in memory
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)

"""Progress bars, shown only in a terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def track(items: Sequence[T], doing: str) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, description=doing, console=console.Console(stderr=True), transient=True)

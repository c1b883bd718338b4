"""Figures that pages may share for a moment, so that twenty reviewers at once do not each work them out."""

import threading
from collections.abc import Callable, Hashable

from cachetools import TLRUCache


class Memo[T]:
    def __init__(self, seconds_to_keep: Callable[[T], float]) -> None:
        self._kept: TLRUCache[Hashable, T] = TLRUCache(1_000, lambda _key, value, now: now + seconds_to_keep(value))
        self._turn = threading.Lock()

    def of(self, key: Hashable, work_out: Callable[[], T]) -> T:
        with self._turn:
            value = self._kept.get(key)
        if value is None:
            value = work_out()
            with self._turn:
                self._kept[key] = value
        return value

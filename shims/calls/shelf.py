"""Finished things that a client may ask for again, within bounds of time, number and size."""

import time
from typing import Generic, TypeVar

Item = TypeVar("Item")

_OVERHEAD_BYTES = 4096
"""Charged for each item, which bounds their number."""


class Shelf(Generic[Item]):
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._items: dict[str, tuple[Item, int, float]] = {}

    def put(self, key: str, item: Item, size: int, expiry: float) -> None:
        """The oldest make room. The newest is always kept, however large."""
        size += _OVERHEAD_BYTES
        while self._items:
            oldest = next(iter(self._items))
            if self._bytes + size <= self._max_bytes and self._items[oldest][2] > time.monotonic():
                break
            self._bytes -= self._items.pop(oldest)[1]
        self._items[key] = item, size, expiry
        self._bytes += size

    def get(self, key: str) -> Item | None:
        found = self._items.get(key)
        return found[0] if found and found[2] > time.monotonic() else None

"""Timers of one length that share a timer of the event loop, whose own are costly for calls that end at once."""

import asyncio
import time
from collections.abc import Callable

_TICK_SECONDS = 0.001
"""uvloop rounds its timers to this, and so may be early."""


class Countdown:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadlines: dict[Callable[[], None], float] = {}
        """The earliest first."""
        self._is_armed = False

    def start(self, callback: Callable[[], None]) -> None:
        """It must not be running already."""
        self._deadlines[callback] = time.monotonic() + self._seconds
        if not self._is_armed:
            self._arm()

    def stop(self, callback: Callable[[], None]) -> None:
        self._deadlines.pop(callback, None)

    def _arm(self) -> None:
        self._is_armed = bool(self._deadlines)
        if self._is_armed:
            asyncio.get_running_loop().call_later(next(iter(self._deadlines.values())) - time.monotonic(), self._fire)

    def _fire(self) -> None:
        now = time.monotonic() + _TICK_SECONDS
        try:
            while self._deadlines and self._deadlines[callback := next(iter(self._deadlines))] <= now:
                del self._deadlines[callback]
                callback()
        finally:
            self._arm()

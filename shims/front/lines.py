"""Lines on our own stdin and stdout.

Threads do the I/O. The event loop would make the descriptors non-blocking, and a terminal shares that setting with the
server's stderr. It also cannot wait on a file, or on a pipe under Windows.
"""

import asyncio
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from shims.settings import Limits

ENDS_BYTES = 256


@dataclass(frozen=True)
class Oversized:
    """What is kept of a line that is over the limit. An id stands near one of its ends."""

    head: bytes
    tail: bytes


class Lines:
    def __init__(self, limits: Limits, on_line: Callable[[bytes | Oversized], None]) -> None:
        self.input_ended = asyncio.Event()
        self._limits = limits
        self._on_line = on_line
        self._loop = asyncio.get_running_loop()
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._queued = self._written = 0
        self._room = threading.Condition()
        self._flushed = asyncio.Event()
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True).start()

    @property
    def is_backed_up(self) -> bool:
        return self._queued - self._written > self._limits.max_buffer_bytes

    def write(self, line: bytes) -> None:
        self._queued += len(line)
        self._outgoing.put(line)

    async def flush(self) -> None:
        self._outgoing.put(None)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._flushed.wait(), self._limits.drain_timeout)

    def _read(self) -> None:
        limit = self._limits.max_message_bytes
        # Not sys.stdin, whose lock this thread would still hold when the interpreter exits.
        with suppress(OSError, RuntimeError), open(0, "rb", closefd=False) as stdin:
            while line := stdin.readline(limit + 2):
                fits = len(line) - line.endswith(b"\n") - line.endswith(b"\r\n") <= limit
                found = line if fits else _skip_rest(line, stdin)
                with self._room:
                    self._room.wait_for(lambda: not self.is_backed_up)
                self._loop.call_soon_threadsafe(self._on_line, found)
        self._signal(self.input_ended)

    def _write(self) -> None:
        try:
            while (line := self._outgoing.get()) is not None:
                rest = memoryview(line)
                while rest:
                    rest = rest[os.write(1, rest) :]
                with self._room:
                    self._written += len(line)
                    self._room.notify()
        except OSError:
            self._signal(self.input_ended)
        self._signal(self._flushed)

    def _signal(self, event: asyncio.Event) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(event.set)


def _skip_rest(start: bytes, stdin: BinaryIO) -> Oversized:
    tail = start[-ENDS_BYTES:]
    while not tail.endswith(b"\n") and (more := stdin.readline(65536)):
        tail = (tail + more)[-ENDS_BYTES:]
    return Oversized(start[:ENDS_BYTES], tail)

"""Server-Sent Events: bytes in, events out, with no I/O."""

import codecs
import re
from typing import NamedTuple

from shims.upstream.transport import TransportError

_LONE_EVENT = re.compile(rb"(?:event: message\r?\n)?data: ([^\r\n]+)\r?\n\r?\n")
"""Most replies are one such chunk."""


class Event(NamedTuple):
    name: bytes
    data: bytearray


class EventParser:
    """Follows one stream, over as many connections as it takes."""

    def __init__(self, max_event_bytes: int) -> None:
        self._limit = max_event_bytes
        self.last_event_id: str | None = None
        self.retry_seconds: float | None = None
        self.restart()

    def restart(self) -> None:
        """Forget the event that a broken connection cut short. The server sends it again."""
        self._partial = bytearray()
        self._after_cr = False
        self._name = b""
        self._data = bytearray()
        self._id = self.last_event_id

    def feed(self, chunk: bytes) -> list[Event]:
        is_between_events = not (self._partial or self._data or self._name) and self._id == self.last_event_id
        if is_between_events and len(chunk) <= self._limit and (lone := _LONE_EVENT.fullmatch(chunk)):
            self._after_cr = False
            return [Event(b"message", bytearray(lone[1]))]
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        events = []
        # Unlike `str`, `bytes` splits at CR, LF and CRLF alone, so U+2028 in a message is safe.
        for piece in chunk.splitlines(keepends=True):
            self._partial += piece.rstrip(b"\r\n")
            if len(self._partial) + len(self._data) > self._limit:
                raise TransportError(f"the server sent a message over the limit of {self._limit} bytes")
            if piece.endswith((b"\n", b"\r")):
                if self._partial:
                    line, self._partial = self._partial, bytearray()
                    self._field(line)
                elif event := self._dispatch():
                    events.append(event)
        return events

    def _field(self, line: bytearray) -> None:
        """A line of data may be very large, so it is trimmed in place."""
        colon = line.find(b":") if b":" in line else len(line)
        name = line[:colon].removeprefix(codecs.BOM_UTF8)
        del line[: colon + 1 + line.startswith(b" ", colon + 1)]
        if name == b"data":
            line += b"\n"
            if self._data:
                self._data += line
            else:
                self._data = line
        elif name == b"event":
            self._name = bytes(line)
        elif name == b"id" and b"\0" not in line:
            self._id = line.decode(errors="replace") or None
        elif name == b"retry" and line.isdigit():
            self.retry_seconds = float(line) / 1000

    def _dispatch(self) -> Event | None:
        del self._data[-1:]
        event = Event(self._name or b"message", self._data)
        self.last_event_id = self._id
        self._name, self._data = b"", bytearray()
        return event if event.data else None

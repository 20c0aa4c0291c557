"""The audit log: one JSON line for each call, written when its outcome is known, however many rounds it took."""

import logging
import os
import re
import sys
import time
from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from shims.caller import Caller
from shims.protocol.jsonrpc import member
from shims.upstream import Message

logger = logging.getLogger(__name__)

VERSION = 1

_SUBJECTS = {"tools/call": ("tool", "name"), "prompts/get": ("prompt", "name"), "resources/read": ("resource", "uri")}
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-")
_MAX_SUBJECT = 2000
_LINE_BREAKS = {character.encode(): b"\\u%04x" % ord(character) for character in "\x85\u2028\u2029"}
"""JSON allows these in a string, and some readers split lines at them."""


class Entry:
    def __init__(self, log: "AuditLog", fields: Message) -> None:
        self._log = log
        self._fields = fields
        self._started = time.monotonic()

    def end(self, outcome: str) -> None:
        """Only the first outcome counts."""
        fields, self._fields = self._fields, {}
        if fields:
            fields["outcome"], fields["duration_ms"] = outcome, round((time.monotonic() - self._started) * 1000, 1)
            self._log.write(fields)


class AuditLog:
    def __init__(self, path: str | os.PathLike[str], *, with_arguments: bool) -> None:
        """`-` is stderr. Raises `OSError`."""
        self._with_arguments = with_arguments
        target = (
            os.dup(sys.stderr.fileno()) if path == "-" else os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        )
        self._file = os.fdopen(target, "ab")

    def begin(
        self, era: str, method: str, params: Message, caller: Caller | None, headers: Mapping[bytes, bytes] | None
    ) -> Entry:
        kind, key = _SUBJECTS[method]
        parent = member(params, "_meta").get("traceparent") or (headers or {}).get(b"traceparent", b"").decode(
            "latin-1"
        )
        trace = _TRACEPARENT.match(str(parent))
        fields = {
            "version": VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "caller": caller and (caller.name or caller.key),
            "era": era,
            "method": method,
            kind: str(params.get(key))[:_MAX_SUBJECT],
            "outcome": None,
            "duration_ms": None,
            "trace_id": trace and trace[1],
        }
        return Entry(self, fields | {"arguments": params.get("arguments")} if self._with_arguments else fields)

    def write(self, fields: Message) -> None:
        line = msgspec.json.encode(fields)
        for character, escape in _LINE_BREAKS.items():
            line = line.replace(character, escape)
        try:
            self._file.write(line + b"\n")
            self._file.flush()
        except (OSError, ValueError) as error:
            logger.error("cannot write the audit log: %s", error)

    def close(self) -> None:
        self._file.close()

import secrets
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from mcp.server.auth.middleware.auth_context import get_access_token

HANDLE_IDLE_SECONDS = 30 * 60
MOST_HANDLES_PER_CALLER = 10_000


def _handle_owner() -> object:
    token = get_access_token()
    return token and (token.client_id, token.subject)


@dataclass(eq=False)
class Handle:
    """A session that a client of 2026-07-28 opened, and names in its calls. It lives in this process."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    owner: object = field(default_factory=_handle_owner)
    last_used: float = field(default_factory=time.monotonic)
    session: Any = None
    on_close: list[Callable[[], object]] = field(default_factory=list)

    def close(self) -> None:
        del _handles[self.id]
        for callback in self.on_close:
            callback()


current_handle: ContextVar[Handle | None] = ContextVar("current_handle", default=None)
_handles: dict[str, Handle] = {}


def _drop_idle_handles() -> None:
    """The table is in the order of last use."""
    oldest = time.monotonic() - HANDLE_IDLE_SECONDS
    while _handles and (first := next(iter(_handles.values()))).last_used < oldest:
        first.close()


def find_handle(name: object) -> Handle:
    _drop_idle_handles()
    handle = _handles.get(str(name))
    if handle is None or handle.owner != _handle_owner():
        raise LookupError(
            "The `session` handle is missing or unknown, or its session has ended. Nothing was run. "
            "Call open_session for a new handle, and start again."
        )
    handle.last_used = time.monotonic()
    _handles[handle.id] = _handles.pop(handle.id)
    return handle


def session_id_from_handle() -> str | None:
    """What stands for `Mcp-Session-Id` in a call that names a handle."""
    return handle.id if (handle := current_handle.get()) else None


def with_session_argument(schema: dict[str, Any]) -> dict[str, Any]:
    session = {"type": "string", "description": "The handle that open_session returned."}
    properties = {**schema.get("properties", {}), "session": session}
    return {**schema, "properties": properties, "required": [*schema.get("required", ()), "session"]}


SESSION_TOOLS: list[dict[str, Any]] = [
    {
        "name": "open_session",
        "description": "Start a private session, and get the handle that other tools take as `session`. "
        f"Use one handle for a whole task. It expires after {HANDLE_IDLE_SECONDS} s unused.",
        "inputSchema": {"type": "object", "properties": {}},
        "outputSchema": with_session_argument({"type": "object"}),
    },
    {
        "name": "close_session",
        "description": "End a session when its task is done.",
        "inputSchema": with_session_argument({"type": "object"}),
    },
]


def run_session_tool(name: str, handle: object) -> dict[str, Any]:
    """The structured result of `open_session` or `close_session`."""
    if name == "close_session":
        find_handle(handle).close()
        return {"closed": True}
    _drop_idle_handles()
    new = Handle()
    if sum(each.owner == new.owner for each in _handles.values()) >= MOST_HANDLES_PER_CALLER:
        raise LookupError("Too many sessions are open. Close one, or try again later.")
    _handles[new.id] = new
    return {"session": new.id}

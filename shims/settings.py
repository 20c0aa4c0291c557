"""What an operator chooses about the shim itself."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from shims.upstream.transport import MAX_MESSAGE_BYTES


def _limit(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each is also a flag of `migrate shim`. Timeouts are in seconds."""

    max_message_bytes: int = _limit(MAX_MESSAGE_BYTES, "The size of one message, either way.")
    max_nesting: int = _limit(200, "The depth of a client's JSON.")
    max_sessions: int = _limit(64, "Sessions with the server. Over stdio, each is a process.")
    max_sessions_per_caller: int = _limit(16, "Sessions of one identified caller.")
    max_requests: int = _limit(10_000, "Modern requests in progress, and those of each Legacy session.")
    max_suspended_calls: int = _limit(4096, "Calls that wait for an answer.")
    max_tasks: int = _limit(4096, "Tasks that have not finished.")
    max_subscriptions: int = _limit(4096, "Open subscriptions/listen requests, and the resources of each.")
    max_buffer_bytes: int = _limit(16 * 1024 * 1024, "What may wait for a client that reads slowly.")
    max_retained_bytes: int = _limit(128 * 1024 * 1024, "Results kept for repeated retries and for finished tasks.")
    start_timeout: float = _limit(120, "For the server to start and answer initialize.")
    queue_timeout: float = _limit(5, "For a session to become free, at the limit.")
    call_timeout: float = _limit(3600, "For a result or the next question.")
    question_timeout: float = _limit(900, "For an answer. Also how long a requestState is valid.")
    task_timeout: float = _limit(86_400, "The longest life of a task.")
    idle_timeout: float = _limit(1800, "Before an unused handle, or session of the HTTP front, is closed.")
    drain_timeout: float = _limit(10, "For running calls to finish at shutdown, and for a server to exit.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Raises `ValueError` for modes that contradict each other."""

    limits: Limits = Limits()
    single_client: bool = False
    """All requests come from one person, so they may share state and sessions."""
    stateless: bool = False
    """The server keeps nothing and runs nothing between calls, so callers may share processes."""
    handles: bool = False
    """Modern callers open sessions with a tool, and name them in each call."""
    isolate: Literal["caller", "call"] = "caller"
    roots: Sequence[str] = ()
    """`file:` URIs, for a server that asks when no client can answer."""
    spare: bool = True
    """Under `stateless`, keep a process started for the next session."""
    cache_ttl: float = 0
    """Seconds for which clients may cache lists."""
    cache_scope: Literal["private", "public"] = "private"
    allow_origins: Sequence[str] = ()
    allow_hosts: Sequence[str] = ("localhost", "127.0.0.1", "[::1]")
    """Values of `Host`, with no port. `*` admits any."""
    audit_log: str | os.PathLike[str] | None = None
    """A file that gets a JSON line for each call, or `-` for stderr."""
    audit_arguments: bool = False

    def __post_init__(self) -> None:
        if self.handles and (self.stateless or self.isolate == "call"):
            raise ValueError(
                "--handles keeps sessions between calls, so it goes with neither --stateless nor --isolate call"
            )
        if self.audit_arguments and not self.audit_log:
            raise ValueError("--audit-arguments needs --audit-log")

    @property
    def is_by_caller(self) -> bool:
        """Whether each caller has one session, which all its requests meet."""
        return self.isolate == "caller" and not self.handles and (self.single_client or not self.stateless)

"""Who sent a request."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

SCOPE_KEY = "mcp.caller"
"""Where ASGI middleware leaves a `Caller` for the HTTP front. A request without one is anonymous."""


@dataclass(frozen=True, slots=True)
class Caller:
    """A known caller. Two requests come from the same caller when their keys are equal."""

    key: str
    headers: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Credentials to forward to an HTTP upstream. They change when a token is refreshed, and the key does not."""
    name: str | None = field(default=None, compare=False)
    """What the audit log calls it: a token's subject, or a gateway's header. Never a credential."""
    env: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Credentials for the environment of its own process."""
    expires: float | None = field(default=None, compare=False)
    """When its token stops being valid, in Unix time."""

    def seconds_left(self) -> float | None:
        return None if self.expires is None else self.expires - time.time()


ONLY_CALLER = Caller("single-client")
"""The stdio front's client, and every client under `--single-client`."""

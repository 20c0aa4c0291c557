"""The two ways to name a server."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TextIO
from urllib.parse import urlsplit

from shims.upstream.stdio import StdioTransport
from shims.upstream.transport import MAX_MESSAGE_BYTES, Receiver, Transport, TransportError

OWN_VARIABLES = "MCP_SHIM_"
"""The prefix of the shim's settings, some of them secret, which a child does not inherit."""


@dataclass(frozen=True)
class Command:
    """A server that speaks on stdio. Each connection is a new process."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Added to the inherited environment."""
    cwd: str | os.PathLike[str] | None = None
    max_message_bytes: int = MAX_MESSAGE_BYTES
    stderr: TextIO | None = None
    """A file for all that the server writes besides messages, in place of our own stderr."""

    def __str__(self) -> str:
        # Arguments often hold tokens and connection strings.
        return os.path.basename(self.argv[0])

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(OWN_VARIABLES)}
        return {**inherited, **self.env}

    async def connect(self, receiver: Receiver) -> Transport:
        transport = StdioTransport(str(self), receiver, self.max_message_bytes, self.stderr)
        await transport.start(self.argv, self.environment(), self.cwd)
        return transport


@dataclass(frozen=True)
class Url:
    """A server on Streamable HTTP, or on the older HTTP+SSE. Each connection is a new session."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    max_message_bytes: int = MAX_MESSAGE_BYTES

    def __str__(self) -> str:
        # Any part of the URL may be the secret, most often its path.
        return "the HTTP server"

    def check(self) -> None:
        """Refuse a URL that cannot be used. The cause leaves it out, as it may hold a password."""
        try:
            parts = urlsplit(self.url)
            is_usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_usable = False
        if not is_usable:
            raise TransportError("the URL should read http://HOST:PORT/PATH or https://HOST/PATH")

    async def connect(self, receiver: Receiver) -> Transport:
        # aiohttp is slow to import, and a server on stdio should not wait for it.
        from shims.upstream.streamable_http import StreamableHttpTransport

        self.check()
        return StreamableHttpTransport(self.url, self.headers, self.max_message_bytes, receiver)

    async def reach(self) -> None:
        """Raises `TransportError` unless the server, or its proxy, takes a connection."""
        from shims.upstream.network import reach

        await reach(self.url)

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

import httpx2
from mcp import Client, ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer, Server

GetSessionIdCallback = Callable[[], str | None]


def seconds(duration: timedelta | float | None) -> float | None:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


@asynccontextmanager
async def connected_session(
    server: Server[Any] | MCPServer[Any], read_timeout_seconds: timedelta | float | None = None, **options: Any
) -> AsyncIterator[ClientSession]:
    """A session with `server` in this process, after the handshake of 2025-11-25."""
    async with Client(server, mode="legacy", read_timeout_seconds=seconds(read_timeout_seconds), **options) as client:
        yield client.session


@asynccontextmanager
async def http_streams(
    url: str,
    headers: dict[str, str] | None = None,
    timeout: timedelta | float = 30,
    sse_read_timeout: timedelta | float = 300,
    terminate_on_close: bool = True,
    httpx_client_factory: Callable[..., httpx2.AsyncClient] | None = None,
    auth: httpx2.Auth | None = None,
) -> AsyncIterator[tuple[Any, Any, GetSessionIdCallback]]:
    """The two streams of a Streamable HTTP connection, and a function that gives its session id."""
    session_id: str | None = None

    async def note_session(response: httpx2.Response) -> None:
        nonlocal session_id
        session_id = response.headers.get("mcp-session-id", session_id)

    timeouts = httpx2.Timeout(seconds(timeout), read=seconds(sse_read_timeout))
    async with (httpx_client_factory or httpx2.AsyncClient)(headers=headers, timeout=timeouts, auth=auth) as http:
        http.event_hooks["response"].append(note_session)
        async with streamable_http_client(url, http_client=http, terminate_on_close=terminate_on_close) as streams:
            yield streams[0], streams[1], lambda: session_id

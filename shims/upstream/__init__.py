"""Connections to a server, over stdio, Streamable HTTP or HTTP+SSE, behind one interface that knows no era."""

from shims.upstream.endpoints import Command, Url
from shims.upstream.transport import (
    Endpoint,
    Message,
    ModernOnly,
    Receiver,
    Refused,
    RequestId,
    SessionLost,
    Transport,
    TransportError,
)

__all__ = [
    "Command",
    "Endpoint",
    "Message",
    "ModernOnly",
    "Receiver",
    "Refused",
    "RequestId",
    "SessionLost",
    "Transport",
    "TransportError",
    "Url",
]

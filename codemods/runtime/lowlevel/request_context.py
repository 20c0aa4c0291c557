from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from mcp.server import CallNext, HandlerResult, Server, ServerRequestContext

request_ctx: ContextVar[ServerRequestContext[Any]] = ContextVar("request_ctx")

_LifespanT = TypeVar("_LifespanT")


def current_request() -> ServerRequestContext[Any]:
    """The context of the request being served. Raises `LookupError` outside a request."""
    return request_ctx.get()


@contextmanager
def serving(ctx: ServerRequestContext[Any] | None) -> Iterator[None]:
    """Make `ctx` the current request, for code that is not handed it."""
    token = None if ctx is None else request_ctx.set(ctx)
    try:
        yield
    finally:
        if token is not None:
            request_ctx.reset(token)


async def track_request(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
    """Middleware that makes each request the current one while it is served."""
    with serving(ctx):
        return await call_next(ctx)


class ContextServer(Server[_LifespanT]):
    """A server that can be asked for the request it is serving."""

    @property
    def request_context(self) -> ServerRequestContext[_LifespanT]:
        return request_ctx.get()

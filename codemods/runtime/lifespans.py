import asyncio
import contextvars
import gc
import weakref
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from typing import Any

from mcp.server import CallNext, HandlerResult, ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from codemods.runtime.handles import current_handle

Lifespan = Callable[[Any], AbstractAsyncContextManager[Any]]


class SessionLifespans:
    """The lifespans that are open. Each has a task of its own, since it outlasts the request that began it."""

    def __init__(self, enter: Callable[[], AbstractAsyncContextManager[Any]]) -> None:
        self._enter = enter
        self._states: dict[int, asyncio.Future[Any]] = {}
        self._ends: dict[asyncio.Task[None], asyncio.Event] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator["SessionLifespans"]:
        try:
            yield self
        finally:
            for end in self._ends.values():
                end.set()
            await asyncio.gather(*self._ends)

    @asynccontextmanager
    async def for_request(self, ctx: Any, method: str | None) -> AsyncIterator[Any]:
        is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        client = self if ctx.request is None else None if is_modern else ctx.session.client_params
        if method in ("initialize", "server/discover"):
            yield None
        elif owner := current_handle.get() or client:
            yield await asyncio.shield(self._states.get(id(owner)) or self._open(owner))
        else:
            async with self._enter() as value:
                yield value

    def _open(self, owner: object) -> asyncio.Future[Any]:
        """The SDK does not say when a client that shook hands is gone, so its lifespan ends when it is collected."""
        loop, key, end = asyncio.get_running_loop(), id(owner), asyncio.Event()
        if len(self._states) % 64 == 63:
            gc.collect()

        def leave() -> None:
            del self._states[key]
            if not loop.is_closed():
                loop.call_soon_threadsafe(end.set)

        state = self._states[key] = loop.create_future()
        task = loop.create_task(self._hold(state, end), context=contextvars.Context())
        self._ends[task] = end
        task.add_done_callback(self._ends.pop)
        getattr(owner, "on_close", []).append(weakref.finalize(owner, leave))
        return state

    async def _hold(self, state: asyncio.Future[Any], end: asyncio.Event) -> None:
        try:
            async with self._enter() as value:
                state.set_result(value)
                await end.wait()
        except Exception as error:
            if state.done():
                raise
            state.set_exception(error)


async def _in_own_lifespan(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
    async with ctx.lifespan_context.for_request(ctx, ctx.method) as value:
        return await call_next(replace(ctx, lifespan_context=value))


def per_session(lifespan: Lifespan) -> Lifespan:
    """Enter a lifespan for each session, and for each request that has none. The SDK would share one among all."""

    def run(server: Any) -> AbstractAsyncContextManager[SessionLifespans]:
        if _in_own_lifespan not in server.middleware:
            server.middleware.insert(1, _in_own_lifespan)
        return SessionLifespans(lambda: lifespan(server)).running()

    return run

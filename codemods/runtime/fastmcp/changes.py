from collections.abc import Awaitable, Callable
from typing import Any

from fastmcp import Context, FastMCP
from fastmcp.server.dependencies import get_context
from fastmcp.server.middleware import Middleware, MiddlewareContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import AnyUrl


def has_session(ctx: Context) -> bool:
    """Before 2026-07-28 a client hears of changes on its session; since then, through `subscriptions/listen`."""
    return ctx.request_context is not None and ctx.request_context.protocol_version not in MODERN_PROTOCOL_VERSIONS


async def announce_tools_changed(ctx: Context) -> None:
    await ctx.fastmcp.notify_tools_changed()
    if has_session(ctx):
        await ctx.session.send_tool_list_changed()


async def announce_resources_changed(ctx: Context) -> None:
    await ctx.fastmcp.notify_resources_changed()
    if has_session(ctx):
        await ctx.session.send_resource_list_changed()


async def announce_prompts_changed(ctx: Context) -> None:
    await ctx.fastmcp.notify_prompts_changed()
    if has_session(ctx):
        await ctx.session.send_prompt_list_changed()


async def announce_resource_updated(ctx: Context, uri: str | AnyUrl) -> None:
    await ctx.fastmcp.notify_resource_updated(uri)
    if has_session(ctx):
        await ctx.session.send_resource_updated(uri)


class AnnounceListChanges(Middleware):
    """Tell clients when a tool call adds, removes, enables or disables a tool, resource or prompt."""

    async def on_call_tool(self, context: MiddlewareContext[Any], call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        ctx = get_context()
        before = await self._lists(ctx.fastmcp)
        try:
            return await call_next(context)
        finally:
            announcers = announce_tools_changed, announce_resources_changed, announce_prompts_changed
            for announce, old, new in zip(announcers, before, await self._lists(ctx.fastmcp), strict=True):
                if new != old:
                    await announce(ctx)

    async def _lists(self, server: FastMCP[Any]) -> list[list[tuple[str, str | None]]]:
        lists = (
            await server.list_tools(run_middleware=False),
            [
                *await server.list_resources(run_middleware=False),
                *await server.list_resource_templates(run_middleware=False),
            ],
            await server.list_prompts(run_middleware=False),
        )
        return [[(component.key, component.description) for component in each] for each in lists]

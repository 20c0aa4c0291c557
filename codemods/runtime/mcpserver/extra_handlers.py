from typing import Any
from weakref import WeakKeyDictionary

from mcp import types
from mcp.server import CallNext, HandlerResult, MCPServer, Server, ServerRequestContext
from mcp.types.methods import CLIENT_REQUESTS, serialize_server_result
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

_extra_handlers: WeakKeyDictionary[MCPServer[Any], Server[Any]] = WeakKeyDictionary()


def extra_handlers(mcp: MCPServer[Any]) -> Server[Any]:
    """Low-level handlers that answer ahead of `mcp`, which has no public way to register them."""
    if mcp in _extra_handlers:
        return _extra_handlers[mcp]
    table = _extra_handlers[mcp] = Server(mcp.name, version=mcp.version)

    async def answer(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        if ctx.method in ("initialize", "server/discover"):
            result = await call_next(ctx)
            if isinstance(result, dict):
                added = table.get_capabilities().model_dump(include={"logging", "completions"}, exclude_none=True)
                result["capabilities"] |= added
            return result
        entry = table.get_request_handler(ctx.method)
        if entry is None or (ctx.method, ctx.protocol_version) not in CLIENT_REQUESTS:
            return await call_next(ctx)
        result = await entry.handler(ctx, entry.params_type.model_validate(ctx.params or {}, by_name=False))
        fields = (
            result.model_dump(by_alias=True, mode="json", exclude_none=True) if isinstance(result, types.Result) else {}
        )
        wire = serialize_server_result(ctx.method, ctx.protocol_version, fields)
        if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            wire.setdefault("_meta", {})[types.SERVER_INFO_META_KEY] = table.server_info_stamp
        return wire

    mcp.middleware.append(answer)
    return table


def inner_server(mcp: MCPServer[Any]) -> Server[Any]:
    """The low-level server under `mcp`. Its session manager is the one public way to it."""
    try:
        return mcp.session_manager.app
    except RuntimeError:  # There is none before the first HTTP app.
        mcp.streamable_http_app()
        return mcp.session_manager.app

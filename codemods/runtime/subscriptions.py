from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any
from weakref import WeakValueDictionary

import anyio
from mcp import MCPError, ServerSession, types
from mcp.server import Server, ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ServerEvent

change_bus = InMemorySubscriptionBus()


async def and_publish(sending: Awaitable[object], event: ServerEvent) -> None:
    """Tell a session of a change, and also those who use `subscriptions/listen`."""
    await change_bus.publish(event)
    await sending


def listen_for_changes(server: Server[Any]) -> None:
    """Answer `subscriptions/listen` with what is published on `change_bus`."""
    params, listen = types.SubscriptionsListenRequestParams, ListenHandler(change_bus)
    server.add_request_handler("subscriptions/listen", params, listen)


def promise_no_changes(server: Server[Any]) -> None:
    """Acknowledge `subscriptions/listen` and end it at once, and invite nobody."""
    usual: Any = server.get_request_handler("server/discover")

    async def listen(ctx: Any, params: Any) -> Any:
        empty: Any = {"_meta": {"io.modelcontextprotocol/subscriptionId": ctx.request_id}, "notifications": {}}
        await ctx.session.send_notification(types.SubscriptionsAcknowledgedNotification(params=empty), ctx.request_id)
        return types.SubscriptionsListenResult(_meta=empty["_meta"])

    async def discover(ctx: Any, params: Any) -> Any:
        return (await usual.handler(ctx, params)).model_copy(update={"capabilities": server.get_capabilities()})

    server.add_request_handler("subscriptions/listen", types.RequestParams, listen)
    server.add_request_handler("server/discover", types.RequestParams, discover)


def subscribe_listeners(server: Server[Any]) -> None:
    """Answer `subscriptions/listen`, and subscribe to its URIs for as long as it lasts."""
    listen, listeners = ListenHandler(change_bus), Counter[str]()

    async def accepts(ctx: Any, method: str, uri: str) -> bool:
        with suppress(MCPError):
            if entry := server.get_request_handler(f"resources/{method}"):
                await entry.handler(ctx, entry.params_type(uri=uri))
            return True
        return False

    async def handle(ctx: Any, params: Any) -> Any:
        nonlocal listeners
        uris = dict.fromkeys(params.notifications.resource_subscriptions or ())
        accepted = [uri for uri in uris if await accepts(ctx, "subscribe", uri)]
        params.notifications.resource_subscriptions = accepted
        listeners.update(accepted)
        try:
            return await listen(ctx, params)
        finally:
            listeners -= Counter(accepted)
            with anyio.move_on_after(5, shield=True):
                for uri in (each for each in accepted if each not in listeners):
                    await accepts(ctx, "unsubscribe", uri)

    server.add_request_handler("subscriptions/listen", types.SubscriptionsListenRequestParams, handle)


_subscribers: WeakValueDictionary[int, ServerSession] = WeakValueDictionary()


def as_subscriber(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Give a client the same session object each time, so that it can be stored and found again.

    All who use `subscriptions/listen` count as one client, because `change_bus` does the fanning out to them.
    """

    @wraps(handler)
    async def handle(ctx: ServerRequestContext[Any], params: Any) -> Any:
        client = None if ctx.method == "subscriptions/listen" else ctx.session.client_params or ctx
        return await handler(replace(ctx, session=_subscribers.setdefault(id(client), ctx.session)), params)

    return handle

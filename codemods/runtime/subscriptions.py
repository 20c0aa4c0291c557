import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import anyio
from mcp import ServerSession, types
from mcp.server import CallNext, HandlerResult, MCPMessage, OutgoingMiddleware, SendNext, Server, ServerRequestContext
from mcp.server.context import ServerMiddleware
from mcp.server.subscriptions import SUBSCRIPTION_ID_META_KEY, InMemorySubscriptionBus, ListenHandler, SubscriptionBus
from mcp.shared.subscriptions import event_from_wire
from pydantic import AnyUrl

from codemods.runtime.lowlevel.handlers import Handler, _answering
from codemods.runtime.lowlevel.request_context import serving

change_bus = InMemorySubscriptionBus()

_subscribers: WeakValueDictionary[int, ServerSession] = WeakValueDictionary()


def serve_listen(server: Server[Any]) -> SubscriptionBus:
    """Answer `subscriptions/listen`, and return the bus whose events reach the listeners."""
    bus = InMemorySubscriptionBus()
    server.add_request_handler("subscriptions/listen", types.SubscriptionsListenRequestParams, ListenHandler(bus))
    return bus


def serve_changes(server: Server[Any]) -> None:
    """Answer `subscriptions/listen` with the change notifications that `server` sends."""
    server.middleware.append(publish_changes(serve_listen(server)))


def publish_changes(bus: SubscriptionBus) -> OutgoingMiddleware:
    """Middleware that copies change notifications from sessions to `bus`. Only there do 2026-07-28 clients get them."""

    async def publish(message: MCPMessage, call_next: SendNext) -> HandlerResult:
        event = event_from_wire(message.method, message.params)
        # What is sent to a session kept from `resources/subscribe` is meant for that subscriber alone.
        if event and SUBSCRIPTION_ID_META_KEY not in message.meta and message.context.method != "resources/subscribe":
            await bus.publish(event)
        return await call_next(message)

    return OutgoingMiddleware(publish)


def subscription_handler(function: Callable[..., Awaitable[object]]) -> Handler:
    """Answer `resources/subscribe` or `resources/unsubscribe`, which only clients older than 2026-07-28 send."""

    async def handle(ctx: ServerRequestContext[Any], params: types.SubscribeRequestParams) -> None:
        uri = AnyUrl(params.uri)
        with _answering(ctx and _as_subscriber(ctx, ctx.session.client_params or ctx)):
            await function(uri)

    return handle


def _as_subscriber(ctx: ServerRequestContext[Any], client: object) -> ServerRequestContext[Any]:
    """Each request has a new session object. Give a client the same one, so that it can be stored and found again."""
    return replace(ctx, session=_subscribers.setdefault(id(client), ctx.session))


def _listened_uris(ctx: ServerRequestContext[Any]) -> list[str]:
    if ctx.method != "subscriptions/listen":
        return []
    params = types.SubscriptionsListenRequestParams.model_validate(ctx.params or {})
    return list(dict.fromkeys(params.notifications.resource_subscriptions or ()))


def subscribe_on_listen(subscribe: Callable[..., Awaitable[object]]) -> ServerMiddleware[Any]:
    """Middleware that calls `subscribe` for each URI of a `subscriptions/listen`. A URI that it refuses is left out.

    All listeners appear to `subscribe` as one client, because the bus does the fanning out to them.
    """

    async def accepts(ctx: ServerRequestContext[Any], uri: str) -> bool:
        try:
            with serving(_as_subscriber(ctx, _subscribers)):
                await subscribe(AnyUrl(uri))
        except Exception as error:
            logging.getLogger(__name__).warning("Refused a subscription to %r: %s", uri, error)
            return False
        return True

    async def listen(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        if ctx.params and (uris := _listened_uris(ctx)):
            accepted = [uri for uri in uris if await accepts(ctx, uri)]
            wanted = {**ctx.params["notifications"], "resourceSubscriptions": accepted}
            ctx = replace(ctx, params={**ctx.params, "notifications": wanted})
        return await call_next(ctx)

    return listen


def unsubscribe_after_listen(unsubscribe: Callable[..., Awaitable[object]]) -> ServerMiddleware[Any]:
    """Middleware that calls `unsubscribe` for a URI when the last `subscriptions/listen` that names it ends."""
    listeners: Counter[str] = Counter()

    async def release(ctx: ServerRequestContext[Any], uri: str) -> None:
        try:
            with serving(_as_subscriber(ctx, _subscribers)), anyio.move_on_after(5, shield=True):
                await unsubscribe(AnyUrl(uri))
        except Exception as error:
            logging.getLogger(__name__).warning("Could not end the subscription to %r: %s", uri, error)

    async def listen(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        uris = _listened_uris(ctx)
        listeners.update(uris)
        try:
            return await call_next(ctx)
        finally:
            for uri in uris:
                listeners[uri] -= 1
                if not listeners[uri]:
                    del listeners[uri]
                    await release(ctx, uri)

    return listen

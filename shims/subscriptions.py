"""`subscriptions/listen`, over list changes, `resources/subscribe` and task status."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from shims.calls.task import Task
from shims.protocol import errors, handles, names, results, tasks
from shims.protocol.errors import ProtocolError
from shims.protocol.handles import UnknownHandle
from shims.protocol.jsonrpc import member, notification
from shims.protocol.request import Request
from shims.sessions.launcher import Launcher
from shims.sessions.pool import Pool
from shims.sessions.session import Session
from shims.settings import Settings
from shims.upstream import Message, TransportError

logger = logging.getLogger(__name__)

_RESTORE_SECONDS = 0.2
_MAX_RESTORE_SECONDS = 30

TaskViews = Callable[[object, str | None], Message | None]


@dataclass(eq=False, slots=True)
class _Listener:
    """What a request wants from one tenant's sessions. Under `--handles`, its URIs may name several."""

    request: Request
    tenant: str | None
    kinds: list[str]
    uris: list[str]
    prefix: str = ""
    """What the client has before each of these URIs."""
    acknowledged: bool = False

    def send(self, method: str, params: Message) -> None:
        meta = {**member(params, "_meta"), names.SUBSCRIPTION_ID: self.request.id}
        self.request.notify(notification(method, {**params, "_meta": meta}))

    def offer(self, method: str, params: Message) -> None:
        uri = str(params.get("uri"))
        if names.LIST_CHANGES.get(method) in self.kinds:
            self.send(method, params)
        # A server may report on a resource below the one that was subscribed to.
        elif method == names.RESOURCE_UPDATED and any(
            uri == wanted or uri.startswith(wanted.rstrip("/") + "/") for wanted in self.uris
        ):
            self.send(method, params | {"uri": self.prefix + uri})


class Subscriptions:
    """A listener hears of changes in every session that may serve its requests."""

    def __init__(self, launcher: Launcher, settings: Settings) -> None:
        self._launcher = launcher
        self._settings = settings
        self._listeners: dict[str | None, list[_Listener]] = {}
        self._task_listeners: dict[str, list[_Listener]] = {}
        self._endings: set[asyncio.Event] = set()

    @property
    def count(self) -> int:
        return len(self._endings)

    def uris_of(self, tenant: str | None) -> set[str]:
        return {uri for listener in self._listeners.get(tenant, ()) for uri in listener.uris}

    def publish(self, session: Session, message: Message) -> None:
        for listener in self._listeners.get(session.tenant, ()):
            if listener.acknowledged:
                listener.offer(message["method"], member(message, "params"))

    def publish_task(self, task: Task) -> None:
        for listener in self._task_listeners.get(task.id, ()):
            listener.send("notifications/tasks", task.view())

    def end_all(self) -> None:
        for ending in self._endings:
            ending.set()

    async def listen(self, request: Request, pool: Pool, task_views: TaskViews) -> Message:
        kinds, uris, task_ids = self._read(request)
        first, *others = listeners = self._split(request, pool, kinds, uris)
        with ExitStack() as stack:
            self._endings.add(ending := asyncio.Event())
            stack.callback(self._endings.remove, ending)
            session = await self._join(first, pool, ending, stack)
            for listener in others:
                try:
                    await self._join(listener, pool, ending, stack)
                except UnknownHandle:
                    listener.uris = []
            views = {task_id: view for task_id in task_ids if (view := task_views(task_id, request.owner))}
            for task_id in views:
                stack.enter_context(_listed(self._task_listeners, task_id, first))
            _acknowledge(listeners, views)
            with suppress(TimeoutError):
                await asyncio.wait_for(ending.wait(), request.caller.seconds_left() if request.caller else None)
        return results.stamped({"_meta": {names.SUBSCRIPTION_ID: request.id}}, session.server_info)

    def _read(self, request: Request) -> tuple[list[str], list[str], list[str]]:
        wanted, limit = request.params.get("notifications"), self._settings.limits.max_subscriptions
        if type(wanted) is not dict:
            raise errors.malformed("params.notifications must be an object")
        uris, task_ids = wanted.get("resourceSubscriptions") or [], wanted.get("taskIds") or []
        if not all(type(items) is list and all(type(item) is str for item in items) for items in (uris, task_ids)):
            raise errors.malformed("resourceSubscriptions and taskIds must be arrays of strings")
        if task_ids and not request.declares_tasks:
            raise errors.missing_capability(tasks.REQUIRED)
        if self.count >= limit or len(uris) + len(task_ids) > limit:
            raise errors.at_limit(f"{limit} subscriptions", "--max-subscriptions")
        return [kind for kind in names.LIST_CHANGES.values() if wanted.get(kind)], uris, task_ids

    def _split(self, request: Request, pool: Pool, kinds: list[str], uris: list[str]) -> list[_Listener]:
        listeners: dict[str | None, _Listener] = {None: _Listener(request, pool.tenant_of(request), kinds, [])}
        for uri in uris:
            handle, original = handles.split_uri(uri) if self._settings.handles else (None, uri)
            if handle and handle not in listeners:
                part = replace(request, handle=handle)
                listeners[handle] = _Listener(part, pool.tenant_of(part), [], [], handles.scoped_uri(handle, ""))
            listeners[handle].uris.append(original)
        return list(listeners.values())

    async def _join(self, listener: _Listener, pool: Pool, ending: asyncio.Event, stack: ExitStack) -> Session:
        """`listChanged` and `subscribe` are not required: mcp 1.x servers declare neither, and still notify."""
        session = await pool.watch(listener.request)
        stack.callback(pool.unwatch, session)
        stack.callback(asyncio.create_task(self._keep_open(session, listener.request, pool, ending)).cancel)
        kinds = listener.kinds
        listener.kinds = [kind for kind in kinds if session.may_know(f"{kind.removesuffix('ListChanged')}/list")]
        if not session.may_know("resources/read"):
            listener.uris = []
        if listener.uris:
            stack.callback(lambda: self._launcher.in_background(self._resubscribe(listener.tenant, pool)))
        stack.enter_context(_listed(self._listeners, listener.tenant, listener))
        if listener.uris:
            refused = await self._subscribe_everywhere(listener.tenant, pool)
            listener.uris = [uri for uri in listener.uris if uri not in refused]
        return session

    async def _subscribe_everywhere(self, tenant: str | None, pool: Pool) -> set[str]:
        uris = self.uris_of(tenant)
        return set().union(*await asyncio.gather(*(session.subscribe_to(uris) for session in pool.sessions_of(tenant))))

    async def _resubscribe(self, tenant: str | None, pool: Pool) -> None:
        await self._subscribe_everywhere(tenant, pool)

    async def _keep_open(self, session: Session, request: Request, pool: Pool, ending: asyncio.Event) -> None:
        """A new session subscribes to what its caller listens for, so there only has to be one."""
        await session.ended.wait()
        delay = _RESTORE_SECONDS
        while True:
            await asyncio.sleep(delay)
            try:
                session = await pool.watch(request)
            except UnknownHandle:
                return ending.set()
            except (TransportError, ProtocolError) as error:
                logger.warning("cannot restore a subscription yet: %s", error)
                delay = min(delay * 2, _MAX_RESTORE_SECONDS)
                continue
            try:
                await session.ended.wait()
            finally:
                pool.unwatch(session)
            delay = _RESTORE_SECONDS


def _acknowledge(listeners: list[_Listener], views: dict[str, Message]) -> None:
    first, uris = listeners[0], [listener.prefix + uri for listener in listeners for uri in listener.uris]
    lists = {"resourceSubscriptions": uris, "taskIds": list(views)}
    honoured = dict.fromkeys(first.kinds, True) | {key: items for key, items in lists.items() if items}
    first.send(names.ACKNOWLEDGED, {"notifications": honoured})
    for listener in listeners:
        listener.acknowledged = True
    # A task can change between its creation and this request.
    for view in views.values():
        if view["status"] != "working":
            first.send("notifications/tasks", view)


@contextmanager
def _listed(table: dict[Any, list[_Listener]], key: str | None, listener: _Listener) -> Iterator[None]:
    table.setdefault(key, []).append(listener)
    try:
        yield
    finally:
        table[key].remove(listener)
        if not table[key]:
            del table[key]

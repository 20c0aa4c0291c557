"""`subscriptions/listen`, over list changes, `resources/subscribe` and task status."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from shims.calls.task import Task
from shims.protocol import errors, names, results, tasks
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import member, notification
from shims.protocol.request import Request
from shims.sessions.launcher import Launcher
from shims.sessions.pool import Pool
from shims.sessions.session import Session
from shims.settings import Limits
from shims.upstream import Message, TransportError

logger = logging.getLogger(__name__)

_RESTORE_SECONDS = 0.2
_MAX_RESTORE_SECONDS = 30

TaskViews = Callable[[object, str | None], Message | None]


@dataclass(eq=False, slots=True)
class _Listener:
    request: Request
    kinds: list[str]
    uris: list[str]
    task_ids: list[str]
    acknowledged: bool = False

    def send(self, method: str, params: Message) -> None:
        meta = {**member(params, "_meta"), names.SUBSCRIPTION_ID: self.request.id}
        self.request.notify(notification(method, {**params, "_meta": meta}))

    def wants(self, method: str, params: Message) -> bool:
        if method != names.RESOURCE_UPDATED:
            return names.LIST_CHANGES[method] in self.kinds
        # A server may report on a resource below the one that was subscribed to.
        uri = str(params.get("uri"))
        return any(uri == wanted or uri.startswith(wanted.rstrip("/") + "/") for wanted in self.uris)


class Subscriptions:
    """A listener hears of changes in every session of its caller. Anonymous callers count as one."""

    def __init__(self, launcher: Launcher, limits: Limits) -> None:
        self.count = 0
        self._launcher = launcher
        self._limits = limits
        self._listeners: dict[str | None, list[_Listener]] = {}
        self._ending = asyncio.Event()

    def uris_of(self, owner: str | None) -> set[str]:
        return {uri for listener in self._listeners.get(owner, ()) for uri in listener.uris}

    def publish(self, session: Session, message: Message) -> None:
        method, params = message["method"], member(message, "params")
        for listener in self._listeners.get(session.owner, ()):
            if listener.acknowledged and listener.wants(method, params):
                listener.send(method, params)

    def publish_task(self, task: Task) -> None:
        for listener in self._listeners.get(task.session.owner, ()):
            if listener.acknowledged and task.id in listener.task_ids:
                listener.send("notifications/tasks", task.view())

    def end_all(self) -> None:
        self._ending.set()

    async def listen(self, request: Request, pool: Pool, task_views: TaskViews) -> Message:
        listener, owner = self._read(request), request.owner
        self.count += 1
        try:
            session = await pool.watch(request)
        except BaseException:
            self.count -= 1
            raise
        keeper = asyncio.create_task(self._keep_open(session, request, pool))
        self._listeners.setdefault(owner, []).append(listener)
        try:
            await self._acknowledge(listener, session, pool, task_views)
            await self._ending.wait()
        finally:
            keeper.cancel()
            pool.unwatch(session)
            self.count -= 1
            self._listeners[owner].remove(listener)
            if not self._listeners[owner]:
                del self._listeners[owner]
            if listener.uris:
                self._launcher.in_background(self._resubscribe(owner, pool))
        return results.stamped({"_meta": {names.SUBSCRIPTION_ID: request.id}}, session.server_info)

    def _read(self, request: Request) -> _Listener:
        wanted, limit = request.params.get("notifications"), self._limits.max_subscriptions
        if type(wanted) is not dict:
            raise errors.malformed("params.notifications must be an object")
        uris, task_ids = wanted.get("resourceSubscriptions") or [], wanted.get("taskIds") or []
        if not all(type(items) is list and all(type(item) is str for item in items) for items in (uris, task_ids)):
            raise errors.malformed("resourceSubscriptions and taskIds must be arrays of strings")
        if task_ids and not request.declares_tasks:
            raise errors.missing_capability(tasks.REQUIRED)
        if self.count >= limit or len(uris) + len(task_ids) > limit:
            raise errors.at_limit(f"{limit} subscriptions", "--max-subscriptions")
        return _Listener(request, [kind for kind in names.LIST_CHANGES.values() if wanted.get(kind)], uris, task_ids)

    async def _acknowledge(self, listener: _Listener, session: Session, pool: Pool, task_views: TaskViews) -> None:
        """`listChanged` and `subscribe` are not required: mcp 1.x servers declare neither, and still notify."""
        owner = listener.request.owner
        listener.kinds = [
            kind for kind in listener.kinds if session.may_know(f"{kind.removesuffix('ListChanged')}/list")
        ]
        if not session.may_know("resources/read"):
            listener.uris = []
        if listener.uris:
            refused = await self._subscribe_everywhere(owner, pool)
            listener.uris = [uri for uri in listener.uris if uri not in refused]
        views = {task_id: view for task_id in listener.task_ids if (view := task_views(task_id, owner))}
        listener.task_ids = list(views)
        lists = {"resourceSubscriptions": listener.uris, "taskIds": listener.task_ids}
        honoured = dict.fromkeys(listener.kinds, True) | {key: items for key, items in lists.items() if items}
        listener.send(names.ACKNOWLEDGED, {"notifications": honoured})
        listener.acknowledged = True
        # A task can change between its creation and this request.
        for view in views.values():
            if view["status"] != "working":
                listener.send("notifications/tasks", view)

    async def _subscribe_everywhere(self, owner: str | None, pool: Pool) -> set[str]:
        uris = self.uris_of(owner)
        return set().union(*await asyncio.gather(*(session.subscribe_to(uris) for session in pool.sessions_of(owner))))

    async def _resubscribe(self, owner: str | None, pool: Pool) -> None:
        await self._subscribe_everywhere(owner, pool)

    async def _keep_open(self, session: Session, request: Request, pool: Pool) -> None:
        """A new session subscribes to what its caller listens for, so there only has to be one."""
        await session.ended.wait()
        delay = _RESTORE_SECONDS
        while True:
            await asyncio.sleep(delay)
            try:
                session = await pool.watch(request)
            except (TransportError, ProtocolError) as error:
                logger.warning("cannot restore a subscription yet: %s", error)
                delay = min(delay * 2, _MAX_RESTORE_SECONDS)
                continue
            try:
                await session.ended.wait()
            finally:
                pool.unwatch(session)
            delay = _RESTORE_SECONDS

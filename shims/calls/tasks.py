"""The Tasks extension's methods, and whose each task is."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from shims.calls.call import Done
from shims.calls.shelf import Shelf
from shims.calls.task import Task
from shims.protocol import errors, results, tasks
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import member
from shims.protocol.request import Request
from shims.sessions.pool import Pool
from shims.sessions.session import Session
from shims.settings import Limits
from shims.upstream import Message
from shims.upstream.transport import encode


@dataclass(frozen=True, slots=True)
class _Finished:
    owner: str | None
    view: Message
    server_info: Message


class Tasks:
    """An id is random, because for anonymous callers knowing it is all the proof there can be."""

    def __init__(self, pool: Pool, limits: Limits, id_prefix: str, announce: Callable[[Task], None]) -> None:
        self.live: dict[str, tuple[Task, float]] = {}
        """Each with its expiry."""
        self.starting = 0
        self._pool = pool
        self._limits = limits
        self._id_prefix = id_prefix
        self._announce = announce
        self._finished: Shelf[_Finished] = Shelf(limits.max_retained_bytes // 2)

    def check_room(self, session: Session) -> None:
        if len(self.live) + self.starting >= self._limits.max_tasks:
            raise errors.at_limit(f"{self._limits.max_tasks} tasks", "--max-tasks")
        if not self._pool.shared.has_room_to_hold(session):
            raise errors.at_limit("sessions that tasks and open questions may hold", "--max-sessions")

    def adopt(self, session: Session, request: Request, result: Message) -> Done:
        """The outcome of a call that asked for a task. A server may still answer it directly."""
        legacy = member(result, "task")
        if type(legacy.get("taskId")) is not str:
            return Done(result)
        session.users += 1
        task = Task(self._id_prefix + secrets.token_urlsafe(32), session, request, legacy, self._limits, self._changed)
        self.live[task.id] = task, time.monotonic() + task.seconds_to_live
        return Done({**task.view(), "_meta": member(result, "_meta")}, "task")

    def find(self, task_id: object, owner: str | None) -> Task | _Finished | None:
        if (live := self.live.get(str(task_id))) and live[0].owner == owner:
            return live[0]
        finished = self._finished.get(str(task_id))
        return finished if finished and finished.owner == owner else None

    def view(self, task_id: object, owner: str | None) -> Message | None:
        found = self.find(task_id, owner)
        return found.view() if isinstance(found, Task) else found.view if found else None

    async def serve(self, request: Request) -> Message:
        if not request.declares_tasks:
            raise errors.missing_capability(tasks.REQUIRED)
        found = self.find(request.params.get("taskId"), request.owner)
        if not found:
            raise ProtocolError(errors.INVALID_PARAMS, "There is no such task, or it has expired")
        if request.method == "tasks/update" and type(request.params.get("inputResponses")) is not dict:
            raise errors.malformed("inputResponses must be an object")
        if isinstance(found, _Finished):
            return results.stamped(found.view if request.method == "tasks/get" else {}, found.server_info)
        found.session.refresh_credentials(request)
        if request.method == "tasks/get":
            await found.refresh()
        elif request.method == "tasks/update":
            found.update(request.params["inputResponses"])
        else:
            await found.cancel()
        return results.stamped(found.view() if request.method == "tasks/get" else {}, found.session.server_info)

    def _changed(self, task: Task) -> None:
        self._announce(task)
        if task.is_over:
            session, view = task.session, task.view()
            # One that ran out of time is kept a little longer, so that its caller learns why.
            expiry = max(self.live.pop(task.id)[1], time.monotonic() + min(task.seconds_to_live, 60))
            self._finished.put(task.id, _Finished(task.owner, view, session.server_info), len(encode(view)), expiry)
            self._pool.release(session)

"""One Legacy task, seen through the Tasks extension."""

import asyncio
from collections.abc import Callable

from shims.calls.inquiry import Inquiry
from shims.protocol import errors, results, tasks
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import member
from shims.protocol.request import Request
from shims.sessions.link import Reply
from shims.sessions.routing import Question
from shims.sessions.session import Session
from shims.settings import Limits
from shims.upstream import Message, TransportError

_RESULT_GRACE_SECONDS = 1


class Task(Inquiry):
    """It holds `tasks/result` open upstream, which is how a Legacy server delivers both questions and the outcome."""

    def __init__(
        self,
        task_id: str,
        session: Session,
        request: Request,
        legacy: Message,
        limits: Limits,
        changed: Callable[["Task"], None],
    ) -> None:
        super().__init__(session, request)
        loop, ttl = asyncio.get_running_loop(), legacy.get("ttl")
        self.id = task_id
        self.owner = request.owner
        self.is_over = False
        seconds = (
            min(ttl / 1000, limits.task_timeout) if isinstance(ttl, int | float) and ttl > 0 else limits.task_timeout
        )
        self.seconds_to_live = seconds
        self._limits = limits
        self._changed = changed
        self._handle = {"taskId": legacy["taskId"]}
        self._fields = {"createdAt": tasks.now(), "lastUpdatedAt": tasks.now(), **tasks.described(legacy)}
        self._fields |= {"taskId": task_id, "status": "working", "ttlMs": int(seconds * 1000)}
        self._lifetime = loop.call_later(seconds, self.abandon, "its time to live ran out")
        self._patience: asyncio.TimerHandle | None = None
        self._ending: asyncio.Task[None] | None = None
        self._result_id = session.link.next_id()
        session.router.tasks[legacy["taskId"]] = session.router.carriers[self._result_id] = self
        self._reminder: asyncio.TimerHandle | None = None
        self._asked: list[int] = []
        self._ask_for_result(self._result_id)

    def _ask_for_result(self, request_id: int) -> None:
        if self._ending:
            return
        self._asked.append(request_id)
        try:
            self.session.link.request(request_id, "tasks/result", self._handle, self._replied)
        except TransportError as error:
            asyncio.get_running_loop().call_soon(self._replied, error)

    @property
    def is_attended(self) -> bool:
        """A task's own questions name it, so it is the last guess for one that does not."""
        return False

    def view(self) -> Message:
        if self.questions:
            return self._fields | {"status": "input_required", "inputRequests": self.show()}
        return dict(self._fields)

    async def refresh(self) -> None:
        """Servers need not send status notifications."""
        reply = await self.session.ask_briefly("tasks/get", self._handle)
        self._update(member(reply, "result"))
        if self._ending:
            await asyncio.wait([self._ending])

    def update(self, answers: Message) -> None:
        self.check(answers)
        before = len(self.questions)
        self.answer(answers)
        if len(self.questions) < before:
            self._questions_changed()

    async def cancel(self) -> None:
        """A server that cannot cancel, or has already finished, decides the outcome itself."""
        if member(self.session.offered, "tasks").get("cancel") is None:
            return
        reply = await self.session.ask_briefly("tasks/cancel", self._handle)
        if member(reply, "result").get("status") == "cancelled":
            self._finish({"status": "cancelled"})

    def abandon(self, reason: str) -> None:
        if self._ending:
            # The server has already given the outcome.
            return
        link = self.session.link
        if not self.is_over and not link.error and member(self.session.offered, "tasks").get("cancel") is not None:
            cancel = {"jsonrpc": "2.0", "id": link.next_id(), "method": "tasks/cancel", "params": self._handle}
            link.tell(cancel)
        self._finish(tasks.failure(ProtocolError(errors.INTERNAL_ERROR, f"The task was given up: {reason}.")), True)

    def offer(self, question: Question) -> None:
        self.add(question)
        self._questions_changed()

    def withdraw(self, key: str) -> None:
        super().withdraw(key)
        self._questions_changed()

    def log(self, message: Message) -> bool:
        return False

    def progress(self, message: Message) -> None:
        if message["method"] == "notifications/tasks/status":
            self._update(member(message, "params"))

    def _update(self, legacy: Message) -> None:
        if self.is_over:
            return
        said = self._fields.get("statusMessage")
        self._fields |= tasks.described(legacy)
        if legacy.get("status") in ("completed", "failed") and not self._reminder:
            # On mcp 1.x a `tasks/result` that is held open can miss the end of its task, and then waits for ever.
            again = self.session.link.next_id()
            self._reminder = asyncio.get_running_loop().call_later(_RESULT_GRACE_SECONDS, self._ask_for_result, again)
        if legacy.get("status") == "cancelled":
            self._finish({"status": "cancelled"})
        elif said != self._fields.get("statusMessage"):
            self._changed(self)

    def _questions_changed(self) -> None:
        if self._patience:
            self._patience.cancel()
        if self.questions:
            reason = "its question was not answered in time (--question-timeout)"
            self._patience = asyncio.get_running_loop().call_later(self._limits.question_timeout, self.abandon, reason)
        self._fields["lastUpdatedAt"] = tasks.now()
        self._changed(self)

    def _replied(self, reply: Reply) -> None:
        if isinstance(reply, TransportError):
            self._finish(tasks.failure(ProtocolError(errors.INTERNAL_ERROR, f"The task was lost: {reply}")), True)
        elif not self._ending:
            self._ending = asyncio.create_task(self._conclude(reply))

    async def _conclude(self, reply: Message) -> None:
        legacy = member(await self.session.ask_briefly("tasks/get", self._handle), "result")
        ending = tasks.ending(reply, legacy, self.session.present)
        if lacking := self.lacking_for({"error": ending["error"]} if "error" in ending else reply):
            ending = tasks.failure(errors.missing_capability(lacking))
        self._finish(tasks.described(legacy) | ending)

    def _finish(self, ending: Message, may_still_run: bool = False) -> None:
        if self.is_over:
            return
        self.is_over = True
        self._fields |= {"lastUpdatedAt": tasks.now()} | ending
        if may_still_run or ending["status"] == "cancelled":
            self.session.router.give_up(self)
            # mcp 1.x ends the whole session when a cancelled task's work ends.
            self.session.is_doomed = not self.session.is_own
        if self.entry:
            self.entry.end("cancelled" if ending["status"] == "cancelled" else results.outcome(ending))
        self.session.router.tasks.pop(self._handle["taskId"], None)
        self.session.router.carriers.pop(self._result_id, None)
        self.abandon_questions()
        for request_id in self._asked:
            self.session.link.forget(request_id)
        for timer in filter(None, (self._lifetime, self._patience, self._reminder)):
            timer.cancel()
        self._changed(self)

"""Deciding which call or task carries a question. Everything on a session is one caller's, so a wrong guess is safe."""

import asyncio
from dataclasses import dataclass
from typing import Protocol

from shims.protocol import capabilities, names, questions
from shims.protocol.jsonrpc import id_of, member, response
from shims.sessions.link import Link
from shims.sessions.roots import Roots
from shims.upstream import Message, RequestId

_WAIT_SECONDS = 0.25
_MAX_QUESTIONS = 1000


@dataclass(eq=False, slots=True)
class Question:
    id: RequestId | None
    """None for one that the shim asks on the server's behalf."""
    method: str
    params: Message
    origin: RequestId | None = None
    shown: bool = False


class Carrier(Protocol):
    """A call or a task."""

    questions: dict[str, Question]

    @property
    def is_attended(self) -> bool:
        """A client is waiting for news of it."""

    def offer(self, question: Question) -> None: ...

    def withdraw(self, key: str) -> None: ...

    def refused(self, lacking: Message, refusal: str, *, surely: bool) -> None: ...

    def log(self, message: Message) -> bool:
        """Whether it took the line."""

    def progress(self, message: Message) -> None: ...

    def abandon(self, reason: str) -> None: ...


class Router:
    def __init__(self, link: Link, roots: Roots, declared: Message) -> None:
        self.carriers: dict[RequestId, Carrier] = {}
        """By the id of the request that each has open upstream, oldest first."""
        self.tasks: dict[str, Carrier] = {}
        """By the server's task id."""
        self.gave_roots = False
        self._link = link
        self._roots = roots
        self._declared = declared
        self._waiting: dict[Question, asyncio.TimerHandle] = {}

    def ask(self, question: Question) -> None:
        assert question.id is not None
        lacking = capabilities.lacking(question.method, question.params, self._declared)
        if question.method == names.LIST_ROOTS and self._roots.intercept(question.id):
            return
        if lacking and question.method == names.LIST_ROOTS and self._roots.stand_in["roots"]:
            self._roots.answer(question.id, self._roots.stand_in)
        elif lacking:
            self._refuse(question, lacking)
        elif len(self._waiting) >= _MAX_QUESTIONS:
            self.abandon(question)
        elif not self._place(question, patient=True):
            self._waiting[question] = asyncio.get_running_loop().call_later(_WAIT_SECONDS, self._settle, question)

    def reconsider(self) -> None:
        """A call has finished or become a task, which may leave one candidate."""
        for question in list(self._waiting):
            if self._place(question, patient=True):
                self._waiting.pop(question).cancel()

    def answer(self, question: Question, answer: Message) -> None:
        self.gave_roots |= question.method == names.LIST_ROOTS
        if question.id is not None:
            self._link.tell(response(question.id, questions.legacy_answer(answer)))
        elif question.method == names.LIST_ROOTS:
            self._roots.supply(questions.legacy_answer(answer))

    def abandon(self, question: Question) -> None:
        if question.id is not None:
            self._link.tell(questions.abandonment(question.id, question.method))

    def withdraw(self, request_id: RequestId) -> None:
        """The server has stopped waiting for an answer."""
        self._roots.withdraw(request_id)
        for question in [question for question in self._waiting if question.id == request_id]:
            self._waiting.pop(question).cancel()
        for carrier in list(self.carriers.values()):
            for key in [key for key, question in carrier.questions.items() if question.id == request_id]:
                carrier.withdraw(key)

    def abandon_all(self, reason: str) -> None:
        waiting, self._waiting = self._waiting, {}
        for carrier in list(self.carriers.values()):
            carrier.abandon(reason)
        for question, timer in waiting.items():
            timer.cancel()
            self.abandon(question)

    def named_by(self, params: Message, origin: RequestId | None) -> Carrier | None:
        task_id = id_of(member(params, "_meta", names.RELATED_TASK), "taskId")
        return self.tasks.get(str(task_id)) or (None if origin is None else self.carriers.get(origin))

    def _settle(self, question: Question) -> None:
        del self._waiting[question]
        self._place(question, patient=False)

    def _place(self, question: Question, *, patient: bool) -> bool:
        carrier = self.named_by(question.params, question.origin)
        if not carrier and question.origin is None:
            if patient and names.RELATED_TASK in member(question.params, "_meta"):
                return False
            everyone = list(self.carriers.values())
            attended = [carrier for carrier in everyone if carrier.is_attended]
            if patient and len(attended) > 1:
                return False
            # One that is already waiting for an answer is less likely to have asked.
            carrier = min(attended or everyone, key=lambda carrier: bool(carrier.questions), default=None)
        if carrier and len(carrier.questions) < _MAX_QUESTIONS:
            carrier.offer(question)
        elif question.method == names.LIST_ROOTS and question.id is not None:
            self._roots.park(question.id)
        else:
            self.abandon(question)
        return True

    def _refuse(self, question: Question, lacking: Message) -> None:
        refusal = questions.refusal(question.method)
        named = self.named_by(question.params, question.origin)
        suspects = [named] if named else list(self.carriers.values())
        for carrier in suspects:
            carrier.refused(lacking, str(refusal), surely=len(suspects) == 1)
        self._link.tell(refusal.response(question.id))

"""Deciding which call or task carries a question. Everything on a session is one caller's, so a wrong guess is safe."""

import asyncio
import time
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from shims.protocol import capabilities, names, questions
from shims.protocol.jsonrpc import id_of, member, response
from shims.sessions.link import Link
from shims.sessions.roots import Roots
from shims.upstream import Message, RequestId

_WAIT_SECONDS = 5
"""How long a question that names no call waits for the calls that did not ask it to finish."""
_TOGETHER_SECONDS = 0.5
_STRAY_SECONDS = 60
_MAX_QUESTIONS = 1000


@dataclass(eq=False, slots=True)
class Question:
    id: RequestId | None
    """None for one that the shim asks on the server's behalf."""
    method: str
    params: Message
    origin: RequestId | None = None
    moment: int = 0
    """When it arrived, by `Router.tick`."""
    is_guess: bool = False
    """Its carrier may not be the call that asked."""
    shown: bool = False


class Carrier(Protocol):
    """A call or a task."""

    questions: dict[str, Question]
    capabilities: Message
    began: int
    resumed: int
    """When its latest request arrived. Both are by `Router.tick`."""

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
        self.tick = count(1).__next__
        self.is_tainted = False
        """A call was given up, and its work may still be running."""
        self.waiting: dict[Question, float] = {}
        """Each with its deadline, the earliest first."""
        self._link = link
        self._roots = roots
        self._declared = declared
        self._strays: dict[str, float] = {}
        """For each capability, until when a call that declared it and was given up may still ask."""
        self._timer: asyncio.TimerHandle | None = None

    def ask(self, question: Question) -> None:
        assert question.id is not None
        question.moment = question.moment or self.tick()
        if question.method == names.LIST_ROOTS and self._roots.intercept(question.id):
            return
        if len(self.waiting) >= _MAX_QUESTIONS:
            self.abandon(question)
        elif not self._place(question, patient=True):
            self.waiting[question] = time.monotonic() + _WAIT_SECONDS
            self._timer = self._timer or asyncio.get_running_loop().call_later(_WAIT_SECONDS, self._guess)

    def reconsider(self) -> None:
        """A call has finished or become a task, which may leave one suspect."""
        resumed = sorted(carrier.resumed for carrier in self.carriers.values() if carrier.is_attended)
        for question in list(self.waiting):
            is_open = len(resumed) > 1 and resumed[1] < question.moment and not _names_a_task(question)
            if not is_open and self._place(question, patient=True):
                del self.waiting[question]

    def give_up(self, carrier: Carrier) -> None:
        self.is_tainted = True
        for name in capabilities.QUESTION_CAPABILITIES.intersection(carrier.capabilities):
            self._strays[name] = time.monotonic() + _STRAY_SECONDS

    def answer(self, question: Question, answer: Message) -> None:
        if question.method == names.LIST_ROOTS:
            self._roots.supply(questions.legacy_answer(answer), question.id)
        elif question.id is not None:
            self._link.tell(response(question.id, questions.legacy_answer(answer)))

    def abandon(self, question: Question) -> None:
        if question.id is not None:
            self._link.tell(questions.abandonment(question.id, question.method))

    def withdraw(self, request_id: RequestId) -> None:
        """The server has stopped waiting for an answer."""
        self._roots.withdraw(request_id)
        for question in [question for question in self.waiting if question.id == request_id]:
            del self.waiting[question]
        for carrier in list(self.carriers.values()):
            for key in [key for key, question in carrier.questions.items() if question.id == request_id]:
                carrier.withdraw(key)

    def abandon_all(self, reason: str) -> None:
        waiting, self.waiting = self.waiting, {}
        for carrier in list(self.carriers.values()):
            carrier.abandon(reason)
        for question in waiting:
            self.abandon(question)

    def named_by(self, params: Message, origin: RequestId | None) -> Carrier | None:
        task_id = id_of(member(params, "_meta", names.RELATED_TASK), "taskId")
        return self.tasks.get(str(task_id)) or (None if origin is None else self.carriers.get(origin))

    def _guess(self) -> None:
        """Calls that began together mostly ask in that order, so the last question goes first, to the newest."""
        self._timer, now = None, time.monotonic()
        if next(iter(self.waiting.values()), now) <= now + 0.01:
            for question in reversed([asked for asked, due in self.waiting.items() if due < now + _TOGETHER_SECONDS]):
                del self.waiting[question]
                self._place(question, patient=False)
        if self.waiting:
            self._timer = asyncio.get_running_loop().call_later(next(iter(self.waiting.values())) - now, self._guess)

    def _place(self, question: Question, *, patient: bool) -> bool:
        named = self.named_by(question.params, question.origin)
        if named or question.origin is not None:
            suspects = [named] if named else []
        elif patient and _names_a_task(question):
            return False
        else:
            suspects = self._suspects(question)
        able = (carrier for carrier in suspects if not _lacking(question, carrier.capabilities))
        if not (carrier := next(able, None)):
            self._turn_down(question, suspects, is_named=bool(named))
            return True
        # Roots are the client's, whichever call fetches them.
        if patient and len(suspects) > 1 and suspects[1].is_attended and question.method != names.LIST_ROOTS:
            return False
        if carrier.questions:
            # One that is already waiting for an answer is less likely to have asked.
            carrier = next((other for other in able if not other.questions), carrier)
        question.is_guess = not named and (len(suspects) > 1 or self._may_be_stray(question))
        if len(carrier.questions) < _MAX_QUESTIONS:
            carrier.offer(question)
        else:
            self.abandon(question)
        return True

    def _suspects(self, question: Question) -> list[Carrier]:
        """The calls that were running when it was asked, or else those that were waiting. The newest is first."""
        earlier = [carrier for carrier in self.carriers.values() if carrier.began < question.moment]
        running = [carrier for carrier in earlier if carrier.is_attended and carrier.resumed < question.moment]
        return sorted(running or earlier, key=lambda carrier: (carrier.is_attended, carrier.resumed), reverse=True)

    def _may_be_stray(self, question: Question) -> bool:
        return self._strays.get(question.method.partition("/")[0], 0) > time.monotonic()

    def _turn_down(self, question: Question, suspects: list[Carrier], *, is_named: bool) -> None:
        """A refusal is an error, which can read as a yes. So none is given if a call that could ask may have."""
        assert question.id is not None
        lacking = _lacking(question, suspects[0].capabilities if suspects else self._declared)
        if question.method == names.LIST_ROOTS and not lacking:
            self._roots.park(question.id)
        elif question.method == names.LIST_ROOTS and self._roots.stand_in["roots"]:
            self._roots.answer(question.id, self._roots.stand_in)
        elif not lacking or (not is_named and (self._may_be_stray(question) or self._is_anyone_able(question))):
            self.abandon(question)
        else:
            refusal = questions.refusal(question.method)
            for carrier in suspects:
                carrier.refused(lacking, str(refusal), surely=len(suspects) == 1)
            self._link.tell(refusal.response(question.id))

    def _is_anyone_able(self, question: Question) -> bool:
        return any(not _lacking(question, carrier.capabilities) for carrier in self.carriers.values())


def _lacking(question: Question, declared: Message) -> Message | None:
    return capabilities.lacking(question.method, question.params, declared)


def _names_a_task(question: Question) -> bool:
    return names.RELATED_TASK in member(question.params, "_meta")

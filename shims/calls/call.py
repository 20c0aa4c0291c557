"""The life of one call, across all the requests of its `requestState` chain.

A turn is one Modern request. It ends when the server responds, or when there are questions to show. In between, the
call stays open upstream, which is why its effects happen once.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from shims.calls.inquiry import Inquiry
from shims.countdown import Countdown
from shims.protocol import capabilities, errors, names, results
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import member, notification
from shims.protocol.request import Entry, Request
from shims.sessions.link import Reply
from shims.sessions.routing import Question
from shims.sessions.session import Session
from shims.upstream import Message, SessionLost, TransportError

_GATHER_SECONDS = 0.025
_MAX_HELD_LOGS = 100


class State(IntEnum):
    NEW = auto()
    ATTENDED = auto()
    """A request is waiting for it."""
    SUSPENDED = auto()
    """`input_required` has gone out, and the retry has not come."""
    OVER = auto()


# Looking a member up on its enum is slow on Python 3.11.
_NEW, _ATTENDED, _SUSPENDED, _OVER = State

_TRANSITIONS = {
    State.NEW: (State.ATTENDED, State.OVER),
    State.ATTENDED: (State.SUSPENDED, State.OVER),
    State.SUSPENDED: (State.ATTENDED, State.OVER),
    State.OVER: (),
}


@dataclass(frozen=True, slots=True)
class InputRequired:
    requests: Message


@dataclass(slots=True)
class Done:
    result: Message
    result_type: str = "complete"


Outcome = Done | ProtocolError | TransportError


class Call(Inquiry):
    state = _NEW
    is_deserted = False
    """It runs on after its question has lapsed, for a retry that may still come."""
    _carried_a_guess = False
    _upstream_id: int | None = None
    _outcome: Outcome | None = None
    _wake: asyncio.Future[None] | None = None
    _held_logs: deque[Message] | None = None
    _after_url_error: Message | None = None

    def __init__(
        self,
        session: Session,
        request: Request,
        params: Message,
        timeout: Countdown,
        conclude: Callable[[Message], Done],
        on_over: Callable[[Session], None],
    ) -> None:
        """`conclude` gets the server's result the moment it arrives, before any later message is looked at."""
        Inquiry.__init__(self, session, request)
        self._request = request
        self._params = params
        self._timeout = timeout
        self._conclude = conclude
        self._on_over = on_over
        self._early_answers: Message | None = request.params.get("inputResponses")

    @property
    def is_attended(self) -> bool:
        return self.state is _ATTENDED and not self.is_deserted

    async def take_turn(self, request: Request) -> InputRequired | Done:
        """Raises `ProtocolError` or `TransportError` if that is how the call ends. Cancelling it cancels the call."""
        session, is_retry = self.session, self.state is not _NEW
        if self.state is not _OVER:
            self._move(_ATTENDED)
            self._request, self.capabilities, self.resumed = request, request.capabilities, session.router.tick()
            self._timeout.start(self._time_out)
            if request.log_level is not None:
                session.log_levels[request.log_level] += 1
            try:
                if request.log_level is not None:
                    await session.apply_log_level()
                if is_retry or session.roots.are_wanted:
                    self._begin_turn(request, is_retry)
                while not self.questions and not self._outcome:
                    if self._upstream_id is None and session.roots.are_wanted:
                        await session.roots.settle()
                    if self._upstream_id is None and not self._outcome:
                        self._send()
                    if not self._outcome:
                        self._wake = session.loop.create_future()
                        await self._wake
            except BaseException:
                self.abandon("the client cancelled it")
                raise
            finally:
                self._timeout.stop(self._time_out)
                if request.log_level is not None:
                    session.log_levels[request.log_level] -= 1
        if self.state is not _OVER:
            if self.questions:
                self._move(_SUSPENDED)
                self._early_answers = None
                return InputRequired(self.show())
            self._move(_OVER)
        if isinstance(self._outcome, Done):
            return self._outcome
        assert self._outcome
        raise self._outcome

    def abandon(self, reason: str) -> None:
        """The cancellation goes first, so that a server which honours it never sees the answers."""
        if self.state is _OVER:
            return
        if self._upstream_id is not None:
            self.session.link.cancel(self._upstream_id, reason)
            self.session.router.carriers.pop(self._upstream_id, None)
            self.session.router.give_up(self)
        # These may be another call's, which need not suffer for it.
        unshown = [key for key, question in self.questions.items() if question.is_guess and not question.shown]
        others = [] if self.session.ended.is_set() else [self.questions.pop(key) for key in unshown]
        self.abandon_questions()
        if self.entry:
            self.entry.end("cancelled")
        self._outcome = self._outcome or ProtocolError(errors.INTERNAL_ERROR, f"The call was cancelled: {reason}.")
        self._move(_OVER)
        self._hand_back(others)
        self._rouse()

    def outlive_questions(self) -> Request | None:
        """Give up the questions alone, if the call may not be what asked them. Returns a request that takes it on."""
        if self.state is _OVER or not (self._outcome or (self._carried_a_guess and self._upstream_id)):
            return None
        self.abandon_questions()
        return replace(self._request, meta={}, log_level=None)

    def offer(self, question: Question) -> None:
        self._carried_a_guess |= question.is_guess
        key = self.add(question)
        if self._early_answers and key in self._early_answers:
            question.shown = True
            self.answer({key: self._early_answers[key]})
            question.shown = False
        if self.state is _ATTENDED and len(self.questions) == 1:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._rouse)

    def log(self, message: Message) -> bool:
        if self.state is _SUSPENDED:
            self._held_logs = self._held_logs or deque(maxlen=_MAX_HELD_LOGS)
            self._held_logs.append(message)
            return True
        level, threshold = member(message, "params").get("level"), self._request.log_level
        if threshold is None or level not in names.LOG_LEVELS[threshold:]:
            return False
        self._request.notify(message)
        return True

    def progress(self, message: Message) -> None:
        if self.is_attended and (token := self._request.meta.get("progressToken")) is not None:
            self._request.notify(notification(message["method"], {**message["params"], "progressToken": token}))

    def _begin_turn(self, request: Request, is_retry: bool) -> None:
        if is_retry:
            while self._held_logs:
                self.log(self._held_logs.popleft())
            self._take_answers(member(request.params, "inputResponses"))
        elif "roots" in request.capabilities:
            self.offer(Question(None, names.LIST_ROOTS, {}))
        else:
            self.session.roots.supply(None)

    def _take_answers(self, answers: Message) -> None:
        declined = any(member(answers, key).get("action") in ("decline", "cancel") for key in self.questions)
        self.answer(answers)
        if self._after_url_error and declined:
            self.questions.clear()
            self._outcome = ProtocolError(errors.INTERNAL_ERROR, str(self._after_url_error.get("message")))

    def _send(self) -> None:
        link, params = self.session.link, self._params
        upstream_id = link.next_id()
        if "progressToken" in self._request.meta:
            params = {**params, "_meta": {**params.get("_meta", {}), "progressToken": upstream_id}}
        self._after_url_error = None
        try:
            link.request(upstream_id, self._request.method, params, self._replied)
        except TransportError as error:
            self._outcome = error
        else:
            self._upstream_id, self.began = upstream_id, self.resumed
            self.session.calls += 1
            self.session.router.carriers[upstream_id] = self

    def _replied(self, reply: Reply) -> None:
        router = self.session.router
        router.carriers.pop(self._upstream_id or 0, None)
        self._upstream_id = None
        # A question that has been shown may be another call's, so the result waits for the retry that answers it.
        unshown = self._take_unshown() if self.questions else ()
        if isinstance(reply, TransportError):
            self._outcome = reply
            self.session.calls -= isinstance(reply, SessionLost)
            router.give_up(self)
        elif self.refusal and (lacking := self.lacking_for(reply)):
            self._outcome = errors.missing_capability(lacking)
        elif "error" not in reply:
            self._outcome = self._conclude(member(reply, "result"))
        elif not self._ask_to_visit(error := member(reply, "error")):
            self._outcome = self._outcome or results.modern_error(error, self._request.method, self._params)
        if self.entry and self._outcome and not isinstance(reply, SessionLost):
            self._record(self.entry, self._outcome)
        if unshown or router.waiting:
            self._hand_back(unshown)
        if self.session.link.error and self.state is _SUSPENDED:
            self.abandon(str(reply))
        self._rouse()

    def _record(self, entry: Entry, outcome: Outcome) -> None:
        if not isinstance(outcome, Done):
            entry.end("error")
        elif outcome.result_type == "complete":
            entry.end(results.outcome({"result": outcome.result}))

    def _take_unshown(self) -> list[Question]:
        return [self.questions.pop(key) for key, question in list(self.questions.items()) if not question.shown]

    def _hand_back(self, questions: Iterable[Question]) -> None:
        router = self.session.router
        for question in questions:
            router.ask(question)
        if router.waiting:
            router.reconsider()

    def _ask_to_visit(self, error: Message) -> bool:
        """Error -32042 ends the upstream call and invites another, once the user has been to some pages."""
        pages = member(error, "data").get("elicitations")
        if error.get("code") != errors.URL_ELICITATION_REQUIRED or type(pages) is not list or not pages:
            return False
        if lacking := capabilities.lacking(names.ELICIT, {"mode": "url"}, self.capabilities):
            self._outcome = errors.missing_capability(lacking)
            return False
        self._after_url_error = error
        for page in pages:
            self.add(Question(None, names.ELICIT, {**member(page), "mode": "url"}))
        return True

    def _time_out(self) -> None:
        self.abandon("it took too long (--call-timeout)")

    def _rouse(self) -> None:
        if self._wake and not self._wake.done():
            self._wake.set_result(None)

    def _move(self, state: State) -> None:
        assert state in _TRANSITIONS[self.state], f"{self.state} to {state}"
        self.state = state
        if state is _OVER:
            self._on_over(self.session)

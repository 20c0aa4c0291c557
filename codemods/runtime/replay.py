import json
import logging
import os
import time
from collections.abc import Awaitable
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
from hashlib import sha256
from typing import Any, cast

from mcp import MCPError, ServerSession, types
from mcp.server.request_state import RequestStateBoundary

from codemods.runtime.questions import (
    Asker,
    DropsUrlCompletion,
    KeepsClientParams,
    input_request,
    modern_round,
    state_security,
)

spent_states: dict[str, float] = {}


async def spend(state_id: str, expires: float) -> bool:
    """Whether a state comes for the first time, so that one yes acts once. With replicas, ask a shared store."""
    while spent_states and spent_states[oldest := next(iter(spent_states))] < time.time():
        del spent_states[oldest]
    is_new = state_id not in spent_states and len(spent_states) < 500_000
    return is_new and spent_states.setdefault(state_id, expires) > time.time()


class EndOfRound(BaseException):
    """Takes a question past `except Exception`, which might go ahead as if on a yes."""


class Round(ServerSession):
    """The session of one round. The journal holds what the call has asked so far, with the answers."""

    can_send_request = True  # pyright: ignore[reportIncompatibleMethodOverride, reportAssignmentType]

    def __init__(self, request: Any, journal: list[Any]) -> None:
        vars(self).update(vars(request.session))
        request.session, self.journal, self.position = self, journal, 0

    def entry(self, kind: str, identity: object = None) -> Any:
        """The next entry of the journal. A question that has changed is asked again, with all that followed it."""
        key = f"{kind}_{sha256(json.dumps([self.position, identity], sort_keys=True).encode()).hexdigest()[:32]}"
        if key not in (each["key"] for each in self.journal):
            self.journal[self.position :] = [{"key": key}]
        self.position += 1
        return self.journal[self.position - 1]

    async def send_request(self, request: Any, result_type: Any, *args: Any, **kwargs: Any) -> Any:
        entry = self.entry("question", question := input_request(self, request))
        with suppress(ValueError):  # no answer yet, or one of the wrong kind
            return result_type.model_validate(entry.get("result"))
        state = json.dumps([os.urandom(16).hex(), time.time() + 600, self.journal])
        raise EndOfRound(types.InputRequiredResult(input_requests={entry["key"]: question}, request_state=state))

    async def run(self, work: Awaitable[Any]) -> Any:
        try:
            return await work
        except EndOfRound as end:
            return end.args[0]
        except MCPError as error:
            if "requiredCapabilities" in str(error.data):
                raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, error.message, error.data) from None
            raise


current_round: ContextVar[Round | None] = ContextVar("current_round", default=None)


class RecordsSteps(Round):
    """Lets steps go into the journal. Once one is there, the call cannot take another way, or it might run twice."""

    def entry(self, kind: str, identity: object = None) -> Any:
        steps = [each for each in self.journal if each["key"].startswith("step")]
        entry = super().entry(kind, identity)
        if steps and not any(each is steps[-1] for each in self.journal):
            raise EndOfRound(MCPError(types.INVALID_PARAMS, "What was asked about has changed. Call again."))
        return entry

    async def run(self, work: Awaitable[Any]) -> Any:
        token = current_round.set(self)
        try:
            outcome = await super().run(work)
        finally:
            current_round.reset(token)
        if isinstance(outcome, MCPError):
            raise outcome
        return outcome


class LogsOnce(Round):
    async def send_log_message(self, *args: Any, **kwargs: Any) -> None:
        if self.position == len(self.journal):  # or else an earlier round has sent it
            await super().send_log_message(*args, **kwargs)


class ProgressesOnce(Round):
    async def report_progress(self, *args: Any, **kwargs: Any) -> None:
        if self.position == len(self.journal):  # or else an earlier round has sent it
            await super().report_progress(*args, **kwargs)


class NotifiesProgressOnce(Round):
    async def send_progress_notification(self, *args: Any, **kwargs: Any) -> None:
        if self.position == len(self.journal):  # or else an earlier round has sent it
            await super().send_progress_notification(*args, **kwargs)


class MissesKey(Round):
    has_warned = False

    def __init__(self, request: Any, journal: list[Any]) -> None:
        super().__init__(request, journal)
        if request.request and not MissesKey.has_warned and not os.environ.get("MCP_REQUEST_STATE_KEY"):
            MissesKey.has_warned = True
            logging.getLogger(__name__).warning("Without MCP_REQUEST_STATE_KEY, no other instance can take a retry")


class BehindLastingSession(Round):
    """State is kept under a `LastingSession`, so the handler goes on seeing that, and it acts through the round."""

    def __init__(self, request: Any, journal: list[Any]) -> None:
        lasting = request.session if hasattr(request.session, "serving") else None
        request.session = lasting.serving.get() if lasting else request.session
        super().__init__(request, journal)
        if lasting:
            lasting.serving.set(self)
            request.session = lasting


class Replay(
    RecordsSteps,
    LogsOnce,
    ProgressesOnce,
    NotifiesProgressOnce,
    MissesKey,
    BehindLastingSession,
    KeepsClientParams,
    DropsUrlCompletion,
    Round,
):
    """A round, with the parts that this project needs."""


def replayed(handler: Asker) -> Asker:
    """Let a handler ask on 2026-07-28: it stops at a new question, and runs again when the answer comes."""

    @wraps(handler)
    async def run_round(*args: Any, **kwargs: Any) -> Any:
        if not (found := modern_round(*args, *kwargs.values())):
            return await handler(*args, **kwargs)
        request, retry = found
        state_id, expires, journal = json.loads(retry.request_state or "[0, 0, []]")
        if journal and not await spend(state_id, expires):
            raise MCPError(types.INVALID_PARAMS, "Invalid or expired requestState")
        if journal and (answer := (retry.input_responses or {}).get(journal[-1]["key"])):
            journal[-1]["result"] = answer.model_dump(by_alias=True, mode="json", exclude_none=True)
        return await Replay(request, journal).run(handler(*args, **kwargs))

    return cast(Asker, run_round)


def sealed(handler: Asker) -> Asker:
    """Encrypt a low-level handler's `requestState`, and bind it to the caller, the method and the arguments."""
    boundary: Any = RequestStateBoundary(state_security(), default_audience=f"{handler.__module__}.{handler.__name__}")

    @wraps(handler)
    async def run(*args: Any) -> Any:
        *owner, ctx, params = args
        return await (boundary(ctx, lambda opened: handler(*owner, opened, params)) if ctx else handler(*args))

    return cast(Asker, run)

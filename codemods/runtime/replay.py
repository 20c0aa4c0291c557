import hashlib
import json
import logging
import os
import secrets
import time
from collections import OrderedDict
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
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

spent_states: OrderedDict[str, float] = OrderedDict()

current_replay: ContextVar["Replay | None"] = ContextVar("current_replay", default=None)


async def spend(state_id: str, expires: float) -> bool:
    """Whether a state comes for the first time, so that one yes acts once. With replicas, ask a shared store."""
    while spent_states and next(iter(spent_states.values())) < time.time():
        spent_states.popitem(last=False)
    is_new = state_id not in spent_states and len(spent_states) < 500_000
    return is_new and spent_states.setdefault(state_id, expires) > time.time()


class EndOfRound(BaseException):
    """Takes a question or an error past `except Exception`, which might go ahead as if on a yes."""


class LogsOnce(ServerSession):
    journal: list[Any]
    position: int

    async def send_log_message(self, *args: Any, **kwargs: Any) -> None:
        if self.position == len(self.journal):  # or else an earlier round has sent it
            await super().send_log_message(*args, **kwargs)


class ProgressesOnce(ServerSession):
    journal: list[Any]
    position: int

    async def report_progress(self, *args: Any, **kwargs: Any) -> None:
        if self.position == len(self.journal):  # or else an earlier round has sent it
            await super().report_progress(*args, **kwargs)

    async def send_progress_notification(self, *args: Any, **kwargs: Any) -> None:
        if self.position == len(self.journal):
            await super().send_progress_notification(*args, **kwargs)


class MissesKey(ServerSession):
    has_warned = False

    def check_client_capability(self, capability: types.ClientCapabilities) -> bool:
        if not MissesKey.has_warned and not os.environ.get("MCP_REQUEST_STATE_KEY"):
            MissesKey.has_warned = True
            logging.getLogger(__name__).warning("Without MCP_REQUEST_STATE_KEY, no other instance can take a retry")
        return super().check_client_capability(capability)


class BehindLastingSession(ServerSession):
    def __new__(cls, session: Any, journal: list[Any]) -> Any:
        """State is kept under a `LastingSession`, so the handler goes on seeing that, and it acts through this."""
        replay: Any = super().__new__(cls)
        if not hasattr(session, "serving"):
            return replay
        replay.__init__(session.serving.get(), journal)
        session.serving.set(replay)
        return session


class Replay(
    LogsOnce, ProgressesOnce, MissesKey, BehindLastingSession, KeepsClientParams, DropsUrlCompletion, ServerSession
):
    """The session of one round. The journal holds the call's questions and steps so far, with their results."""

    can_send_request, position = True, 0

    def __init__(self, session: ServerSession, journal: list[Any]) -> None:
        vars(self).update(vars(session))
        self.journal = journal

    def entry(self, kind: str, identity: object = None) -> Any:
        """The next entry. A question that has changed is asked again, unless a step has followed it."""
        digest = hashlib.sha256(json.dumps([self.position, identity], sort_keys=True).encode()).hexdigest()
        key, rest = f"{kind}_{digest[:32]}", self.journal[self.position :]
        if not rest or rest[0]["key"] != key:
            if any(each["key"].startswith("step") for each in rest):
                raise EndOfRound from MCPError(types.INVALID_PARAMS, "What was asked about has changed. Call again.")
            self.journal[self.position :] = [{"key": key}]
        self.position += 1
        return self.journal[self.position - 1]

    async def send_request(self, request: Any, result_type: Any, *args: Any, **kwargs: Any) -> Any:
        entry = self.entry("question", question := input_request(self, request))
        with suppress(ValueError):  # no answer yet, or one of the wrong kind
            return result_type.model_validate(entry.get("result"))
        state = json.dumps([secrets.token_hex(16), time.time() + 600, self.journal])
        raise EndOfRound(types.InputRequiredResult(input_requests={entry["key"]: question}, request_state=state))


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
        request.session = Replay(request.session, journal)
        token = current_replay.set(request.session)
        try:
            return await handler(*args, **kwargs)
        except EndOfRound as end:
            if not end.args:
                raise end.__cause__ or end from None
            return end.args[0]
        except MCPError as error:
            if "requiredCapabilities" in str(error.data):
                raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, error.message, error.data) from None
            raise
        finally:
            current_replay.reset(token)

    return cast(Asker, run_round)


def sealed(handler: Asker) -> Asker:
    """Encrypt a low-level handler's `requestState`, and bind it to the caller, the method and the arguments."""
    boundary: Any = RequestStateBoundary(state_security(), default_audience=f"{handler.__module__}.{handler.__name__}")

    @wraps(handler)
    async def run(*args: Any) -> Any:
        *owner, ctx, params = args
        return await (boundary(ctx, lambda opened: handler(*owner, opened, params)) if ctx else handler(*args))

    return cast(Asker, run)

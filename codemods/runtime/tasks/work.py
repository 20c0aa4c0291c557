import asyncio
import hashlib
import math
import secrets
import uuid
import weakref
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from mcp import MCPError, ServerSession, types
from mcp.server import ServerRequestContext
from mcp.server.request_state import authenticated_principal
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from codemods.runtime.suspension import WaitingSession
from codemods.runtime.tasks.store import TaskContext, TaskStore

TASKS_EXTENSION = "io.modelcontextprotocol/tasks"

_session_scopes: dict[int, str] = {}


def task_scope_of(ctx: ServerRequestContext[Any, Any]) -> str:
    """The start of the id of each task of this caller: its Legacy session, or else who it is authenticated as."""
    handshake = ctx.session.client_params
    if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS or handshake is None:
        return f"caller-{hashlib.sha256((authenticated_principal(ctx) or '').encode()).hexdigest()[:32]}:"
    # The handshake is the only public object that lasts exactly as long as the session.
    if id(handshake) not in _session_scopes:
        _session_scopes[id(handshake)] = f"caller-{secrets.token_hex(16)}:"
        weakref.finalize(handshake, _session_scopes.pop, id(handshake))
    return _session_scopes[id(handshake)]


def declares_tasks(ctx: ServerRequestContext[Any, Any]) -> bool:
    if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
        return ctx.session.check_client_capability(types.ClientCapabilities(extensions={TASKS_EXTENSION: {}}))
    return ctx.session.check_client_capability(types.ClientCapabilities(tasks=types.ClientTasksCapability()))


def tasks_not_declared() -> MCPError:
    required: dict[str, Any] = {"requiredCapabilities": {"extensions": {TASKS_EXTENSION: {}}}}
    return MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, f"The client did not declare {TASKS_EXTENSION}", required)


class TaskSession(WaitingSession):
    """Keeps a task's status in step with its questions."""

    def __init__(self, session: ServerSession, set_status: Callable[..., Awaitable[None]]) -> None:
        super().__init__(session)
        self.set_status = set_status

    def input_request(self, request: Any) -> Any:
        if self.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return super().input_request(request)
        if getattr(self.client_capabilities, kind := request.method.partition("/")[0]) is None:
            raise MCPError(types.INVALID_REQUEST, f"Client does not support {kind} capability")
        return request.model_dump(by_alias=True, mode="json", exclude_none=True)

    async def send_request(self, *args: Any, **kwargs: Any) -> Any:
        await self.set_status("input_required", None, notify=False)
        try:
            return await super().send_request(*args, **kwargs)
        finally:
            if not self.unanswered():
                await self.set_status("working", None, notify=False)


class ServerTaskContext(TaskContext):
    """A running task. Its questions wait for `tasks/update`, or for a Legacy client's `tasks/result`."""

    def __init__(self, task: types.Task, store: TaskStore, ctx: ServerRequestContext[Any, Any]) -> None:
        super().__init__(task, store)
        self.questions = TaskSession(ctx.session, self._update)
        self._ctx = ctx
        self.elicit = self.questions.elicit_form
        self.elicit_url = self.questions.elicit_url
        self.create_message = self.questions.create_message

    async def run(self, work: "Callable[[ServerTaskContext], Awaitable[types.Result]]") -> None:
        # Once the task has expired nobody can answer, so its questions are abandoned.
        lifetime = math.inf if self.task.ttl is None else self.task.ttl / 1000
        expiry = asyncio.get_running_loop().call_later(lifetime, self.questions.abandon)
        try:
            await self.complete(await work(self))
        except Exception as error:
            await self.fail(str(error))
        except asyncio.CancelledError:
            await self.fail("The task was interrupted", notify=False)
            raise
        finally:
            expiry.cancel()
            self.questions.abandon()

    async def _announce(self) -> None:
        if self._ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            state = self.task.model_dump(by_alias=True)
            notification: Any = types.Notification[Any, str](method="notifications/tasks/status", params=state)
            await self._ctx.session.send_notification(notification)


class RunningTasks(dict[str, ServerTaskContext]):
    """The tasks whose work runs in this process, with their open questions, by id."""


class TaskStarter(Protocol):
    store: TaskStore

    def start(self, ctx: ServerRequestContext[Any, Any], running: ServerTaskContext, work: Any) -> None: ...


# How long a task is kept on 2026-07-28, where the client no longer says.
TASK_TTL_MS = 24 * 60 * 60 * 1000


@dataclass
class TaskRequest:
    """Whether the current request is to run as a task, and the way to start one."""

    ctx: ServerRequestContext[Any, Any]
    extension: TaskStarter | None = None
    task_metadata: types.TaskMetadata | None = None
    refusal: MCPError | None = None

    @property
    def is_task(self) -> bool:
        return self.task_metadata is not None

    @property
    def client_supports_tasks(self) -> bool:
        return declares_tasks(self.ctx)

    def can_use_tool(self, tool_task_mode: str | None) -> bool:
        return tool_task_mode != "required" or self.client_supports_tasks

    def validate_for_tool(self, tool: types.Tool, *, raise_error: bool = True) -> types.ErrorData | None:
        return self.validate_task_mode(tool.execution.task_support if tool.execution else None, raise_error=raise_error)

    def validate_task_mode(self, tool_task_mode: str | None, *, raise_error: bool = True) -> types.ErrorData | None:
        mode = tool_task_mode or "forbidden"
        if self.ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            self.choose(mode)
        if mode != ("forbidden" if self.is_task else "required"):
            return None
        verb = "does not support" if self.is_task else "requires"
        error = MCPError(types.METHOD_NOT_FOUND, f"This tool {verb} task-augmented invocation")
        if raise_error:
            raise self.refusal or error
        return error.error

    def choose(self, mode: str | None) -> None:
        """On 2026-07-28 the server decides: a task whenever the tool allows it and the client can poll."""
        as_task = mode in ("optional", "required") and self.client_supports_tasks
        self.task_metadata = types.TaskMetadata(ttl=TASK_TTL_MS) if as_task else None
        self.refusal = tasks_not_declared() if mode == "required" and not as_task else None

    async def run_task(
        self,
        work: Callable[[ServerTaskContext], Awaitable[types.Result]],
        *,
        task_id: str | None = None,
        model_immediate_response: str | None = None,
    ) -> types.CreateTaskResult:
        if self.extension is None:
            raise RuntimeError("Task support not enabled. Call enable_tasks(server) first.")
        if self.ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            self.choose("required")
        if self.task_metadata is None:
            raise self.refusal or RuntimeError(
                "Request is not task-augmented (no task field in params). "
                "The client must send a task-augmented request."
            )
        task_id = task_id or f"{task_scope_of(self.ctx)}{uuid.uuid4()}"
        task = await self.extension.store.create_task(self.task_metadata, task_id)
        running = ServerTaskContext(task, self.extension.store, self.ctx)
        if hand_over := getattr(self.ctx.session, "hand_over", None):  # The work may ask through this session too.
            hand_over(running.questions)
        self.extension.start(self.ctx, running, work)
        meta = {"io.modelcontextprotocol/model-immediate-response": model_immediate_response}
        return types.CreateTaskResult(task=task, _meta=None if model_immediate_response is None else meta)


current_task_request: ContextVar[TaskRequest] = ContextVar("current_task_request")


def task_request(ctx: ServerRequestContext[Any, Any]) -> TaskRequest:
    return current_task_request.get(None) or TaskRequest(ctx)

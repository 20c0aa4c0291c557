import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeVar

from mcp import ConnectionClosedError, MCPError, Method, types
from mcp.server import CallNext, Extension, HandlerResult, MethodBinding, Server, ServerRequestContext, apply_extensions
from mcp.shared.message import ServerMessageMetadata
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from codemods.runtime.suspension import WaitingQuestion
from codemods.runtime.tasks.store import (
    InMemoryTaskStore,
    TaskStore,
    cancel_task,
    existing_task,
    is_terminal,
)
from codemods.runtime.tasks.work import (
    TASKS_EXTENSION,
    RunningTasks,
    ServerTaskContext,
    TaskRequest,
    current_task_request,
    declares_tasks,
    task_scope_of,
    tasks_not_declared,
)

TaskHandler = TypeVar("TaskHandler", bound=Callable[[Any], Awaitable[Any]])


def enable_tasks(
    server: Server[Any], store: TaskStore | None = None, queue: RunningTasks | None = None
) -> "TasksExtension":
    """Serve the `io.modelcontextprotocol/tasks` extension, and the tasks of 2025-11-25 to Legacy clients."""
    extension = next((layer for layer in server.middleware if isinstance(layer, TasksExtension)), None)
    if extension is None:
        extension = TasksExtension(server)
        apply_extensions(server, [extension])
        server.middleware.append(extension)
    if store is not None:
        extension.store = store
    if queue is not None:
        extension.queue = queue
    return extension


def task_handler(server: Server[Any], method: str) -> Callable[[TaskHandler], TaskHandler]:
    """Decorate a function that serves `method` in the shapes of 2025-11-25. It is used for both eras."""

    def register(handler: TaskHandler) -> TaskHandler:
        enable_tasks(server).handlers[method] = handler
        return handler

    return register


class TaskParams(types.RequestParams):
    task_id: str
    input_responses: dict[str, Any] | None = None


def task_state(task: types.Task, *, modern: bool) -> dict[str, Any]:
    """A task on the wire. A dict, because the lifetime has to be there even when it is null."""
    state = task.model_dump(by_alias=True, mode="json", exclude_none=True) | {"ttl": task.ttl}
    renamed = {"ttl": "ttlMs", "pollInterval": "pollIntervalMs"} if modern else {}
    return {renamed.get(field, field): value for field, value in state.items()}


class TasksExtension(Extension):
    identifier = TASKS_EXTENSION

    def __init__(self, server: Server[Any]) -> None:
        self.store: TaskStore = InMemoryTaskStore()
        self.queue = RunningTasks()
        self.handlers: dict[str, Callable[[Any], Awaitable[Any]]] = {}
        self._server = server
        self._modes: dict[str, str | None] = {}

    def methods(self) -> Sequence[MethodBinding]:
        def by_id(name: str, handler: Any, versions: Sequence[str]) -> MethodBinding:
            method = Method(name, TaskParams, types.Result, name_param="taskId")
            return method.server_binding(handler, protocol_versions=frozenset(versions))

        legacy, modern = HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
        return [
            by_id("tasks/get", self._get, (*legacy, *modern)),
            by_id("tasks/cancel", self._cancel, (*legacy, *modern)),
            by_id("tasks/update", self._update, modern),
            MethodBinding("tasks/result", TaskParams, self._await_result, frozenset(legacy)),
            MethodBinding("tasks/list", types.PaginatedRequestParams, self._list, frozenset(legacy)),
        ]

    @contextlib.asynccontextmanager
    async def extension_lifespan(self) -> AsyncIterator[set[asyncio.Task[None]]]:
        workers: set[asyncio.Task[None]] = set()
        try:
            yield workers
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    def start(
        self,
        ctx: ServerRequestContext[Any, Any],
        running: ServerTaskContext,
        work: Callable[[ServerTaskContext], Awaitable[types.Result]],
    ) -> None:
        workers = ctx.extension_state(self)
        worker = asyncio.create_task(running.run(work))
        workers.add(worker)
        self.queue[running.task_id] = running
        worker.add_done_callback(workers.discard)
        worker.add_done_callback(lambda _: self.queue.pop(running.task_id, None))

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        """Middleware, for the Legacy shapes that the SDK does not let a handler return."""
        if ctx.method == "tools/list":
            self._modes.clear()
        result = await call_next(ctx)
        if isinstance(result, dict) and ctx.method == "initialize":
            result["capabilities"]["tasks"] = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
        if isinstance(result, dict) and ctx.method == "tools/call":
            created: dict[str, Any] | None = result.get("_meta", {}).get(TASKS_EXTENSION)
            return created or result
        return result

    async def intercept_tool_call(
        self, params: types.CallToolRequestParams, ctx: ServerRequestContext[Any, Any], call_next: CallNext
    ) -> HandlerResult:
        modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        request = TaskRequest(ctx, self, params.task)
        if modern:
            request.choose(await self._task_support(ctx, params.name))
        if request.refusal:
            raise request.refusal
        token = current_task_request.set(request)
        try:
            result = await call_next(ctx)
        finally:
            current_task_request.reset(token)
        if request.refusal and getattr(result, "is_error", False):
            raise request.refusal
        if not isinstance(result, types.CreateTaskResult):
            return result
        state, meta = task_state(result.task, modern=modern), {"_meta": result.meta} if result.meta else {}
        if modern:
            return {"resultType": "task", **state, **meta}
        return types.CallToolResult(content=[], _meta={TASKS_EXTENSION: {"task": state, **meta}})

    async def _task_support(self, ctx: ServerRequestContext[Any, Any], name: str) -> str | None:
        listing, cursor = self._server.get_request_handler("tools/list"), None
        while listing and name not in self._modes:
            page = await listing.handler(ctx, types.PaginatedRequestParams(cursor=cursor))
            listed = types.ListToolsResult.model_validate(page)
            self._modes |= {tool.name: tool.execution.task_support if tool.execution else None for tool in listed.tools}
            if (cursor := listed.next_cursor) is None:
                break
        return self._modes.get(name)

    def _admit(self, ctx: ServerRequestContext[Any, Any], task_id: str) -> bool:
        """Refuse a caller that does not own the task, and say whether the request is Modern."""
        modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        if modern and not declares_tasks(ctx):
            raise tasks_not_declared()
        if re.match("caller-[0-9a-f]{32}:", task_id) and not task_id.startswith(task_scope_of(ctx)):
            raise MCPError(types.INVALID_PARAMS, f"Task not found: {task_id}")
        return modern

    async def _task(self, task_id: str) -> types.Task:
        if handler := self.handlers.get("tasks/get"):
            task: types.Task = await handler(types.GetTaskRequest(params=types.GetTaskRequestParams(task_id=task_id)))
            return task
        return await existing_task(self.store, task_id)

    async def _result(self, task_id: str) -> dict[str, Any]:
        if handler := self.handlers.get("tasks/result"):
            params = types.GetTaskPayloadRequestParams(task_id=task_id)
            result = await handler(types.GetTaskPayloadRequest(params=params))
        else:
            result = await self.store.get_result(task_id)
        dumped: dict[str, Any] = result.model_dump(by_alias=True, mode="json", exclude_none=True) if result else {}
        dumped.pop("resultType", None)
        return dumped

    async def _get(self, ctx: ServerRequestContext[Any, Any], params: TaskParams) -> dict[str, Any]:
        modern = self._admit(ctx, params.task_id)
        task = await self._task(params.task_id)
        state = task_state(task, modern=modern)
        if not modern:
            return state
        if not is_terminal(task.status):  # the open questions decide, because the store may lag behind them
            running = self.queue.get(task.task_id)
            requests = running.questions.input_requests() if running else {}
            if requests:
                return state | {"status": "input_required", "inputRequests": requests}
            return state | {"status": "working"}
        if task.status == "completed" or (task.status == "failed" and await self.store.get_result(task.task_id)):
            # A tool's own error is a result now. Only a JSON-RPC error fails a task.
            result = await self._result(task.task_id) | {"resultType": "complete"}
            return state | {"status": "completed", "result": result}
        if task.status == "failed":
            return state | {"error": {"code": types.INTERNAL_ERROR, "message": task.status_message or "Task failed"}}
        return state

    async def _update(self, ctx: ServerRequestContext[Any, Any], params: TaskParams) -> dict[str, Any]:
        self._admit(ctx, params.task_id)
        await self._task(params.task_id)
        if running := self.queue.get(params.task_id):
            running.questions.answer(params.input_responses or {})
        return {}

    async def _cancel(self, ctx: ServerRequestContext[Any, Any], params: TaskParams) -> dict[str, Any]:
        modern = self._admit(ctx, params.task_id)
        if modern and is_terminal((await self._task(params.task_id)).status):
            return {}
        if handler := self.handlers.get("tasks/cancel"):
            task = await handler(types.CancelTaskRequest(params=types.CancelTaskRequestParams(task_id=params.task_id)))
        else:
            task = await cancel_task(self.store, params.task_id)
        if task.status == "cancelled" and (running := self.queue.get(params.task_id)):
            running.request_cancellation()
            running.questions.abandon()
        return {} if modern else task_state(task, modern=False)

    async def _await_result(self, ctx: ServerRequestContext[Any, Any], params: TaskParams) -> dict[str, Any]:
        """A Legacy `tasks/result` stays open until the task ends, and carries its questions."""
        self._admit(ctx, params.task_id)
        related = {"io.modelcontextprotocol/related-task": {"taskId": params.task_id}}
        while "tasks/result" not in self.handlers and not is_terminal((await self._task(params.task_id)).status):
            running = self.queue.get(params.task_id)
            if running and (questions := running.questions.unanswered()):
                await self._deliver(ctx, next(iter(questions.values())), related)
            else:
                await asyncio.sleep(0.05)  # another process may be the one that ends the task
        result = await self._result(params.task_id)
        return result | {"_meta": result.get("_meta", {}) | related}

    async def _deliver(self, ctx: ServerRequestContext[Any, Any], question: WaitingQuestion, meta: Any) -> None:
        params = question.request.get("params", {}) | {"_meta": meta}
        request: Any = types.Request[Any, str](method=question.request["method"], params=params)
        route = ServerMessageMetadata(related_request_id=ctx.request_id)
        sending = ctx.session.send_request(request, question.result_type, metadata=route)
        reply: asyncio.Future[Any] = asyncio.create_task(sending)
        try:
            await asyncio.wait([reply, question.answer], return_when=asyncio.FIRST_COMPLETED)
        finally:
            reply.cancel()
        if question.answer.done():
            return
        if isinstance(error := reply.exception(), ConnectionClosedError):
            raise error  # not the client's answer, so the question stays open
        if error:
            question.answer.set_exception(error)
        else:
            question.answer.set_result(reply.result())

    async def _list(self, ctx: ServerRequestContext[Any, Any], params: types.PaginatedRequestParams) -> dict[str, Any]:
        if handler := self.handlers.get("tasks/list"):
            listed = await handler(types.ListTasksRequest(params=params))
            more = {"nextCursor": listed.next_cursor} if listed.next_cursor else {}
            return {"tasks": [task_state(task, modern=False) for task in listed.tasks], **more}
        tasks, cursor = await self.store.list_tasks(None)
        while cursor is not None:
            page, cursor = await self.store.list_tasks(cursor)
            tasks += page
        # Callers without a session cannot be told apart, so they are shown nothing.
        own = [task for task in tasks if ctx.session.client_params and task.task_id.startswith(task_scope_of(ctx))]
        return {"tasks": [task_state(task, modern=False) for task in own]}

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mcp import ClientSession, types
from pydantic import ValidationError

from codemods.runtime.tasks.store import is_terminal

TaskPayload = TypeVar("TaskPayload", bound=types.Result)


@dataclass
class LegacyTaskClient:
    """The task requests of 2025-11-25, on a session that was opened with `initialize()`."""

    session: ClientSession

    async def call_tool_as_task(
        self, name: str, arguments: dict[str, Any] | None = None, *, ttl: int = 60000, meta: Any = None
    ) -> types.CreateTaskResult:
        task = types.TaskMetadata(ttl=ttl)
        params = types.CallToolRequestParams(name=name, arguments=arguments, task=task, _meta=meta)
        try:
            return await self.session.send_request(types.CallToolRequest(params=params), types.CreateTaskResult)
        except ValidationError as error:
            # The session checks each reply to tools/call against CallToolResult, and the error holds the reply.
            return types.CreateTaskResult.model_validate(error.errors()[0]["input"])

    async def get_task(self, task_id: str) -> types.GetTaskResult:
        request = types.GetTaskRequest(params=types.GetTaskRequestParams(task_id=task_id))
        return await self.session.send_request(request, types.GetTaskResult)

    async def get_task_result(self, task_id: str, result_type: type[TaskPayload]) -> TaskPayload:
        request = types.GetTaskPayloadRequest(params=types.GetTaskPayloadRequestParams(task_id=task_id))
        return await self.session.send_request(request, result_type)

    async def list_tasks(self, cursor: str | None = None) -> types.ListTasksResult:
        request = types.ListTasksRequest(params=types.PaginatedRequestParams(cursor=cursor))
        return await self.session.send_request(request, types.ListTasksResult)

    async def cancel_task(self, task_id: str) -> types.CancelTaskResult:
        request = types.CancelTaskRequest(params=types.CancelTaskRequestParams(task_id=task_id))
        return await self.session.send_request(request, types.CancelTaskResult)

    async def poll_task(self, task_id: str) -> AsyncIterator[types.GetTaskResult]:
        while True:
            task = await self.get_task(task_id)
            yield task
            if is_terminal(task.status):
                return
            await asyncio.sleep((task.poll_interval or 500) / 1000)


@dataclass
class ClientTasks:
    """Which task methods a client declares. It runs no task of its own, so they are never called."""

    list_tasks: object = None
    cancel_task: object = None

    def build_capability(self) -> types.ClientTasksCapability | None:
        declared: dict[str, Any] = {"list": self.list_tasks and {}, "cancel": self.cancel_task and {}}
        return types.ClientTasksCapability(**declared) if self.list_tasks or self.cancel_task else None


def declare_tasks(tasks: ClientTasks | None) -> list[Any]:
    """Client middleware that puts the `tasks` capability into the handshake."""
    if tasks is None or (capability := tasks.build_capability()) is None:
        return []

    async def declare(message: Any, call_next: Any) -> Any:
        if message.method == "initialize":
            capabilities = {**message.params["capabilities"], "tasks": capability.model_dump(exclude_none=True)}
            message = replace(message, params={**message.params, "capabilities": capabilities})
        return await call_next(message)

    return [declare]

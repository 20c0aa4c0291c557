import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from mcp import MCPError, types
from pydantic import ConfigDict


def timestamp(moment: datetime | str) -> str:
    """A task's `created_at` and `last_updated_at` are ISO 8601 text."""
    return moment.isoformat() if isinstance(moment, datetime) else moment


class StoredResult(types.Result):
    """A task's result of any type. `types.Result` drops the fields that it does not declare."""

    model_config = ConfigDict(extra="allow")


def is_terminal(status: types.TaskStatus) -> bool:
    return status in ("completed", "failed", "cancelled")


def create_task_state(metadata: types.TaskMetadata, task_id: str | None = None) -> types.Task:
    now = datetime.now(UTC).isoformat()
    return types.Task(
        task_id=task_id or str(uuid.uuid4()),
        status="working",
        created_at=now,
        last_updated_at=now,
        ttl=metadata.ttl,
        poll_interval=500,
    )


class TaskStore(ABC):
    """Where tasks and their results are kept."""

    @abstractmethod
    async def create_task(self, metadata: types.TaskMetadata, task_id: str | None = None) -> types.Task: ...

    @abstractmethod
    async def get_task(self, task_id: str) -> types.Task | None: ...

    @abstractmethod
    async def update_task(
        self, task_id: str, status: types.TaskStatus | None = None, status_message: str | None = None
    ) -> types.Task: ...

    @abstractmethod
    async def store_result(self, task_id: str, result: types.Result) -> None: ...

    @abstractmethod
    async def get_result(self, task_id: str) -> types.Result | None: ...

    @abstractmethod
    async def list_tasks(self, cursor: str | None = None) -> tuple[list[types.Task], str | None]: ...

    @abstractmethod
    async def delete_task(self, task_id: str) -> bool: ...


class InMemoryTaskStore(TaskStore):
    """Forgets a task `ttl` milliseconds after it was created, or after it ended if it did so in time."""

    def __init__(self, page_size: int = 10) -> None:
        self._page_size = page_size
        self._tasks: dict[str, types.Task] = {}
        self._results: dict[str, types.Result] = {}
        self._deadlines: dict[str, float] = {}

    def get_all_tasks(self) -> list[types.Task]:
        self._forget_expired()
        return list(self._tasks.values())

    def cleanup(self) -> None:
        for task_id in list(self._tasks):
            self._forget(task_id)

    async def create_task(self, metadata: types.TaskMetadata, task_id: str | None = None) -> types.Task:
        self._forget_expired()
        if task_id in self._tasks:
            raise ValueError(f"Task with ID {task_id} already exists")
        return self._keep(create_task_state(metadata, task_id), restart_ttl=True)

    async def get_task(self, task_id: str) -> types.Task | None:
        if self._deadlines.get(task_id, float("inf")) <= time.monotonic():
            self._forget(task_id)
        return self._tasks.get(task_id)

    async def update_task(
        self, task_id: str, status: types.TaskStatus | None = None, status_message: str | None = None
    ) -> types.Task:
        if (task := self._tasks.get(task_id)) is None:
            raise ValueError(f"Task with ID {task_id} not found")
        if status not in (None, task.status) and is_terminal(task.status):
            raise ValueError(f"Cannot transition from terminal status '{task.status}'")
        changes = {"status": status, "status_message": status_message, "last_updated_at": datetime.now(UTC).isoformat()}
        task = task.model_copy(update={field: value for field, value in changes.items() if value is not None})
        return self._keep(task, restart_ttl=status is not None and is_terminal(status))

    async def store_result(self, task_id: str, result: types.Result) -> None:
        if task_id not in self._tasks:
            raise ValueError(f"Task with ID {task_id} not found")
        self._results[task_id] = result

    async def get_result(self, task_id: str) -> types.Result | None:
        return self._results.get(task_id)

    async def list_tasks(self, cursor: str | None = None) -> tuple[list[types.Task], str | None]:
        tasks = self.get_all_tasks()
        rest = tasks[list(self._tasks).index(cursor) + 1 :] if cursor else tasks
        page = rest[: self._page_size]
        return page, page[-1].task_id if len(rest) > len(page) else None

    async def delete_task(self, task_id: str) -> bool:
        return self._forget(task_id)

    def _keep(self, task: types.Task, *, restart_ttl: bool) -> types.Task:
        self._tasks[task.task_id] = task
        if restart_ttl and task.ttl is not None:
            self._deadlines[task.task_id] = time.monotonic() + task.ttl / 1000
        return task

    def _forget(self, task_id: str) -> bool:
        self._results.pop(task_id, None)
        self._deadlines.pop(task_id, None)
        return self._tasks.pop(task_id, None) is not None

    def _forget_expired(self) -> None:
        now = time.monotonic()
        for task_id in [task_id for task_id, deadline in self._deadlines.items() if deadline <= now]:
            self._forget(task_id)


async def existing_task(store: TaskStore, task_id: str) -> types.Task:
    if (task := await store.get_task(task_id)) is None:
        raise MCPError(types.INVALID_PARAMS, f"Task not found: {task_id}")
    return task


async def cancel_task(store: TaskStore, task_id: str) -> types.CancelTaskResult:
    task = await existing_task(store, task_id)
    if is_terminal(task.status):
        raise MCPError(types.INVALID_PARAMS, f"Cannot cancel task in terminal state '{task.status}'")
    cancelled = await store.update_task(task_id, status="cancelled")
    return types.CancelTaskResult.model_validate(cancelled.model_dump())


class TaskContext:
    """What the work of a task uses to report on it."""

    def __init__(self, task: types.Task, store: TaskStore) -> None:
        self.task = task
        self.task_id = task.task_id
        self.store = store
        self.is_cancelled = False

    def request_cancellation(self) -> None:
        self.is_cancelled = True

    async def update_status(self, message: str, *, notify: bool = True) -> None:
        await self._update(None, message, notify)

    async def complete(self, result: types.Result, *, notify: bool = True) -> None:
        await self._update("completed", None, notify, result)

    async def fail(self, error: str, *, notify: bool = True) -> None:
        await self._update("failed", error, notify)

    async def _update(
        self, status: types.TaskStatus | None, message: str | None, notify: bool, result: types.Result | None = None
    ) -> None:
        current = await self.store.get_task(self.task_id)
        if current is None or is_terminal(current.status):  # it expired or was cancelled while the work went on
            self.task = current or self.task
            return
        if result is not None:
            await self.store.store_result(self.task_id, result)
        self.task = await self.store.update_task(self.task_id, status=status, status_message=message)
        if notify:
            await self._announce()

    async def _announce(self) -> None:
        """Without a session there is nobody to tell."""


@asynccontextmanager
async def task_execution(task_id: str, store: TaskStore) -> AsyncIterator[TaskContext]:
    """Work on a stored task, for instance in another process. An exception fails the task."""
    if (task := await store.get_task(task_id)) is None:
        raise ValueError(f"Task {task_id} not found")
    context = TaskContext(task, store)
    try:
        yield context
    except Exception as error:
        await context.fail(str(error))

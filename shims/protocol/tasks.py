"""Legacy tasks, in the shapes of the Tasks extension."""

from collections.abc import Callable
from datetime import UTC, datetime

from shims.protocol import errors, names, results
from shims.protocol.jsonrpc import member
from shims.upstream import Message

REQUIRED: Message = {"extensions": {names.TASKS: {}}}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def described(legacy: Message) -> Message:
    """The fields of a Legacy task that say nothing of its outcome."""
    fields = {
        key: legacy[key] for key in ("statusMessage", "createdAt", "lastUpdatedAt") if type(legacy.get(key)) is str
    }
    if type(interval := legacy.get("pollInterval")) in (int, float) and interval:
        fields["pollIntervalMs"] = int(interval)
    return fields


def is_tool_result(response: Message) -> bool:
    return bool(member(response, "result").keys() - {"_meta"})


def ending(response: Message, legacy: Message, present: Callable[[Message], Message]) -> Message:
    """How a task ended, from the response to `tasks/result` and, if that has no result, the task as last seen."""
    if is_tool_result(response):
        # A Legacy task whose tool reported an error has failed. In the extension it has completed.
        return {"status": "completed", "result": present(response["result"])}
    if legacy.get("status") == "cancelled":
        return {"status": "cancelled"}
    if "error" in response:
        return failure(results.modern_error(member(response, "error"), "tools/call", {}))
    # mcp 1.x answers `tasks/result` for a failed task with an empty success.
    return failure(errors.ProtocolError(errors.INTERNAL_ERROR, str(legacy.get("statusMessage") or "The task failed")))


def failure(error: errors.ProtocolError) -> Message:
    return {"status": "failed", "error": error.body(), "statusMessage": str(error)}

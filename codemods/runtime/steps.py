import ast
import asyncio
import copy
import re
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar, cast

from mcp import MCPError, types
from pydantic import TypeAdapter

from codemods.runtime.replay import EndOfRound, current_round

StepArguments = ParamSpec("StepArguments")

StepResult = TypeVar("StepResult")

# Results that are too long for `requestState`, or are not plain data. Their retry has to reach this process.
kept_results: dict[str, Any] = {}


def snapshot(result: Any) -> Any:
    with suppress(TypeError):  # it holds a lock, a socket or the like
        return copy.deepcopy(result)
    return result


@contextmanager
def recording(step: object, *args: object) -> Iterator[list[Any]]:
    """Holds the result that a step had in an earlier round. If there is none, put it in."""
    replay, result = current_round.get(), list[Any]()
    identity = getattr(step, "__name__", ""), [each for each in args if isinstance(each, str | int)]
    entry = replay.entry("step", identity) if replay else {}
    if "kept" in entry and entry["kept"] not in kept_results:
        raise EndOfRound(MCPError(types.INVALID_PARAMS, "Invalid or expired requestState"))
    if "result" in entry or "kept" in entry:
        yield [ast.literal_eval(entry["result"]) if "result" in entry else snapshot(kept_results[entry["kept"]])]
        return
    entry["kept"], token = secrets.token_hex(16), current_round.set(None)
    try:
        yield result
    finally:
        current_round.reset(token)
    with suppress(ValueError, SyntaxError):
        if replay and len(text := repr(result[0])) <= 32_000 and ast.literal_eval(text) == result[0]:
            entry["result"] = text
            del entry["kept"]
    if replay and "kept" in entry:
        kept_results[entry["kept"]] = snapshot(result[0])
        asyncio.get_running_loop().call_later(3600, kept_results.pop, entry["kept"])


def once(
    step: Callable[StepArguments, StepResult], /, *args: StepArguments.args, **kwargs: StepArguments.kwargs
) -> StepResult:
    """Call `step` in one round of a replayed handler. Later rounds get its result from `requestState`."""
    with recording(step, *args) as result:
        result += [] if result else [step(*args, **kwargs)]
    return cast(StepResult, result[0])


async def once_async(
    step: Callable[StepArguments, Awaitable[StepResult]], /, *args: StepArguments.args, **kwargs: StepArguments.kwargs
) -> StepResult:
    """Await `step` in one round of a replayed handler. Later rounds get its result from `requestState`."""
    with recording(step, *args) as result:
        result += [] if result else [await step(*args, **kwargs)]
    return cast(StepResult, result[0])


def once_as(kind: type[StepResult], step: Callable[[], StepResult]) -> StepResult:
    """Like `once`, for a result that travels as JSON, such as a time or a UUID."""
    adapter = TypeAdapter(kind)
    return adapter.validate_json(once(lambda: adapter.dump_json(step()))) if current_round.get() else step()


def first_time() -> bool:
    """False when a replayed handler comes past a place again."""
    replay = current_round.get()
    if replay is None:
        return True
    entry = replay.entry("step")
    is_new, entry["result"] = "result" not in entry, None
    return is_new


def outline(value: object) -> str:
    """What a value holds, in a form that does not depend on the process."""
    if isinstance(value, list | tuple | set | frozenset):
        parts = [*map(outline, value)]
        return str(parts if isinstance(value, list | tuple) else sorted(parts))
    has_no_repr = re.fullmatch(r"<\S+ object at 0x\w+>", repr(value))
    return re.sub(r" at 0x\w+", "", repr(getattr(value, "__dict__", None) if has_no_repr else value))


def unchanged(value: StepResult) -> StepResult:
    """End a replayed handler's call if `value` is not what it was when the question was put."""
    if replay := current_round.get():
        replay.entry("step", outline(value))
    return value

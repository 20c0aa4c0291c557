import functools
import inspect
from collections.abc import Callable
from typing import Any

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer


def on_event_loop(fn: Callable[..., Any]) -> Any:
    """`fn` as a coroutine function, which the SDK does not move to a thread."""

    @functools.wraps(fn)
    async def handler(*args: Any, **kwargs: Any) -> Any:
        result = fn(*args, **kwargs)
        return await result if inspect.iscoroutine(result) else result

    return handler


def as_registered(fn: Callable[..., Any]) -> Any:
    """A handler without the wrappers that this module put around it."""
    return inspect.unwrap(fn, stop=lambda each: getattr(each, "__globals__", None) is not globals())


class RunsOnEventLoop(MCPServer[LifespanResultT]):
    """Runs plain `def` tools one at a time. The SDK would run them at once, on threads."""

    def add_tool(self, fn: Callable[..., Any], *args: Any, **options: Any) -> None:
        super().add_tool(on_event_loop(fn), *args, **options)


class ReadsOnEventLoop(MCPServer[LifespanResultT]):
    """Runs plain `def` resources and prompts one at a time, too."""

    def resource(self, *args: Any, **options: Any) -> Callable[[Any], Any]:
        register = super().resource(*args, **options)
        return lambda fn: register(on_event_loop(fn)).__wrapped__

    def prompt(self, *args: Any, **options: Any) -> Callable[[Any], Any]:
        register = super().prompt(*args, **options)
        return lambda fn: register(on_event_loop(fn)).__wrapped__

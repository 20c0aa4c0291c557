import functools
import inspect
from collections.abc import Callable
from typing import Any

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.prompts import Prompt
from mcp.server.mcpserver.resources import FunctionResource, Resource


class RunsOnEventLoop(MCPServer[LifespanResultT]):
    """Runs plain `def` handlers on the event loop, one at a time. The SDK would run them at once, on threads."""

    def add_tool(self, fn: Callable[..., Any], *args: Any, **options: Any) -> None:
        super().add_tool(on_event_loop(fn), *args, **options)

    def add_resource(self, resource: Resource) -> None:
        if isinstance(resource, FunctionResource):
            resource.fn = on_event_loop(resource.fn)
        super().add_resource(resource)

    def add_prompt(self, prompt: Prompt) -> None:
        prompt.fn = on_event_loop(prompt.fn)
        super().add_prompt(prompt)

    def resource(self, uri: str, **options: Any) -> Callable[[Any], Any]:
        register = super().resource(uri, **options)

        def decorator(fn: Any) -> Any:
            register(on_event_loop(fn))
            return fn

        return decorator


def on_event_loop(fn: Callable[..., Any]) -> Callable[..., Any]:
    """`fn` as a coroutine function, which the SDK does not move to a thread."""
    return fn if inspect.iscoroutinefunction(fn) else async_wrapper(fn)


def async_wrapper(fn: Callable[..., Any]) -> Any:
    @functools.wraps(fn)
    async def handler(*args: Any, **kwargs: Any) -> Any:
        result = fn(*args, **kwargs)
        return await result if inspect.iscoroutine(result) else result

    return handler

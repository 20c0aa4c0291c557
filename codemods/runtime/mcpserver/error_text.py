from contextlib import suppress
from typing import Any, cast

from mcp import MCPError, types
from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError, UnexpectedResourceError
from pydantic import ValidationError


def reason_for(error: BaseException | None) -> str:
    """An error's text, quoting any argument that was rejected so that a model can correct it."""
    must_act_on = (types.MISSING_REQUIRED_CLIENT_CAPABILITY, types.URL_ELICITATION_REQUIRED)
    if isinstance(error, MCPError) and error.code in must_act_on:
        raise error
    if isinstance(error, ValidationError) and error.title.endswith("Arguments"):
        with suppress(KeyError):  # pydantic cannot rebuild an error of a custom type
            error = ValidationError.from_exception_data(error.title, cast(Any, error.errors()))
    return str(error)


class ExplainsResourceErrors(MCPServer[LifespanResultT]):
    """Tells clients why a resource could not be read."""

    async def read_resource(self, uri: Any, context: Any = None) -> Any:
        try:
            return await super().read_resource(uri, context)
        except ResourceNotFoundError:
            raise
        except (ResourceError, MCPError) as error:
            cause = error.__cause__ if isinstance(error, UnexpectedResourceError) else error
            is_fixed = any(each.uri == str(uri) for each in await super().list_resources())
            prefix = f"Error reading resource {uri}: " if is_fixed else "Error creating resource from template: " * 2
            raise UnexpectedResourceError(prefix + reason_for(cause)) from cause


class ExplainsPromptErrors(MCPServer[LifespanResultT]):
    """Tells clients why a prompt could not be rendered."""

    async def get_prompt(self, name: str, arguments: Any = None, context: Any = None) -> Any:
        try:
            return await super().get_prompt(name, arguments, context)
        except (ValueError, MCPError) as error:
            if cause := error if isinstance(error, MCPError) else getattr(error.__cause__, "__cause__", None):
                raise MCPError(0, f"Error rendering prompt {name}: {reason_for(cause)}") from cause
            raise


class ExplainsCompletionErrors(MCPServer[LifespanResultT]):
    """Tells clients why an argument could not be completed."""

    def completion(self) -> Any:
        register = super().completion()  # type: ignore[no-untyped-call]

        def decorator(fn: Any) -> Any:
            async def explained(*args: Any) -> Any:
                try:
                    return await fn(*args)
                except MCPError:
                    raise
                except Exception as error:
                    raise MCPError(0, str(error)) from error

            register(explained)
            return fn

        return decorator


class ResourceValueError(ResourceNotFoundError, ValueError):
    """No resource has the URI."""


class TemplateValueError(UnexpectedResourceError, ValueError):
    """The handler of a template failed."""


class PromptValueError(MCPError, ValueError):
    """A prompt could not be rendered."""


class RaisesValueErrors(MCPServer[LifespanResultT]):
    """Raises what the code that reads this server's resources and prompts catches."""

    async def read_resource(self, uri: Any, context: Any = None) -> Any:
        try:
            return await super().read_resource(uri, context)
        except ResourceNotFoundError as error:
            raise ResourceValueError(*error.args) from error
        except UnexpectedResourceError as error:
            if str(error).startswith("Error reading resource"):
                raise
            raise TemplateValueError(*error.args) from error

    async def get_prompt(self, name: str, arguments: Any = None, context: Any = None) -> Any:
        try:
            return await super().get_prompt(name, arguments, context)
        except MCPError as error:
            raise PromptValueError(error.code, error.message, error.data) from error

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mcp import MCPError
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import (
    ResourceError,
    ResourceNotFoundError,
    UnexpectedResourceError,
)
from mcp.types import (
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    URL_ELICITATION_REQUIRED,
    GetPromptResult,
    InputRequiredResult,
)
from pydantic import AnyUrl, ValidationError

# The client has to act on these, so they stay JSON-RPC errors.
PROTOCOL_ERRORS = (MISSING_REQUIRED_CLIENT_CAPABILITY, URL_ELICITATION_REQUIRED)


class ExplainsResourceErrors(MCPServer[LifespanResultT]):
    """Tells clients why a resource could not be read. The SDK would only log the reason."""

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[LifespanResultT, Any] | None = None
    ) -> Iterable[ReadResourceContents] | InputRequiredResult:
        try:
            return await super().read_resource(uri, context)
        except ResourceNotFoundError:
            raise
        except (ResourceError, MCPError) as error:
            if isinstance(error, MCPError) and error.code in PROTOCOL_ERRORS:
                raise
            cause = error.__cause__ if isinstance(error, UnexpectedResourceError) else error
            if str(uri) in [resource.uri for resource in await super().list_resources()]:
                raise UnexpectedResourceError(f"Error reading resource {uri}: {cause}") from cause
            # Clients have always been sent this prefix twice.
            raise UnexpectedResourceError("Error creating resource from template: " * 2 + str(cause)) from cause


class ExplainsPromptErrors(MCPServer[LifespanResultT]):
    """Tells clients why a prompt could not be rendered. The SDK would only log the reason."""

    async def get_prompt(
        self, name: str, arguments: dict[str, Any] | None = None, context: Context[LifespanResultT, Any] | None = None
    ) -> GetPromptResult | InputRequiredResult:
        try:
            return await super().get_prompt(name, arguments, context)
        except MCPError as error:
            if error.code in PROTOCOL_ERRORS:
                raise
            raise MCPError(0, f"Error rendering prompt {name}: {error}") from error
        except ValueError as error:
            if error.__cause__ is None or (cause := error.__cause__.__cause__) is None:
                raise
            raise MCPError(0, f"Error rendering prompt {name}: {cause}") from cause


def with_rejected_input(error: ValidationError) -> ValidationError:
    """The same error, quoting the values that were rejected so that a model can correct them."""
    details: Any = error.errors()
    with suppress(KeyError):  # pydantic cannot rebuild an error of a custom type
        return ValidationError.from_exception_data(error.title, details)
    return error

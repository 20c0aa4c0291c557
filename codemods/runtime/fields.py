from collections.abc import Mapping
from typing import Any

from pydantic import AnyUrl
from pydantic.alias_generators import to_snake


def is_protocol_model(value: object) -> bool:
    return any(cls.__module__.startswith("mcp_types.") for cls in type(value).__mro__)


def field_name(value: object, name: str) -> str:
    """The attribute for a name such as "isError", which the SDK's models spell `is_error`."""
    return to_snake(name) if is_protocol_model(value) else name


def with_normal_uri(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A model's fields with the URI as escaped text. The SDK would send it as spelled, and refuses a URL object."""
    return {name: str(AnyUrl(value)) if name == "uri" else value for name, value in fields.items()}

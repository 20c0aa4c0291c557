from pydantic.alias_generators import to_snake


def is_protocol_model(value: object) -> bool:
    return any(cls.__module__.startswith("mcp_types.") for cls in type(value).__mro__)


def field_name(value: object, name: str) -> str:
    """The attribute for a name such as "isError", which the SDK's models spell `is_error`."""
    return to_snake(name) if is_protocol_model(value) else name

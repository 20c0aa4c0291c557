"""Tool definitions that a Legacy revision allows and 2026-07-28 does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from shims.protocol.jsonrpc import member
from shims.protocol.names import HEADER_NAME
from shims.upstream import Message

_ANNOTATION = "x-mcp-header"
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA = ("const", "default", "enum", "examples")

PropertyPath = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Tool:
    definition: Message
    task_support: str
    header_params: dict[str, PropertyPath]
    """For each `Mcp-Param-*` header, by its lower-case suffix, where its value stands in the arguments."""
    repairs: list[str]


def modernize(legacy: Any) -> Tool:
    """Takes the definition over, changing its schema in place. Raises `ValueError` if it cannot be repaired."""
    if type(legacy) is not dict or type(legacy.get("name")) is not str:
        raise ValueError("it has no name")
    schema = member(legacy, "inputSchema")
    repairs = []
    kinds = schema.get("type", "object")
    if "object" not in (kinds if type(kinds) is list else [kinds]):
        raise ValueError("its inputSchema does not describe an object")
    if schema.get("type") != "object":
        schema["type"] = "object"
        repairs.append('its inputSchema got "type": "object"')
    header_params: dict[str, PropertyPath] = {}
    for path, part in _annotated(schema, ()):
        name = part[_ANNOTATION]
        fits = type(name) is str and HEADER_NAME.fullmatch(name) and name.lower() not in header_params
        if path and fits and part.get("type") in ("string", "integer", "boolean"):
            header_params[name.lower()] = path
        else:
            # Clients would drop the whole tool.
            del part[_ANNOTATION]
            repairs.append(f"an invalid {_ANNOTATION} was removed")
    definition = {key: value for key, value in legacy.items() if key != "execution" and value is not None}
    task_support = str(member(legacy, "execution").get("taskSupport", "forbidden"))
    return Tool(definition | {"inputSchema": schema}, task_support, header_params, repairs)


def _annotated(schema: Any, path: PropertyPath | None) -> Iterator[tuple[PropertyPath | None, Message]]:
    """Each annotated subschema, with its path if nothing but `properties` leads to it."""
    if type(schema) is list:
        for item in schema:
            yield from _annotated(item, None)
    elif type(schema) is dict:
        if _ANNOTATION in schema:
            yield path, schema
        for keyword, value in list(schema.items()):
            if keyword in _NAMED_SCHEMAS:
                for name, child in member(value).items():
                    yield from _annotated(
                        child, (*path, name) if path is not None and keyword == "properties" else None
                    )
            elif keyword not in _DATA:
                yield from _annotated(value, None)

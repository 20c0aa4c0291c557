"""Reading JSON from a server that may have sent anything."""

from collections.abc import Iterator
from typing import Any

from shims.protocol.jsonrpc import deeper_than, member

Json = dict[str, Any]

MAX_DEPTH = 100


def objects_in(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def too_deep(value: Any) -> bool:
    """Whether walking the value by recursion could overflow the stack."""
    return deeper_than(value, MAX_DEPTH)


def subschemas(schema: Json) -> Iterator[Json]:
    """A JSON Schema and every schema within it, but no default, example or property name that resembles one."""
    yield schema
    for keyword, value in schema.items():
        if keyword in ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions"):
            children = objects_in(list(member(value).values()))
        elif keyword in ("default", "const", "enum", "examples"):
            children = []
        else:
            children = objects_in(value if isinstance(value, list) else [value])
        for child in children:
            yield from subschemas(child)

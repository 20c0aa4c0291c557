"""JSON Schemas with their local references written out."""

from typing import Any

from migrate.client.json_values import Json
from shims.protocol.jsonrpc import member

DEFINITIONS = ("$defs", "definitions")
MAX_EXPANSIONS = 10_000
MAX_CHAIN = 20


class _Unbounded(Exception):
    """The schema refers to itself, or written out would be too large to be of use."""


def inlined(schema: Json) -> Json:
    """A copy without `$defs`, or the schema itself if it cannot be written out."""
    expansions = 0

    def expand(value: Any, chain: tuple[str, ...]) -> Any:
        nonlocal expansions
        if isinstance(value, list):
            return [expand(item, chain) for item in value]
        if not isinstance(value, dict):
            return value
        members = {key: expand(inner, chain) for key, inner in value.items()}
        reference = value.get("$ref")
        if not isinstance(reference, str) or not reference.startswith("#"):
            return members
        expansions += 1
        target = member(schema, *reference.split("/")[1:])
        if not target or reference in chain or len(chain) > MAX_CHAIN or expansions > MAX_EXPANSIONS:
            raise _Unbounded
        del members["$ref"]
        return expand(target, (*chain, reference)) | members

    try:
        return member(expand({key: value for key, value in schema.items() if key not in DEFINITIONS}, ()))
    except (_Unbounded, RecursionError):
        return schema

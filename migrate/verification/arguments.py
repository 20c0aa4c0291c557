"""Arguments from a JSON Schema, the same on every run.

Left alone, a generator would pass `""`, `"/"` or half a surrogate pair, which gets past no server's first check and is
the last thing to hand to a tool that deletes. So each parameter gets a tame and likely value where one fits, and the
generator satisfies the rest: patterns, bounds, and conditions between parameters.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from migrate.client.json_values import Json, objects_in
from migrate.verification.examples import is_tame, strings_for
from shims.protocol.jsonrpc import member

MAX_DEPTH = 8
MAX_OPTIONAL_DEPTH = 3
MAX_ITEMS = 20
MAX_LENGTH = 1000
_CONDITIONS = (
    "required",
    "dependencies",
    "not",
    "oneOf",
    "anyOf",
    "if",
    "then",
    "else",
    "minProperties",
    "maxProperties",
)
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_WRONG = {"string": 7, "integer": "seven", "number": "seven", "boolean": "perhaps", "array": 7, "object": 7}


def valid_arguments(schema: Json, known: Sequence[str] = ()) -> list[Json]:
    """Up to three: only what is required, then everything, then everything with other values."""
    styles = (
        _Style(schema, known, False, 0),
        _Style(schema, known, True, 0),
        _Style(schema, known, True, 1),
    )
    drawn = [value for style in styles if (value := style.arguments()) is not None]
    return list({json.dumps(value, sort_keys=True): value for value in drawn}.values())


def invalid_arguments(schema: Json, valid: Json) -> Iterator[Json]:
    """One that lacks a required parameter, and one with a value of the wrong type."""
    if required := [name for name in _required(schema) if name in valid]:
        yield {name: value for name, value in valid.items() if name != required[0]}
    for name, parameter in member(schema, "properties").items():
        kind = member(parameter).get("type")
        if isinstance(kind, str) and kind in _WRONG:
            yield valid | {name: _WRONG[kind]}
            return


def filled_form(schema: Json) -> Json:
    """What a user who agrees would answer."""
    return _Style(schema, (), True, 0).arguments() or {}


@dataclass(frozen=True)
class _Style:
    root: Json
    known: Sequence[str]
    with_optional: bool
    choice: int
    """Which of the likely values to take."""

    def arguments(self) -> Json | None:
        try:
            value = self._value(self.root | {"type": "object"}, "", 0)
            if not self._fits(value, self.root):
                # Parameters may exclude or require each other, so the generator chooses among them.
                everything = replace(self, with_optional=True)._value(self.root | {"type": "object"}, "", 0)
                properties = {name: {"const": each} for name, each in everything.items()}
                conditions = {key: each for key, each in self.root.items() if key in _CONDITIONS}
                value = _draw({"type": "object", "properties": properties, "additionalProperties": False} | conditions)
            return value if isinstance(value, dict) and self._fits(value, self.root) else None
        except Exception:  # A schema can be unsatisfiable, malformed or beyond the generator, each in several ways.
            return None

    def _fits(self, value: Any, schema: Json) -> bool:
        # An empty registry, because the default one would fetch a remote `$ref`.
        validator = validator_for(self.root, Draft202012Validator)(self.root, registry=Registry())
        return bool(validator.evolve(schema=schema).is_valid(value))

    def _value(self, schema: Json, name: str, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(reference := schema.get("$ref"), str):
            return self._merged(schema, "$ref", [member(self.root, *reference.split("/")[1:])], name, depth)
        if parts := objects_in(schema.get("allOf")):
            return self._merged(schema, "allOf", parts, name, depth)
        for keyword in ("anyOf", "oneOf"):
            if options := [each for each in objects_in(schema.get(keyword)) if each.get("type") != "null"]:
                return self._merged(schema, keyword, [options[self.choice % len(options)]], name, depth)
        kinds = schema.get("type", "object" if "properties" in schema else "string")
        kind = next((each for each in kinds if each != "null"), "null") if isinstance(kinds, list) else kinds
        if likely := [value for value in self._likely(schema, kind, name) if self._fits(value, schema)]:
            return likely[self.choice % len(likely)]
        if kind == "null":
            return None
        if kind == "object":
            return self._object(schema, depth)
        if kind == "array":
            return self._array(schema, name, depth)
        kept = {key: schema[key] for key in (*_BOUNDS, "pattern", "minLength", "maxLength") if key in schema}
        if kind == "string" and "pattern" not in kept:
            kept["pattern"] = (
                f"^[a-z]{{{min(kept.get('minLength') or 1, kept.get('maxLength', MAX_LENGTH), MAX_LENGTH)}}}$"
            )
        return _draw({"type": kind} | kept)

    def _merged(self, schema: Json, keyword: str, parts: list[Json], name: str, depth: int) -> Any:
        merged = {key: value for key, value in schema.items() if key != keyword}
        for part in parts:
            properties, required = member(part, "properties") | member(merged, "properties"), _required(merged)
            merged = part | merged | ({"properties": properties} if properties else {})
            merged["required"] = list(dict.fromkeys(required + _required(part)))
        return self._value(merged, name, depth + 1)

    def _likely(self, schema: Json, kind: str, name: str) -> list[Any]:
        if "const" in schema or isinstance(schema.get("enum"), list):
            return list(schema.get("enum") or [schema["const"]])
        given_values = schema["examples"] if isinstance(schema.get("examples"), list) else []
        documented = [value for value in (*given_values, schema.get("default")) if value and is_tame(value)]
        if kind == "string":
            return documented + strings_for(name, schema, self.known)
        usual: dict[str, list[Any]] = {"integer": [2, 3, 10], "number": [2, 2.5, 0.5], "boolean": [True, False]}
        return usual["boolean"] if kind == "boolean" else documented + usual.get(kind, [])

    def _object(self, schema: Json, depth: int) -> Json:
        properties = member(schema, "properties")
        wants_all = self.with_optional and depth <= MAX_OPTIONAL_DEPTH
        names = dict.fromkeys([*_required(schema), *(properties if wants_all else ())])
        return {name: self._value(member(properties, name), name, depth + 1) for name in names}

    def _array(self, schema: Json, name: str, depth: int) -> list[Any]:
        listed = schema.get("prefixItems") or schema.get("items")
        length = min(
            max(schema.get("minItems", 0), int(depth <= MAX_OPTIONAL_DEPTH)),
            schema.get("maxItems", MAX_ITEMS),
            MAX_ITEMS,
        )
        items = enumerate(objects_in(listed) or [member(listed)] * length)
        return [replace(self, choice=self.choice + index)._value(item, name, depth + 1) for index, item in items]


def _required(schema: Json) -> list[str]:
    return [str(name) for name in schema["required"]] if isinstance(schema.get("required"), list) else []


def _draw(schema: Json) -> Any:
    """Hypothesis takes seconds to load, and most servers' schemas never need it."""
    from migrate.verification.drawing import drawn

    return json.loads(drawn(json.dumps(schema)))

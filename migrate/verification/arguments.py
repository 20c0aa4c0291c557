"""Arguments from a JSON Schema, the same on every run.

Left alone, a generator would pass `""`, `"/"` or half a surrogate pair, which gets past no server's first check and is
the last thing to hand to a tool that deletes. So the schema is first narrowed to tame values, and the generator
satisfies what remains: patterns, bounds, alternatives and dependencies.
"""

import json
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis_jsonschema import from_schema
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from migrate.client.json_values import Json, objects_in
from migrate.verification.examples import is_tame, strings_for
from shims.protocol.jsonrpc import member

SEED = 20260728
MAX_DEPTH = 8
MAX_OPTIONAL_DEPTH = 3
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_WRONG = {"string": 7, "integer": "seven", "number": "seven", "boolean": "perhaps", "array": 7, "object": 7}


def valid_arguments(schema: Json, known: Sequence[str] = ()) -> list[Json]:
    """Up to three: only what is required, then everything, then everything with other values."""
    styles = (
        _Narrowing(schema, known, False, 0),
        _Narrowing(schema, known, True, 0),
        _Narrowing(schema, known, True, 1),
    )
    drawn = [value for style in styles if (value := style.draw()) is not None]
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
    return _Narrowing(schema, (), True, 0).draw() or {}


@dataclass(frozen=True)
class _Narrowing:
    root: Json
    known: Sequence[str]
    with_optional: bool
    choice: int
    """Which of the likely values to take."""

    def draw(self) -> Json | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = json.loads(_drawn(json.dumps(self._narrowed(self.root | {"type": "object"}, "", 0))))
                return value if isinstance(value, dict) and self._fits(value, self.root) else None
        except Exception:  # A schema can be unsatisfiable, malformed or beyond the generator, each in several ways.
            return None

    def _fits(self, value: Any, schema: Json) -> bool:
        # An empty registry, because the default one would fetch a remote `$ref`.
        validator = validator_for(self.root, Draft202012Validator)(self.root, registry=Registry())
        return bool(validator.evolve(schema=schema).is_valid(value))

    def _narrowed(self, schema: Json, name: str, depth: int) -> Json:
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
            return {"const": likely[self.choice % len(likely)]}
        if kind == "object":
            return self._object(schema, depth)
        if kind == "array":
            return self._array(schema, name, depth)
        kept = {key: schema[key] for key in (*_BOUNDS, "pattern", "minLength", "maxLength") if key in schema}
        plain = {"pattern": "^[a-z]+$", "minLength": 1} if kind == "string" else {}
        return {"type": kind} | plain | kept

    def _merged(self, schema: Json, keyword: str, parts: list[Json], name: str, depth: int) -> Json:
        merged = {key: value for key, value in schema.items() if key != keyword}
        for part in parts:
            properties, required = member(part, "properties") | member(merged, "properties"), _required(merged)
            merged = part | merged | ({"properties": properties} if properties else {})
            merged["required"] = list(dict.fromkeys(required + _required(part)))
        return self._narrowed(merged, name, depth + 1)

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
        names = list(dict.fromkeys([*_required(schema), *(properties if wants_all else ())]))
        narrowed = {name: self._narrowed(member(properties, name), name, depth + 1) for name in names}
        return {"type": "object", "properties": narrowed, "required": names, "additionalProperties": False}

    def _array(self, schema: Json, name: str, depth: int) -> Json:
        fixed = objects_in(schema.get("prefixItems") or schema.get("items"))
        length = min(max(schema.get("minItems", 0), int(depth <= MAX_OPTIONAL_DEPTH)), schema.get("maxItems", 100))
        items = [
            _Narrowing(self.root, self.known, self.with_optional, self.choice + index)._narrowed(item, name, depth + 1)
            for index, item in enumerate(fixed or [member(schema, "items")] * length)
        ]
        return {"type": "array", "minItems": len(items), "maxItems": len(items)} | ({"items": items} if items else {})


def _required(schema: Json) -> list[str]:
    return [str(name) for name in schema["required"]] if isinstance(schema.get("required"), list) else []


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Hypothesis would keep its tables in the working directory, which is the user's."""
    folder = tempfile.TemporaryDirectory(prefix="migrate-")
    set_hypothesis_home_dir(folder.name)
    return folder


@cache
def _drawn(schema: str) -> str:
    """The first example is the simplest."""
    _scratch()
    values = []

    @seed(SEED)
    @settings(
        max_examples=1,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(from_schema(json.loads(schema), allow_x00=False))
    def collect(value: Any) -> None:
        values.append(value)

    collect()
    return json.dumps(values[0])

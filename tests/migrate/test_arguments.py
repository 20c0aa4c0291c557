"""Generated arguments, and telling a real difference from what varies by itself."""

import random
import uuid

import pytest
from jsonschema import Draft202012Validator

from migrate.verification.arguments import filled_form, invalid_arguments, valid_arguments
from migrate.verification.noise import steadied

TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}}}
PARAMETERS = [
    {"type": "string", "pattern": "^[A-Z]{3}-\\d{4}$"},
    {"type": "string", "minLength": 40},
    {"type": "string", "format": "date"},
    {"type": "integer", "minimum": 1000, "multipleOf": 7},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.1},
    {"enum": ["a", "b"]},
    {"anyOf": [{"type": "null"}, {"type": "array", "items": {"type": "integer"}, "minItems": 2, "uniqueItems": True}]},
    {"type": "array", "prefixItems": [{"type": "string"}, {"type": "boolean"}], "minItems": 2, "maxItems": 2},
    {"type": ["null", "boolean"]},
    {"$ref": "#/$defs/Tree"},
    {"allOf": [{"$ref": "#/$defs/Tree"}], "required": ["kids"]},
    {},
]


def taking(name, parameter):
    return {"type": "object", "properties": {name: parameter}, "required": [name], "$defs": {"Tree": TREE}}


@pytest.mark.parametrize("seed", range(6))
def test_valid_arguments_fit_and_invalid_ones_do_not(seed, project):
    chosen = {f"p{index}": each for index, each in enumerate(PARAMETERS) if index % 6 == seed}
    optional = {"extra": random.Random(seed).choice(PARAMETERS)}
    schema = {"type": "object", "properties": chosen | optional, "required": list(chosen), "$defs": {"Tree": TREE}}
    valid, validator = valid_arguments(schema), Draft202012Validator(schema)
    assert [set(each) for each in valid[:2]] == [set(chosen), {*chosen, "extra"}]
    assert all(map(validator.is_valid, valid))
    invalid = list(invalid_arguments(schema, valid[0]))
    assert invalid and not any(map(validator.is_valid, invalid))
    assert list(project.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "parameter", "expected"),
    [
        ("zone", {"description": "An IANA name (e.g., 'Asia/Tokyo')"}, "Asia/Tokyo"),
        ("baseUrl", {"description": "Such as 'https://real.example.com'"}, "https://example.invalid/"),
        ("path", {"examples": ["/etc/passwd", "../up", "~/notes", "C:/x"], "default": "/"}, "README.md"),
        ("title", {}, "emma"),
    ],
)
def test_values_are_likely_and_lead_nowhere(name, parameter, expected):
    assert valid_arguments(taking(name, {"type": "string"} | parameter), ["emma"])[0] == {name: expected}


@pytest.mark.parametrize("parameter", [{"type": "integer", "minimum": 2, "maximum": 1}, {"type": 7}, {"pattern": "("}])
def test_a_schema_that_nothing_fits_gives_no_call(parameter):
    assert valid_arguments(taking("a", parameter)) == []


def test_parameters_that_exclude_each_other():
    either = [{"required": ["a"]}, {"required": ["b"]}]
    schema = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "oneOf": either}
    assert {len(each) for each in valid_arguments(schema)} == {1}


def test_an_accepted_form_says_yes():
    assert filled_form(taking("sure", {"type": "boolean", "default": False})) == {"sure": True}


def receipt(generator, word="paid", total=4):
    token, second = uuid.UUID(int=generator.getrandbits(128)), generator.random() * 60
    rows = {token.hex: {"total": total}}
    return {"text": f"Order {token} {word} at 12:00:{second:09.6f}Z", "took": second, "rows": rows}


@pytest.mark.parametrize("seed", range(20))
def test_only_what_varies_is_left_out(seed):
    generator = random.Random(seed)
    old, again = receipt(generator), receipt(generator)
    later = receipt(generator)
    later["text"] = later["text"][:-10] + again["text"][-10:]
    assert steadied(old, again, later) == old
    assert steadied(old, again, later | {"text": later["text"].replace("paid", "owed")})["text"] == old["text"].replace(
        "paid", "owed"
    )
    assert steadied(old, again, receipt(generator, total=5))["rows"] != old["rows"]
    assert steadied(old, again, later | {"took": None})["took"] is None


def test_an_order_that_varies_still_has_to_hold_the_same_items():
    assert steadied([1, 2, 3], [3, 1, 2], [2, 3, 1]) == [1, 2, 3]
    assert steadied([1, 2, 3], [3, 1, 2], [2, 3, 4]) == [2, 3, 4]

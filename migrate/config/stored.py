"""Reading the files that people give us: the config, a baseline, a call file."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from migrate.checkout.files import read_text
from migrate.failure import Failure


class Stored(BaseModel):
    """A misspelt key or a value of the wrong type is an error, never a default."""

    model_config = ConfigDict(extra="forbid", strict=True)


Model = TypeVar("Model", bound=Stored)


def validated(model: type[Model], data: Any, origin: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        match first["type"]:
            case "extra_forbidden":
                cause = f"unknown key {key!r}"
                if len(first["loc"]) == 1:
                    cause += f" (the keys are {', '.join(f.alias or name for name, f in model.model_fields.items())})"
            case "model_type":
                cause = f"{key or 'the content'} should be an object with keys"
            case _:
                cause = f"{key}: {first['msg'].removeprefix('Value error, ')}"
        raise Failure(f"{origin}: {cause}") from None


def load_json(model: type[Model], path: Path) -> Model:
    try:
        data = json.loads(read_text(path), parse_constant=_number, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise Failure(f"{path} is not valid JSON: {error}") from None
    return validated(model, data, str(path))


def _number(text: str) -> float:
    """Python reads NaN, Infinity and 1e999, which would reach a server as null."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a number that JSON can carry")
    return number

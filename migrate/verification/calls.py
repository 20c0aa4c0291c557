"""The calls file: what `verify` may ask of a server, and how it answers the server's questions."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from migrate.client.json_values import MAX_DEPTH, Json, too_deep
from migrate.config.stored import Stored

LogLevel = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
INVALID = "Invalid on purpose."
"""The note of a generated call whose arguments break the schema."""


def _valid_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _shallow(value: Json) -> Json:
    if too_deep(value):
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
    return value


Values = Annotated[dict[str, Any], AfterValidator(_shallow)]


class Answer(Stored):
    action: Literal["accept", "decline", "cancel"]
    content: Values | None = None


class Masking(Stored):
    masks: list[Annotated[str, AfterValidator(_valid_pattern)]] = Field(default_factory=list)
    mask_keys: list[str] = Field(default_factory=list)


class Call(Masking):
    enabled: bool = True
    note: str = ""
    tool: str | None = None
    prompt: str | None = None
    resource: str | None = None
    arguments: Values = Field(default_factory=dict)
    answers: list[Answer] = Field(default_factory=list)
    otherwise: Literal["accept", "decline"] = "decline"
    """For the elicitations that `answers` does not reach. An acceptance fills the form with generated values."""
    can_be_asked: bool = True
    samples: list[str] = Field(default_factory=list)
    task: bool = False
    times: int = Field(default=1, ge=1, le=100)
    log_level: LogLevel = "debug"

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if [self.tool, self.prompt, self.resource].count(None) != 2:
            raise ValueError("a call needs exactly one of tool, prompt and resource")
        if self.resource is not None and self.arguments:
            raise ValueError("a resource takes no arguments")
        if self.task and self.tool is None:
            raise ValueError("only a tool can run as a task")
        return self

    @property
    def request(self) -> tuple[str, Json]:
        if self.resource is not None:
            return "resources/read", {"uri": self.resource}
        if self.prompt is not None:
            return "prompts/get", {"name": self.prompt, "arguments": self.arguments}
        return "tools/call", {"name": self.tool, "arguments": self.arguments}

    @property
    def circumstances(self) -> str:
        """What tells this call from others to the same tool."""
        parts = [json.dumps(self.arguments, ensure_ascii=False)] * (self.resource is None)
        parts += ["accepting"] * (self.otherwise == "accept") + ["as a task"] * self.task
        return ", ".join(parts + ["as a client that cannot be asked"] * (not self.can_be_asked))

    def __str__(self) -> str:
        return next(
            f"{kind} {name}" for kind in ("tool", "prompt", "resource") if (name := getattr(self, kind)) is not None
        )


class Calls(Masking):
    version: Literal[1]
    calls: list[Call]
    roots: list[str] = Field(default_factory=list)
    subscribe: list[str] = Field(default_factory=list)

    @property
    def enabled(self) -> dict[str, Call]:
        """By a label that counts the disabled calls too, so that it leads to the right entry."""
        return {label(number, call): call for number, call in enumerate(self.calls, 1) if call.enabled}


def label(number: int, call: Call) -> str:
    return f"call {number}, {call}"

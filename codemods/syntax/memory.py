"""Remembering answers for as long as what they are about: a project lives for one pass, a module until it changes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

Ask = TypeVar("Ask", bound=Callable[..., Any])


class Remembers(Protocol):
    answers: dict[object, Any]


def remembered(ask: Ask) -> Ask:
    """For a function of a project or a module, and of hashable, positional arguments. Never change what it returns."""

    @wraps(ask)
    def recall(subject: Remembers, *arguments: object) -> Any:
        key = ask, arguments
        if key not in subject.answers:
            subject.answers[key] = ask(subject, *arguments)
        return subject.answers[key]

    return cast(Ask, recall)

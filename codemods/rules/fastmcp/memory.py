"""Remembering answers about a project for as long as it lives, which is one pass."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from codemods.project import Project

Question = TypeVar("Question", bound=Callable[..., Any])


def per_project(question: Question) -> Question:
    """For a function of a project and of hashable, positional arguments. Callers must not change what it returns."""
    answers: WeakKeyDictionary[Project, dict[tuple[object, ...], Any]] = WeakKeyDictionary()

    @wraps(question)
    def remembered(project: Project, *arguments: object) -> Any:
        known = answers.setdefault(project, {})
        if arguments not in known:
            known[arguments] = question(project, *arguments)
        return known[arguments]

    return cast(Question, remembered)

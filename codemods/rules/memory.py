"""Remembering answers about a project for as long as it lives, which is one pass."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from codemods.project import Project

Question = TypeVar("Question", bound=Callable[..., Any])


def per_project(question: Question) -> Question:
    """For a function of a project and of hashable, positional arguments. Callers must not change what it returns."""

    @wraps(question)
    def remembered(project: Project, *arguments: object) -> Any:
        return project.once((question, arguments), lambda: question(project, *arguments))

    return cast(Question, remembered)

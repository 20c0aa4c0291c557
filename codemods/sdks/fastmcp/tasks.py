"""Which tools of a `fastmcp` server can run as background tasks."""

import libcst as cst

from codemods.editing.rewrites import is_none
from codemods.model.parts import Handler
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.servers import made_by
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project


@remembered
def task_tools(project: Project) -> list[Handler]:
    return [each for each in handlers(project) if is_task(project, each)]


def is_task(project: Project, handler: Handler) -> bool:
    if handler.kind != "tool":
        return False
    if option := handler.option("task"):
        return task_mode(project, option.value) != "forbidden"
    servers = made_by(project, handler.server) if handler.server else []
    defaults = filter(None, (argument(each, "tasks") for each in servers))
    return any(task_mode(project, each.value) != "forbidden" for each in defaults)


def task_mode(project: Project, value: cst.BaseExpression) -> object:
    if project.constant(value) is False or is_none(value):
        return "forbidden"
    configs = (each for each in project.sources(value) if isinstance(each, cst.Call))
    modes = filter(None, (argument(each, "mode", 0) for each in configs))
    return next((project.constant(each.value) for each in modes), "optional")

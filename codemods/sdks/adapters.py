"""The one model of a project, filled by an adapter for each flavour."""

from codemods.model.model import Model
from codemods.sdks import lowlevel, mcpserver
from codemods.sdks.fastmcp import adapter as fastmcp
from codemods.syntax.memory import remembered
from codemods.syntax.project import Project


@remembered
def model_of(project: Project) -> Model:
    return Model(project, [fastmcp.ADAPTER, lowlevel.ADAPTER, mcpserver.ADAPTER])

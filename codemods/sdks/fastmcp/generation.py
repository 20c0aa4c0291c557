"""Which major version of `fastmcp` a project was written for."""

import re

import libcst as cst

from codemods.manifests.ranges import lowest
from codemods.model.versions import is_held_before, written_for
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.project import Project

_IMPORTS_IT = re.compile(r"(?:from|import)[ \t]+fastmcp\b")


@remembered
def importers(project: Project) -> list[Module]:
    """The modules that import the standalone package. Without one, no rule here has anything to do."""
    return [each for each in project.modules if "fastmcp" in each.text and _IMPORTS_IT.search(each.text)]


def ran_before(project: Project, node: cst.CSTNode, release: str) -> bool:
    return is_held_before(project, node, "fastmcp", release)


def came_from(project: Project, node: cst.CSTNode) -> int:
    """Like `generation`, with 2 where nothing tells: it is the version that has the most to lose."""
    return generation(project, node) or 2


def generation(project: Project, node: cst.CSTNode) -> int | None:
    """2, 3 or 4 for the project around a node. None if neither its code nor its manifests tell."""
    releases = written_for(project, node, "fastmcp")
    return min(max(lowest(releases).major, 2), 4) if releases else None


def is_native(project: Project, node: cst.CSTNode) -> bool:
    """Whether people wrote the project for 4, as far as can be told: a fix leaves a support module behind."""
    home = project.layout.project_of(tree.module_of(node).path)
    return generation(project, node) == 4 and home not in map(project.layout.project_of, project.support)

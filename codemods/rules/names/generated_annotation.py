"""An annotation names the SDK's class, while the code uses a member that only the generated subclass has.

The server runs, but a type checker objects to `server.request_context` or `mcp.http.port`. The fix names the subclass
in the project's annotations, since that is what the project now constructs.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.rule import Hit, rule
from codemods.surface.tables import NEWEST, surface
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project
from codemods.syntax.values import Instance


@rule("MCP121", "generated-annotation", "info", "safe")
def check(project: Project) -> Iterator[Hit]:
    for cls in (
        each for module in filter(None, map(project.load, project.support)) for each in module.nodes(cst.ClassDef)
    ):
        subclass = f"mcp_support.{cls.name.value}"
        bases = project.sdk_bases(cls) if cls.name.value.endswith("Server") else []
        if not bases or any(
            not project.layout.is_test(tree.module_of(each).path) for each in project.calls_to(bases[0])
        ):
            continue
        named = [each for each in project.references(bases[0]) if tree.enclosing(each, cst.Annotation)]
        if named and project.constructions(subclass):
            for use in project.attributes(*_added_by(project, cls, bases[0])):
                if any(isinstance(each, Instance) and each.cls == bases[0] for each in project.values(use.value)):
                    yield Hit(use, f"Only `{cls.name.value}` has `{use.attr.value}`", partial(_rename, named, subclass))
                    break


def _added_by(project: Project, cls: cst.ClassDef, base: str) -> list[str]:
    own = [each for each in project.lineage(cls) if isinstance(each, cst.ClassDef)]
    names = {name.value for each in own for name in tree.inside(each, cst.Name) if scopes.members(each, name.value)}
    sdk = surface(NEWEST[base.partition(".")[0]])
    return sorted(name for name in names if not name.startswith("_") and not sdk.has_member(base, name))


def _rename(references: list[cst.Name | cst.Attribute], subclass: str, editor: Editor) -> None:
    for each in references:
        editor.replace(each, editor.name(subclass, each))

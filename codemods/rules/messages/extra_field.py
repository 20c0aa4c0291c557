"""A model is given a field that the protocol does not have.

The old models kept unknown fields and sent them. The new ones silently drop them. If a client reads the field, move
it into `_meta`; if none does, delete it.
"""

from collections.abc import Iterator

from codemods.model.fields import had_field, model_calls, snake_case
from codemods.model.versions import era
from codemods.rule import Hit, rule
from codemods.surface.tables import surface
from codemods.syntax.project import Project


@rule("MCP108", "extra-field", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    new = surface("mcp2")
    for call, model in model_calls(project):
        for argument in call.args if new.locate(model) in new.classes else ():
            name = argument.keyword.value if argument.keyword else "_meta"
            if name != "_meta" and not had_field(model, name) and not new.has_member(model, snake_case(name)):
                message = f"`{model.rpartition('.')[2]}` has no field `{name}`, and no longer sends unknown ones"
                severity = "warning" if era(project, call) == "modern" and not project.support else None
                yield Hit(argument, message, remedy="Move it into `_meta`, or delete it.", severity=severity)  # type: ignore[arg-type]

"""An OAuth URL that has no path no longer gains a trailing slash.

`AuthSettings(issuer_url="https://login.example.com")` used to publish `https://login.example.com/`. Issuers and token
audiences are compared as text, so clients that stored the old spelling, and tokens that were issued for it, are
refused. The fix passes the value as an `AnyHttpUrl`, which has the slash already. It also adds
`resource_server_url=None` to settings from before `mcp` 1.10, which had no such field.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_unported
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_SETTINGS = "mcp.server.auth.settings.AuthSettings"
_FIELDS = {
    _SETTINGS: ("issuer_url", "resource_server_url"),
    "mcp.shared.auth.OAuthMetadata": ("issuer",),
    "mcp.shared.auth.ProtectedResourceMetadata": ("resource", "authorization_servers"),
}
_HAS_PATH = re.compile(r"""f?["'](\w+://[^/]*|{[^}]*})/""")


@rule("MCP119", "bare-origin", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in project.calls_to(_SETTINGS):
        if not argument(call, "resource_server_url") and not any(each.star for each in call.args):
            yield Hit(call, "`AuthSettings` needs a `resource_server_url` now", partial(_name_no_resource, call))
    for cls, fields in _FIELDS.items():
        given = (argument(call, name) for call in project.calls_to(cls) for name in fields)
        for each in (each for each in given if each and is_unported(project, each)):
            is_list = last_name(each.keyword) == "authorization_servers"
            values = [item.value for item in getattr(each.value, "elements", ())] if is_list else [each.value]
            for value in (value for value in values if not all(map(_is_settled, project.sources(value)))):
                is_text = isinstance(value, cst.BaseString) or project.constant(value) is not None
                may_be_none = last_name(each.keyword) == "resource_server_url" and not is_text
                yield Hit(value, "This URL no longer gains a trailing slash", partial(_parse, value, may_be_none))


def _name_no_resource(call: cst.Call, editor: Editor) -> None:
    editor.add_argument(call, "resource_server_url=None")


def _is_settled(value: cst.CSTNode) -> bool:
    parent = tree.parent(value)
    declared = tree.code(parent.annotation) if isinstance(parent, cst.AnnAssign) else ""
    made = tree.code(value.func) if isinstance(value, cst.Call) else ""
    return "Url" in declared + made or tree.code(value) == "None" or bool(_HAS_PATH.match(tree.code(value)))


def _parse(value: cst.CSTNode, may_be_none: bool, editor: Editor) -> None:
    url = editor.name("pydantic.AnyHttpUrl", value)
    parser = f"{editor.name('pydantic.TypeAdapter', value)}({url} | None).validate_python" if may_be_none else url
    editor.replace(value, f"{parser}({editor.text(value)})")

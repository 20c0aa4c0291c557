"""`fastmcp` no longer takes its authentication from the environment.

In 2.x `FASTMCP_SERVER_AUTH` chose an auth provider, and each provider read its own settings, such as
`FASTMCP_SERVER_AUTH_JWT_REQUIRED_SCOPES`. Both are ignored now, so the server starts **without authentication**, or
with less of it.

The variables may be set where no scan can see them. So the fix makes every server and provider from 2.x read them
again, with `auth_from_environment()` from the project's `mcp_support.py`. Delete that call if you never set them.

Other variables that are no longer read are reported where a file of the project sets them.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import to_function
from codemods.manifests.variables import variables
from codemods.model.classes import is_test
from codemods.model.servers import is_one_choice
from codemods.outcome import Line, Severity
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.servers import SETTINGS, all_servers, outermost, own_constructors
from codemods.sdks.install import can_set_up, name_server
from codemods.surface.tables import surface
from codemods.syntax import scopes
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_READER = "mcp_support.auth_from_environment"
_IGNORED: dict[str, tuple[str, Severity]] = {
    "FASTMCP_SERVER_AUTH": ("Pass `auth=` to the server, which has no authentication otherwise.", "error"),
    "FASTMCP_RESOURCE_PREFIX_FORMAT": ("Clients have to put the prefix after the scheme.", "error"),
    "FASTMCP_TOOL_ATTEMPT_PARSE_JSON_ARGS": ("Parse JSON text in a validator of the parameter.", "error"),
    "FASTMCP_DECORATOR_MODE": ("Remove it, and see MCP509.", "warning"),
    "FASTMCP_SHOW_CLI_BANNER": ("Set `FASTMCP_SHOW_SERVER_BANNER`.", "warning"),
    **{
        f"FASTMCP_SERVER_{each}": (f"Rename it to `FASTMCP_{each}`.", "error")
        for each in map(str.upper, (*SETTINGS, "mask_error_details"))
    },
}
_SET_IN_PYTHON = re.compile(
    r"""^[^#]*?(?:(?:setdefault|putenv)\(["'](FASTMCP_\w+)|["'](FASTMCP_\w+)["'](?:\] *=[^=]|:))"""
)
_READ = re.compile(r"""(?:get\w*\(|environ\[)["'](FASTMCP_\w+)["'](?!\] *=[^=])""")


@rule("MCP516", "environment", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    readers = [*project.calls_to(_READER)]
    servers = [each for each in outermost(project, all_servers(project)) if _took_auth(project, each, readers)]
    for server in servers:
        message = "`FASTMCP_SERVER_AUTH` is ignored now, so a server that relies on it starts without authentication"
        yield Hit(server.func, message, partial(_read_auth, server))
    old, new = surface("fastmcp2"), surface("fastmcp4")
    for name in (each for each in new.classes if ".auth.providers." in each and f"{each}Settings" in old.classes):
        for call in project.constructions(name):
            if not is_test(project, call) and not own_constructors(project, call):
                yield from _provider(project, call, name)
    yield from _variables(project, honours_auth=bool(servers or readers))


def _took_auth(project: Project, server: cst.Call, readers: list[cst.Call]) -> bool:
    if is_test(project, server) or argument(server, "auth") or came_from(project, server) != 2:
        return False
    return not any(scopes.scope_of(each) is scopes.scope_of(server) for each in readers)


def _read_auth(server: cst.Call, editor: Editor) -> None:
    call = f"{editor.name(_READER, server)}()"
    if is_one_choice(server) or not can_set_up(server):
        editor.add_argument(server, f"auth={call}")
        return
    auth = f"{name_server(editor, server)}.auth"
    may_have_one = own_constructors(editor.project, server) or any(each.star for each in server.args)
    editor.insert_after(server, f"{auth} = {auth} or {call}" if may_have_one else f"{auth} = {call}")


def _provider(project: Project, call: cst.Call, cls: str) -> Iterator[Hit]:
    signature = surface("fastmcp4").method(cls, "__init__")
    is_proxy = signature is not None and {"client_id", "base_url", "redirect_path"} <= set(signature.parameters)
    is_short = not call.args or (is_proxy and not (argument(call, "client_id") and argument(call, "base_url")))
    if came_from(project, call) == 2 or (is_short and not any(each.star for each in call.args)):
        message = f"`{cls.rpartition('.')[2]}` no longer reads its settings from the environment"
        yield Hit(call, message, partial(to_function, call, _READER, call.func))


def _variables(project: Project, *, honours_auth: bool) -> Iterator[Hit]:
    texts = {path: project.files[path].decode(errors="replace") for path in project.paths_mentioning("FASTMCP_")}
    found = [(each.name.upper(), each.where) for each in variables(project.files, "FASTMCP_")]
    for path, text in texts.items():
        matches = ((number, _SET_IN_PYTHON.match(line)) for number, line in enumerate(text.split("\n"), 1))
        found += [(each[1] or each[2], Line(path, number, each[0])) for number, each in matches if each]
    read = {name for text in texts.values() for name in _READ.findall(text)}
    read |= {"FASTMCP_SERVER_AUTH"} if honours_auth else set()
    for name, where in found:
        if name in _IGNORED and name not in read:
            remedy, severity = _IGNORED[name]
            yield Hit(
                where,
                f"`{name}` is ignored now",
                None,
                remedy,
                "warning" if project.layout.is_test(where.path) else severity,
            )

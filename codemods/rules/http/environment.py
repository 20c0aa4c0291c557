"""`fastmcp` no longer takes its authentication, or its tag filters, from the environment.

`FASTMCP_SERVER_AUTH` chose an auth provider in 2.x. It is now ignored, so the server starts **without authentication**.
`FASTMCP_INCLUDE_TAGS` and `FASTMCP_EXCLUDE_TAGS` are ignored too, and hidden tools appear. A provider such as
`GitHubProvider()` no longer reads `FASTMCP_SERVER_AUTH_GITHUB_*`, and raises `TypeError`.

Read the variables yourself, and pass `auth=Provider(...)` to the server. Only Python files and manifests, such as a
Dockerfile, are searched, so look through your deployment's settings as well.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.outcome import Line
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import importers
from codemods.surface.tables import surface
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_FILTER = "Call `enable(tags=..., only=True)` or `disable(tags=...)` on the server."
_IGNORED = {
    "FASTMCP_SERVER_AUTH": ("the server starts without authentication", "Pass `auth=` to the server."),
    "FASTMCP_INCLUDE_TAGS": ("every component is visible", _FILTER),
    "FASTMCP_EXCLUDE_TAGS": ("every component is visible", _FILTER),
    "FASTMCP_DECORATOR_MODE": ("decorators return the function", "Remove it, and see MCP509."),
    "FASTMCP_SHOW_CLI_BANNER": ("the banner is shown", "Set `FASTMCP_SHOW_SERVER_BANNER`."),
}
_HARMLESS = ("FASTMCP_SHOW_CLI_BANNER", "FASTMCP_DECORATOR_MODE")
_NAME = rf"({'|'.join(_IGNORED)})\b"
_SET_IN_PYTHON = re.compile(rf"""^[^#]*?(?:(?:setdefault|putenv)\(["']{_NAME}|["']{_NAME}["'](?:\] *=[^=]|:))""")
_SET_ELSEWHERE = re.compile(rf"^[^#]*?{_NAME}")
_READ = re.compile(rf"""(?:get\w*\(|environ\[)["']{_NAME}["'](?!\] *=[^=])""")


@rule("MCP516", "environment", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    texts = {path: data.decode(errors="replace") for path, data in project.files.items() if b"FASTMCP_" in data}
    read = {name for text in texts.values() for name in _READ.findall(text)}
    for path, text in texts.items():
        pattern = _SET_IN_PYTHON if path.suffix == ".py" else _SET_ELSEWHERE
        for number, line in enumerate(text.split("\n"), 1):
            if (match := pattern.match(line)) and (name := match[match.lastindex or 0]) not in read:
                effect, remedy = _IGNORED[name]
                is_mild = name in _HARMLESS or project.layout.is_test(path)
                where = Line(path, number, line.rstrip("\r"))
                yield Hit(where, f"`{name}` is ignored now, so {effect}", None, remedy, "warning" if is_mild else None)
    yield from _providers(project)


def _providers(project: Project) -> Iterator[Hit]:
    old, new = surface("fastmcp2"), surface("fastmcp4")
    for name in (each for each in new.classes if ".auth.providers." in each and f"{each}Settings" in old.classes):
        for call in project.calls_to(name):
            if _lacks_credentials(call, name):
                message = f"`{name.rpartition('.')[2]}` no longer reads its settings from the environment"
                yield Hit(call, message, remedy="Read the `FASTMCP_SERVER_AUTH_*` variables, and pass their values.")


def _lacks_credentials(call: cst.Call, cls: str) -> bool:
    if any(each.star for each in call.args):
        return False
    signature = surface("fastmcp4").method(cls, "__init__")
    is_proxy = signature is not None and {"client_id", "base_url", "redirect_path"} <= set(signature.parameters)
    return not call.args or (is_proxy and not (argument(call, "client_id") and argument(call, "base_url")))

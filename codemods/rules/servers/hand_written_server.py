"""A server speaks JSON-RPC by hand, and lacks what 2026-07-28 requires.

There is no SDK to upgrade, so `fix` leaves it alone. A Modern client sends no `initialize`, and cannot use it. The
finding lists what is missing, going by the names that the project's source mentions. It is a warning where the project
also has a server that is built on an SDK, or where the server already answers `server/discover`.

Put `migrate shim` in front of it, which needs no change to the code; the finding gives the command. To port it, use an
SDK or add the listed parts, and check the result with `migrate probe`.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import libcst as cst

from codemods.manifests.formats import read_manifest
from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, STANDALONE
from codemods.model.usage import in_product, is_compared, named_values, product_paths, strings
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.module import Module
from codemods.syntax.project import Project
from codemods.syntax.sources import IMPORTS_SDK

_SERVES = ("tools/list", "tools/call", "resources/list", "prompts/list")
_QUESTIONS = ("elicitation/create", "sampling/createMessage", "roots/list")
_REQUIRED: list[tuple[str, str, tuple[str, ...]]] = [
    # What it is, the word that shows it to be there, and the words that call for it.
    ("server/discover", "server/discover", ()),
    ("versions in `_meta`", "io.modelcontextprotocol/", ()),
    ("`resultType`", "resultType", ()),
    ("`ttlMs` and `cacheScope`", "cacheScope", ()),
    ("error -32022", "32022", ()),
    ("`input_required`", "input_required", _QUESTIONS),
    ("subscriptions/listen", "subscriptions/listen", ("resources/subscribe", "/list_changed")),
    ("per-request `logLevel`", "/logLevel", ("logging/setLevel",)),
    ("the tasks extension", "tasks/update", ("tasks/result",)),
]
_COMMENT_LINE = re.compile(rb"(?m)^[ \t]*#.*")
_WEB = re.compile(r"(?m)^\s*(from|import) (starlette|fastapi|flask|aiohttp|django|quart|sanic|tornado|http\.server)\b")


@rule("MCP618", "hand-written-server", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    layout = project.layout
    candidates = product_paths(project, "serverInfo")
    for path in (each for each in candidates if b"protocolVersion" in project.files[each]):
        home = layout.project_of(path)
        own = b"\n".join(data for each, data in project.files.items() if _is_own_code(project, each, path))
        own = _COMMENT_LINE.sub(b"", own)  # The TODO that a fix leaves names everything that is missing.
        if not any(method.encode() in own for method in _SERVES) or not (module := project.load(path)):
            continue
        lacking = [
            what
            for what, sign, causes in _REQUIRED
            if sign.encode() not in own and (not causes or any(cause.encode() in own for cause in causes))
        ]
        if not lacking or not (where := _handshake(project, module)):
            continue
        servers = in_product(project, project.constructions(*HIGH_LEVEL, LOW_LEVEL, STANDALONE))
        has_sdk_server = any(layout.project_of(tree.module_of(each).path) == home for each in servers)
        yield Hit(
            where,
            f"This hand-written MCP server lacks {', '.join(lacking)}",
            remedy=f"Serve it as it is with `{_shim_command(project, module)}`.",
            severity="warning" if has_sdk_server or "server/discover" not in lacking else "error",
        )


def _is_own_code(project: Project, path: Path, server: Path) -> bool:
    layout = project.layout
    if path.suffix != ".py" or path in project.support or layout.project_of(path) != layout.project_of(server):
        return False
    return path == server or not (layout.is_test(path) or IMPORTS_SDK.search(project.files[path]))


def _handshake(project: Project, module: Module) -> cst.CSTNode | None:
    """Where a module picks out `initialize`, if it builds the answer to one. A client only reads that answer."""
    versions = [tree.parent(each) for each in named_values(module, "protocolVersion")]
    answers = [
        each
        for each in named_values(module, "serverInfo")
        if (holder := tree.parent(each)) in versions
        if not (isinstance(holder, cst.Call) and any(name.startswith("mcp") for name in project.qualified(holder.func)))
    ]
    dispatches = [each for each in strings(module, "initialize") if is_compared(each)]
    return [*dispatches, answers[0].value][0] if answers else None


def _shim_command(project: Project, module: Module) -> str:
    if _WEB.search(module.text):
        return "migrate shim --port 8001 --single-client --url URL"
    layout = project.layout
    home, package = layout.project_of(module.path), layout.module_name(module.path).partition(".")[0]
    scripts = {}
    with suppress(ValueError):
        data = project.files.get(home / "pyproject.toml")
        manifest = read_manifest(home / "pyproject.toml", data) if data else None
        scripts = manifest.scripts if manifest else {}
    command = [name for name, target in scripts.items() if target.partition(".")[0] == package][:1]
    if not command:
        is_script = layout.import_root(module.path) == module.path.parent
        command = ["python", module.path.name] if is_script else ["python", "-m", layout.module_name(module.path)]
    return f"migrate shim -- {shlex.join(command)}"

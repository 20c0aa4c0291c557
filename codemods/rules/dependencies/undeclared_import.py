"""The code imports a package that is not declared, and that the new SDK does not install.

`mcp` 1.x installed `httpx`, `httpx-sse`, `pydantic-settings` and `python-dotenv`, and `websockets` with its `ws` extra.
Old releases of `fastmcp` also installed `authlib`, `typer`, `redis`, `requests`, `keyring` and others. After the
upgrade, importing one of them fails in a fresh environment. Where the import is guarded by `try`, the feature goes
missing in silence. Another library's adapter, such as `gql.transport.httpx`, counts as an import of that package.

The fix declares the package beside the SDK, or beside pytest if only tests import it. It also declares `jsonschema`
when the support module imports it, and the `tasks` extra of `fastmcp` when the code imports `fastmcp_tasks`.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from packaging.requirements import Requirement

from codemods.manifests.commands import holds_commands
from codemods.manifests.edits import add_beside, set_extras
from codemods.manifests.formats import Manifest, included_by, is_manifest
from codemods.manifests.manifest import Declaration, Span
from codemods.manifests.releases import DROPPED, FASTMCP, MCP, Dropped
from codemods.model.settings import Setting, neighbours, settings
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_FOR_SUPPORT = Dropped(f"jsonschema{MCP.needs['jsonschema']}")
_ADAPTED = ("httpx", "redis")
"""No library has a module with one of these names but to use that package."""
_TASKS = Dropped("fastmcp-tasks", "fastmcp", ("fastmcp[tasks]",))


@rule("MCP006", "undeclared-import", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for setting in settings(project):
        pins = sorted((pin for pin in setting.pins if pin.role != "constraint"), key=lambda pin: pin.role != "runtime")
        if not pins or not setting.manifest or (holds_commands(setting.path) and pins[0].role != "runtime"):
            continue
        # A requirements file may hold only a part of the list, and include the rest or be included.
        is_partial = included_by(setting.path, project.files[setting.path]) or not is_manifest(setting.path)
        related = neighbours(setting) if is_partial else [setting]
        declared = [found for each in related if each.manifest for found in each.manifest.declarations]
        anywhere = [found for each in neighbours(setting) if each.manifest for found in each.manifest.declarations]
        with_sdk = _names([each for each in declared if each.role == "runtime" or each.section == pins[0].section])
        for name, dropped in [*DROPPED.items(), ("fastmcp_tasks", _TASKS), ("jsonschema", _FOR_SUPPORT)]:
            requirement = Requirement(dropped.requirement)
            providers = {requirement.name, *dropped.still_with}
            if providers & with_sdk or dropped.came_with not in {"mcp", *_names(pins)}:
                continue
            paths = setting.support if dropped is _FOR_SUPPORT else [*setting.sources, *setting.support]
            if importer := _importer(setting, name, paths, is_optional=bool(providers & _names(anywhere))):
                yield _hit(setting, pins, name, requirement, importer)


def _names(declarations: list[Declaration]) -> set[str]:
    extras = {f"{each.name}[{extra}]" for each in declarations for extra in each.extras}
    return {each.name for each in declarations} | extras


def _importer(setting: Setting, name: str, paths: list[Path], is_optional: bool) -> Path | None:
    """The file that needs a package, preferring the product to its tests."""
    project, word = setting.project, name.encode()
    adapters = rb"|[\w.]+\." if name in _ADAPTED else b""
    statement = re.compile(rb"(?:from|import)[ \t]+(?:[\w., \t]+,[ \t]*%b)?%b" % (adapters, word))
    was_installed = setting.is_moving or bool(setting.support)
    candidates = [path for path in paths if word in project.files[path] and statement.search(project.files[path])]
    for path in sorted(candidates, key=project.layout.is_test):
        imports = _imports(project.files[path]).items()
        certainties = [is_certain for module, is_certain in imports if _needs(project, path, module, name)]
        if not certainties or (is_optional and project.layout.is_test(path)):
            continue
        if any(certainties) or (
            was_installed and not (is_optional and name in DROPPED and DROPPED[name].came_with == "fastmcp")
        ):
            return path
    return None


def _needs(project: Project, importer: Path, module: str, package: str) -> bool:
    top, *inner = module.split(".")
    is_adapter = package in _ADAPTED and not {package, f"{package}_client"}.isdisjoint(inner)
    return (top == package or is_adapter) and not project.layout.find(importer, top)


@lru_cache(maxsize=64)
def _imports(source: bytes) -> dict[str, bool]:
    """The modules that a file imports, and whether it always does. libcst would take ten times as long."""
    found: dict[str, bool] = {}
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError):
        tree = ast.parse(source)
        pending: list[ast.AST] = [*tree.body]
        for node in pending:
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                for name in names:
                    found.setdefault(name, node in tree.body)
            pending += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return found


def _hit(setting: Setting, pins: list[Declaration], name: str, requirement: Requirement, importer: Path) -> Hit:
    assert setting.manifest
    in_tests = setting.project.layout.is_test(importer)
    anchor = [*(setting.manifest.declaring("pytest") if in_tests else ()), *pins][0]
    edit = partial(add_beside, requirement=requirement)
    if name == "fastmcp_tasks":
        anchor = next(pin for pin in pins if pin.name == "fastmcp")
        edit = partial(_add_tasks)
    why = "is not declared" if name in ("jsonschema", "fastmcp_tasks") else "only the old SDK installs"
    message = f"{setting.shown(importer)} imports `{name}`, which {why}"
    was_supplied = setting.is_moving and "modern" not in (setting.era(MCP), setting.era(FASTMCP))
    is_error = name == "fastmcp_tasks" or (was_supplied and not in_tests and name != "jsonschema")
    fix = setting.change_declaration(anchor, edit) if edit(setting.manifest, anchor) else None
    remedy = "" if fix else f"Add `{requirement}` to the dependencies."
    return Hit(setting.line(anchor.span), message, fix, remedy, "error" if is_error else "warning")


def _add_tasks(manifest: Manifest, pin: Declaration) -> dict[Span, str]:
    if pin.syntax in ("line", "string"):
        end = pin.span.start + len(pin.name)
        return set_extras(pin, pin.extras | {"tasks"}) if pin.extras else {Span(end, end): "[tasks]"}
    return add_beside(manifest, pin, Requirement(f"fastmcp-tasks{FASTMCP.target}"))

"""Finding the command that starts a project's server, by reading its files."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from migrate.checkout.declared import ASIDE, LEGACY_SDKS, Declared
from migrate.client.json_values import Json, objects_in
from migrate.failure import Failure
from migrate.sandbox.launch import Launch
from migrate.sandbox.sources import Sources
from shims.protocol.jsonrpc import member

REMEDY = "Name it with --command, or with `command` under [tool.mcp-modernize]"

_SDK_IMPORT = re.compile(r"(?m)^\s*(?:from|import)\s+(mcp|fastmcp)\b")
_TOP_SERVER = re.compile(r"(?m)^(\w+)(?:\s*:[^=\n]+)?\s*=\s*[\w.]*(?:FastMCP|MCPServer|PortedServer)\(")
_RUNS = re.compile(r"""(?m)^if\s.*(?:__name__.*["']__main__["']|["']__main__["'].*__name__)|^\w+\.run\(""")
_ENTRY_POINT = re.compile(r"([\w.-]+)\s*=\s*([\w.]+:[\w.]+)")
_ROUTE = re.compile(r"""(?i)path"?\]?\s*[=:]\s*["'](/[\w/.-]*)["']|["'](/[\w/.-]*(?:mcp|sse)[\w/.-]*)["']""")


@dataclass(frozen=True)
class _Candidate:
    words: tuple[str, ...]
    file: Path | None
    script: str = ""
    target: str = ""


def find_launch(project: Path, given: Sequence[str] | None) -> Launch:
    sources = Sources(project)
    texts = sources.text.values()
    routes = [first or second for text in texts if "mcp" in text.lower() for first, second in _ROUTE.findall(text)]
    imported = {sdk for text in texts for sdk in _SDK_IMPORT.findall(text)}
    package = _registered_package(project)
    variables = [each for each in objects_in(package.get("environmentVariables")) if isinstance(each.get("name"), str)]
    launch = Launch(
        given or (),
        variables={each["name"]: value for each in variables if (value := _value(each))},
        required=[each["name"] for each in variables if each.get("isRequired") and not _value(each)],
        routes=[*filter(None, [urlsplit(str(member(package, "transport").get("url", ""))).path]), *routes],
        sdks=[sdk for sdk in LEGACY_SDKS if sdk in imported],
        is_guess=not given,
    )
    if given:
        return launch
    chosen = _choose(sources, Declared.inside(project), package)
    if not chosen.script:
        return replace(launch, words=chosen.words, entry=chosen.words if chosen.target else (), name=chosen.target)
    call = (
        f"import pkgutil, sys; sys.exit(pkgutil.resolve_name({chosen.target.partition('[')[0].replace(' ', '')!r})())"
    )
    return replace(launch, words=[*chosen.words, *_arguments(package)], entry=["python", "-c", call])


def _choose(sources: Sources, declared: Declared, package: Json) -> _Candidate:
    scripts = list(_scripts(sources, declared))
    registered = [str(package.get("identifier")), *map(_value, objects_in(package.get("runtimeArguments")))]
    if named := [each for name in reversed(registered) for each in scripts if each.script == name]:
        return named[0]
    serving = [each for each in scripts if sources.servers_behind(each.file)]
    programs = [each for each in _programs(sources) if sources.servers_behind(each.file)] if not serving else []
    candidates = serving or _central(programs, sources) or scripts or _central(list(_objects(sources)), sources)
    if not candidates:
        raise Failure(f"found no script or `__main__` guard that starts a server. {REMEDY}.")
    reached = {each: sources.servers_behind(each.file) for each in candidates}
    everything = frozenset().union(*reached.values())
    # One program that takes in all the servers, as by mounting them, is the project's. Of several scripts, each is.
    whole = [each for each in candidates if reached[each] == everything]
    if len(candidates) > 1 and (not whole or not everything or (serving and len(whole) < len(candidates))):
        listing = [shlex.join(each.words) for each in candidates]
        raise Failure(f"the project has several commands that may start its server. {REMEDY}.", details=listing)

    def rank(each: _Candidate) -> tuple[bool, ...]:
        name = each.script or (each.file.stem if each.file else "")
        hints = ("stdio", "__main__", "serve", "main", "mcp")
        return (
            canonicalize_name(name) != declared.name,
            *(hint not in name for hint in hints),
            each.file not in everything,
        )

    return min(whole, key=lambda each: (rank(each), len(each.script)))


def _central(candidates: list[_Candidate], sources: Sources) -> list[_Candidate]:
    return [
        each for each in candidates if each.file and ASIDE.isdisjoint(sources.name(each.file).split("/"))
    ] or candidates


def _scripts(sources: Sources, declared: Declared) -> Iterator[_Candidate]:
    targets = member(declared.pyproject, "tool", "poetry", "scripts") | member(declared.pyproject, "project", "scripts")
    for name in ("setup.py", "setup.cfg"):
        if manifest := declared.manifests.get(name):
            targets |= dict(_ENTRY_POINT.findall(manifest.text.partition("console_scripts")[2]))
    for name, target in targets.items():
        if isinstance(target, str):
            yield _Candidate((name,), sources.find(target.partition(":")[0].strip()), name, target)


def _programs(sources: Sources) -> Iterator[_Candidate]:
    for path, text in sources.text.items():
        if path.name == "__main__.py" or _RUNS.search(text):
            module = sources.layout.module_name(path).removesuffix(".__main__")
            root = sources.layout.import_root(path)
            in_package = root != path.parent and root in (sources.project, sources.project / "src")
            needs_package = path.name == "__main__.py" or re.search(
                rf"(?m)^\s*from (\.|{module.partition('.')[0]}\b)", text
            )
            yield _Candidate(
                ("python", "-m", module) if in_package and needs_package else ("python", sources.name(path)), path
            )


def _objects(sources: Sources) -> Iterator[_Candidate]:
    """Servers that are meant for `fastmcp run` or `mcp run`, and so have no guard."""
    for path in sorted(sources.servers):
        if names := _TOP_SERVER.findall(sources.text[path]):
            module = sources.layout.module_name(path)
            folder = sources.layout.import_root(path).relative_to(sources.project).as_posix()
            load = f"sys.path.insert(0, {folder!r}); importlib.import_module({module!r})"
            yield _Candidate(
                ("python", "-c", f"import importlib, sys; {load}.{names[-1]}.run()"),
                path,
                target=f"{module}:{names[-1]}",
            )


def _registered_package(project: Path) -> Json:
    """The project's entry for the MCP registry. It is only a hint, so one that cannot be read is none."""
    with suppress(OSError, ValueError, RecursionError):
        packages = objects_in(member(json.loads((project / "server.json").read_bytes())).get("packages"))
        return next((each for each in packages if "pypi" in map(each.get, ("registryType", "registry_type"))), {})
    return {}


def _arguments(package: Json) -> Iterator[str]:
    for argument in objects_in(package.get("packageArguments")):
        value = _value(argument)
        if argument.get("type") == "named" and value and isinstance(argument.get("name"), str):
            is_flag = argument.get("format") == "boolean"
            yield from [argument["name"]] * (value == "true") if is_flag else (argument["name"], value)
        elif value:
            yield value


def _value(setting: Json) -> str:
    value = setting.get("value", setting.get("default"))
    return value if isinstance(value, str) and "{" not in value else ""

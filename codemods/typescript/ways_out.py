"""The commands that get a package to 2026-07-28: the SDK's codemod, or the shim."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from codemods.typescript.model import Model
from codemods.typescript.packages import OLD_SDK
from codemods.typescript.syntax import CLASSES, call_of

_PORT = re.compile(rb"(?:\bport|PORT|\.listen\()[^\n;]{0,30}?\b(\d{4,5})\b")


def ways_out(failing: Sequence[tuple[Model, Collection[str]]]) -> Iterator[tuple[str, str]]:
    """Commands with their purposes, given each package that has errors with the codes of its findings."""
    unported = [(model, codes) for model, codes in failing if not model.serves_modern]
    if old := [model.package.folder for model, _ in unported if OLD_SDK in model.package.dependencies]:
        folder = shlex.quote(_shown(Path(os.path.commonpath(old))))
        command = f"npx @modelcontextprotocol/codemod@latest v1-to-v2 {folder}"
        yield command, "ports the SDK's API; then make the edits listed above, as `migrate fix` changes no TypeScript"
    elif failing:
        yield "migrate scan", "again after the edits listed above, as `migrate fix` changes no TypeScript"
    for model, codes in unported:
        yield from _shim_commands(model, codes)


def _shim_commands(model: Model, codes: Collection[str]) -> Iterator[tuple[str, str]]:
    is_on_http = bool(model.http_transports or model.sse_transports)
    if (model.stdio_transports or not is_on_http) and (start := _start(model)):
        yield (
            f"migrate shim -- {start}",
            "or serve both eras from the code as it is; for HTTP, add --port 8000 --handles",
        )
    if is_on_http:
        has_sessions = model.sse_transports or {"MCP601", "MCP602"}.intersection(codes)
        port, path = _port(model), "/mcp" if model.http_transports else "/sse"
        routes = (each.word for each in model.spelled(path, f"/api{path}") if each.parent.kind == "arguments")
        words = ["--port", "8001" if port == "8000" else "8000", "--handles" if has_sessions else "--stateless"]
        url = f"http://127.0.0.1:{port}{next(routes, path)}"
        yield (
            f"migrate shim {' '.join(words)} --url {url}",
            "or serve both eras on HTTP, in front of the running server",
        )


def _start(model: Model) -> str | None:
    package = model.package
    script = re.fullmatch(r"node +([\w./-]+)", package.section("scripts").get("start", ""))
    programs = [package.manifest.get("bin"), *package.section("bin").values(), script and script[1]]
    files = [package.folder / each for each in programs if isinstance(each, str)]
    files += [each.source.path for each in model.stdio_transports if model.is_alone or not each.enclosing(*CLASSES)]
    if not files:
        return None
    return shlex.join([*(["npx", "tsx"] if files[0].suffix.endswith("ts") else ["node"]), _shown(files[0])])


def _port(model: Model) -> str:
    listening = (each.source for each in model.spelled("listen") if call_of(each))
    found = (_PORT.search(source.data) for source in (*listening, *model.sources))
    return next((port[1].decode() for port in found if port), "PORT")


def _shown(path: Path) -> str:
    shown = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
    return f"./{shown}" if shown.startswith("-") else shown

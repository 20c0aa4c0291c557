"""Whether a package can speak 2026-07-28 at all."""

from collections.abc import Iterator

from codemods.outcome import Line
from codemods.typescript.model import Hit, Model
from codemods.typescript.packages import FRAMEWORKS, NEW_SDK, OLD_SDK
from codemods.typescript.syntax import Node, callee_name

_PROBE = "Move to a release that is built on 2.x, and check the result with `migrate probe`."


def check(model: Model) -> Iterator[Hit]:
    package = model.package
    old = [name for name, wanted in package.dependencies.items() if OLD_SDK in (name, wanted[4:].rpartition("@")[0])]
    imports = _imports(model, OLD_SDK)
    is_server, is_client = (any(f"sdk/{side}" in each.text for each in imports) for side in ("server", "client"))
    severity = model.unless_ported("error" if is_server or (model.is_alone and not is_client) else "warning")
    places: list[Node | Line] = [
        package.line_of(name) for name in old if imports or name in package.section("dependencies")
    ]
    for place in places or imports[:is_server]:
        yield Hit("MCP001", severity, place, f"No release of {OLD_SDK} speaks 2026-07-28")
    if NEW_SDK in package.dependencies:
        versions = package.locked(NEW_SDK) or [package.dependencies[NEW_SDK]]
        if all(each.startswith("2.0.0-") for each in versions):
            message = f"{NEW_SDK} is held at {versions[-1]}, from before 2026-07-28 was final"
            yield Hit("MCP001", "error", package.line_of(NEW_SDK), message, f"Run `npm install {NEW_SDK}@latest`.")
    if model.serves_modern:
        return
    for transport in (*model.stdio_transports, *model.http_transports) if not is_server else ():
        message = "A server that is connected to a transport by hand speaks only the Legacy revisions"
        remedy = "Pass a function that builds the server to `serveStdio` or `createMcpHandler`."
        yield Hit("MCP001", "error", callee_name(transport), message, remedy)
    for name in (each for each in FRAMEWORKS if each in package.dependencies and not old):
        if package.locked(OLD_SDK) and not package.locked(NEW_SDK):
            yield Hit(
                "MCP001", "error", package.line_of(name), f"{name} is locked to an SDK from before 2026-07-28", _PROBE
            )
        else:
            yield Hit("MCP001", "warning", package.line_of(name), f"{name} decides which revisions are spoken", _PROBE)


def hand_written(model: Model) -> Iterator[Hit]:
    """For a package with no SDK."""
    for source in model.sources:
        if (
            all(word in source.data for word in (b"tools/call", b"serverInfo"))
            and b"server/discover" not in source.data
        ):
            tests = (
                each
                for each in source.spelled("initialize")
                if each.parent.kind in ("switch_case", "binary_expression")
            )
            if test := next(tests, None):
                yield Hit("MCP618", "error", test, "This server speaks JSON-RPC by hand, and has no `server/discover`")


def _imports(model: Model, package: str) -> list[Node]:
    found = []
    for source in model.sources:
        at = source.data.find(package.encode())
        while at >= 0:
            text = source.node_at(at).parent
            if text.parent["source"] == text or text.parent.parent.text_of("function") in ("require", "import"):
                found.append(text)
            at = source.data.find(package.encode(), at + 1)
    return found

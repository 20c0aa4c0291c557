"""A client falls back to `initialize` when a Modern server refuses its version.

Error -32022 comes only from a Modern server, and lists the versions that it supports. The specification says to pick
one of those, and not to fall back. Any other error, or silence, marks a Legacy server.

Handle -32022 first, by retrying with a version from `error.data.supported`. `mcp.Client` does all of this.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import body_around, calls_named, product_mentioning
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.project import Project

_REFUSED = re.compile(r"32022|UNSUPPORTED_PROTOCOL_VERSION|UnsupportedProtocolVersion")
_PROBES = re.compile(r"\.(send_)?discover\(|server/discover")
_SHAKES_HANDS = re.compile(r"""\binitialize\(|["']initialize["']""")


@rule("MCP616", "client-fallback", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    for module in product_mentioning(project, "server/discover", "32022", "UNSUPPORTED_PROTOCOL_VERSION"):
        for branch in module.nodes(cst.If):
            test = tree.code(branch.test)
            is_refusal = _REFUSED.search(test) and not re.search(r"!=|\bnot\b", test)
            if is_refusal and _falls_back(branch.body):
                yield _hit(
                    branch.test, "This falls back to `initialize` on -32022, which comes only from a Modern server"
                )
    for module in [each for each in project.modules if ".discover(" in each.text or "server/discover" in each.text]:
        for attempt in module.nodes(cst.Try) if not project.layout.is_test(module.path) else ():
            if not _PROBES.search(tree.code(attempt.body)) or _REFUSED.search(body_around(attempt)):
                continue
            for handler in attempt.handlers:
                is_timeout = handler.type and re.fullmatch(r"[\w.]*Timeout\w*", tree.code(handler.type))
                for call in [] if is_timeout else calls_named(handler, "initialize"):
                    yield _hit(
                        call, "This falls back to `initialize` on any error, even on -32022 from a Modern server"
                    )


def _falls_back(body: cst.CSTNode) -> bool:
    text = tree.code(body)
    return bool(_SHAKES_HANDS.search(text)) and "supported" not in text


def _hit(where: cst.CSTNode, message: str) -> Hit:
    return Hit(where, message, remedy="On -32022, retry with a version from `error.data.supported`.")

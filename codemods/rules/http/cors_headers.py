"""A CORS allow-list lacks the headers that 2026-07-28 requires.

Each HTTP request now carries `Mcp-Method`, `Mcp-Name` and `MCP-Protocol-Version`. A browser refuses to send it if the
preflight does not allow them. The fix adds those that are missing. A tool that marks a parameter with `x-mcp-header`
needs its `Mcp-Param-*` header in the list too.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_test, is_unported
from codemods.model.wire import REQUIRED_HEADERS
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project

_SERVES_HTTP = ("streamable_http", "StreamableHTTP", "http_app", "streamable-http")


@rule("MCP451", "cors-headers", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for module in project.mentioning("allow_headers", "Allow-Headers") if project.modules else ():
        for allowed in _allow_lists(
            project, module.names("allow_headers"), module.holding(cst.SimpleString, "allow-headers")
        ):
            listed = _listed(project, allowed)
            is_ours = any(each.startswith("mcp-") for each in listed) or any(
                map(module.text.__contains__, _SERVES_HTTP)
            )
            missing = [each for each in REQUIRED_HEADERS if each.lower() not in listed]
            if listed and missing and is_ours and "*" not in listed and not is_test(project, allowed):
                message = f"Browsers will refuse to send {', '.join(missing)}"
                severity = None if is_unported(project, allowed) else "warning"
                yield Hit(allowed, message, partial(_allow, allowed, missing), severity=severity)  # type: ignore[arg-type]


def _allow_lists(project: Project, keywords: list[cst.Name], texts: list[cst.SimpleString]) -> Iterator[cst.CSTNode]:
    given: list[cst.CSTNode] = [each.value for each in map(tree.parent, keywords) if isinstance(each, cst.Arg)]
    for text in (each for each in texts if "access-control-allow-headers" in each.value.lower()):
        parent, item = tree.parent(text), tree.enclosing(text, cst.Subscript)
        if isinstance(parent, cst.DictElement) and parent.key is text:
            given.append(parent.value)
        elif item and (value := scopes.assigned(item)):
            given.append(value)
    yield from dict.fromkeys(source for each in given for source in project.sources(each))


def _listed(project: Project, allowed: cst.CSTNode) -> list[str]:
    """Empty unless every header is known."""
    if isinstance(allowed, cst.SimpleString):
        return [each.strip().lower() for each in (string_value(allowed) or "").split(",") if each.strip()]
    items = [each.value for each in allowed.elements] if isinstance(allowed, cst.List | cst.Tuple | cst.Set) else []
    names = [project.constant(each) or last_name(each).removesuffix("_HEADER").replace("_", "-") for each in items]
    is_known = all(project.constant(each) or last_name(each).endswith("_HEADER") for each in items)
    return [str(each).lower() for each in names] if is_known else []


def _allow(allowed: cst.CSTNode, missing: list[str], editor: Editor) -> None:
    if isinstance(allowed, cst.SimpleString):
        end = len(allowed.value) - len(allowed.quote)
        editor.replace(allowed, f"{allowed.value[:end]}, {', '.join(missing)}{allowed.quote}")
    elif isinstance(allowed, cst.List | cst.Tuple | cst.Set):
        quote = "'" if tree.code(allowed.elements[-1].value).startswith("'") else '"'
        editor.extend([each.value for each in allowed.elements], [quote + each + quote for each in missing])

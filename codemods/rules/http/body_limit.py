"""A tool of an HTTP server takes the content of a file, and requests are limited to 4 MiB.

The new SDKs answer a larger request with HTTP 413; early releases of `mcp` 1.x had no limit. Base64 adds a third, so
the largest file that fits is about 3 MiB.

If callers send more, pass `max_request_body_size` to `run()`, or to the call that builds the HTTP app.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import first_in_each_module, is_decorated, product_modules, serves_http
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import parameters
from codemods.syntax.project import Project

_CONTENT = re.compile(r"(\w+_)?(base64|b64)(_\w+)?|(file|image|audio|video|pdf)_(bytes|data|contents?)")


@rule("MCP619", "body-limit", "info", "manual")
def check(project: Project) -> Iterator[Hit]:
    if product_modules(project, "max_request_body_size"):
        return
    uploads = [
        parameter.name
        for module in product_modules(project, ".tool")
        for function in module.nodes(cst.FunctionDef)
        if is_decorated(function, "tool")
        for parameter in parameters(function)
        if _holds_a_file(parameter) and serves_http(project, function)
    ]
    for name, more in first_in_each_module(project, uploads):
        yield Hit(
            name,
            f"`{name.value}` holds a file, and a request over 4 MiB gets HTTP 413{more}",
            remedy="If callers send more, set `max_request_body_size`.",
        )


def _holds_a_file(parameter: cst.Param) -> bool:
    annotation = tree.code(parameter.annotation.annotation) if parameter.annotation else ""
    kind = re.sub(r"^Annotated\[\s*", "", annotation)
    return kind.startswith("bytes") or (bool(_CONTENT.fullmatch(parameter.name.value)) and not kind.startswith("bool"))

"""A Modern client does not handle `input_required`.

A Modern server asks its questions by answering `tools/call`, `resources/read` or `prompts/get` with
`resultType: "input_required"`. A client that takes this for the result finds no content in it, and the call never
runs. A bare `ClientSession` raises `RuntimeError` instead.

Use `mcp.Client`, which answers through your callbacks and retries. By hand, check `resultType`, answer the
`inputRequests`, and send the request again with `inputResponses` and the unchanged `requestState`.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import CLIENT_SESSION
from codemods.model.flow import carriers
from codemods.model.usage import first_in_each_module, product_modules
from codemods.model.wire import requests_built
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_HANDLED = ("InputRequiredResult", "input_requests", "result_type", "resultType", "inputRequests")
_REMEDY = "Answer `inputRequests` and retry with `requestState`, or let `mcp.Client` do it."


@rule("MCP617", "client-input-required", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    modules = product_modules(project, ".discover(", "allow_input_required")
    unaware = [module for module in modules if not any(word in module.text for word in _HANDLED)]
    calls = project.method_calls(CLIENT_SESSION, "call_tool", "read_resource", "get_prompt") if unaware else ()
    found: list[cst.CSTNode] = [call for call in calls if tree.module_of(call) in unaware and _ignores(project, call)]
    by_hand = requests_built(project, "tools/call", beside="io.modelcontextprotocol/protocolVersion")
    if by_hand and not project.paths_mentioning("input_required", "inputRequests"):
        found += by_hand
    for call, more in first_in_each_module(project, found):
        yield Hit(call, f"A Modern server may answer `input_required`, which is not handled{more}", remedy=_REMEDY)


def _ignores(project: Project, call: cst.Call) -> bool:
    allowed = argument(call, "allow_input_required")
    if allowed is None or project.constant(allowed.value) is False:
        return bool(re.search(r"\.discover\(", tree.module_of(call).text))
    return not any(isinstance(tree.parent(each), cst.Return) for each in carriers(project, [call]))

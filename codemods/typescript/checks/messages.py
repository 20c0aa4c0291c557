"""Methods, notifications and error codes that are gone or have changed."""

import re
from collections.abc import Iterator

from codemods.typescript.model import Hit, Model
from codemods.typescript.syntax import Node, arguments, call_of, callee_name, parameters, statement

_CHANGES = ("sendResourceUpdated", "sendResourceListChanged", "sendToolListChanged", "sendPromptListChanged")
_NOTIFICATIONS = (
    "notifications/resources/updated",
    *(f"notifications/{kind}/list_changed" for kind in ("tools", "prompts", "resources")),
)
_MEANS_NOT_FOUND = re.compile(r"(?i)resource|not.?found|no.?such|unknown|\buri\b")
_MEANS_OTHER = re.compile(r"(?i)initiali[sz]|unauthori[sz]|forbidden|rate.?limit|time.?out|denied|session")


def check(model: Model) -> Iterator[Hit]:
    for call in model.handlers("logging/setLevel"):
        handler = model.values.of(arguments(call)[-1])
        ignores_it = isinstance(handler, Node) and not parameters(handler)
        severity = model.unless_ported("warning" if ignores_it else "error")
        yield Hit("MCP411", severity, callee_name(call), "A Modern client never calls `logging/setLevel`")
    for call in model.handlers("resources/subscribe", "resources/unsubscribe"):
        yield Hit(
            "MCP441", model.unless_ported("error"), callee_name(call), "A Modern client subscribes without this handler"
        )
    if not any(name.parent.parent["property"] for name in model.spelled("notify", "bus")):
        is_on_stdio = model.stdio_transports and not (model.http_transports or model.sse_transports)
        for name in (*filter(call_of, model.methods(*_CHANGES)), *model.senders(*_NOTIFICATIONS)):
            message = "Over HTTP, this reaches no client of 2026-07-28"
            yield Hit("MCP441", "info" if is_on_stdio else "warning", name, message)
    for name in filter(call_of, model.methods("ping", is_telling=False)):
        if model.values.sdk_name(model.values.owner(name)):
            yield Hit("MCP608", "warning", name, "A client of 2026-07-28 cannot be pinged")
    tasks = [*filter(call_of, model.methods("registerToolTask"))]
    # The extension has a store of the same name.
    tasks += (call for call in model.calls_to("InMemoryTaskStore") if b"ext/tasks" not in call.source.data)
    tasks += map(callee_name, model.handlers("tasks/get", "tasks/result", "tasks/list", "tasks/cancel"))
    tasks += filter(None, (model.option(call, "taskStore") for call in model.calls_to("McpServer", "Server")))
    for node in {(each.source, each.raw.start_point[0]): each for each in tasks}.values():
        yield Hit("MCP421", model.unless_ported("error"), node, "The experimental Tasks of 2025-11-25 are gone")
    yield from _not_found(model)


def _not_found(model: Model) -> Iterator[Hit]:
    for number in (each.parent for each in model.spelled("32002") if each.parent.text == "-32002"):
        near = number.parent.parent if number.parent.kind in ("arguments", "pair") else number.parent
        is_tested = number.parent.kind in ("binary_expression", "switch_case")
        if number.parent.kind == "pair" and number.parent.text_of("key") != "code":
            near = number.parent
        text = (statement(number) if is_tested else near).text
        is_read = any(
            call.source is number.source and call.contains(number) for call in model.handlers("resources/read")
        )
        if _MEANS_OTHER.search(text) or not (is_read or _MEANS_NOT_FOUND.search(text)):
            continue
        if not is_tested:
            yield Hit("MCP431", "warning", number, '"Resource not found" is -32602 now, and -32002 is never sent')
        elif "32602" not in text and "InvalidParams" not in text:
            message = 'A server of 2026-07-28 says "resource not found" with -32602'
            yield Hit("MCP431", "error", number, message, "Accept both codes.")

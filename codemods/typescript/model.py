"""The adapter for the TypeScript SDK, in both major versions: a package's transports, handlers and questions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from codemods.outcome import Line, Severity
from codemods.typescript.flow import Flow
from codemods.typescript.packages import NEW_SDK, Package
from codemods.typescript.scopes import binding, uses
from codemods.typescript.syntax import Node, Source, arguments, call_of, call_taking, callee_name, reference
from codemods.typescript.values import CONTEXT, Sdk, Values

HTTP_TRANSPORTS = tuple(f"{prefix}StreamableHTTPServerTransport" for prefix in ("", "Node", "WebStandard"))
_SERVING = ("Server", "McpServer", CONTEXT)
_SERVER_NAME = re.compile(r"(?i)server|mcp|session")
_ASKING = {
    "elicitInput": "elicitation",
    "elicitInputStream": "elicitation",
    "createMessage": "sampling",
    "createMessageStream": "sampling",
    "requestSampling": "sampling",
    "listRoots": "roots",
}
_QUESTIONS = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}
_SENDING = ("request", "sendRequest", "send", "requestStream", "notification", "sendNotification", "notify")
_SCHEMAS = {
    "SetLevelRequestSchema": "logging/setLevel",
    "SubscribeRequestSchema": "resources/subscribe",
    "UnsubscribeRequestSchema": "resources/unsubscribe",
    "InitializeRequestSchema": "initialize",
    "InitializedNotificationSchema": "notifications/initialized",
    "RootsListChangedNotificationSchema": "notifications/roots/list_changed",
    "GetTaskRequestSchema": "tasks/get",
    "GetTaskPayloadRequestSchema": "tasks/result",
    "ListTasksRequestSchema": "tasks/list",
    "CancelTaskRequestSchema": "tasks/cancel",
    "ReadResourceRequestSchema": "resources/read",
}


class Hit(NamedTuple):
    code: str
    severity: Severity
    where: Node | Line
    message: str
    remedy: str = ""
    """In place of the code's usual one."""


class Question(NamedTuple):
    name: Node
    """The last name of the call that asks."""
    kind: str


@dataclass(eq=False)
class Model:
    package: Package
    sources: Sequence[Source]
    values: Values
    flow: Flow
    serves_modern: bool = False
    """Whether it, or a package of the workspace that it works with, has an entry point for 2026-07-28."""
    is_alone: bool = False
    """Whether no other package of the job uses MCP."""

    def spelled(self, *words: str) -> Iterator[Node]:
        return (node for source in self.sources for node in source.spelled(*words))

    def calls_to(self, *names: str) -> list[Node]:
        """Calls and constructions of these exports of the SDK, under any alias and through subclasses."""
        spellings = list(names)
        found: dict[Node, None] = {}
        for spelling in spellings:
            for name in self.spelled(spelling):
                if call := call_of(name):
                    if self.values.sdk_name(self.values.of(reference(name))) in names:
                        found[call] = None
                elif (alias := _alias(name)) and alias not in spellings:
                    spellings.append(alias)
        return list(found)

    def methods(self, *names: str, is_telling: bool = True) -> Iterator[Node]:
        """Where a server or a handler's context is asked for one of these members.

        Where nothing reveals the receiver's type, a telling name is trusted, and another needs a receiver named so.
        """
        for name in self.spelled(*names):
            if name.parent["property"] == name:
                if self._is_served(name, is_telling):
                    yield name
            elif name.kind.endswith("_pattern") and self.values.owner(name) == Sdk(CONTEXT) and (own := binding(name)):
                yield from uses(own)

    def _is_served(self, name: Node, is_telling: bool) -> bool:
        if self.values.is_look_alike(name):
            return False
        owner = self.values.owner(name)
        if sdk_name := self.values.sdk_name(owner):
            return sdk_name in _SERVING
        return is_telling or bool(_SERVER_NAME.search(name.parent.text_of("object").rpartition(".")[2]))

    def handlers(self, *methods: str) -> list[Node]:
        """The calls that register a handler for one of these methods."""
        return [call for method, call in self._handlers if method in methods]

    @cached_property
    def _handlers(self) -> list[tuple[str, Node]]:
        found = []
        for call in filter(None, map(call_of, self.methods("setRequestHandler", "setNotificationHandler"))):
            key = self.values.of(next(iter(arguments(call)), None))
            found.append((key.word if isinstance(key, Node) else _SCHEMAS.get(self.values.sdk_name(key), ""), call))
        return found

    @cached_property
    def questions(self) -> list[Question]:
        found = []
        for method, kind in _ASKING.items():
            for name in self.methods(method):
                call = call_of(name)
                is_plain = method in ("createMessage", "listRoots") and name.parent["property"] == name
                is_certain = not is_plain or self._is_served(name, False) or (call and call.says(r"\bmaxTokens\b"))
                if is_certain and (call or name.parent.parent.text_of("property") == "bind"):
                    found.append(Question(name, kind))
        for method, kind in _QUESTIONS.items():
            found += [Question(name, kind) for name in self.senders(method)]
        return list(dict.fromkeys(found))

    def senders(self, *methods: str) -> Iterator[Node]:
        """The last name of each call that sends a message, built by hand, with one of these methods."""
        for text in self.flow.reached_by(*(each for each in self.spelled(*methods) if "string" in each.kind)):
            if text.parent["value"] == text and text.parent.text_of("key").strip("'\"") == "method":
                calls = filter(None, map(call_taking, self.flow.reached_by(text.parent.parent)))
                names = (name for name in map(callee_name, calls) if name.text in _SENDING)
                yield from (name for name in names if not self.values.is_look_alike(name))

    @cached_property
    def modern_entries(self) -> list[Node]:
        """Frameworks have a `createMcpHandler` of their own, which is as new as the SDK beside it."""
        own = self.calls_to("createMcpHandler", "serveStdio")
        framed = map(call_of, self.spelled("createMcpHandler")) if NEW_SDK in self.package.dependencies else ()
        return own or list(filter(None, framed))

    @cached_property
    def stdio_transports(self) -> list[Node]:
        return self.calls_to("StdioServerTransport")

    @cached_property
    def http_transports(self) -> list[Node]:
        return self.calls_to(*HTTP_TRANSPORTS)

    @cached_property
    def sse_transports(self) -> list[Node]:
        return self.calls_to("SSEServerTransport")

    def option(self, call: Node, name: str) -> Node | None:
        """Where an options object, given in place or by name, sets something other than `undefined`."""
        for options in map(self.values.of, arguments(call)):
            for key in options.spelled(name) if isinstance(options, Node) else ():
                is_set = key.parent["key"] == key and key.parent.text_of("value") != "undefined"
                if is_set or key.kind == "shorthand_property_identifier" or key.parent.kind == "method_definition":
                    return key
        return None

    def unless_ported(self, severity: Severity) -> Severity:
        """A Dual-era server keeps such code for its Legacy clients."""
        return "info" if self.serves_modern else severity


def _alias(name: Node) -> str:
    """The other name that an import, export, assignment or subclass gives to this one."""
    holder = reference(name).parent
    if holder.kind == "extends_clause":
        return holder.parent.parent.text_of("name")
    alias = holder["alias"] or holder["value" if holder.kind == "pair_pattern" else "name"]
    return alias.text if alias and alias.kind == "identifier" else ""

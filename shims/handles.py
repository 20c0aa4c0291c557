"""`--handles`: the two tools that the shim adds, and the handle's way through each other request."""

import secrets
from collections.abc import Awaitable, Callable

import msgspec

from shims.protocol import errors, handles, results
from shims.protocol.errors import ProtocolError
from shims.protocol.handles import UnknownHandle
from shims.protocol.jsonrpc import member
from shims.protocol.request import Request
from shims.sessions.launcher import Launcher
from shims.sessions.pool import Pool
from shims.upstream import Message, TransportError

Serve = Callable[[Request], Awaitable[Message]]

_ADDED_LISTS = {"tools/list": "tools", "resources/templates/list": "resourceTemplates"}


class Handles:
    def __init__(
        self,
        serve: Serve,
        pool: Pool,
        launcher: Launcher,
        id_prefix: str,
        idle_seconds: float,
        failure: Callable[[TransportError], ProtocolError],
    ) -> None:
        self._serve = serve
        self._pool = pool
        self._failure = failure
        self._launcher = launcher
        self._id_prefix = id_prefix
        self._tools = handles.own_tools(idle_seconds)

    async def serve(self, request: Request) -> Message:
        asked = request.params
        request.handle, request.params = handles.take_apart(request.method, asked)
        request.meta = member(request.params, "_meta")
        if request.method == "tools/call":
            return await self._call(asked["name"], request)
        if request.method == "completion/complete" and _is_about_a_handle(asked):
            return self._result({"completion": {"values": []}})
        try:
            result = await self._serve(request)
        except ProtocolError as error:
            if error.code != errors.METHOD_NOT_FOUND or not self._adds_to(request.method):
                raise
            result = self._result({_ADDED_LISTS[request.method]: [], "ttlMs": 0, "cacheScope": "private"})
        return self._describe(request, result)

    async def _call(self, name: str, request: Request) -> Message:
        """A handle that is of no use is a tool error, because models get to see those."""
        try:
            if name == handles.OPEN:
                return await self._open(request)
            if name == handles.CLOSE and request.handle and self._pool.own.close(self._pool.tenant_of(request)):
                return self._result(_text("The session is closed."))
            if name == handles.CLOSE or not request.handle:
                raise UnknownHandle
            return await self._serve(request)
        except UnknownHandle as error:
            return self._result(_text(str(error)) | {"isError": True})

    async def _open(self, request: Request) -> Message:
        """The process starts now, so that a limit or a broken server shows before a model has planned on it."""
        # Hexadecimal, because a model has to copy it, and it may stand in a URI.
        request.handle, request.opens_handle = self._id_prefix + secrets.token_hex(16), True
        try:
            self._pool.unwatch(await self._pool.watch(request))
        except BaseException as error:
            self._pool.own.close(self._pool.tenant_of(request))
            raise self._failure(error) if isinstance(error, TransportError) else error from None
        opened = {handles.ARGUMENT: request.handle}
        return self._result(_text(msgspec.json.encode(opened).decode()) | {"structuredContent": opened})

    def _describe(self, request: Request, result: Message) -> Message:
        method, is_first_page = request.method, request.params.get("cursor") is None
        if method == "server/discover":
            result["capabilities"] = {"tools": {}} | result["capabilities"]
            result["instructions"] = f"{handles.INSTRUCTIONS}\n\n{result.get('instructions', '')}".strip()
        elif method == "tools/list":
            result["tools"] = [*(self._tools if is_first_page else ()), *map(handles.tool_with_handle, result["tools"])]
        elif method == "prompts/list" and type(result.get("prompts")) is list:
            result["prompts"] = list(map(handles.prompt_with_handle, result["prompts"]))
        elif method == "resources/templates/list" and is_first_page and type(result.get("resourceTemplates")) is list:
            result["resourceTemplates"] = [*result["resourceTemplates"], handles.TEMPLATE]
        if request.handle and "cacheScope" in result:
            result["ttlMs"], result["cacheScope"] = 0, "private"
        return result

    def _adds_to(self, method: str) -> bool:
        has_resources = member(self._launcher.hello, "capabilities").get("resources") is not None
        return method == "tools/list" or (method in _ADDED_LISTS and has_resources)

    def _result(self, result: Message) -> Message:
        return results.stamped(result, member(self._launcher.hello, "serverInfo"))


def _text(text: str) -> Message:
    return {"content": [{"type": "text", "text": text}]}


def _is_about_a_handle(completion: Message) -> bool:
    subject = member(completion, "ref")
    if subject.get("type") == "ref/prompt":
        return member(completion, "argument").get("name") == handles.ARGUMENT
    return subject.get("uri") == handles.TEMPLATE["uriTemplate"]

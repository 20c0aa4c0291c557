"""A Modern request, with its `_meta` checked and taken apart."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import msgspec

from shims.caller import Caller
from shims.protocol import names, results
from shims.protocol.errors import UNSUPPORTED_VERSION, ProtocolError, malformed
from shims.protocol.jsonrpc import member
from shims.upstream import Message, RequestId

_ENVELOPE = (names.PROTOCOL_VERSION, names.CLIENT_INFO, names.CLIENT_CAPABILITIES, names.LOG_LEVEL)
_NOT_FOR_UPSTREAM = {*_ENVELOPE, names.SUBSCRIPTION_ID, names.RELATED_TASK, "progressToken"}
_READ_ONLY = results.LISTS | {"completion/complete", "subscriptions/listen"}
_NOT_ARGUMENTS = {"_meta", "requestState", "inputResponses", "task"}


class Entry(Protocol):
    """A call's line in the audit log."""

    def end(self, outcome: str) -> None: ...


@dataclass(slots=True)
class Request:
    id: RequestId
    method: str
    params: Message
    meta: Message
    capabilities: Message
    log_level: int | None
    """An index into `LOG_LEVELS`."""
    caller: Caller | None
    notify: Callable[[Message], None]
    """Sends a notification on this request's own stream."""
    headers: Mapping[bytes, bytes] | None
    """None on stdio."""
    handle: str | None = None
    """The session that it names, under `--handles`."""
    opens_handle: bool = False
    entry: Entry | None = None

    @classmethod
    def blank(cls) -> "Request":
        """What a client that declares nothing would send first."""
        return cls(0, "server/discover", {}, {}, {}, None, None, lambda _: None, None)

    @property
    def env(self) -> Mapping[str, str]:
        return self.caller.env if self.caller else {}

    @property
    def may_remember(self) -> bool:
        return self.method not in _READ_ONLY

    @property
    def owner(self) -> str | None:
        return self.caller.key if self.caller else None

    @property
    def declares_tasks(self) -> bool:
        return names.TASKS in member(self.capabilities, "extensions")

    def arguments(self) -> Message:
        """The parameters that stay the same from round to round."""
        return {key: value for key, value in self.params.items() if key not in _NOT_ARGUMENTS}

    def legacy_params(self) -> Message:
        params = self.params.copy()
        del params["_meta"]
        if not _NOT_ARGUMENTS.isdisjoint(params):
            params = self.arguments()
        if not _NOT_FOR_UPSTREAM.issuperset(self.meta):
            params["_meta"] = {key: value for key, value in self.meta.items() if key not in _NOT_FOR_UPSTREAM}
        return params

    def digest(self) -> bytes:
        """What a `requestState` is bound to."""
        arguments = {key: value for key, value in self.arguments().items() if value not in ({}, None)}
        facts = [self.owner, self.handle, self.method, arguments]
        return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).digest()


def is_modern(message: Message) -> bool:
    """For a message that has been `checked`."""
    meta = (message.get("params") or {}).get("_meta")
    if type(meta) is dict and (names.PROTOCOL_VERSION in meta or names.CLIENT_CAPABILITIES in meta):
        return True
    return message.get("method") in ("server/discover", "subscriptions/listen", "tasks/update")


def parse_request(
    message: Message,
    caller: Caller | None,
    notify: Callable[[Message], None],
    headers: Mapping[bytes, bytes] | None = None,
) -> Request:
    params = message.get("params") or {}
    if type(meta := params.get("_meta")) is not dict or type(meta.get(names.PROTOCOL_VERSION)) is not str:
        raise malformed(f"params._meta must name the {names.PROTOCOL_VERSION}; a Legacy client starts with initialize")
    capabilities = meta.get(names.CLIENT_CAPABILITIES)
    if type(capabilities) is not dict:
        raise malformed(f"params._meta must hold {names.CLIENT_CAPABILITIES}, as an object")
    if (info := meta.get(names.CLIENT_INFO)) is not None and not (
        type(info) is dict and type(info.get("name")) is str and type(info.get("version")) is str
    ):
        raise malformed(f"{names.CLIENT_INFO} must be an object with a name and a version")
    if (level := meta.get(names.LOG_LEVEL)) is not None:
        if level not in names.LOG_LEVELS:
            raise malformed(f"{names.LOG_LEVEL} must be one of {', '.join(names.LOG_LEVELS)}")
        level = names.LOG_LEVELS.index(level)
    return Request(message["id"], message["method"], params, meta, capabilities, level, caller, notify, headers)


def check_version(request: Request) -> None:
    """Legacy revisions are not listed: they are reached through `initialize`, and no retry could name one."""
    if (requested := request.meta[names.PROTOCOL_VERSION]) != names.MODERN:
        data = {"supported": [names.MODERN], "requested": requested}
        raise ProtocolError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)

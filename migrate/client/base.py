"""What a client does in both eras."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from migrate.client.connection import Connection, NoReply
from migrate.client.json_values import Json, objects_in
from shims.protocol import errors, names
from shims.protocol.jsonrpc import member
from shims.upstream import Message

CLIENT_INFO = {"name": "mcp-modernize", "version": version("mcp-modernize")}
CAPABILITIES: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
MAX_PAGES = 1000
MAX_ROUNDS = 100

Answerer = Callable[[str, Json], Json]
"""From a question's method and params to its answer."""


@dataclass(frozen=True)
class Listing:
    method: str
    capability: str
    field: str
    key: str
    """The member that names an entry."""


TOOLS = Listing("tools/list", "tools", "tools", "name")
LISTINGS = (
    TOOLS,
    Listing("prompts/list", "prompts", "prompts", "name"),
    Listing("resources/list", "resources", "resources", "uri"),
    Listing("resources/templates/list", "resources", "resourceTemplates", "uriTemplate"),
)
NOUNS = {"tools": "tool", "prompts": "prompt", "resources": "resource", "resourceTemplates": "resource template"}
"""What an entry is called, by its listing's field."""


@dataclass(frozen=True)
class Introduction:
    """What a server says of itself, in reply to `initialize` or `server/discover`."""

    versions: list[str]
    server_info: Json
    capabilities: Json
    instructions: object


class Rejected(NoReply):
    """The server answered with a JSON-RPC error where only a result lets a client go on."""

    def __init__(self, method: str, reply: Message) -> None:
        self.error = member(reply, "error")
        self.code = self.error.get("code")
        super().__init__(f"{method} gave error {self.code}: {self.error.get('message')}")


class Client(ABC):
    introduction: Introduction

    def __init__(self, connection: Connection, answer: Answerer | None) -> None:
        """Without `answer`, it is a client that cannot be asked anything."""
        self.connection = connection
        self.answer = answer
        self.capabilities = CAPABILITIES if answer else {}
        self.breaches: list[str] = []
        """What the server did that its revision forbids."""

    @abstractmethod
    async def open(self) -> None:
        """Learns `introduction`."""

    @abstractmethod
    async def request(self, method: str, params: Json) -> Message:
        """One request and its reply."""

    @abstractmethod
    async def call(self, method: str, params: Json, *, log_level: str, as_task: bool) -> Json:
        """Carries a request through questions and a task to a `result` or an `error`, with `task` if it had one."""

    @abstractmethod
    async def subscribe(self, uris: Sequence[str]) -> None:
        """Asks for list changes and for updates to these resources, until the connection closes."""

    async def result(self, method: str, params: Json) -> Json:
        reply = await self.request(method, params)
        if "error" in reply:
            raise Rejected(method, reply)
        return member(reply, "result")

    async def entries(self, listing: Listing) -> list[Json]:
        """All pages of a list. Empty if the server does not offer it."""
        if listing.capability not in self.introduction.capabilities:
            return []
        entries: list[Json] = []
        params: Json = {}
        for _ in range(MAX_PAGES):
            try:
                page = await self.result(listing.method, params)
            except Rejected as rejection:
                if rejection.code == errors.METHOD_NOT_FOUND or params.get("cursor") == "":
                    return entries
                raise
            found = objects_in(page.get(listing.field))
            # An empty cursor is a cursor. But some servers mean the end by it, and then begin the list again.
            if params.get("cursor") == "" and found == entries[: len(found)]:
                return entries
            entries += found
            if page.get("nextCursor") in (None, params.get("cursor")):
                return entries
            params = {"cursor": page["nextCursor"]}
        raise NoReply(f"{listing.method} has more than {MAX_PAGES:,} pages")

    def breach(self, description: str) -> None:
        if description not in self.breaches:
            self.breaches.append(description)


def outcome(reply: Message) -> Json:
    kind = "error" if "error" in reply else "result"
    return {kind: reply.get(kind)}


def refuse(method: str, params: Json) -> Json:
    """The answers of a client with no user, model or roots."""
    if method == names.SAMPLE:
        return {"role": "assistant", "model": "none", "content": {"type": "text", "text": ""}}
    return {"roots": []} if method == names.LIST_ROOTS else {"action": "decline"}


def is_read_only(tool: Json) -> bool:
    return member(tool, "annotations").get("readOnlyHint") is True

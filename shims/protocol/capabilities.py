"""Capabilities, from either era to the other."""

from shims.protocol import names
from shims.protocol.jsonrpc import member
from shims.upstream import Message

QUESTION_CAPABILITIES = frozenset(("elicitation", "sampling", "roots"))

_FEATURES = {
    "tools/list": "tools",
    "tools/call": "tools",
    "prompts/list": "prompts",
    "prompts/get": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resources",
    "resources/read": "resources",
    "completion/complete": "completions",
}


def legacy_client(declared: Message) -> Message:
    """What `initialize` declares. The Tasks extension is the shim's business, so it does not split a session."""
    mirrored = {key: value for key in ("elicitation", "sampling") if type(value := declared.get(key)) is dict}
    if type(declared.get("roots")) is dict:
        mirrored["roots"] = {"listChanged": True}
    if experimental := member(declared, "experimental"):
        mirrored["experimental"] = experimental
    if extensions := {key: value for key, value in member(declared, "extensions").items() if key != names.TASKS}:
        mirrored["extensions"] = extensions
    return mirrored


def beyond(declared: Message, initialized: Message) -> str:
    """The names of the capabilities in which a request declares more than `initialize` did."""
    mirrored = legacy_client(declared).items()
    return ", ".join(
        name for name, more in mirrored if name not in initialized or more.keys() - initialized[name].keys()
    )


def modern_server(offered: Message, declared: Message) -> Message:
    """What `server/discover` offers to a caller that declares `declared`."""
    capabilities = {key: value for key, value in offered.items() if key not in ("tasks", "extensions")}
    extensions = _shared_extensions(offered, declared)
    if runs_tasks(offered):
        extensions[names.TASKS] = {}
    capabilities["extensions"] = extensions or None
    # The shim itself filters logs, for servers that send them without saying so.
    return {"logging": {}} | {key: value for key, value in capabilities.items() if value is not None}


def runs_tasks(offered: Message) -> bool:
    # mcp 1.x declares `tools` with nothing in it.
    return member(offered, "tasks", "requests").get("tools") is not None


def may_know(method: str, hello: Message, declared: Message) -> bool:
    """Whether a server gave reason to send it this method. Some exit or fall silent on one that they do not know."""
    offered = member(hello, "capabilities")
    feature = _FEATURES.get(method)
    if feature is None:
        shares = _shared_extensions(offered, declared).keys() - {names.APPS}
        return bool(shares or member(offered, "experimental").keys() & member(declared, "experimental").keys())
    if offered.get(feature) is not None:
        return True
    if feature == "completions":
        # The first revision had the method but no capability for it.
        return hello.get("protocolVersion") == "2024-11-05" and ("prompts" in offered or "resources" in offered)
    return all(offered.get(name) is None for name in ("tools", "prompts", "resources"))


def lacking(method: str, params: Message, declared: Message) -> Message | None:
    """The capability that a question needs and the caller does not declare."""
    name = method.partition("/")[0]
    settings = declared.get(name)
    if method == names.ELICIT:
        mode = "url" if params.get("mode") == "url" else "form"
        if type(settings) is not dict:
            return {name: {"url": {}} if mode == "url" else {}}
        # An empty object means forms alone.
        return None if mode in (settings or ("form",)) else {name: {mode: {}}}
    if type(settings) is not dict:
        return {name: {}}
    if method == names.SAMPLE and params.get("tools") and "tools" not in settings:
        return {name: {"tools": {}}}
    return None


def _shared_extensions(offered: Message, declared: Message) -> Message:
    wanted = member(declared, "extensions")
    return {key: value for key, value in member(offered, "extensions").items() if key in wanted and key != names.TASKS}

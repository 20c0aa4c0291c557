"""What a server remembers about a Legacy session, whichever way it tells one session from another."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import libcst as cst

from codemods.model.classes import is_a, is_unknown
from codemods.model.flow import carriers, given_to, is_passed_on, keyed_access, membership
from codemods.model.lifespans import kept_in_lifespan
from codemods.model.usage import in_product, is_session, product_mentioning, product_modules, strings
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name, string_value
from codemods.syntax.project import Project

Key = Literal["session object", "session id", "header", "context", "lifespan"]
"""`context` is `fastmcp`'s `set_state` and `get_state`."""


class State(NamedTuple):
    key: Key
    origin: cst.CSTNode
    """The expression that gives the key, or the context or lifespan that holds the state."""
    uses: list[cst.CSTNode]
    """Where the state is read or written."""
    is_sure: bool = True
    """False for another package's object that may just as well remember nothing."""


_ANY_REQUEST = ("on_request", "on_message", "on_call_tool", "on_read_resource", "on_get_prompt", "__call__")
_LOGS = re.compile(r"print|log|debug|info|warn(ing)?|error|exception|critical|bind|set_(attribute|tag)|_?log_\w+")


@remembered
def states(project: Project, key: Key) -> list[State]:
    if key == "lifespan":
        return [State(key, *each) for each in kept_in_lifespan(project)]
    found = _in_context(project) if key == "context" else _under_keys(project, key)
    return [each for each in found if each.uses] if project.modules else []


def _under_keys(project: Project, key: Key) -> Iterator[State]:
    origins = {"session object": session_objects, "session id": _session_ids, "header": _session_headers}[key](project)
    for origin in origins:
        held = carriers(project, [origin])
        uses = filter(None, map(_looked_up, held))
        if key != "session object":
            uses = filter(None, (_looked_up(each) or _stored(project, each) for each in held))
        yield State(key, origin, in_product(project, uses))


def _looked_up(key: cst.CSTNode) -> cst.CSTNode | None:
    parent = tree.parent(key)
    if (test := membership(key)) and not _guards_collecting(test):
        return test
    if isinstance(parent, cst.Attribute) and scopes.assigned(parent):
        return None if parent.attr.value.startswith(("send_", "_receive", "_handle")) else parent
    call = given_to(key, "setattr")
    return call if call and call.args[0] is parent else keyed_access(key)


def _guards_collecting(test: cst.Comparison) -> bool:
    """`if session not in sessions: sessions.append(session)` looks nothing up."""
    statement = tree.statement(test)
    lines = statement.body.body if isinstance(statement, cst.If) else ()
    calls = [last_name(call.func) for line in lines for call in tree.inside(line, cst.Call)]
    return len(lines) == 1 and calls in (["append"], ["add"], ["remove"])


def _stored(project: Project, key: cst.CSTNode) -> cst.CSTNode | None:
    """An id that goes anywhere but a log, an error or a reply may name a row, a file or an entry."""
    if is_passed_on(project, key):
        return None
    for each in tree.ancestors(key):
        if isinstance(each, cst.Raise) or (isinstance(each, cst.Call) and _is_logging(each)):
            return None
        if isinstance(each, cst.BaseStatement):
            break
    parent = tree.parent(key)
    if isinstance(parent, cst.Comparison | cst.ComparisonTarget):
        return None if "None" in tree.code(parent) else key
    if isinstance(parent, cst.DictElement):
        return key if parent.key is key or not tree.enclosing(key, cst.Return) else None
    is_assigned = isinstance(parent, cst.Assign) and not isinstance(parent.targets[0].target, cst.Name)
    return (
        key if is_assigned or isinstance(parent, cst.Arg | cst.Element | cst.BinaryOperation | cst.Subscript) else None
    )


def _is_logging(call: cst.Call) -> bool:
    return bool(_LOGS.fullmatch(last_name(call.func))) or last_name(call.func) == "TextContent"


def session_objects(project: Project) -> list[cst.CSTNode]:
    """With `getattr(context, "session", None)`, where the context's type is lost on the way."""
    found: list[cst.CSTNode] = [each for each in project.attributes("session") if is_session(project, each)]
    for module in product_modules(project, "request_context", "current_request", "request_ctx"):
        for call in filter(None, map(tree.call_of, module.names("getattr"))):
            if len(call.args) > 1 and string_value(call.args[1].value) == "session":
                found += [call] if re.search("context|ctx", last_name(call.args[0].value)) else []
    return in_product(project, [*found, *project.calls_to("mcp_support.session_of")])


def _is_fastmcp_context(project: Project, node: cst.CSTNode) -> bool:
    is_named = last_name(node) in ("ctx", "context") and is_unknown(project, node)
    return is_a(project, node, "fastmcp.Context") or last_name(node) == "fastmcp_context" or is_named


def _of_context(project: Project, *names: str) -> list[cst.Attribute]:
    is_used = project.matching(rb"fastmcp(?:(?<=from fastmcp)|(?<=import fastmcp))\b")
    modules = product_mentioning(project, *(f".{each}" for each in names)) if is_used else []
    return [each for each in project.attributes_in(modules, *names) if _is_fastmcp_context(project, each.value)]


def _session_ids(project: Project) -> list[cst.CSTNode]:
    return [each for each in _of_context(project, "session_id") if not scopes.binder(each)]


def _session_headers(project: Project) -> list[cst.CSTNode]:
    """Each read of `Mcp-Session-Id` from a request's headers."""
    spellings = ("mcp-session-id", "Mcp-Session-Id", "MCP-Session-Id", "MCP-Session-ID", "MCP_SESSION_ID_HEADER")
    reads: list[cst.CSTNode] = []
    for module in product_mentioning(project, *spellings) if project.modules else ():
        names = [*strings(module, "mcp-session-id"), *module.names("MCP_SESSION_ID_HEADER")]
        constants = (line.targets[0].target for line in map(tree.parent, names) if isinstance(line, cst.Assign))
        for name in [*names, *(use for each in constants if isinstance(each, cst.Name) for use in scopes.uses(each))]:
            holder = next(each for each in tree.ancestors(name) if not isinstance(each, _KEY_PARTS))
            is_get = isinstance(holder, cst.Call) and last_name(holder.func) == "get"
            is_read = is_get or (isinstance(holder, cst.Subscript) and not scopes.binder(holder))
            if is_read and "resp" not in tree.code(holder).lower():
                reads.append(holder)
    return reads


_KEY_PARTS = cst.Arg | cst.Index | cst.SubscriptElement


def _in_context(project: Project) -> Iterator[State]:
    """Every access, once a value is carried to a later request. `fastmcp` 2, which awaits none, carried nothing."""
    methods = _of_context(project, "set_state", "get_state", "delete_state")
    calls = {call: each for each in methods if (call := tree.call_of(each))}
    reads = [call for call, each in calls.items() if each.attr.value == "get_state"]
    carried: list[cst.CSTNode] = []
    for write in (call for call, each in calls.items() if each.attr.value == "set_state"):
        if isinstance(tree.parent(write), cst.Await) and not argument(write, "serializable"):
            later = [read for read in reads if _may_share_key(project, write, read) and _is_later(write, read)]
            carried += [write, *later] if later else []
    yield from (State("context", each, carried[:1] + [call] * (call in carried)) for call, each in calls.items())


def _may_share_key(project: Project, *calls: cst.Call) -> bool:
    keys = {project.constant(key.value) if (key := argument(call, "key", 0)) else None for call in calls}
    return len(keys) == 1 or None in keys


def _is_later(write: cst.Call, read: cst.Call) -> bool:
    """Whether a read may meet what an earlier request wrote."""
    writer = scopes.function_of(write)
    is_always_set = writer is not None and tree.parent(tree.statement(write)) is writer.body
    if scopes.function_of(read) is writer:
        return tree.span(read).end <= tree.span(write).end or not is_always_set
    return writer is not None and writer.name.value not in _ANY_REQUEST

"""What becomes of session state: it is kept where the caller is known, and moved under a handle where it is not."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, get_args

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import STANDALONE, was_legacy
from codemods.model.flow import mentions
from codemods.model.handlers import given_name
from codemods.model.parts import Handler, Server
from codemods.model.servers import passed_to
from codemods.model.state import Key, State, states
from codemods.model.usage import first_in_each_module, in_product, product_modules, serves_http
from codemods.model.versions import is_held_before
from codemods.outcome import Severity
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.servers import with_parents
from codemods.sdks.install import can_set_up, set_up
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name, parameters, string_value
from codemods.syntax.project import Project

_HANDLES = {"fastmcp": "mcp_support.offer_handles", "mcp": "mcp_support.serve_handles"}
_STATELESS = re.compile(r"stateless(?<!\wstateless)(_http)?\s*=\s*True")
_BY_HAND = "Return a handle from the tool that creates the state, and take it as an argument in the others."
_BY_FIX = "`--unsafe-fixes` adds the tool `open_session`, and a `session` argument to the tools that need one."
_MAY_REMEMBER = "This object from the lifespan may remember a session's calls"
_IF_SHARED = "If it need not, and all callers can share it, pass the lifespan without its wrapper."
_ONE_PROCESS = "Handles from `open_session` live in one process: send all of a caller's requests to the same instance."


class Verdict(NamedTuple):
    """The fields of a rule's hit."""

    where: cst.CSTNode
    message: str
    fix: Fix | None = None
    remedy: str = _BY_HAND
    severity: Severity = "error"
    unsafe: bool = False


def verdicts(project: Project, key: Key, fact: str, loss: str) -> Iterator[Verdict]:
    """One for each module. `fact` says where the state is, and `loss` what becomes of it without a fix."""
    found = [each for each in states(project, key) if _is_at_risk(project, each)]
    owners = {each.uses[0]: each for each in found}
    for use, more in first_in_each_module(project, owners):
        servers = _servers(project, owners[use])
        if key == "lifespan" and not was_legacy(project, use):  # Written for the new SDK, and perhaps meant.
            yield Verdict(use, f"{fact}, {loss}{more}", severity="warning")
        elif waiting := [each for each in found if not _is_kept(project, each)]:
            fix = partial(_keep, waiting) if all(_can_keep(project, each) for each in waiting) else None
            yield Verdict(use, f"{fact}, {loss}{more}", fix)
        elif not any(_has_http_sessions(project, each.call) for each in servers):
            continue
        elif not owners[use].is_sure:
            message = f"{_MAY_REMEMBER}, and a client of 2026-07-28 gets a new one for each request over HTTP{more}"
            yield Verdict(use, message, None, _IF_SHARED, "warning")
        elif all(_has_handles(project, each) for each in servers):
            yield Verdict(
                use, f"{fact}, so its handle is good in one process only{more}", None, _ONE_PROCESS, "warning"
            )
        else:
            fix = partial(_offer_handles, servers) if _can_offer_handles(project, servers) else None
            message = f"{fact}, and a client of 2026-07-28 has no session over HTTP{more}"
            yield Verdict(use, message, fix, _BY_FIX if fix else _BY_HAND, unsafe=True)


def _servers(project: Project, state: State) -> list[Server]:
    """Leaves out those that are only mounted on another."""
    found = model_of(project).servers_running(state.origin)
    return [each for each in found if each.flavour != "fastmcp" or len(with_parents(project, [each.call])) == 1]


def _has_http_sessions(project: Project, server: cst.Call) -> bool:
    return serves_http(project, server) and not _STATELESS.search(tree.module_of(server).text)


def _is_at_risk(project: Project, state: State) -> bool:
    if state.key == "header":
        return not (servers := _servers(project, state)) or any(serves_http(project, each.call) for each in servers)
    return state.key != "lifespan" or bool(_sharing_lifespan(project, state))


def _sharing_lifespan(project: Project, state: State) -> list[Server]:
    """The servers whose lifespan ran for each HTTP session. `fastmcp` ran it once from 2.13."""

    def did(server: Server) -> bool:
        if server.flavour == "fastmcp":
            return _is_per_session(project, server) or is_held_before(project, server.call, "fastmcp", "2.13")
        return server.flavour == "MCPServer" or bool(product_modules(project, "SessionManager", "streamable_http_app"))

    servers = [each for each in _servers(project, state) if argument(each.call, "lifespan")]
    return [each for each in servers if did(each) and serves_http(project, each.call)]


def _is_standalone(project: Project, state: State) -> bool:
    servers = _servers(project, state)
    return all(each.flavour == "fastmcp" for each in servers) and bool(servers or project.paths_mentioning(STANDALONE))


def _is_support_call(project: Project, node: cst.CSTNode | None, name: str) -> bool:
    return isinstance(node, cst.Call) and project.refers_to(node.func, f"mcp_support.{name}")


def _per_session(server: Server) -> str:
    return "for_each_session" if server.flavour == "fastmcp" else "per_session"


def _is_per_session(project: Project, server: Server) -> bool:
    return _is_support_call(project, getattr(argument(server.call, "lifespan"), "value", None), _per_session(server))


def _is_kept(project: Project, state: State) -> bool:
    """Whether it lasts for a client that shook hands, and on stdio."""
    match state.key:
        case "session id" | "context":
            return _is_support_call(project, getattr(state.origin, "value", None), "in_session")
        case "session object" if _is_standalone(project, state):
            return _is_support_call(project, state.origin, "session_of")
        case "session object":
            servers = _servers(project, state)
            return bool(servers) and all(passed_to(project, e.call, "mcp_support.keep_sessions") for e in servers)
        case "lifespan":
            return all(_is_per_session(project, each) for each in _sharing_lifespan(project, state))
    return True


def _can_keep(project: Project, state: State) -> bool:
    if state.key == "lifespan":
        return True
    if state.key != "session object" or _is_standalone(project, state):
        return isinstance(state.origin, cst.Attribute)
    return bool(servers := _servers(project, state)) and all(can_set_up(each.call) for each in servers)


def _keep(found: list[State], editor: Editor) -> None:
    project = editor.project
    for state in found:
        if state.key == "lifespan":
            for server in _sharing_lifespan(project, state):
                if (given := argument(server.call, "lifespan")) and not _is_per_session(project, server):
                    editor.wrap(given.value, f"mcp_support.{_per_session(server)}")
        elif state.key == "session object" and not _is_standalone(project, state):
            for server in _servers(project, state):
                set_up(editor, server.call, "mcp_support.keep_sessions")
                editor.mix_in("BehindLastingSession")
        elif isinstance(state.origin, cst.Attribute):
            context = state.origin.value
            if state.key != "session object":
                editor.wrap(context, "mcp_support.in_session")
                continue
            context = (
                context.value if isinstance(context, cst.Attribute) and "request_" in context.attr.value else context
            )
            editor.replace(state.origin, f"{editor.name('mcp_support.session_of', context)}({editor.text(context)})")


def _installer(server: Server) -> str:
    return _HANDLES["fastmcp" if server.flavour == "fastmcp" else "mcp"]


def _has_handles(project: Project, server: Server) -> bool:
    return passed_to(project, server.call, _installer(server))


def _at_risk_on(project: Project, servers: list[Server]) -> list[State]:
    found = (each for key in get_args(Key) for each in states(project, key) if _is_at_risk(project, each))
    return [each for each in found if set(_servers(project, each)) & set(servers)]


def _can_offer_handles(project: Project, servers: list[Server]) -> bool:
    """Only a tool's arguments carry a handle, and its names must be free."""
    model, found = model_of(project), _at_risk_on(project, servers)
    reaching = [model.handlers_running(use) for each in found for use in each.uses]
    if any(each.kind in ("resource", "prompt") for handlers in reaching for each in handlers):
        return False
    if any(each.key == "header" and not model.handlers_running(each.origin) for each in found):
        return False
    functions = [each.function for each in model.handlers if each.kind == "tool" and each.function]
    names = {each.name.value for function in functions for each in parameters(function)}
    names |= {each.name.value for each in functions}
    is_taken = names & {"session", "open_session", "close_session"}
    is_in_schema = product_modules(project, '"session": {', '"open_session"', '"close_session"')
    return not is_taken and not is_in_schema and all(can_set_up(each.call) for each in servers)


def _offer_handles(servers: list[Server], editor: Editor) -> None:
    project = editor.project
    for server in (each for each in servers if not _has_handles(project, each)):
        found = _at_risk_on(project, [server])
        names = [name for each in found for use in each.uses for name in _tools_running(project, use, server, set())]
        listed = [f"tools={json.dumps(sorted(set(names)))}"] if names and all(names) else []
        set_up(editor, server.call, _installer(server), *listed)
        for read in (each.origin for each in found if each.key == "header"):
            either = f"{editor.name('mcp_support.session_id_from_handle', read)}() or {editor.text(read)}"
            editor.replace(read, either if isinstance(tree.parent(read), cst.Assign | cst.Return) else f"({either})")
    editor.mix_in(*("BehindLastingSession" for each in servers if each.flavour != "fastmcp"))
    editor.on_deploy(_ONE_PROCESS)


def _tools_running(project: Project, node: cst.CSTNode, server: Server, seen: set[cst.CSTNode]) -> Iterator[str]:
    """The names of the tools that lead to a node. An empty one stands for any tool."""
    function, model = scopes.function_of(node), model_of(project)
    if server.flavour == "low-level" and (name := _dispatched(node)):
        yield name
    elif function and function not in seen:
        seen.add(function)
        handlers = model.registered.get(function, [])
        callers = [
            each for each in in_product(project, mentions(project, function)) if not handlers or tree.call_of(each)
        ]
        yield from (_tool_name(project, each, server) for each in handlers if each.kind == "tool")
        yield from (name for each in callers for name in _tools_running(project, each, server, seen))
        yield from [] if handlers or callers else [""]
    elif not function:
        yield ""


def _tool_name(project: Project, handler: Handler, server: Server) -> str:
    """Empty where the server may know the tool by another name."""
    if handler.flavour == "low-level" or model_of(project).servers_of(handler) != [server] or not handler.function:
        return ""
    given = given_name(handler)
    return str(project.constant(given.value) or "") if given else handler.function.name.value


def _dispatched(node: cst.CSTNode) -> str | None:
    """The tool in the `if name == "tool":` or `case "tool":` around a node."""
    for each in tree.ancestors(node):
        match each:
            case cst.If(test=cst.Comparison(left, [cst.ComparisonTarget(cst.Equal(), value)])):
                subject, is_inside = left, tree.contains(each.body, node)
            case cst.MatchCase(pattern=cst.MatchValue(value)) if isinstance(match := tree.parent(each), cst.Match):
                subject, is_inside = match.subject, True
            case _:
                continue
        if is_inside and last_name(subject) in ("name", "tool_name") and _is_request_name(subject):
            return string_value(value)
    return None


def _is_request_name(subject: cst.CSTNode) -> bool:
    """A dispatcher's first parameter, or what was read from the params. A tool's argument may be called `name` too."""
    function = scopes.function_of(subject)
    text = tree.code(function) if function else ""
    return "params.name" in text or bool(
        re.match(rf"(async )?def \w+\(\s*(self,\s*)?{tree.code(subject)}\b.*arg", text)
    )

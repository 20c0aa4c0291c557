"""Finding the places where a handler asks the client something: elicitation, sampling or roots."""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import (
    CONTEXT,
    HIGH_LEVEL,
    LOW_LEVEL,
    SERVER_SESSION,
    STANDALONE,
    is_a,
    is_test,
    is_unknown,
    is_unported,
)
from codemods.model.parts import Question
from codemods.model.servers import servers_for
from codemods.model.usage import calls_named
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

SERVERS = (*HIGH_LEVEL, LOW_LEVEL)
_KINDS = {
    **dict.fromkeys(("elicit", "elicit_form", "elicit_url"), "elicitation"),
    "create_message": "sampling",
    "list_roots": "roots",
}
_REQUESTS = {"ElicitRequest": "elicitation", "CreateMessageRequest": "sampling", "ListRootsRequest": "roots"}
PORTED = {"mcp_support.elicit": "elicitation", "mcp_support.sample": "sampling", "mcp_support.list_roots": "roots"}
"""What the methods of a `fastmcp` context become."""
_FUNCTIONS = ("mcp.server.elicitation.elicit_with_validation", "mcp.server.elicitation.elicit_url")


def questions(project: Project) -> Iterator[Question]:
    """Those that go through the `mcp` package, outside tests."""
    return (each for each in _candidates(project) if not is_test(project, each.call) or _is_served(project, each.call))


def _is_served(project: Project, call: cst.Call) -> bool:
    functions = (each for each in tree.ancestors(call) if isinstance(each, cst.FunctionDef))
    return any(not each.name.value.startswith("test") for each in functions) and bool(
        servers_for(project, call, *SERVERS)
    )


def _candidates(project: Project) -> Iterator[Question]:
    for attribute in project.attributes(*_KINDS, anywhere=True) if project.modules else ():
        call, owner, name = tree.call_of(attribute), attribute.value, attribute.attr.value
        if call is None or is_a(project, owner, "fastmcp.Context"):
            continue
        is_elicit = name.startswith("elicit") and not _is_fastmcp(project, call)
        is_likely = is_elicit or last_name(owner).endswith("session")
        if is_a(project, owner, *CONTEXT, SERVER_SESSION) or (is_likely and is_unknown(project, owner)):
            yield Question(call, _KINDS[name])
    for name, kind in _REQUESTS.items():
        for made in project.calls_to(f"mcp.types.{name}"):
            function = scopes.function_of(made)
            sends = calls_named(function, "send_request") if function else []
            yield from (Question(each, kind) for each in sends[:1])
    for call in project.calls_to(*_FUNCTIONS, "mcp.UrlElicitationRequiredError"):
        yield Question(call, "elicitation")
    for name, kind in PORTED.items() if project.support else ():
        calls = (tree.call_of(each) or tree.enclosing(each, cst.Call) for each in project.references(name))
        yield from (Question(each, kind) for each in calls if each)


def _is_fastmcp(project: Project, call: cst.Call) -> bool:
    return bool(servers_for(project, call, STANDALONE)) and not servers_for(project, call, *SERVERS)


def knows_the_era(project: Project, question: Question) -> bool:
    """Whether code for the new SDK looks, before or after it asks, at whether it can."""
    code = tree.code(scopes.function_of(question.call) or question.call)
    words = ("protocol_version", "can_send_request", "NoBackChannelError", "InputRequiredResult", "input_responses")
    is_ported = project.qualified(question.call.func) & PORTED.keys()
    return not is_ported and not is_unported(project, question.call) and any(word in code for word in words)

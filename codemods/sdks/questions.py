"""Chooses, for each handler that asks, how its questions reach a client of 2026-07-28, and makes the edits."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import literal
from codemods.model.asking import Asking
from codemods.model.classes import CONTEXT, HIGH_LEVEL, STANDALONE, is_a, is_test
from codemods.model.effects import outermost_frame
from codemods.model.flow import is_dead, reads_of
from codemods.model.handlers import is_wrapped
from codemods.model.library import Does
from codemods.model.parts import Handler, Question, Server
from codemods.model.questions import knows_the_era
from codemods.model.replay import Plan
from codemods.model.servers import passed_to, servers_for
from codemods.model.sharing import matches
from codemods.model.steps import Obstacle, Step, declaration
from codemods.model.usage import MIDDLEWARE, calls_named, in_product
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.generation import importers
from codemods.sdks.fastmcp.servers import has, lead, own_constructors
from codemods.sdks.install import can_set_up, can_wrap, set_up, wrap
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.module import Span
from codemods.syntax.nodes import argument, last_name, parameters
from codemods.syntax.project import Project

_ON_SERVER, _ON_FASTMCP = "mcp_support.suspend_on_questions", "mcp_support.SuspendOnQuestions"
_METHODS = {"tool": "call_tool", "prompt": "get_prompt", "resource": "read_resource"}
_MIXINS = {
    "KeepsClientParams": r"\bclient_params\b",
    "DropsUrlCompletion": r"\.send_elicit_complete\(",
    "LogsOnce": r"\.send_log_message\(|(ctx|[cC]ontext)\w*(\(\))?\.(debug|info|warning|error|log)\(",
    "MissesKey": r"""streamable|Streamable|http_app|run_http|transport *= *["']http""",
    "ProgressesOnce": r"\.(report_progress|send_progress_notification)\(",
    "NotifiesProgressOnce": r"\.send_progress_notification\(",
}
_KEY = (
    "Set MCP_REQUEST_STATE_KEY to one secret of at least 32 bytes on every instance. Without it, only the process "
    "that put a question can take its answer."
)
_SPENT = (
    "Each process remembers the answers that it has acted on. With several instances, have `spend()` in "
    "mcp_support.py ask a store that they share, so that a retry sent to two of them acts once."
)


@dataclass
class Asker:
    """A handler that asks. Its effects are worked out only when they are needed."""

    project: Project
    asking: Asking
    handler: Handler
    function: cst.FunctionDef
    questions: list[Question]

    @cached_property
    def present(self) -> str | None:
        """The form that it has already."""
        forms = ("replayed", "suspended")
        return next((each for each in forms if is_wrapped(self.project, self.handler, f"mcp_support.{each}")), None)

    @cached_property
    def _plan(self) -> tuple[dict[cst.CSTNode, Step], Obstacle | None]:
        try:
            return Plan(self.project, self.asking, self.handler, self.function).steps, None
        except Obstacle as obstacle:
            return {}, obstacle

    @property
    def steps(self) -> dict[cst.CSTNode, Step]:
        return self._plan[0]

    @property
    def obstacle(self) -> Obstacle | None:
        return self._plan[1]


@dataclass
class Survey:
    asking: Asking
    askers: list[Asker] = field(default_factory=list)
    unplaced: dict[Question, tuple[list[Server], Obstacle]] = field(default_factory=dict)
    """The questions that only middleware on a whole server can serve, with the servers that may run them."""
    unused: list[Question] = field(default_factory=list)
    forbidden: list[Question] = field(default_factory=list)
    """Those put while serving a request that cannot end in `input_required`."""


@remembered
def survey(project: Project) -> Survey | None:
    model = model_of(project)
    questions = [each for each in model.questions if _needs_porting(project, each)]
    if not questions:
        return None
    found = Survey(Asking(project, model, [each.call for each in questions]))
    asked: dict[Handler, list[Question]] = defaultdict(list)
    for question in questions:
        reaching, is_loose = found.asking.handlers_of(question.call)
        handlers = [each for each in reaching if each.kind in _METHODS]
        found.forbidden += [question] if any(each.kind.startswith(("list_", "completion")) for each in reaching) else []
        obstacles = [each for handler in handlers if (each := _outside_obstacle(project, handler))]
        if is_loose:
            remedy = "Register the handler with a decorator, and call the functions that ask by name."
            obstacles.append(Obstacle(question.call, "is not reached from a handler that can be seen", remedy))
        if obstacles:
            own = [] if is_loose else [server for each in handlers for server in model.servers_of(each)]
            found.unplaced[question] = [*dict.fromkeys(own or model.servers_running(question.call))], obstacles[0]
        elif not reaching:
            found.unused.append(question)
        for handler in handlers:
            asked[handler].append(question)
    covered = {server for servers, _ in found.unplaced.values() for server in servers}
    for handler, own_questions in asked.items():
        servers = model.servers_of(handler)
        is_covered = servers and all(each in covered or is_suspending(project, each) for each in servers)
        if handler.function and not is_covered and not _outside_obstacle(project, handler):
            found.askers.append(Asker(project, found.asking, handler, handler.function, own_questions))
    return found


def _needs_porting(project: Project, question: Question) -> bool:
    is_served = not is_test(project, question.call) or model_of(project).handlers_running(question.call)
    return bool(is_served) and not is_dead(question.call) and not knows_the_era(project, question)


@remembered
def _outside_obstacle(project: Project, handler: Handler) -> Obstacle | None:
    """What runs for each request outside the handler's function, where no decorator reaches."""
    function = handler.function
    if handler.flavour == "low-level" and function:
        return None
    if function is None or not function.asynchronous or not can_wrap(handler):
        return Obstacle(handler.method, "is no `async def` that can be decorated", "Register it with a decorator.")
    if handler.flavour == "fastmcp" and any(b"AskingSession" in project.files[each] for each in project.support):
        remedy = "Undo the fix that wrote `mcp_support.py`, and run it again."
        return Obstacle(function.name, "asks through an `elicit` that only the middleware can serve", remedy)
    for parameter in parameters(function):
        if re.search(r"\bDepends\(", declaration(parameter)):
            return Obstacle(parameter.name, "is provided anew for each request", "Get the value in the handler.")
    if not _takes_context(project, function) and not _can_take_context(handler, function):
        return Obstacle(function.name, "is not handed a `Context`", "Give it a `Context` parameter.")
    return _wrapping(project, handler.flavour, handler.kind)


@remembered
def _wrapping(project: Project, flavour: str, kind: str) -> Obstacle | None:
    """Code of the project's that takes handlers' results for final, or acts once for each request."""
    method = _METHODS[kind]
    owners = (STANDALONE, "fastmcp.Context") if flavour == "fastmcp" else (*HIGH_LEVEL, *CONTEXT)
    for call in in_product(project, project.method_calls(owners, method, f"_{method}_mcp", f"_mcp_{method}")):
        if not (function := scopes.function_of(call)) or _needs_final_results(project, function, call):
            return Obstacle(call, "takes a handler's first result for its last", "Call the function by name.")
    for cls in in_product(project, project.subclasses(MIDDLEWARE)) if flavour == "fastmcp" else ():
        for hook in tree.inside(cls, cst.FunctionDef):
            is_run = hook.name.value in ("on_message", "on_request", f"on_{method}")
            calls = calls_named(hook, "call_next")
            if is_run and any(_needs_final_results(project, hook, each, calls) for each in calls):
                remedy = "Make the middleware pass `InputRequiredToolResult` on, and act in the last round only."
                return Obstacle(hook.name, "would run in each round", remedy)
    return None


def _needs_final_results(
    project: Project, function: cst.FunctionDef, call: cst.Call, others: list[cst.Call] | None = None
) -> bool:
    """False for a wrapper that only checks, logs and returns the result."""
    is_wrapper = others is not None or function.name.value == last_name(call.func)
    reads = reads_of(tree.parent(call) or call)
    is_returned = bool(reads) and all(isinstance(tree.parent(each), cst.Return) for each in reads)
    frame = outermost_frame(project, frozenset([call, *(others or ())])).called(function, None)
    return not is_wrapper or not is_returned or bool(frame.does(function.body) & Does.ACTS)


def _takes_context(project: Project, function: cst.FunctionDef) -> bool:
    annotated = (each for each in parameters(function) if each.annotation)
    is_named = any(re.search(r"\b(Current)?Context\b", declaration(each)) for each in parameters(function))
    return is_named or any(is_a(project, each.name, *CONTEXT, "fastmcp.Context") for each in annotated)


def _can_take_context(handler: Handler, function: cst.FunctionDef) -> bool:
    """A resource with a fixed URI takes no parameter, and a wrapper of the project's may not pass one on."""
    is_plain = not (function.params.star_kwarg or function.params.kwonly_params or function.params.posonly_params)
    is_bare = all(each is handler.decorator for each in function.decorators)
    return handler.kind != "resource" and is_plain and is_bare and not isinstance(function.params.star_arg, cst.Param)


def is_suspending(project: Project, server: Server) -> bool:
    if server.flavour == "fastmcp":
        return has(project, server.call, _ON_FASTMCP)
    return passed_to(project, server.call, _ON_SERVER)


def can_suspend(project: Project, server: Server) -> bool:
    return server.flavour != "fastmcp" or can_set_up(server.call)


def suspend_servers(servers: list[Server], editor: Editor) -> None:
    _prepare(editor)
    for flavour, call in servers:
        if flavour == "fastmcp":
            lead(editor, call, _ON_FASTMCP)
        elif can_set_up(call):
            set_up(editor, call, _ON_SERVER)
        else:
            editor.wrap(call, _ON_SERVER)


def install(asker: Asker, editor: Editor) -> None:
    """Decorates a handler and records its steps, all in one edit."""
    project, handler, function = editor.project, asker.handler, asker.function
    _prepare(editor)
    if asker.present is None:
        if handler.flavour == "low-level":
            wrap(handler, "mcp_support.sealed", editor)
        elif not _takes_context(project, function):
            _add_context(handler, function, editor)
        wrap(handler, "mcp_support.suspended" if asker.obstacle else "mcp_support.replayed", editor)
    elif asker.obstacle:
        for use in _wrappers(handler, function):
            if project.refers_to(use, "mcp_support.replayed"):
                editor.replace(use, editor.name("mcp_support.suspended", use))
    if not asker.obstacle:
        editor.mix_in(*["RecordsSteps"] if asker.steps else [])
        for node, step in asker.steps.items():
            _record(node, step, asker.steps, editor)
        share_key(handler, editor)
        editor.on_deploy(_SPENT)


def _wrappers(handler: Handler, function: cst.FunctionDef) -> Iterator[cst.BaseExpression]:
    yield from (each.decorator for each in function.decorators)
    yield from (each.func for each in tree.inside(handler.passed, cst.Call)) if handler.passed else ()


def _add_context(handler: Handler, function: cst.FunctionDef, editor: Editor) -> None:
    cls = editor.name("fastmcp.Context" if handler.flavour == "fastmcp" else "mcp.server.mcpserver.Context", function)
    name = next(each for each in ("ctx", "context", "mcp_context") if not scopes.lookup(each, function.body))
    editor.add_parameter(function, f"{name}: {cls} | None = None", last=True)


def _prepare(editor: Editor) -> None:
    """The end of a round, or the cancellation of a question that nobody answers, must not read as a yes."""
    project, found = editor.project, survey(editor.project)
    assert found
    editor.mix_in(*(name for name, pattern in _MIXINS.items() if matches(project, pattern)))
    if importers(project) and matches(project, _MIXINS["ProgressesOnce"]):  # which `fastmcp` sends in this way
        editor.mix_in("NotifiesProgressOnce")
    for clause in found.asking.swallowing:
        narrow(clause, editor)


def narrow(guard: cst.CSTNode, editor: Editor) -> None:
    """Makes an `except` clause or a `suppress()` that catches everything catch `Exception`."""
    caught = guard.type if isinstance(guard, cst.ExceptHandler) else guard
    if caught is None:
        start = tree.span(guard).start
        editor.replace_span(guard, Span(start, start + len("except")), "except Exception")
    for name in tree.inside(caught, cst.Name) if caught else ():
        if name.value == "BaseException":
            editor.replace(name, "Exception")


def _record(node: cst.CSTNode, step: Step, steps: dict[cst.CSTNode, Step], editor: Editor) -> None:
    inner = node.expression if isinstance(node, cst.Await) else node
    if step.form == "first_time":
        _guard(node, steps, editor)
    elif step.form == "unchanged":
        value = f"list({editor.text(node)})" if step.kind else editor.text(node)
        editor.replace(node, f"{editor.name('mcp_support.unchanged', node)}({value})")
    elif step.kind:
        thunk = editor.text(inner.func) if isinstance(inner, cst.Call) and not inner.args and step.is_direct else ""
        arguments = f"{editor.name(step.kind, node)}, {thunk or f'lambda: {editor.text(inner)}'}"
        editor.replace(inner, f"{editor.name('mcp_support.once_as', node)}({arguments})")
    else:
        name = editor.name("mcp_support.once" if inner is node else "mcp_support.once_async", node)
        if step.form != "once":
            arguments = f"lambda: {step.form}({editor.text(inner)})"
        elif isinstance(inner, cst.Call) and step.is_direct and not tree.inside(inner, cst.GeneratorExp):
            arguments = ", ".join(editor.text(each) for each in (inner.func, *inner.args))
        else:
            arguments = f"lambda: {editor.text(inner)}"
        editor.replace(inner, f"{name}({arguments})")


def _guard(first: cst.CSTNode, steps: dict[cst.CSTNode, Step], editor: Editor) -> None:
    """Puts statements under `if first_time():`, which they share with a step that ends on the line above."""
    module, last, block = tree.module_of(first), steps[first].last or first, tree.parent(first) or first
    start = module.line_at(tree.span(first).start).start
    above = (each.last for each in steps.values() if each.last and not each.leaves and tree.parent(each.last) is block)
    if not any(module.line_at(tree.span(each).end - 1).end == start for each in above):
        editor.insert_at_line(module, tree.span(first).start, f"if {editor.name('mcp_support.first_time', first)}():")
    strings = [tree.span(each) for kind in (cst.SimpleString, cst.FormattedString) for each in tree.inside(block, kind)]
    for line in re.finditer(r"(?m)^[ \t]*(?=\S)", module.text[start : tree.span(last).end]):
        offset = start + line.end()
        if not any(each.start < offset < each.end for each in strings):
            editor.replace_span(first, Span(offset, offset), module.tree.default_indent)
    for name in steps[first].leaves:
        editor.insert_after(last, f"{name} = {editor.name('mcp_support.once', first)}(lambda: {name})")


def share_key(handler: Handler, editor: Editor) -> None:
    """Has the servers that run a handler seal its state with the key from the environment."""
    project = editor.project
    editor.on_deploy(_KEY)
    servers = [each.call for each in model_of(project).servers_of(handler) if each.flavour != "low-level"]
    for server in servers or servers_for(project, handler.method, *HIGH_LEVEL):
        for call in filter(None, [key_taker(project, server)]):
            name = argument(call, "name", 0)
            audience = "" if name and project.constant(name.value) else literal(tree.module_of(call).path.stem)
            security = editor.name("mcp_support.state_security", call)
            editor.add_argument(call, f"request_state_security={security}({audience})")


@remembered
def key_taker(project: Project, server: cst.Call) -> cst.Call | None:
    """The call that can be given a server's `request_state_security`. None if one has it already."""
    constructors = [e for e in own_constructors(project, server) if tree.module_of(e).path not in project.support]
    if any("request_state_security" in tree.code(each) for each in (server, *constructors)):
        return None
    return next(iter(calls_named(constructors[-1], "__init__")), None) if constructors else server

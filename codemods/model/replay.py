"""Decides whether a handler can run again up to its questions, and which of its steps must then be recorded."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from codemods.model import library
from codemods.model.asking import Asking, catches_all, reraises
from codemods.model.calls import RECORDERS, construct, later_uses
from codemods.model.effects import SUPPRESS, outermost_frame
from codemods.model.flow import always_sets, readers, targets_of
from codemods.model.frames import Frame, is_repeatable
from codemods.model.library import Does, Shape
from codemods.model.ownership import SCALAR, UNKNOWN, Owner
from codemods.model.parts import Handler
from codemods.model.sharing import is_written
from codemods.model.steps import MARK, MOVE, Obstacle, Step, can_defer, declaration, operands_of, quoted
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import decorator_name, last_name, parameters
from codemods.syntax.project import Project

_VARIES = Does.READS | Does.DRAWS | Does.ACTS
_TIMERS = re.compile(r"timeout|fail_after|move_on_after")
_LAZY = library.words("range map filter zip enumerate reversed keys values items glob rglob iterdir chain islice")


class _Exits(NamedTuple):
    """For each way out of a statement, whether a question can follow."""

    returned: bool = False
    raised: bool = False
    looped: bool = False


def is_read_only(project: Project, handler: Handler) -> bool:
    hints = handler.option("annotations")
    texts = map(tree.code, project.sources(hints.value) if hints else ())
    return any(re.search(r"""read(OnlyH|_only_h)int["']?\s*[=:]\s*True""", each) for each in texts)


class Plan:
    """Walks backwards through all that can run before a question. Raises `Obstacle` if replay is not sound."""

    def __init__(self, project: Project, asking: Asking, handler: Handler, function: cst.FunctionDef) -> None:
        self._project, self._asking, self._handler = project, asking, handler
        self.steps: dict[cst.CSTNode, Step] = {}
        self._checks: dict[cst.CSTNode, Step] = {}
        """Reads that may as well be done again, unless a step could change what they find."""
        self._acts = False
        self._is_trusted = is_read_only(project, handler)
        self._sites, self._holders = asking.sites, asking.holders
        self._wrapped: set[cst.CSTNode] = set()
        self._seen: set[object] = set()
        self._frame = root = outermost_frame(project, asking.questions)
        is_method = isinstance(scopes.scope_of(function), cst.ClassDef)
        self._check_arguments(function)
        self._function(root.enter(function, {"self": UNKNOWN} if is_method else {}), False, _Exits())
        if self._acts:
            self.steps |= self._checks
            for node in (node for node, step in self.steps.items() if step.form == "unchanged"):
                raise Obstacle(node, "is shared state that a step before the question may change")

    def _check_arguments(self, function: cst.FunctionDef) -> None:
        for parameter in parameters(function):
            names = tree.inside(parameter.annotation, cst.Name) if parameter.annotation else []
            values = [each for name in names for each in self._project.definitions(name)]
            models = (each for each in values if isinstance(each, cst.ClassDef))
            is_drawn = re.search(library.FACTORY, declaration(parameter))
            if is_drawn or any(construct(self._frame, each, None)[1] & (Does.DRAWS | Does.ACTS) for each in models):
                raise Obstacle(parameter.name, "may be built differently in each round", "Build it in the handler.")

    def _asks(self, node: cst.CSTNode) -> bool:
        return node in self._holders or node in self._wrapped

    def _does(self, node: cst.CSTNode, *, alone: bool = False) -> Does:
        does = self._frame.itself(node) if alone else self._frame.does(node)
        if self._is_trusted:
            return does & Does.DRAWS
        if does & Does.ACTS and self._frame.function and is_repeatable(self._frame.function):
            return does & ~(Does.ACTS | Does.STORES) | Does.READS
        return does

    def _function(self, frame: Frame, after: bool, exits: _Exits) -> None:
        function = frame.function
        assert function
        if (frame, after, exits.raised) in self._seen:
            return
        self._seen.add((frame, after, exits.raised))
        if scopes.directly_in(function, cst.Yield):
            raise Obstacle(function.name, "is a generator", "Ask before the generator starts.")
        outer, self._frame = self._frame, frame
        for decorator in function.decorators:
            self._decorator(decorator, after, exits)
        self._block(function.body.body, after, _Exits(after, exits.raised))
        self._frame = outer

    def _decorator(self, decorator: cst.Decorator, after: bool, exits: _Exits) -> None:
        """The wrappers of the project's own run in each round, with the call of the function as their question."""
        project, name = self._project, decorator_name(decorator)
        is_ours = any(each.startswith("mcp_support.") for each in project.qualified(name))
        if is_ours or self._is_trusted or last_name(name) in library.PLAIN_DECORATORS:
            return
        makers = [each for each in project.definitions(name) if isinstance(each, cst.FunctionDef)]
        returned = [each.value for maker in makers for each in tree.inside(maker.body, cst.Return)]
        calls = [call for maker in makers for call in tree.inside(maker.body, cst.Call) if _calls_wrapped(call, maker)]
        if not makers or not (calls or all(isinstance(each, cst.Name) for each in returned)):
            remedy = "Ask outside the decorated function, or give the tool `readOnlyHint` if it changes nothing."
            raise Obstacle(name, "is a decorator whose effects are not known", remedy)
        calls = [each for each in calls if isinstance(tree.parent(each), cst.Await)] or calls
        self._wrapped.update(each for call in calls for each in (call, *tree.ancestors(call)))
        for wrapper in dict.fromkeys(filter(None, map(scopes.function_of, calls))):
            if not any(is_repeatable(each) for each in makers):
                self._function(self._frame.enter(wrapper), after, exits)

    def _block(self, statements: Sequence[cst.CSTNode], after: bool, exits: _Exits) -> bool:
        """Whether a question can come once these statements have begun."""
        for index, statement in reversed([*enumerate(statements)]):
            try:
                after = self._statement(statement, after, exits)
            except Obstacle:
                is_line = isinstance(statement, cst.BaseStatement) and not self._asks(statement)
                if not (is_line and self._leave_out(statements[index:], exits)):
                    raise
                after = True
        return after

    def _leave_out(self, statements: Sequence[cst.CSTNode], exits: _Exits) -> bool:
        """Makes one step of the first statement and of those that need its objects, if they leave only plain data."""
        run, leaves = [statements[0]], {}
        for statement in run:
            for binding in (each for each in tree.inside(statement, cst.Name) if scopes.binder(each)):
                for use in readers(binding) if not self._frame.does(binding) & Does.STORES else ():
                    holder = next((each for each in statements if tree.contains(each, use)), None)
                    if (value := self._frame.value(use)).is_carried and not value.kind:
                        leaves[use] = value
                    elif holder:
                        run += statements[len(run) : statements.index(holder) + 1]
                    else:
                        return False
        left = {use.value: value for use, value in leaves.items() if not any(tree.contains(e, use) for e in run)}
        jumps = [each for kind in (cst.Break, cst.Continue) for part in run for each in tree.inside(part, kind)]
        loops = (next(e for e in tree.ancestors(jump) if isinstance(e, cst.For | cst.While)) for jump in jumps)
        if (
            any(self._asks(each) or (exits.returned and tree.inside(each, cst.Return)) for each in run)
            or not all(any(tree.contains(each, loop) for each in run) for loop in loops)
            or not all(any(always_sets(each, name) for each in run) for name in left)
            or re.search(r"\b(first_time|once(_as\w*)?|unchanged)\(", "".join(map(tree.code, run)))
        ):
            return False
        try:
            for each in run:
                self._admit(each, self._does(each), exits, is_guarded=True)
        except Obstacle:
            return False
        for found in (self.steps, self._checks):
            for node in [node for node in found if any(tree.contains(each, node) for each in run)]:
                del found[node]
        self.steps[run[0]] = Step("first_time", last=run[-1], leaves=tuple(left))
        return True

    def _statement(self, node: cst.CSTNode, after: bool, exits: _Exits) -> bool:
        match node:
            case cst.SimpleStatementLine():
                return self._block(node.body, after, exits)
            case cst.Else():
                return self._block(node.body.body, after, exits)
            case cst.If() if isinstance(node.test, cst.Call) and self._project.refers_to(node.test.func, *RECORDERS):
                if last_name(node.test.func).endswith("first_time") and not self._asks(node):
                    return after
            case cst.FunctionDef() | cst.ClassDef() | cst.Global() | cst.Nonlocal() | cst.Import() | cst.ImportFrom():
                return after
            case cst.Break() | cst.Continue():
                return exits.looped
            case cst.Try():
                return self._try(node, after, exits)
            case cst.With():
                return self._with(node, after, exits)
            case cst.TryStar() if after or self._asks(node):
                raise Obstacle(node, "handles the errors of a task group", MOVE + ".")
        if isinstance(node, cst.If):
            otherwise = self._statement(node.orelse, after, exits) if node.orelse else after
            return self._expression(node.test, self._block(node.body.body, after, exits) | otherwise, exits)
        if isinstance(node, cst.For | cst.While):
            return self._loop(node, after, exits)
        if isinstance(node, cst.Match):
            cases = [self._block(each.body.body, after, exits) for each in node.cases]
            for guard in (each.guard for each in node.cases if each.guard):
                after = self._expression(guard, after or any(cases), exits)
            return self._expression(node.subject, after or any(cases), exits)
        later = exits.returned if isinstance(node, cst.Return) else after and not isinstance(node, cst.Raise)
        is_unused = isinstance(node, cst.Expr | cst.Del) or any(
            self._frame.does(each) & Does.STORES for each in targets_of(node)
        )
        if (later or exits.raised) and is_unused and not self._asks(node):
            self._skip(node, exits)
            return later
        if later and any(self._does(each) & Does.ACTS for each in targets_of(node)):
            raise Obstacle(node, "stores an answer before the next question", "Store it on a line of its own.")
        if isinstance(node, cst.Assign | cst.AnnAssign) and node.value and self._asks(node.value):
            for target in targets_of(node):  # They are evaluated after the value.
                later = self._operands(target, later, exits._replace(raised=False))
            return self._expression(node.value, later, exits)
        return self._operands(node, later, exits)

    def _loop(self, node: cst.For | cst.While, after: bool, exits: _Exits) -> bool:
        done = self._statement(node.orelse, after, exits) if node.orelse else after
        again = after or done or self._asks(node) or (exits.returned and bool(tree.inside(node, cst.Return)))
        self._block(node.body.body, again, exits._replace(looped=again))
        head = node.iter if isinstance(node, cst.For) else node.test
        texts = (declaration(scopes.binder(each)) or tree.code(each) for each in self._project.sources(head))
        is_set = any(re.match(r"(frozen)?[sS]et\b|\{[^:]*\}$", each) for each in texts)
        if is_set and again and isinstance(node, cst.For):
            raise Obstacle(head, "is a set, whose order differs between processes", "Sort it.")
        return self._expression(head, again, exits)

    def _try(self, node: cst.Try, after: bool, exits: _Exits) -> bool:
        if final := node.finalbody:
            if self._asks(node):
                self._check_cleanup(final)
            after = self._block(final.body.body, after or exits.returned or exits.looped, exits)
        handled = [self._block(each.body.body, after, exits) for each in node.handlers]
        for each in node.handlers if self._asks(node.body) else ():
            if catches_all(each) and reraises(each):
                self._check_cleanup(each)
        after = self._statement(node.orelse, after, exits) if node.orelse else after
        return self._block(node.body.body, after, exits._replace(raised=exits.raised or any(handled))) or any(handled)

    def _check_cleanup(self, clause: cst.Finally | cst.ExceptHandler) -> None:
        leaves = any(tree.inside(clause, kind) for kind in (cst.Return, cst.Break, cst.Continue))
        if leaves or self._asks(clause) or self._does(clause.body) & Does.ACTS:
            raise Obstacle(clause, "would run at the end of each round", "Ask before the `try`.")

    def _with(self, node: cst.With, after: bool, exits: _Exits) -> bool:
        items = [each.item for each in node.items]
        held = [each for each in items if not self._project.refers_to(getattr(each, "func", each), SUPPRESS)]
        if self._asks(node):
            for item in items:
                text = tree.code(item)
                is_trusted = self._is_trusted or is_repeatable(self._frame.function)  # type: ignore[arg-type]
                if (item in held and not is_trusted) or _TIMERS.search(text) or "BaseException" in text:
                    raise Obstacle(item, "is held while the question is out", "Ask before the `with`.")
        elif held:
            later = after or (exits.returned and bool(tree.inside(node, cst.Return))) or exits.looped
            if (later or exits.raised) and self._does(node) & _VARIES:
                raise Obstacle(node, "acts, and the handler goes on with what it left")
            return later
        raised = exits.raised or (after and held != items)
        return self._block(node.body.body, after, exits._replace(raised=raised)) or raised

    def _skip(self, node: cst.CSTNode, exits: _Exits) -> None:
        """A statement that gives the handler no value, so that later rounds can leave it out."""
        does, line = self._does(node), tree.parent(node)
        if not does & Does.ACTS:
            self._operands(node, bool(does & Does.EDITS), exits._replace(raised=False))
            return
        names = (each for each in tree.inside(node, cst.Name) if scopes.binder(each) and not self._does(each))
        read = (use for each in names for use in readers(each) if not tree.contains(node, use))
        if not isinstance(line, cst.SimpleStatementLine) or len(line.body) > 1 or any(read):
            raise Obstacle(node, "acts, and shares its line with other code", "Give it a line of its own.")
        self._admit(node, does, exits, is_guarded=True)
        self.steps[line] = Step("first_time", last=line)

    def _admit(self, node: cst.CSTNode, does: Does, exits: _Exits, *, is_guarded: bool = False) -> None:
        """Checks that leaving a step out loses nothing that the handler needs."""
        if is_guarded and does & Does.WRAPPED and self._asking.has_wrappers:
            raise Obstacle(node, "goes through a decorator that may have recorded steps of its own")
        if exits.raised:
            raise Obstacle(node, "can raise an error that is caught before a question", MARK)
        if does & Does.EDITS:
            raise Obstacle(node, "may change a value that the handler goes on to use")
        if re.search(r"\.(acquire|begin\w*|lock|start_transaction|connect|chdir)\(|(?i:['\"]begin\b)", tree.code(node)):
            raise Obstacle(node, "takes hold of something for the time of the question", MOVE + ".")
        function = self._frame.function
        if function and re.search(r"\.rollback\(", tree.code(function)) and does & Does.ACTS:
            raise Obstacle(node, "may be part of a transaction that spans the question", MOVE + ".")
        for name in tree.inside(node, cst.Name) if does & Does.STORES else ():
            value = self._frame.value(name)
            is_mine = value.shape is not Shape.SCALAR and value.owner <= Owner.GIVEN and not value.kind
            is_whole = not isinstance(tree.parent(name), cst.Attribute | cst.Subscript | cst.FormattedStringExpression)
            is_callers = value.owner and any(isinstance(tree.parent(each), cst.Param) for each in scopes.bindings(name))
            if is_mine and is_whole and (is_callers or any(map(self._may_change, later_uses(name, node)))):
                raise Obstacle(name, "is shared before the question and changed after it")
        self._acts = self._acts or bool(does & Does.ACTS)

    def _may_change(self, use: cst.Name) -> bool:
        holder = tree.parent(use) or use
        if not scopes.is_use(use):
            return False
        if isinstance(holder, cst.Arg):
            return bool(self._frame.itself(tree.parent(holder) or use) & Does.EDITS)
        is_sent_a_method = tree.call_of(holder) and last_name(holder) not in library.VIEWS | library.SCALAR_MEMBERS
        return (
            is_written(use) or isinstance(holder, cst.Assign) or bool(is_sent_a_method and last_name(holder) != "get")
        )

    def _operands(self, node: cst.CSTNode, later: bool, exits: _Exits) -> bool:
        is_unordered = self._asks(node) and isinstance(node, cst.IfExp | cst.BaseComp)
        for each in reversed([*operands_of(node)]):
            later = self._expression(each, later or is_unordered, exits) or later
        return later

    def _expression(self, node: cst.CSTNode, later: bool, exits: _Exits) -> bool:
        if not self._asks(node):
            if later or exits.raised:
                self._record(node, exits)
            return later
        if is_site := node in self._sites or (node in self._wrapped and _calls_wrapped(node, None)):
            self._site(node, later, exits)
        elif isinstance(node, cst.Lambda | cst.GeneratorExp):
            raise Obstacle(node, "asks when it is run, which is not known", "Await the question in the handler.")
        elif later and not isinstance(node, cst.Await) and self._does(node, alone=True) & _VARIES:
            raise Obstacle(node, "acts on an answer before the next question", "Ask on a line of its own.")
        self._operands(node, later or is_site, exits)
        return True

    def _site(self, node: cst.CSTNode, later: bool, exits: _Exits) -> None:
        function = self._frame.function
        holder = next(each for each in tree.ancestors(node) if not isinstance(each, cst.IfExp))
        if self._project.refers_to(getattr(node, "func", node), "mcp.UrlElicitationRequiredError"):
            raise Obstacle(node, "makes the call start over", "Await `elicit_url()` instead.")
        if node in self._asking.doubtful or not isinstance(node, cst.Call):
            raise Obstacle(node, "leads to a question in a way that cannot be followed", "Call the function by name.")
        has_timeout = any("timeout" in last_name(each.keyword) for each in node.args)
        is_passed_up = isinstance(holder, cst.Return) and function and not function.asynchronous
        if not (isinstance(holder, cst.Await) or is_passed_up) or has_timeout:
            raise Obstacle(node, "runs beside other work, or against a clock", "Await it directly.")
        if later and holder is not tree.parent(node):
            raise Obstacle(node, "is chosen in place of a call that may act", "Await each call in a branch of its own.")
        asking = self._sites.get(node, [])
        for callee in asking:
            self._function(self._frame.called(callee, node), later, exits)
        if later and asking and len(self._project.definitions(node.func)) > len(asking):
            raise Obstacle(node, "may run a function that does not ask", "Call each function by name.")

    def _record(self, node: cst.CSTNode, exits: _Exits) -> None:
        """Makes an expression give in each round what it gave in the first."""
        frame, does = self._frame, self._does(node)
        if not does & _VARIES or _is_recorded(self._project, node):
            return
        if scopes.binder(node):
            raise Obstacle(node, "is read before the question and stored after it", "Ask on a line of its own.")
        value, parent = frame.value(node), tree.parent(node)
        inner = node.expression if isinstance(node, cst.Await) else node
        is_lazy = isinstance(inner, cst.GeneratorExp) or (
            isinstance(inner, cst.Call) and last_name(inner.func) in _LAZY
        )
        own, is_read = self._does(inner, alone=True) & _VARIES, does & _VARIES is Does.READS
        if (step := self._recording(node, inner, is_lazy)) and can_defer(inner) and not does & Does.EDITS:
            self._keep(node, step, does, exits)
        elif is_read and not is_lazy and (own or (value.shape is Shape.HOLDER and can_defer(node))):
            if value.kind == "os.stat":
                raise Obstacle(node, "may differ in the next round")
            self._keep(node, Step("unchanged"), Does.READS, exits)
        elif is_lazy and is_read and isinstance(parent, cst.For) and can_defer(node) and not value.is_carried:
            self._keep(node, Step("unchanged", kind="list"), Does.READS, exits)
        elif not own:
            self._operands(inner, True, exits)
        elif does & Does.EDITS:
            raise Obstacle(node, "may change a value that the handler goes on to use")
        elif not self._is_trusted:
            remedy = f"Annotate its result if that is plain data. {MARK}"
            cause = frame.cause(inner)
            through = "" if cause is inner else f" (through {quoted(cause)} in {tree.module_of(cause).path.name})"
            raise Obstacle(node, f"may act{through}, and its result cannot travel in `requestState`", remedy)

    def _recording(self, node: cst.CSTNode, inner: cst.CSTNode, is_lazy: bool) -> Step | None:
        """How an expression's value can travel, if it can."""
        value, parent = self._frame.value(node), tree.parent(node)
        is_direct = isinstance(inner, cst.Call) and not any(self._does(each) for each in operands_of(inner))
        if value.is_carried:
            is_walked = isinstance(parent, cst.For | cst.CompFor)
            return (Step("list") if is_walked else None) if is_lazy else Step("once", is_direct=is_direct)
        if isinstance(node, cst.Call) and value.kind in library.CARRIED_TYPES:
            makers = [getattr(each, "returns", None) for each in self._project.definitions(node.func)]
            made = [tree.code(each.annotation) if each else "" for each in makers] or self._project.qualified(node.func)
            cls, has_zone = value.kind.partition(".")[2], re.search(r"\(.*\w(?<!utc)(?<!UTC)\)$", tree.code(node))
            if made and all(re.search(rf"(?i)\b{cls}(\d|\.\w+)?$", each) for each in made) and not has_zone:
                return Step("once", value.kind, is_direct)
        return Step("bool") if isinstance(parent, cst.If | cst.While) and inner is node else None

    def _keep(self, node: cst.CSTNode, step: Step, does: Does, exits: _Exits) -> None:
        is_read = does & _VARIES == Does.READS
        self._admit(node, does, exits)
        is_check = is_read and (self._is_guard(node) or self._is_shown(node))
        (self._checks if is_check else self.steps)[node] = step

    def _is_guard(self, node: cst.CSTNode) -> bool:
        """Whether a value only decides if the call ends there, with nothing done."""
        guard = tree.statement(node)
        if not isinstance(guard, cst.If) or guard.orelse or self._asks(guard) or tree.inside(guard.test, cst.NamedExpr):
            return False
        last = tree.code(guard.body.body[-1]).strip()
        is_outermost = self._frame.function is self._handler.function or self._frame.function in self._wrapped
        leaves = last.startswith("raise") or (last.startswith("return") and is_outermost)
        return leaves and tree.contains(guard.test, node) and not self._does(guard.body) & Does.ACTS

    def _is_shown(self, node: cst.CSTNode) -> bool:
        """Whether a value goes into the text of the next question, which is then asked again if it differs."""
        holder = tree.parent(node)
        if isinstance(holder, cst.Arg):
            return isinstance(node, cst.BaseString) and tree.parent(holder) in self._sites
        targets = targets_of(holder) if holder else []
        if self._frame.value(node) != SCALAR or len(targets) != 1 or not isinstance(targets[0], cst.Name):
            return False
        uses = [each for each in later_uses(targets[0], node) if not self._is_guard(each)]
        shown = tree.parent(uses[0]) if uses else None
        is_text = isinstance(shown, cst.Arg) and isinstance(node, cst.BaseString)
        if not (is_text or (isinstance(shown, cst.FormattedStringExpression) and not shown.format_spec)):
            return False
        statement, call = tree.statement(uses[0]), tree.enclosing(uses[0], cst.Call)
        between = (each for each in tree.ancestors(uses[0]) if each is not statement and tree.contains(statement, each))
        is_certain = not any(isinstance(each, cst.BooleanOperation | cst.IfExp) for each in between)
        return call in self._sites and is_certain and tree.parent(statement) is tree.parent(tree.statement(node))


def _calls_wrapped(call: cst.CSTNode, maker: cst.FunctionDef | None) -> bool:
    """Whether a nested function calls a parameter of a function around it."""
    if not isinstance(call, cst.Call) or not isinstance(call.func, cst.Name):
        return False
    owners = (scopes.scope_of(each) for each in scopes.bindings(call.func) if isinstance(tree.parent(each), cst.Param))
    inner = scopes.function_of(call)
    return bool(call.args) and any(each is not inner and (not maker or tree.contains(maker, each)) for each in owners)


def _is_recorded(project: Project, node: cst.CSTNode) -> bool:
    inner = node.expression if isinstance(node, cst.Await) else node
    return isinstance(inner, cst.Call) and project.refers_to(inner.func, *RECORDERS)

"""Rewrites a decorated handler of the low-level `Server` to the native `(ctx, params)` form."""

import json
import re
from pathlib import Path

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import LOW_LEVEL, is_test, seems
from codemods.model.effects import outermost_frame
from codemods.model.flow import is_dead
from codemods.model.library import Does
from codemods.model.parts import Handler
from codemods.model.usage import product_modules, product_paths
from codemods.model.versions import is_held_before, is_locked_before
from codemods.sdks.adapters import model_of
from codemods.sdks.lowlevel import METHODS, gathered_by, is_decorator, is_inner, table_of
from codemods.sdks.results import Returned, result_code, returned, returns
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.module import Span
from codemods.syntax.nodes import argument, dotted, last_name, parameters
from codemods.syntax.project import Project
from codemods.syntax.selection import importers_of

_MOST_RETURNS = 12
"""A dispatcher with more keeps them, behind one handler that builds the result."""
_ALSO_UNVALIDATED = (
    "Tool input is validated, as it was for those who installed the package. The `mcp` in your lock file did not "
    "validate it: if that is what you ran, delete the call of check_arguments()."
)
_MAY_RAISE = (cst.Await, cst.Raise, cst.Subscript, cst.Assert, cst.Import, cst.ImportFrom, cst.BinaryOperation)


@remembered
def is_rewritten_in_place(project: Project, handler: Handler) -> bool:
    """Otherwise the function stays as it is, and a new handler calls it."""
    function, route = handler.as_written, METHODS[last_name(handler.method)]
    if not function or len(function.decorators) > 1 or not isinstance(function.body, cst.IndentedBlock):
        return False
    signature = tree.module_of(function).text[slice(*_signature(function))]
    takes = len(route.arguments or _request_parameters(function))
    if not function.asynchronous or re.search("[#*]", signature) or len(parameters(function)) != takes:
        return False
    values = returned(function)
    if route.result and (values is None or len(values) > _MOST_RETURNS):
        return False
    if not route.result and any(each.value for each in returns(function)):
        return False
    root = dotted(handler.server).partition(".")[0]
    if route.method == "tools/call" and (scopes.bindings_in(function, root) or _checks_output(project, handler)):
        return False
    return not _is_named_elsewhere(project, function)


def _is_named_elsewhere(project: Project, function: cst.FunctionDef) -> bool:
    """By the bytes, since tests reach a function in ways that no inference follows."""
    name, module = function.name.value, tree.module_of(function)
    if scopes.uses(function.name):
        return True
    if not isinstance(scopes.scope_of(function), cst.Module):
        return False
    naming, exporting = _files_naming(project, name)
    return module.path in exporting or len(naming) > (module.path in naming)


@remembered
def _files_naming(project: Project, name: str) -> tuple[set[Path], set[Path]]:
    """Those that may use another module's function of this name, and those that list it in `__all__`."""
    naming, exporting = importers_of(project, name), set()
    others = re.compile(rf"def {name}\b|@[\w.]+\.{name}\(|(?i:session|client)\w*\.{name}\b|#.*".encode())
    named, word = re.compile(rf"""\.{name}\b|["']{name}["']""".encode()), name.encode()
    for path in project.paths_mentioning(name):
        data = project.files[path]
        lines = others.sub(b"", b"\n".join(line for line in data.splitlines() if word in line))
        if named.search(lines) or (word in lines and b"import *" in data):
            naming.add(path)
        if re.search(rf"__all__[^]]*\b{name}\b".encode(), data):
            exporting.add(path)
    return naming, exporting


def context_reads(project: Project, handler: Handler) -> list[cst.Attribute]:
    """Each `server.request_context` that becomes the handler's own `ctx`. Tests that call it may have none to give."""
    if not handler.function or not is_rewritten_in_place(project, handler) or is_context_patched(project):
        return []
    if project.paths_mentioning(".request_handlers"):
        return []
    wanted = f"{dotted(getattr(handler.method, 'value', None))}.request_context"
    reads = tree.module_of(handler.function).attributes("request_context", tree.extent(handler.function.body))
    return [each for each in reads if dotted(each) == wanted]


@remembered
def context_readers(project: Project) -> dict[cst.Attribute, Handler | None]:
    """Each `server.request_context`, with the handler whose own `ctx` it becomes, if any."""
    if project.constructions("mcp_support.ContextServer") or project.subclasses("mcp_support.ContextServer"):
        return {}
    reads = project.attributes("request_context", anywhere=True)
    reads = (each for each in reads if last_name(each.value) != "_mcp_server" and not project.definitions(each))
    found = [each for each in reads if seems(project, each.value, "server|srv|app", LOW_LEVEL)]
    handlers = filter(is_decorator, model_of(project).handlers_of("low-level") if found else ())
    return dict.fromkeys(found) | {read: each for each in handlers for read in context_reads(project, each)}


@remembered
def is_context_patched(project: Project) -> bool:
    paths = project.paths_mentioning('"request_context"', '.request_context"', "request_context'")
    stores = filter(scopes.binder, project.attributes("request_context", anywhere=True))
    return any(map(project.layout.is_test, paths)) or any(is_test(project, each) for each in stores)


def make_native(handler: Handler, editor: Editor) -> None:
    if is_rewritten_in_place(editor.project, handler):
        _rewrite(handler, editor)
    else:
        _add_handler(handler, editor)


def _rewrite(handler: Handler, editor: Editor) -> None:
    function, route = handler.function, METHODS[last_name(handler.method)]
    assert function and handler.decorator
    reads = context_reads(editor.project, handler)
    ctx, params = _take_over_context(function, reads, editor), _free("params", function, "request_")
    used = {
        each.name.value: code
        for each, code in zip(parameters(function), _arguments(handler, params, editor), strict=True)
        if any(map(scopes.is_use, _names(function.body, each.name.value))) or "locals()" in tree.code(function)
    }
    lines = _checks(handler, ctx, params, editor)
    lines += [f"{', '.join(used)} = {', '.join(used.values())}"] if used else []
    is_kept = "uri" in route.arguments and used and len(scopes.bindings_in(function, next(iter(used)))) == 1
    uri = next(iter(used)) if is_kept else next(iter(_arguments(handler, params, editor)), "")
    for value in returned(function) or ():
        _wrap_return(handler, value, uri, editor)
    body = " ".join([*lines, uri * (route.field == "contents"), ctx * bool(reads)])
    editor.replace_span(function, _signature(function), _native_signature(handler, ctx, params, body, editor))
    if lines and function.get_docstring():
        editor.insert_after(function.body.body[0], "\n".join(lines))
    elif lines:
        editor.insert_before(function.body.body[0], "\n".join(lines))
    editor.remove(handler.decorator)
    for each in _decorators(handler, editor):
        editor.insert_at_line(tree.module_of(function), tree.span(function.name).start, f"@{each}")
    if registration := _registration(handler, function.name.value, editor):
        editor.insert_after(function, _gap(function) + registration)


def _take_over_context(function: cst.FunctionDef, reads: list[cst.Attribute], editor: Editor) -> str:
    """Names the context. Where `ctx = server.request_context` names it already, that line goes."""
    name, naming = _free("ctx", function, "request_"), None
    for read in reads:
        match tree.parent(read):
            case cst.Assign(targets=[cst.AssignTarget(cst.Name() as target)]) as line if not naming:
                is_plain = tree.parent(tree.statement(line)) is function.body
                if is_plain and scopes.bindings_in(function, target.value) == [target]:
                    name, naming = target.value, line
                    editor.remove(line)
    for read in reads:
        if tree.parent(read) is not naming:
            editor.replace(read, name)
    return name


def _wrap_return(handler: Handler, value: cst.BaseExpression, uri: str, editor: Editor) -> None:
    route, function, statement = METHODS[last_name(handler.method)], handler.function, tree.statement(value)
    assert function
    code = f"({editor.text(value)})" if isinstance(value, cst.Tuple) and not value.lpar else editor.text(value)
    # Under a name of its own, a long list keeps its lines as they are.
    is_long = route.method.endswith("/list") and isinstance(value, cst.List) and "\n" in tree.code(value)
    if is_long and not _names(function.body, route.field) and tree.code(statement).startswith("return "):
        start = tree.span(statement).start
        editor.replace_span(value, Span(start, start + len("return")), f"{route.field} =")
        result = result_code(editor, route, Returned(route.field, value, [value], function), uri)
        editor.insert_after(value, f"return {result}")
    elif (result := result_code(editor, route, Returned(code, value, [value], function), uri)) != code:
        editor.replace(value, result)


def _add_handler(handler: Handler, editor: Editor) -> None:
    project, function, kind = editor.project, handler.function, last_name(handler.method)
    route, use = METHODS[kind], handler.use
    passed = use.args[0].value if isinstance(use, cst.Call) else None
    callee = editor.text(passed) if passed else function.name.value if function else ""
    statement, name = tree.statement(use), f"on_{kind}"
    uses = (each for each in tree.module_of(use).names(kind) if scopes.scope_of(each) is scopes.scope_of(use))
    if sum(isinstance(tree.parent(each), cst.Attribute) for each in uses) > 1:  # Several servers.
        name = f"{last_name(handler.server)}_{kind}"
    while scopes.lookup(name, use):
        name += "_request"
    ctx, params, bound = "ctx", "params", ""
    if _may_change(passed or (function and function.name)):
        bound, callee = f", function: {editor.name('typing.Any', use)} = {callee}", "function"
    keyword = "".join(f"{each.name.value}=" for each in (function.params.kwonly_params if function else ())[:1])
    given = _arguments(handler, params, editor)
    first = [f"uri = {given[0]}"] if route.field == "contents" else []
    given = ["uri"] if first else given
    code = f"await {callee}({keyword * (not route.arguments and bool(given))}{', '.join(given)})"
    if route.method == "tools/call" and _checks_output(project, handler):
        check = (
            f"{editor.name('mcp_support.checked_result', use)}({table_of(editor, handler)}, ctx, params.name, value)"
        )
        last = [f"value = {code}", f"return await {check}"]
    elif route.result:
        is_plain = function and all(each.decorator is handler.call for each in function.decorators)
        value = Returned(code, use, returned(function) if function and is_plain else None, function)
        last = [f"return {result_code(editor, route, value, next(iter(given), ''))}"]
    else:
        last = [code]
    body = [*_checks(handler, ctx, params, editor), *first, *last]
    signature = _native_signature(handler, ctx, params, " ".join(body), editor, bound)
    lines = [*(f"@{each}" for each in _decorators(handler, editor)), f"async def {name}{signature}:"]
    lines += [f"    {line}" for line in body]
    registration = _registration(handler, name, editor)
    text = "\n".join([*lines, _gap(statement) + registration] if registration else lines)
    if handler.decorator:
        editor.remove(handler.decorator)
        editor.insert_after(statement, _gap(statement) + text)
    elif isinstance(alone := tree.parent(use), cst.Expr) and tree.code(alone) == tree.code(statement).strip():
        editor.replace(alone, text)
    else:
        editor.insert_before(statement, text)
        editor.replace(use, editor.text(passed or use))


def _may_change(callee: cst.CSTNode | None) -> bool:
    """Whether an expression might give another function by the time of a request."""
    root = dotted(callee).partition(".")[0]
    if callee is None or not root or isinstance(scopes.scope_of(callee), cst.ClassDef):
        return True
    in_loop = any(isinstance(each, cst.For | cst.While) for each in tree.ancestors(callee))
    return in_loop or len(scopes.lookup(root, callee)) > 1


def _arguments(handler: Handler, params: str, editor: Editor) -> list[str]:
    """Code for what the decorator passed to its function."""
    route, function = METHODS[last_name(handler.method)], handler.function
    if route.arguments == ("uri",):
        return [f"{editor.name('pydantic.AnyUrl', handler.use)}({params}.uri)"]
    if not route.arguments and function and _request_parameters(function):
        request = editor.name(f"mcp.types.{route.result.removesuffix('Result')}Request", handler.use)
        return [f"{request}(params={params})"]
    return [f"{params}.{field}" for field in route.arguments]


def _request_parameters(function: cst.FunctionDef) -> list[cst.Param]:
    """A listing function got the request if it declared a parameter of that type, with no default."""
    typed = (each for each in parameters(function) if each.annotation and "Request" in tree.code(each.annotation))
    return [each for each in typed if not each.default][:1]


def _checks(handler: Handler, ctx: str, params: str, editor: Editor) -> list[str]:
    if handler.kind != "tool" or not _validates(editor.project, handler):
        return []
    assert handler.call
    wanted = argument(handler.call, "validate_input")
    setting = editor.project.constant(wanted.value) if wanted else True
    if setting is False:
        return []
    if is_locked_before(editor.project, handler.method, "mcp", "1.10"):
        editor.on_deploy(_ALSO_UNVALIDATED)
    line = (
        f"await {editor.name('mcp_support.check_arguments', handler.use)}({table_of(editor, handler)}, {ctx}, {params})"
    )
    return [f"if {tree.code(wanted.value)}:", f"    {line}"] if wanted and setting is None else [line]


def _validates(project: Project, handler: Handler) -> bool:
    """Whether the old SDK did."""
    return not is_held_before(project, handler.method, "mcp", "1.10")


def _checks_output(project: Project, handler: Handler) -> bool:
    return _validates(project, handler) and _may_have_output_schemas(project)


@remembered
def _may_have_output_schemas(project: Project) -> bool:
    """Whether a tool may have an output schema: one is named, or tools are made from data or by another server."""
    patterns = rb"outputSchema", rb"Tool(?<!\wTool)(?:\(\s*\*\*|\.model_validate)", rb"await [\w.]+\.list_tools\("
    texts = (project.files[path] for path in product_paths(project, "Tool", "outputSchema"))
    is_named = any(re.search(each, data) for data in texts for each in patterns)
    are_foreign = project.paths_mentioning(".list_tools()") and not any(project.calls_to("mcp.types.Tool"))
    return bool(is_named or are_foreign)


def _decorators(handler: Handler, editor: Editor) -> list[str]:
    project, function, kind = editor.project, handler.function, last_name(handler.method)
    is_quiet = bool(function and handler.as_written and not _may_raise(project, function))
    names = {
        "as_subscriber": "subscribe" in kind and (not function or _reads_context(project, function)),
        "report_errors": kind != "progress_notification" and not (is_quiet and not METHODS[kind].arguments),
        "remember_tools": kind == "list_tools" and (not _are_schemas_typed(project) or _needs_cache(project, handler)),
    }
    elsewhere = (read for read, owner in context_readers(project).items() if not owner and not scopes.binder(read))
    is_read = names["report_errors"] and not all(map(is_dead, elsewhere))
    names["as_current_request"] = is_read or (names["as_subscriber"] and is_inner(handler))
    return [editor.name(f"mcp_support.{name}", handler.use) for name, is_needed in names.items() if is_needed]


def _needs_cache(project: Project, listing: Handler) -> bool:
    """Whether calls are checked against a listing that cannot be repeated for each with nobody the wiser."""
    tools = (each for each in model_of(project).handlers_of("low-level") if each.kind == "tool")
    is_input_checked = any(
        not (wanted := e.option("validate_input")) or tree.code(wanted.value) != "False" for e in tools
    )
    if not _validates(project, listing) or not (is_input_checked or _checks_output(project, listing)):
        return False
    if not (function := listing.as_written) or re.search(r"\bawait |\bprint\(|\b_?log\w*\.", tree.code(function)):
        return True
    return bool(outermost_frame(project).called(function, None).summary()[1] & (Does.ACTS | Does.DRAWS))


def _reads_context(project: Project, function: cst.FunctionDef) -> bool:
    callees = (each for call in tree.inside(function.body, cst.Call) for each in project.definitions(call.func))
    return any(re.search(r"\bsession\b|request_c", tree.code(each)) for each in (function, *callees))


def _may_raise(project: Project, function: cst.FunctionDef) -> bool:
    """False for a function that only puts SDK models together."""
    if len(function.body.body) != 1 + bool(function.get_docstring()) or "request_c" in tree.code(function):
        return True
    calls = [each.func for each in tree.inside(function.body, cst.Call) if last_name(each.func) != "model_json_schema"]
    is_model = all(any(name.startswith("mcp.types.") for name in project.qualified(each)) for each in calls)
    return not is_model or any(tree.inside(function.body, each) for each in _MAY_RAISE)


@remembered
def _are_schemas_typed(project: Project) -> bool:
    """The SDK now refuses the whole list over one input schema that does not say `"type": "object"`."""
    tools = [each for each in project.references("mcp.types.Tool") if not is_test(project, each)]
    calls = [call for each in tools if (call := tree.call_of(each))]
    schemas = [argument(call, "inputSchema") or argument(call, "input_schema") for call in calls]
    made = [source for each in schemas for source in (project.sources(each.value) if each else [None])]
    is_from_data = bool(product_modules(project, "Tool.model_"))
    return bool(made) and not is_from_data and all(_is_typed(project, each) for each in made)


def _is_typed(project: Project, schema: cst.CSTNode | None) -> bool:
    match schema:
        case cst.Dict(elements=elements):
            return any(isinstance(each, cst.DictElement) and project.constant(each.key) == "type" for each in elements)
        case cst.Call(func=cst.Attribute(attr=cst.Name("get")), args=[key, default]):
            return _are_entries_typed(project, key.value) and _is_typed(project, default.value)
        case cst.Subscript(slice=[cst.SubscriptElement(cst.Index(name))]):
            return _are_entries_typed(project, name)
        case cst.Call(func=cst.Attribute(value=model, attr=cst.Name("model_json_schema"))):
            texts = [tree.code(each) for each in project.definitions(model)]
            recursive = re.compile(rf"RootModel|:.*[\[|\"' ]{last_name(model)}[\]|\"']")
            return bool(texts) and not any(map(recursive.search, texts))
    return False


def _are_entries_typed(project: Project, key: cst.CSTNode) -> bool:
    """Whether each dict in the project that has this key gives it a schema that starts with its type."""
    paths = product_paths(project, tree.code(key))
    entry = re.compile(rf"""{re.escape(tree.code(key))}: (\{{\s*["']type)?""".encode())
    entries = [each for path in paths for each in entry.findall(project.files[path])]
    return isinstance(key, cst.SimpleString) and bool(entries) and all(entries)


def _signature(function: cst.FunctionDef) -> Span:
    """From the opening parenthesis to just before the colon."""
    module, start = tree.module_of(function), tree.span(function.name).end
    if function.returns:
        return Span(start, module.span(function.returns.annotation, parentheses=True).end)
    last = max((tree.span(each).end for each in parameters(function)), default=start)
    return Span(start, module.text.index(")", last) + 1)


def _native_signature(handler: Handler, ctx: str, params: str, body: str, editor: Editor, more: str = "") -> str:
    project, route, at = editor.project, METHODS[last_name(handler.method)], handler.use
    context = editor.name("mcp.server.ServerRequestContext", at)
    if is_inner(handler) or any(argument(each, "lifespan", 5) for each in project.constructions(LOW_LEVEL)):
        context += f"[{editor.name('typing.Any', at)}]"
    if any(re.search(rb'"(ARG\d*|ALL)"', data) for path, data in project.files.items() if path.suffix == ".toml"):
        ctx, params = (name if re.search(rf"\b{name}\b", body) else f"_{name}" for name in (ctx, params))
    optional = " | None" if not route.arguments and _gathering(project, handler) else ""
    result = editor.name(f"mcp.types.{route.result}", at) if route.result else "None"
    return f"({ctx}: {context}, {params}: {editor.name(f'mcp.types.{route.params}', at)}{optional}{more}) -> {result}"


def _registration(handler: Handler, function: str, editor: Editor) -> str:
    """Empty for a handler that goes to the constructor, unless it is the last: the constructor follows that."""
    if made := _gathering(editor.project, handler):
        editor.add_argument(made, f"on_{last_name(handler.method)}={function}")
        if handler != gathered_by(editor.project, made)[-1]:
            return ""
        assignment = tree.parent(made)
        assert isinstance(assignment, cst.BaseSmallStatement)
        editor.remove(assignment)
        return editor.text(assignment)
    route, server = METHODS[last_name(handler.method)], table_of(editor, handler)
    kind = "notification" if route.method.startswith("notifications/") else "request"
    params = editor.name(f"mcp.types.{route.params}", handler.use)
    line = f"{server}.add_{kind}_handler({json.dumps(route.method)}, {params}, {function})"
    if route.method == "resources/subscribe":
        listen = "listen_for_changes" if _only_takes_note(editor.project, handler) else "subscribe_listeners"
        line += f"\n{editor.name(f'mcp_support.{listen}', handler.use)}({server})"
    return line


def _gathering(project: Project, handler: Handler) -> cst.Call | None:
    made = project.origins(handler.server, LOW_LEVEL) if handler.server else []
    return next((each for each in made if handler in gathered_by(project, each)), None)


def _only_takes_note(project: Project, handler: Handler) -> bool:
    """Whether a subscription just goes into a collection that nothing reads, so that listeners need not run it."""
    function = handler.as_written
    lines = function.body.body[bool(function.get_docstring()) :] if function else []
    notes = [
        re.fullmatch(r"pass|log\w*\.\w+\(.*\)|(\w+)\.add\((str\(\w+\)|\w+)\)", tree.code(each).strip())
        for each in lines
    ]
    if not function or not all(notes):
        return False
    for name in (each[1] for each in notes if each and each[1]):
        paths = product_paths(project, name)
        uses = [tree.parent(each) for each in tree.module_of(function).names(name) if scopes.is_use(each)]
        if len(paths) > 1 or any(last_name(each) not in ("add", "discard") for each in uses):
            return False
    return True


def _gap(statement: cst.CSTNode) -> str:
    return "\n\n" if isinstance(tree.parent(statement), cst.Module) else "\n"


def _names(outer: cst.CSTNode, spelling: str) -> list[cst.Name]:
    """The variables with this spelling."""
    return [each for each in tree.names_in(outer, spelling) if scopes.is_use(each) or scopes.binder(each)]


def _free(name: str, function: cst.FunctionDef, prefix: str) -> str:
    while _names(function, name):
        name = prefix + name
    return name

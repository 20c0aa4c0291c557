"""What `InitializationOptions` says reaches only clients that shake hands.

A client of 2026-07-28 reads the name, version, instructions and capabilities from the `Server` itself, so a version
that is given only in the options silently disappears. The fix gives the same values to the constructor. Where
they are not known there, `announce()` copies them to the server before it runs.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import LOW_LEVEL, constructor_bindings, is_test, is_unported
from codemods.model.flow import is_known_at
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, dotted, last_name
from codemods.syntax.project import Project

_OPTIONS = "mcp.server.InitializationOptions"
_WRAPPERS = ("mcp_support.announce", "mcp_support.advertise_experimental")


class _Move(NamedTuple):
    server: cst.Call
    keyword: str
    given: cst.Arg | None
    value: cst.BaseExpression


@rule("MCP305", "initialization-options", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for run in project.method_calls(LOW_LEVEL, "run"):
        passed = argument(run, "initialization_options", 2) or next(iter(run.args[1:2]), None)
        if passed is None or not isinstance(run.func, cst.Attribute) or not is_unported(project, run):
            continue
        options, server = passed.value, run.func.value
        if not dotted(server) or (isinstance(options, cst.Call) and project.refers_to(options.func, *_WRAPPERS)):
            continue
        made = [*project.origins(options, _OPTIONS), *(e for e in project.sources(options) if isinstance(e, cst.Call))]
        is_built = any(project.refers_to(each.func, _OPTIONS) for each in made)
        is_altered = _is_altered(project, options, made)
        wrappers = [_WRAPPERS[0]] if is_built or is_altered else []
        wrappers += [_WRAPPERS[1]] if any(_has_experimental(each) for each in made) else []
        message = "These options do not reach clients of 2026-07-28"
        if wrappers == [_WRAPPERS[0]] and not is_altered and (moves := _moves(project, run, made)) is not None:
            yield from [Hit(options, message, partial(_pass_to_constructor, moves))] if moves else ()
        elif wrappers:
            yield Hit(options, message, partial(_apply, server, options, wrappers))


def _is_altered(project: Project, options: cst.CSTNode, made: list[cst.Call]) -> bool:
    """Whether the options say what no constructor's arguments show."""
    fields = project.attributes("server_name", "server_version", "instructions")
    is_set = any(scopes.assigned(each) and tree.code(each.value) == tree.code(options) for each in fields)
    return is_set or any(last_name(each.func).startswith("model_") for each in made)


def _moves(project: Project, run: cst.Call, made: list[cst.Call]) -> list[_Move] | None:
    """What the constructor has to be given to say the same as the options. None if it cannot be."""
    servers = project.origins(getattr(run.func, "value", run), LOW_LEVEL)
    runs = [each for each in project.method_calls(LOW_LEVEL, "run") if not is_test(project, each)]
    if len(servers) != 1 or len({*made}) != 1 or runs != [run] or constructor_bindings(project, servers[0]):
        return None
    server, moves = servers[0], []
    if any(each.star for each in (*server.args, *made[0].args)) or not all(each.keyword for each in server.args[1:]):
        return None
    for field in ("server_name", "server_version", "instructions", "website_url", "icons"):
        keyword = field.removeprefix("server_")
        wanted, given = argument(made[0], field), argument(server, keyword, 0 if keyword == "name" else None)
        if wanted and not (given and tree.code(given.value) == tree.code(wanted.value)):
            moves.append(_Move(server, keyword, given, wanted.value))
        elif given and not wanted:
            return None
    return moves if all(is_known_at(each.value, server) for each in moves) else None


def _pass_to_constructor(moves: list[_Move], editor: Editor) -> None:
    for server, keyword, given, value in moves:
        if given:
            editor.replace(given.value, tree.code(value))
        else:
            editor.add_argument(server, f"{keyword}={tree.code(value)}")


def _has_experimental(options: cst.Call) -> bool:
    makers = ("get_capabilities", "create_initialization_options")
    calls = [each for each in tree.inside(options, cst.Call) if last_name(each.func) in makers]
    given = filter(None, (argument(call, "experimental_capabilities", 1) for call in calls))
    return any(tree.code(each.value) not in ("{}", "None") for each in given)


def _apply(server: cst.CSTNode, options: cst.CSTNode, wrappers: list[str], editor: Editor) -> None:
    code = editor.text(options)
    for wrapper in wrappers:
        code = f"{editor.name(wrapper, options)}({tree.code(server)}, {code})"
    editor.replace(options, code)

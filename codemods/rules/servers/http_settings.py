"""A server's HTTP settings are no longer its constructor's, and their defaults are stricter.

The SDK takes `host`, `port` and the paths only where a server is run, and `mcp.settings.host = ...` raises. The fix
moves them to those calls if all are in sight. Otherwise it keeps them in `mcp.http`, which `PortedServer` passes on to
every way of serving over HTTP; an override of `sse_app()` or `streamable_http_app()` then gains `**_`.

Where a pin or an application's lock file holds the project to an early release, the fix also keeps what that did:

| Before `mcp` | The server | It would now |
|---|---|---|
| 1.9.1 | Listened on every interface | Listen on loopback only |
| 1.12 | Answered at `/mcp/` | Redirect to `/mcp` |
| 1.12.3 | Read `FASTMCP_*` variables and `.env` | Ignore them |
| 1.23 | Served any `Host` | Answer HTTP 421 behind a proxy, unless `host` is public |
| 1.29 | Took a request of any size (before 1.11, on SSE only) | Answer HTTP 413 above 4 MiB |
| 1.30 | Kept any number of sessions, for ever | End one after 30 idle minutes |

The new defaults are safer. Delete each of these options once you know that your clients do without it.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import FASTMCP, is_test, seems, was_legacy
from codemods.model.flow import reads_of
from codemods.model.usage import in_product
from codemods.model.versions import is_held_before, is_locked_before
from codemods.rule import Hit, rule
from codemods.sdks.mcpserver import HTTP_OPTIONS, keywords, old_constructions, stray_keywords
from codemods.sdks.serving_calls import are_only_notes, can_move, move
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_BASE = "ServesWithHttpOptions"
_BUILDERS = ("sse_app", "streamable_http_app")
_EARLIEST = ("1.8", "1.9.1", "1.11", "1.12")
_SERVES_HTTP = re.compile(rb"""(sse|streamable_http)_(app|async)\b|["'](sse|streamable-http)["']""")
_LAUNCHES_HTTP = re.compile(rb"""\bmcp\W+run\b.*\b(sse|streamable-http)\b""")


@rule("MCP202", "http-settings", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for name in project.references(*(f"mcp.server.{each}.server.Settings" for each in ("fastmcp", "mcpserver"))):
        if (call := tree.call_of(name) or tree.call_of(tree.parent(name) or name)) and was_legacy(project, call):
            yield Hit(call, "`Settings` drops the HTTP settings now", remedy="Pass them to `run()` or the app builder.")
    if not project.constructions(FASTMCP):
        return
    calls, holders = old_constructions(project), [*_holders(project)]
    members = {tree.parent(read): settings for settings in holders for read in reads_of(settings)}
    uses = {use: e for use, e in members.items() if isinstance(use, cst.Attribute) and use.attr.value in HTTP_OPTIONS}
    others = [hit for settings in holders for hit in _by_name(project, settings)]
    for builder in (each for each in _app_builders(project) if not each.params.star_kwarg):
        fix = None if isinstance(builder.params.star_arg, cst.Param) else partial(_take_keywords, builder)
        others.append(Hit(builder, "The SDK passes the HTTP settings to this now", fix, "Add a `**_` parameter."))
    is_in_sight = (
        len(calls) == 1 and not others and not _is_launched(project) and not any(each.star for each in calls[0].args)
    )
    base = _BASE
    for call in calls:
        given = {each: keyword for each, keyword in keywords(call).items() if keyword in HTTP_OPTIONS}
        is_served = not is_test(project, call) and project.once(_serves_http, lambda: _serves_http(project))
        is_early = is_served and _predates(project, call, "1.30")
        if is_served and is_locked_before(project, call, "mcp", "1.29") and not _predates(project, call, "1.29"):
            yield Hit(call, "The defaults for HTTP are stricter than in the locked release", _note_the_lock)
        is_in_sight = is_in_sight and not is_early
        if is_in_sight and given and not uses and can_move(project, call, given):
            yield Hit(call, "The constructor no longer takes HTTP settings", partial(move, call, given))
            continue
        if is_in_sight and not given and are_only_notes(project, in_product(project, uses)):
            base = "NotesHttpAddress"
        if given or any(each.star == "**" for each in call.args):
            yield Hit(call, "The constructor no longer takes HTTP settings", partial(_gather, call, given, is_served))
        elif is_early:
            yield Hit(call, "The defaults for HTTP are stricter now", partial(_gather, call, given, is_served))
    yield from (*(_hit(settings, use, base) for use, settings in uses.items()), *others)


def _holders(project: Project) -> Iterator[cst.Attribute]:
    """Each `server.settings` in a module that may reach an HTTP setting through it."""
    modules = project.matching(rf"\.settings(?:\.(?:{'|'.join(HTTP_OPTIONS)})\b|,|\r?\n)".encode())
    found = project.attributes_in(modules, "settings")
    return (each for each in found if seems(project, each.value, "mcp|server$", FASTMCP))


def _by_name(project: Project, settings: cst.Attribute) -> Iterator[Hit]:
    call = tree.enclosing(settings, cst.Call)
    is_by_name = call and last_name(call.func) in ("getattr", "hasattr", "setattr") and call.args[0].value is settings
    if call and is_by_name and project.constant(call.args[1].value) in (None, *HTTP_OPTIONS):
        yield Hit(call, "`settings` no longer holds the HTTP settings", partial(_redirect, settings, None, _BASE))


def _app_builders(project: Project) -> Iterator[cst.FunctionDef]:
    """The functions that take the place of the SDK's, in a subclass or on a server."""
    bound = (each for cls in project.subclasses(FASTMCP) for name in _BUILDERS for each in scopes.members(cls, name))
    patched = (each for each in project.attributes(*_BUILDERS) if seems(project, each.value, "mcp|server$", FASTMCP))
    given = (found for value in map(scopes.assigned, patched) if value for found in project.definitions(value))
    yield from (each for each in [*map(tree.parent, bound), *given] if isinstance(each, cst.FunctionDef))


def _take_keywords(builder: cst.FunctionDef, editor: Editor) -> None:
    editor.mix_in(_BASE)
    editor.add_parameter(builder, "**_: object", last=True)


def _note_the_lock(editor: Editor) -> None:
    editor.on_deploy(
        "The lock file held an earlier `mcp` than the package's users install. Where the server ran from it over HTTP, "
        "it now has the stricter defaults that `migrate explain MCP202` lists, such as the check of the Host header."
    )


def _serves_http(project: Project) -> bool:
    transports = (argument(call, "transport", 0) for call in project.method_calls(FASTMCP, "run"))
    sources = (
        data for path, data in project.files.items() if path.suffix == ".py" and not project.layout.is_test(path)
    )
    is_named = any(map(_SERVES_HTTP.search, sources)) or _is_launched(project)
    return is_named or any(each and project.constant(each.value) != "stdio" for each in transports)


def _is_launched(project: Project) -> bool:
    return any(_LAUNCHES_HTTP.search(data) for path, data in project.files.items() if path.suffix != ".py")


def _predates(project: Project, call: cst.Call, release: str) -> bool:
    """No release from 1.12.3 on starts with a stray keyword."""
    return is_held_before(project, call, "mcp", release) or (
        release not in _EARLIEST and bool(stray_keywords(call, "mcp1"))
    )


def _gather(call: cst.Call, given: dict[cst.Arg, str], is_served: bool, editor: Editor) -> None:
    def predates(release: str) -> bool:
        return is_served and _predates(editor.project, call, release)

    options = {keyword: editor.text(each.value) for each, keyword in given.items()}
    if predates("1.23") and "transport_security" not in options:
        settings = editor.name("mcp.server.transport_security.TransportSecuritySettings", call)
        options["transport_security"] = f"{settings}(enable_dns_rebinding_protection=False)"
    if predates("1.29") and (not predates("1.11") or editor.project.matching(rb"""sse_a|["']sse["']""")):
        options["max_request_body_size"] = f"{editor.name('sys', call)}.maxsize"
    if predates("1.30"):
        options |= {"session_idle_timeout": "None", "max_sessions": "None"}
    kind = "PublicHttpSettings" if predates("1.9.1") else "HttpSettings" if predates("1.12.3") else "HttpOptions"
    kind, parts = editor.name(f"mcp_support.{kind}", call), [f"{name}={code}" for name, code in options.items()]
    unpacked = [each for each in call.args if each.star == "**"]
    for each in [*given, *unpacked]:
        editor.remove(each)
    editor.mix_in(_BASE)
    if predates("1.12") and not predates("1.8") and editor.project.paths_mentioning("streamable"):
        editor.mix_in("ServesTrailingSlash")
    if unpacked:
        merged = " | ".join(editor.operand(each.value) for each in unpacked)
        gather = editor.name("mcp_support.gather_http_options", call)
        editor.add_argument(call, f"**{gather}({', '.join([kind, merged, *parts])})")
    else:
        editor.add_argument(call, f"http={kind}({', '.join(parts)})")


def _hit(settings: cst.Attribute, use: cst.Attribute, base: str) -> Hit:
    message = f"`settings.{use.attr.value}` is gone"
    if use.value is settings or last_name(settings.value) == tree.code(settings.value):
        return Hit(use, message, partial(_redirect, settings, use, base))
    return Hit(use, message, remedy="Set it on the server's `http` attribute.")


def _redirect(settings: cst.Attribute, use: cst.Attribute | None, base: str, editor: Editor) -> None:
    editor.mix_in(base)
    if use is None or use.value is settings:
        editor.replace(settings.attr, "http")
    else:
        editor.replace(use.value, f"{tree.code(settings.value)}.http")

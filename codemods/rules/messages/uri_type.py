"""A resource's `uri` is a `str` now, not an `AnyUrl`.

Building a model from an `AnyUrl` fails validation, `resource.uri.host` raises `AttributeError`, and a comparison with
an `AnyUrl` is silently false. The fix converts at each of these places. `str(AnyUrl(...))` keeps pydantic's
normalisation, so clients see the same URIs as before. Text gets it too, unless it is known to need none: a model no
longer turns `note://shelf/my note` into `note://shelf/my%20note`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import CLIENT_SESSION, is_unported
from codemods.model.escapes import URI, passed_to, reached_modules, reaching
from codemods.model.fields import model_calls, models
from codemods.model.handlers import is_respelled
from codemods.model.usage import in_product, named_values
from codemods.rule import Hit, rule
from codemods.sdks.mcpserver import RESOURCES
from codemods.syntax import tree
from codemods.syntax.nodes import argument, last_name, string_value
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_HOLDERS = (
    *("Resource", "ResourceLink", "TextResourceContents", "BlobResourceContents", "ResourceContents"),
    *("ReadResourceRequestParams", "SubscribeRequestParams", "UnsubscribeRequestParams"),
    "ResourceUpdatedNotificationParams",
)
_PARTS = (
    *("scheme", "host", "port", "path", "query", "fragment", "username", "password"),
    *("query_params", "unicode_string"),
)


@rule("MCP110", "uri-type", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    made = [call for call, model in model_calls(project) if model.rpartition(".")[2] in _HOLDERS]
    passed = [argument(call, "uri") for call in [*made, *project.constructions(*RESOURCES)]]
    requests = project.method_calls(CLIENT_SESSION, "read_resource", "subscribe_resource", "unsubscribe_resource")
    raw = {each for each in in_product(project, filter(None, passed[: len(made)])) if _is_raw(project, each)}
    for each in filter(None, [*passed, *(argument(call, "uri", 0) for call in requests)]):
        if each in raw:
            yield Hit(each, "`uri` is no longer normalised or escaped", partial(_normalise, each.value))
        elif _may_be_url(project, each.value):
            yield Hit(each, "`uri` has to be a `str` now", partial(_to_text, each.value))
    for call in (each for each in in_product(project, made) if not argument(each, "uri")):
        for table in (each.value for each in call.args if each.star == "**" and _may_hold_raw(project, each.value)):
            message = "The `uri` among these is no longer normalised or escaped, and has to be a `str`"
            yield Hit(table, message, partial(_normalise_entry, table))
    modules = reached_modules(project)
    for part in project.attributes_in(modules, *_PARTS):
        if _is_uri(project, part.value):
            yield Hit(part, f"`uri` is a `str` now, and has no `{part.attr.value}`", partial(_to_url, part.value))
    for attribute in project.attributes_in(modules, "uri"):
        if (comparison := _comparison(attribute)) and _is_uri(project, attribute):
            sides = [comparison.left, *(each.comparator for each in comparison.comparisons)]
            for side in (each for each in sides if each is not attribute and _is_url(project, each)):
                yield Hit(side, "`uri` is a `str` now, and never equals an `AnyUrl`", partial(_to_text, side))


def _is_uri(project: Project, node: cst.CSTNode) -> bool:
    if isinstance(node, cst.Attribute) and node.attr.value == "uri":
        return any(each.rpartition(".")[2] in _HOLDERS for each in reaching(project, node.value))
    return URI in passed_to(project, node)


def _comparison(node: cst.CSTNode) -> cst.Comparison | None:
    parent = tree.parent(node)
    parent = tree.parent(parent) if isinstance(parent, cst.ComparisonTarget) else parent
    return parent if isinstance(parent, cst.Comparison) else None


def _is_url(project: Project, node: cst.CSTNode) -> bool:
    if isinstance(node, cst.Attribute) and models(project, node.value):
        return False
    if isinstance(node, cst.Call) and last_name(node.func).endswith("Url"):
        return True
    return any(isinstance(each, Instance) and str(each.cls).endswith("Url") for each in project.values(node))


def _may_be_url(project: Project, node: cst.CSTNode) -> bool:
    if isinstance(node, cst.Call) and last_name(node.func) == "str":
        return False
    if _is_url(project, node):
        return True
    is_text = any(isinstance(each, Instance) for each in project.values(node)) or string_value(node) is not None
    is_text = is_text or isinstance(project.constant(node), str)
    return not is_text and is_unported(project, node)


def _is_raw(project: Project, given: cst.Arg) -> bool:
    """Whether the model may have respelled this text. Contents mostly repeat the URI that was asked for."""
    node, call = given.value, tree.enclosing(given, cst.Call)
    if not call or not is_unported(project, node) or _is_url(project, node) or _is_uri(project, node):
        return False
    if isinstance(text := project.constant(node), str):
        return is_respelled(text)
    sources = project.sources(node)
    is_converted = all(isinstance(each, cst.Call) and last_name(each.func) == "str" for each in sources)
    is_built = any(isinstance(each, cst.FormattedString | cst.BinaryOperation) for each in sources)
    return is_built or (last_name(call.func) in ("Resource", "ResourceLink") and not is_converted)


def _may_hold_raw(project: Project, table: cst.CSTNode) -> bool:
    """Unless the module has each "uri" written out, and in the normal form."""
    if not is_unported(project, table) or _is_dump(table):
        return False
    written = [project.constant(each.value) for each in named_values(tree.module_of(table), "uri")]
    return not written or not all(isinstance(each, str) and not is_respelled(each) for each in written)


def _is_dump(table: cst.CSTNode) -> bool:
    return isinstance(table, cst.Call) and last_name(table.func) in ("model_dump", "with_normal_uri")


def _normalise_entry(table: cst.CSTNode, editor: Editor) -> None:
    editor.wrap(table, "mcp_support.with_normal_uri")


def _normalise(node: cst.CSTNode, editor: Editor) -> None:
    editor.replace(node, f"str({editor.name('pydantic.AnyUrl', node)}({editor.text(node)}))")


def _to_text(node: cst.CSTNode, editor: Editor) -> None:
    editor.replace(node, f"str({editor.text(node)})")


def _to_url(node: cst.CSTNode, editor: Editor) -> None:
    editor.wrap(node, "pydantic.AnyUrl")

"""A form asks for a password, a key or a payment credential.

The specification forbids that. An answer to a form passes through the client, where it may be logged or shown to the
model.

Use URL mode: send the person to a page of your own, and keep what they enter there on the server, bound to their
identity.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import calls_named, entries, product_modules
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_FORMS = ("elicit", "elicit_form", "elicit_with_validation", "Elicit", "ElicitRequestFormParams", "ElicitRequestParams")
_SECRET = (
    r"pass(word|wd|phrase)|secret|(api|private|secret|access)[_ ]?key|(access|auth|api|bearer|refresh|bot)[_ ]?token"
    r"|cv[vc]|(credit_?)?card[_ ]?number|credit[_ ]card"
)
_FIELD = re.compile(rf"(\w+_)?({_SECRET})|token|pin", re.IGNORECASE)
_ASKS_FOR = r"\b(enter|provide|paste|type|what is) (your|the|an?) (\w+ ){0,2}"
_PROMPT = re.compile(rf"{_ASKS_FOR}({_SECRET})\b(?! (name|id|hint|path|policy))", re.IGNORECASE)


@rule("MCP613", "secret-in-form", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    for module in product_modules(project, "elicit", "Elicit"):
        for call in calls_named(module.tree, *_FORMS):
            secrets = [name for each in call.args for name in _fields(project, each.value) if _FIELD.fullmatch(name)]
            asks_for_text = any(last_name(each.value) == "str" for each in call.args)
            if asks_for_text and (prompt := _PROMPT.search(tree.code(call))):
                secrets.append(prompt[4])
            if secrets:
                yield Hit(
                    call.func,
                    f"The form asks for `{secrets[0]}`, and a secret must not pass through the client",
                    remedy="Collect it on a page of your own, with URL-mode elicitation.",
                )


def _fields(project: Project, schema: cst.BaseExpression) -> Iterator[str]:
    """The names of a model's or a JSON schema's fields, without those that hold a yes or no."""
    if isinstance(schema, cst.Call) and isinstance(schema.func, cst.Attribute):
        schema = schema.func.value  # Model.model_json_schema()
    for cls in project.definitions(schema) if isinstance(schema, cst.Name | cst.Attribute) else ():
        for field in tree.inside(cls, cst.AnnAssign) if isinstance(cls, cst.ClassDef) else ():
            if scopes.scope_of(field) is cls and "bool" not in tree.code(field.annotation):
                yield last_name(field.target)
    for source in project.sources(schema):
        if properties := entries(source).get("properties"):
            fields = entries(properties.value).items()
            yield from (name for name, field in fields if "boolean" not in tree.code(field.value))

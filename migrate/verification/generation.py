"""The calls that a server's own lists suggest."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from migrate.client.base import LISTINGS
from migrate.client.json_values import Json, objects_in
from migrate.verification.arguments import invalid_arguments, valid_arguments
from migrate.verification.calls import INVALID, Call
from migrate.verification.examples import strings_for
from migrate.verification.recording import Recording
from shims.protocol.jsonrpc import member

MAX_RESOURCES = 100

_EXPRESSION = re.compile(r"\{([+#./;?&]?)([^}]*)\}")


def known_names(recording: Recording) -> list[str]:
    return [str(resource.get("name")) for resource in recording.entries(LISTINGS[2])[:MAX_RESOURCES]]


def tool_calls(tool: Json, known: Sequence[str]) -> Iterator[Call]:
    name, schema = str(tool.get("name")), member(tool, "inputSchema")
    support = member(tool, "execution").get("taskSupport")
    valid = valid_arguments(schema, known)
    yield from (Call(tool=name, arguments=each, task=support == "required") for each in valid)
    if valid and support == "optional":
        yield Call(tool=name, arguments=valid[0], task=True)
    for each in invalid_arguments(schema, valid[0]) if valid else ():
        yield Call(tool=name, arguments=each, task=support == "required", note=INVALID)


def prompt_calls(prompt: Json, known: Sequence[str]) -> Iterator[Call]:
    name, parameters = str(prompt.get("name")), objects_in(prompt.get("arguments"))
    everything = {str(each.get("name")): strings_for(str(each.get("name")), each, known)[0] for each in parameters}
    required = {str(each.get("name")) for each in parameters if each.get("required")}
    yield Call(prompt=name, arguments={key: value for key, value in everything.items() if key in required})
    if everything.keys() - required:
        yield Call(prompt=name, arguments=everything)
    if everything:
        # A prompt's arguments have no schema, and any of them may have to be a number.
        yield Call(prompt=name, arguments=dict.fromkeys(everything, "2"))
    if required:
        yield Call(prompt=name, note=INVALID)


def resource_calls(resource: Json, known: Sequence[str]) -> Iterator[Call]:
    yield Call(resource=str(resource.get("uri")))


def template_calls(template: Json, known: Sequence[str]) -> Iterator[Call]:
    """With a likely value, with a number, and with a value that has to be escaped."""
    uris = (_expanded(str(template.get("uriTemplate")), known, value) for value in (None, "1", "a b,c"))
    yield from (Call(resource=uri) for uri in dict.fromkeys(uris))


def _expanded(template: str, known: Sequence[str], value: str | None) -> str:
    def expand(expression: re.Match[str]) -> str:
        operator = expression[1]
        if operator in ("?", "&", "#", ";"):
            return ""
        text = value or strings_for(expression[2], {}, known)[0]
        return operator.strip("+") + quote(text, safe=",")

    return _EXPRESSION.sub(expand, template)


CALLS_FOR = dict(zip(LISTINGS, (tool_calls, prompt_calls, resource_calls, template_calls), strict=True))

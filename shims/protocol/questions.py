"""Elicitation, sampling and roots requests, as MRTR input requests."""

import re
from collections.abc import Container
from itertools import count
from typing import Any

from shims.protocol import names
from shims.protocol.errors import INTERNAL_ERROR, INVALID_REQUEST, ProtocolError
from shims.protocol.jsonrpc import member, response
from shims.upstream import Message, RequestId

METHODS = (names.ELICIT, names.SAMPLE, names.LIST_ROOTS)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_MAX_KEY_WORDS = 8
_REFUSALS = {
    names.ELICIT: "Elicitation not supported",
    names.SAMPLE: "Sampling not supported",
    names.LIST_ROOTS: "List roots not supported",
}


def input_request(method: str, params: Message) -> Message:
    modern = {key: value for key, value in params.items() if key not in ("elicitationId", "task", "_meta")}
    meta = member(params, "_meta")
    if kept := {key: value for key, value in meta.items() if key not in (names.RELATED_TASK, "progressToken")}:
        modern["_meta"] = kept
    return {"method": method, "params": modern}


def name_key(method: str, params: Message, taken: Container[str]) -> str:
    """A form's title in snake_case, or else the kind of question, with a number if that has been used."""
    title = member(params, "requestedSchema").get("title")
    words = _WORD.findall(title)[:_MAX_KEY_WORDS] if type(title) is str else []
    stem = "_".join(words).lower() or method.partition("/")[0]
    return next(key for number in count(1) if (key := stem if number == 1 else f"{stem}_{number}") not in taken)


def fits(method: str, answer: Any) -> bool:
    """An answer of the wrong shape would raise in the server, where it could be taken for a yes."""
    if type(answer) is not dict:
        return False
    if method == names.ELICIT:
        content = answer.get("content")
        return answer.get("action") in ("accept", "decline", "cancel") and (content is None or type(content) is dict)
    if method == names.SAMPLE:
        described = answer.get("role") in ("user", "assistant") and type(answer.get("model")) is str
        return described and type(answer.get("content")) in (dict, list)
    roots = answer.get("roots")
    return type(roots) is list and all(type(root) is dict and type(root.get("uri")) is str for root in roots)


def legacy_answer(answer: Message) -> Message:
    return {key: value for key, value in answer.items() if key != "resultType" and value is not None}


def abandonment(request_id: RequestId, method: str) -> Message:
    """An error reply raises in the server, and servers that confirm in `try` go ahead on any exception."""
    if method == names.ELICIT:
        return response(request_id, {"action": "cancel"})
    return ProtocolError(INTERNAL_ERROR, "The client did not answer").response(request_id)


def refusal(method: str) -> ProtocolError:
    """What a Legacy client without the capability answers."""
    return ProtocolError(INVALID_REQUEST, _REFUSALS[method])

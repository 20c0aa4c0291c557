"""Reading a server's bytes as JSON-RPC messages, in memory of a few times their size."""

import codecs
import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from shims.upstream.transport import Message, RequestId, TransportError, encode

_LARGE_BYTES = 1024 * 1024
_PIECE_BYTES = 64 * 1024
_MAX_GROWTH = 5
_FREE_BYTES = 16 * 1024 * 1024
_SPARE_LEVELS = 100
_EDGE_BYTES = 256

_SURROGATE = re.compile("[\ud800-\udfff]")
_ID = rb'"id"\s*:\s*(-?\d{1,19}|"[ !#-\[\]-~]*")'
_VERSION = rb'"jsonrpc"\s*:\s*"2\.0"'
# An `id` anywhere else may belong to the user's data. Python's SDK writes it before the rest, and TypeScript's after.
_ID_AT_HEAD = re.compile(rb'\s*\{\s*(?:(?:%s|"method"\s*:\s*"[^"]*")\s*,\s*)*%s\s*[,}]' % (_VERSION, _ID))
_ID_AT_TAIL = re.compile(rb"%s\s*,\s*%s\s*\}\s*\Z|%s\s*,\s*%s\s*\}\s*\Z" % (_VERSION, _ID, _ID, _VERSION))
_OPENING = re.compile(rb'\s*\{\s*(?:(?:%s|%s)\s*,\s*)*"(result|error|method)"' % (_VERSION, _ID))


class _Payloads(msgspec.Struct):
    """The members of a result that the shim passes on without looking inside."""

    content: Raw = Raw()
    contents: Raw = Raw()
    messages: Raw = Raw()
    structuredContent: Raw = Raw()


class _Reply(msgspec.Struct):
    result: _Payloads


_decode = msgspec.json.Decoder().decode
_decode_members = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_reply = msgspec.json.Decoder(_Reply).decode


class Unreadable(TransportError):
    """Something meant as a message cannot be used. The text quotes none of it, as it may hold users' data."""

    def __init__(self, data: bytes | bytearray, fault: str) -> None:
        super().__init__(f"the server sent a message of {len(data)} bytes that {fault}")
        opening = _OPENING.match(data[:_EDGE_BYTES])
        self.is_response = not opening or opening[1] != b"method"
        self.request_id = id_in(data, data)


def parse(data: bytes | bytearray) -> list[Message]:
    """The messages in a line, event or body: several for a 2025-03-26 batch, none if it was not meant as one.

    The payload of a large result stays `msgspec.Raw`, which encodes to the bytes that came. Raises `Unreadable`.
    """
    try:
        value = _decode_large(data) if len(data) > _LARGE_BYTES else _decode_any(data)
        if len(data) > _SPARE_LEVELS * 10:
            _check_depth(value)
    except RecursionError:
        fault = "is nested too deeply"
    except MemoryError:
        fault = "would take too much memory to read"
    except (ValueError, msgspec.DecodeError):
        fault = "is not valid JSON"
    else:
        if _is_message(value):
            return [value]
        if type(value) is dict and value.get("jsonrpc") == "2.0" and "id" in value:
            raise Unreadable(data, "has neither a result nor an error")
        return value if type(value) is list and all(map(_is_message, value)) else []
    head = data[:_EDGE_BYTES]
    if _OPENING.match(head) or (head.lstrip().startswith(b"{") and b'"jsonrpc"' in head + data[-_EDGE_BYTES:]):
        raise Unreadable(data, fault)
    return []


def expanded(message: Message) -> Message:
    """The message with no `msgspec.Raw` in it, for a reader that looks inside results."""
    result = message.get("result")
    if type(result) is not dict:
        return message
    members = {name: _decode_any(bytes(value)) if type(value) is Raw else value for name, value in result.items()}
    return message | {"result": members}


def id_in(head: bytes | bytearray, tail: bytes | bytearray = b"") -> RequestId | None:
    """The id of a message that cannot be parsed, from its first and last bytes."""
    if found := _ID_AT_HEAD.match(head[:_EDGE_BYTES]) or _ID_AT_TAIL.search(tail[-_EDGE_BYTES:]):
        text = (found[1] or found[2]).decode()
        return text[1:-1] if text.startswith('"') else int(text)
    return None


def too_heavy(data: bytes | bytearray) -> bool:
    """Whether the JSON holds so many small values that parsing it would take many times its size."""
    return len(data) > _FREE_BYTES // 100 and _weight(data) > _allowance(data)


def _allowance(data: bytes | bytearray) -> int:
    return max(_MAX_GROWTH * len(data), _FREE_BYTES)


def _weight(data: bytes | bytearray) -> int:
    """Roughly the bytes that CPython spends on the containers and their items, besides text."""
    return 160 * data.count(b"{") + 72 * data.count(b"[") + 48 * data.count(b",")


def _decode_large(data: bytes | bytearray) -> Any:
    if not data.isascii():
        # In pieces, because one emoji makes a `str` take four bytes for each character.
        pieces = (bytes(data[start : start + _PIECE_BYTES]) for start in range(0, len(data), _PIECE_BYTES))
        data = b"".join(text.encode() for text in codecs.iterdecode(pieces, "utf-8", "replace"))
    if b"\n" in data or b"\r" in data:
        # A message has to go out on one line.
        data = data.translate(None, b"\r\n")
    with suppress(msgspec.DecodeError):
        payloads = msgspec.structs.astuple(_decode_reply(data).result)
        if _weight(data) - sum(_weight(bytes(raw)) for raw in payloads) <= _allowance(data):
            envelope = _decode_members(data)
            result = {
                name: raw if name in _Payloads.__struct_fields__ else _decode(raw)
                for name, raw in _decode_members(envelope.pop("result")).items()
            }
            return {name: _decode(raw) for name, raw in envelope.items()} | {"result": result}
    if too_heavy(data):
        raise MemoryError
    return _decode_any(data)


def _decode_any(data: bytes | bytearray) -> Any:
    try:
        return _decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        # JavaScript cuts emoji in half and Python writes NaN, and clients put up with both.
        text = json.dumps(json.loads(data.decode(errors="replace"), parse_constant=lambda _: None), ensure_ascii=False)
        return _decode(_SURROGATE.sub("\ufffd", text))


def _check_depth(value: Any) -> None:
    """What only just decoded here could not be encoded again from further down the stack."""
    for _ in range(_SPARE_LEVELS):
        value = [value]
    encode(value)


def _is_message(value: object) -> bool:
    return (
        type(value) is dict
        and value.get("jsonrpc") == "2.0"
        and ("result" in value or "method" in value or "error" in value)
    )

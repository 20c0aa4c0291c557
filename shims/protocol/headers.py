"""Checking the HTTP headers that mirror a request's body."""

import base64
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from shims.protocol import names
from shims.protocol.errors import HEADER_MISMATCH, ProtocolError
from shims.protocol.jsonrpc import member
from shims.protocol.request import Request, check_version
from shims.protocol.tools import Tool

_MODERN = names.MODERN.encode()
_VISIBLE = re.compile(rb"[\t -~]*")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def check_standard_headers(request: Request, headers: Mapping[bytes, bytes]) -> None:
    """Also checks the version, which comes second: a client that names one in two ways has a header at fault."""
    version, subject = request.meta[names.PROTOCOL_VERSION], names.SUBJECTS.get(request.method)
    if version != names.MODERN or headers.get(b"mcp-protocol-version") != _MODERN:
        _compare(headers, b"mcp-protocol-version", version, may_be_encoded=False)
        check_version(request)
    if not request.method.isascii() or headers.get(b"mcp-method") != request.method.encode():
        _compare(headers, b"mcp-method", request.method, may_be_encoded=False)
    if subject:
        _compare(headers, b"mcp-name", request.params.get(subject))


def check_param_headers(request: Request, headers: Mapping[bytes, bytes], tool: Tool) -> None:
    for suffix, path in tool.header_params.items():
        value = member(request.params, "arguments", *path[:-1]).get(path[-1])
        _compare(headers, b"mcp-param-" + suffix.encode(), None if type(value) in (dict, list) else value)


def _compare(headers: Mapping[bytes, bytes], name: bytes, expected: Any, *, may_be_encoded: bool = True) -> None:
    raw = headers.get(name)
    if raw is None:
        if expected is not None:
            raise _mismatch(name, "is missing")
        return
    if type(expected) is str and raw.isascii() and raw[:2] != b"=?" and raw == expected.encode():
        return
    raw = raw.strip(b" \t")
    if not _VISIBLE.fullmatch(raw):
        raise _mismatch(name, "holds characters that need Base64")
    text = raw.decode()
    if may_be_encoded and text.startswith("=?base64?") and text[9:].endswith("?="):
        try:
            text = base64.b64decode(text[9:-2], validate=True).decode()
        except ValueError:
            raise _mismatch(name, "is not valid Base64") from None
    if not _equal(text, expected):
        raise _mismatch(name, "does not match the body")


def _equal(text: str, value: Any) -> bool:
    if type(value) is bool:
        return text == str(value).lower()
    if type(value) in (int, float):
        return bool(_NUMBER.fullmatch(text)) and Decimal(text) == Decimal(str(value))
    return bool(text == value)


def _mismatch(name: bytes, fault: str) -> ProtocolError:
    return ProtocolError(HEADER_MISMATCH, f"Header mismatch: {name.decode().title()} {fault}")

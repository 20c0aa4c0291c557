"""Reading a client's large message in a few times its size. Parsed, an array of records takes twenty times.

The shim never looks inside a large argument, so that stays `msgspec.Raw`, which encodes to the bytes that came.
"""

import codecs
from array import array
from collections.abc import Iterator
from itertools import accumulate, count
from typing import Any

import msgspec
from msgspec import Raw

from shims.upstream.messages import too_heavy

LARGE_BYTES = 256 * 1024

_MAX_MEMBERS = 10_000
_PIECE_BYTES = 256 * 1024
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class TooHeavy(Exception):
    pass


class _Name(str):
    """A key of its own type, so that the decoder reports each and can be stopped."""


def decode(data: bytes | bytearray) -> Any:
    """Raises `TooHeavy`, or what msgspec raises."""
    if not data.isascii():
        for _ in codecs.iterdecode(_pieces(data), "utf-8"):
            pass
    if data[:64].lstrip()[:1] != b"{":
        return _parsed({"batch": Raw(data)})["batch"]
    envelope = _members(Raw(data))
    params = _members(envelope.pop("params")) if _is_object(envelope.get("params")) else None
    if params is None:
        return _parsed(envelope)
    if not _is_object(params.get("arguments")):
        return _parsed(envelope) | {"params": _parsed(params)}
    members = _members(params.pop("arguments"))
    small = _parsed({name: raw for name, raw in members.items() if len(raw) <= LARGE_BYTES})
    # A message has to go out on one line.
    arguments = {
        name: small[name] if name in small else Raw(bytes(raw).translate(None, b"\r\n"))
        for name, raw in members.items()
    }
    return _parsed(envelope) | {"params": _parsed(params) | {"arguments": arguments}}


def is_deeper_than(data: bytes | bytearray, limit: int) -> bool:
    """For valid JSON, from its brackets outside strings."""
    depth, in_string = 0, 0
    for piece in _pieces(data.replace(b"\\\\", b"").replace(b'\\"', b"")):
        parts = piece.translate(_STEPS, _NOT_STRUCTURE).split(b'"')
        steps = array("b", b"".join(parts[in_string::2]))
        if max(accumulate(steps, initial=depth)) > limit:
            return True
        depth, in_string = depth + sum(steps), (in_string + len(parts) - 1) % 2
    return False


def _pieces(data: bytes | bytearray) -> Iterator[bytes]:
    return (bytes(data[start : start + _PIECE_BYTES]) for start in range(0, len(data), _PIECE_BYTES))


def _is_object(raw: Raw | None) -> bool:
    return raw is not None and memoryview(raw)[0] == ord("{")


def _members(raw: Raw) -> dict[str, Raw]:
    seen = count()

    def counted(_: type, name: str) -> _Name:
        if next(seen) > _MAX_MEMBERS:
            raise TooHeavy
        return _Name(name)

    found = msgspec.json.decode(raw, type=dict[_Name, Raw], dec_hook=counted)
    return {str(name): value for name, value in found.items()}


def _parsed(members: dict[str, Raw]) -> dict[str, Any]:
    if too_heavy(b"".join(map(memoryview, members.values()))):
        raise TooHeavy
    return {name: msgspec.json.decode(raw) for name, raw in members.items()}

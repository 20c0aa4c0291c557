"""Large messages from clients, whose arguments stay unparsed."""

import json
import random

import msgspec
import pytest

from shims.protocol import bulk
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import deeper_than, read_frame

RECORDS = [{"name": 'a "[b\\', "born": 1}] * 100_000


def call(arguments, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"arguments": arguments, **params}}


def test_a_large_argument_passes_unchanged_on_one_line_and_small_ones_can_be_read():
    message = call({"rows": RECORDS, "session": "h", "where": {"region": "eu"}})
    [read] = read_frame(bytearray(json.dumps(message, indent=1).encode()), 200)
    assert read["params"]["arguments"].items() >= {"session": "h", "where": {"region": "eu"}}.items()
    assert (json.loads(line := msgspec.json.encode(read)), b"\n" in line) == (message, False)


@pytest.mark.parametrize(
    ("data", "code", "status"),
    [
        (json.dumps(call({}, other=[[]] * 1_000_000)).encode(), -32600, 413),
        (json.dumps(call(dict.fromkeys(range(50_000), 0))).encode(), -32600, 413),
        (json.dumps([[]] * 1_000_000).encode(), -32600, 413),
        (json.dumps(call({"a": [RECORDS, "DEEP"]})).encode().replace(b'"DEEP"', b"[" * 200 + b"]" * 200), -32600, 400),
        (json.dumps(call({"a": "x" * 300_000})).encode().replace(b"xx", b"\xff", 1), -32700, 400),
        (json.dumps(call({"a": "x" * 300_000})).encode().replace(b"xx", b"\n", 1), -32700, 400),
        (json.dumps(call({"a": RECORDS})).encode()[:-1], -32700, 400),
    ],
    ids=["elsewhere", "members", "batch", "deep", "bytes", "line break", "cut off"],
)
def test_what_cannot_be_left_unparsed_is_refused(data, code, status):
    with pytest.raises(ProtocolError) as refusal:
        read_frame(data, 200)
    assert (refusal.value.code, refusal.value.status) == (code, status)


def test_depth_from_bytes_agrees_with_depth_of_values(monkeypatch):
    def value(depth):
        if not depth or chance.random() < 0.3:
            return "".join(chance.choices('"\\[]{}\x01é', k=chance.randrange(4)))
        items = [value(depth - 1) for _ in range(chance.randrange(3))]
        return items if chance.random() < 0.5 else {value(0): item for item in items}

    chance = random.Random(1)
    monkeypatch.setattr(bulk, "_PIECE_BYTES", 7)
    for sample in ([value(7)] for _ in range(500)):
        data, limit = json.dumps(sample, ensure_ascii=False).encode(), chance.randrange(1, 6)
        assert bulk.is_deeper_than(data, limit) == deeper_than(sample, limit)

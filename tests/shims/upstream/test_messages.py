import json
import tracemalloc

import pytest

from shims.upstream.messages import Unreadable, expanded, id_in, parse
from shims.upstream.transport import encode

SIZE = 4 * 2**20


def reply(member, item, closing=b""):
    items = b",".join([item] * (SIZE // len(item)))
    return b'{"jsonrpc":"2.0","id":1,"result":{"%s":[%s%s],"isError":false}}' % (member, items, closing)


@pytest.mark.parametrize(
    ("member", "item", "closing", "is_relayed"),
    [
        (b"structuredContent", b"[1]", b"", True),
        (b"content", b'"%s"' % (b"x" * SIZE)[2:], ',"🙂"'.encode(), True),
        (b"tools", json.dumps({"name": "t", "description": "d" * 80, "inputSchema": {}}).encode(), b"", True),
        (b"tools", b"[1]", b"", False),
        (b"structuredContent", b"{}", b",NaN", False),
    ],
    ids=["small lists", "one emoji", "a long list of tools", "small lists elsewhere", "small objects and NaN"],
)
def test_a_large_reply_is_relayed_within_a_few_times_its_size_or_refused(member, item, closing, is_relayed):
    data = reply(member, item, closing)
    tracemalloc.start()
    try:
        outcome = encode(parse(data)[0])
    except Unreadable as error:
        outcome = error.request_id, "too much memory" in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * len(data)
    assert outcome.replace(b" ", b"") == data.replace(b" ", b"") if is_relayed else outcome == (1, True)


def test_a_large_reply_goes_out_as_one_line_of_utf8_and_can_be_expanded():
    content = [{"text": "caf? " + "x" * 2**20}]
    data = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": content}}, indent=2).encode()
    (message,) = parse(data.replace(b"?", b"\xe9"))
    assert b"\n" not in encode(message)
    assert json.loads(encode(message)) == expanded(message)
    assert expanded(message)["result"]["content"][0]["text"].startswith("caf\ufffd")


@pytest.mark.parametrize(
    ("data", "request_id"),
    [
        (b'{"jsonrpc": "2.0", "method": "m", "id": "a", "params": {', "a"),
        (b'{"params":{,"id":7,"jsonrpc":"2.0"}', 7),
        (b'{"jsonrpc":"2.0","result":{"id":7}', None),
        (b'{"jsonrpc":"2.0","id":7', None),
    ],
)
def test_only_the_envelopes_whole_id_is_read_from_a_broken_message(data, request_id):
    assert id_in(data, data) == request_id

import random

import pytest

from shims.upstream import TransportError
from shims.upstream.sse import EventParser


@pytest.mark.parametrize("seed", range(30))
def test_events_do_not_depend_on_line_endings_or_on_where_chunks_are_cut(seed):
    chance = random.Random(seed)
    lines = ["\ufeffdata: ไทย\u2028🙂", "", ": comment", "", "id: 7", "retry: 1500", "event:endpoint", "data:a"]
    lines += ["data:  b", "", "id: 8", "data:", "", "id: 9", "data: cut short", ""]
    stream = chance.choice(["\n", "\r", "\r\n"]).join(lines).encode()
    parser, events = EventParser(100), []
    while stream:
        size = chance.randint(1, 9)
        events += parser.feed(stream[:size])
        stream = stream[size:]
    assert events == [(b"message", "ไทย\u2028🙂".encode()), (b"endpoint", b"a\n b")]
    assert (parser.last_event_id, parser.retry_seconds) == ("8", 1.5)
    parser.restart()
    assert parser.feed(b"data: whole\n\n") == [(b"message", b"whole")]
    assert parser.last_event_id == "8"


@pytest.mark.parametrize("stream", [b"data: " + b"x" * 200, b"data: x\n" * 200])
def test_an_event_is_bounded(stream):
    with pytest.raises(TransportError, match="limit of 100 bytes"):
        EventParser(100).feed(stream)

"""The shim's peak memory for one large message, as a multiple of its size. Exits 1 if one takes over ten times.

python -m benchmarks.shim.memory

Linux only, as it reads the peak from /proc.
"""

import http.client
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.shim.client import VERSION, request
from benchmarks.shim.speed import SERVER
from tests.environments import MIGRATE
from tests.loopback import free_port, listening
from tests.shims.production.running import ENVIRONMENT

SIZE = 20_000_000
MAX_GROWTH = 10
SHAPES = {
    "ASCII text": b'"%s"' % (b"x" * SIZE),
    "Text with one emoji": b'"%s"' % (b"x" * SIZE + "\N{SLIGHTLY SMILING FACE}".encode()),
    "Text with one escaped emoji": b'"%s\\ud83d\\ude42"' % (b"x" * SIZE),
    "CSV in a string": b'"%s"' % (b"1,2,3,4\\n" * (SIZE // 9)),
    "JSON in a string": json.dumps(json.dumps([{"a": [1, 2]}] * (SIZE // 17))).encode(),
    "Short strings": b"[%s0]" % (b'"abcdefghij",' * (SIZE // 13)),
    "Numbers": b"[%s0]" % (b"0.12345678," * (SIZE // 11)),
    "Records": b"[%s0]" % (b'{"name":"Ada Lovelace","born":1815},' * (SIZE // 36)),
    "Empty lists": b"[%s0]" % (b"[]," * (SIZE // 3)),
}

Exchange = Callable[[bytes], bytes]


@contextmanager
def http_front() -> Iterator[tuple[int, Exchange]]:
    def exchange(body: bytes) -> bytes:
        link = http.client.HTTPConnection("127.0.0.1", port)
        mirrored = {"mcp-protocol-version": VERSION, "mcp-method": "tools/call", "mcp-name": "echo"}
        link.request("POST", "/mcp", body, {"content-type": "application/json", **mirrored})
        return link.getresponse().read()

    port = free_port()
    command = [*MIGRATE, "shim", "--port", port, "--log-level", "error", "--single-client", "--", *SERVER]
    with listening(command, port, env=ENVIRONMENT) as process:
        yield process.pid, exchange


@contextmanager
def stdio_front() -> Iterator[tuple[int, Exchange]]:
    def exchange(body: bytes) -> bytes:
        assert process.stdin and process.stdout
        process.stdin.write(body + b"\n")
        process.stdin.flush()
        return bytes(process.stdout.readline())

    command = [*MIGRATE, "shim", "--", *SERVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT) as process:
        yield process.pid, exchange


def peak_bytes(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def main() -> int:
    """The server echoes the value, so each figure covers the way there and the way back."""
    small = request("tools/call", {"name": "echo", "arguments": {"text": "VALUE"}}, {})
    worst = 0.0
    print("| Argument and result | HTTP front | stdio front |\n|---|---|---|")
    for title, value in SHAPES.items():
        cells = []
        for front in (http_front, stdio_front):
            with front() as (pid, exchange):
                exchange(small)
                before = peak_bytes(pid)
                is_served = len(exchange(small.replace(b'"VALUE"', value))) > SIZE // 2
                growth = (peak_bytes(pid) - before) / len(value)
            worst = max(worst, growth)
            cells.append(f"{growth:.1f}x" + ("" if is_served else ", refused"))
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
    return int(worst > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

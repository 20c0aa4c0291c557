"""The shim's peak memory for a large reply, with a server on stdio and on HTTP.

python -m benchmarks.shim.large_replies

Linux only. Exits 1 if a figure misses its target.
"""

import asyncio
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.shim.client import VERSION, Client, request
from tests.environments import MIGRATE
from tests.loopback import free_port, listening

LARGE_BYTES = 20_000_000
MAX_MEMORY_RATIO = 10
LARGE_RESULTS = {
    "small lists": f"""{{"content": [], "structuredContent": {{"rows": [[1]] * {LARGE_BYTES // 5}}}}}""",
    "text with an emoji": f"""{{"content": [{{"type": "text", "text": "\\U0001f642" + "x" * {LARGE_BYTES}}}]}}""",
}
SERVER = """
import sys
from benchmarks.shim import server
server.RESULTS["tools/call"] = %s
server.serve_http(int(sys.argv[1])) if sys.argv[1:] else server.serve_stdio()
"""


@contextmanager
def shim(transport: str, result: str) -> Iterator[tuple[int, int]]:
    """Its port and process id."""
    server = [sys.executable, "-c", SERVER % result]
    with ExitStack() as stack:
        words = ["--", *server]
        if transport == "HTTP":
            inner = free_port()
            stack.enter_context(listening([*server, inner], inner, stderr=subprocess.DEVNULL))
            words = ["--url", f"http://127.0.0.1:{inner}/mcp"]
        port = free_port()
        command = [*MIGRATE, "shim", "--port", port, "--single-client", "--log-level", "warning", *words]
        yield port, stack.enter_context(listening(command, port)).pid


async def growth(port: int, pid: int) -> float:
    def peak() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])

    client = Client(*await asyncio.open_connection("127.0.0.1", port), "user", {})
    await client.echo("first")
    before = peak()
    body = request("tools/call", {"name": "echo"}, {})
    head = f"POST /mcp HTTP/1.0\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n"
    names = f"mcp-protocol-version: {VERSION}\r\nmcp-method: tools/call\r\nmcp-name: echo\r\n\r\n"
    client.writer.write((head + names).encode() + body)
    assert len(await client.reader.read()) > LARGE_BYTES
    return (peak() - before) / LARGE_BYTES


def main() -> int:
    growths = []
    for transport in ("stdio", "HTTP"):
        for title, result in LARGE_RESULTS.items():
            with shim(transport, result) as running:
                growths.append(asyncio.run(growth(*running)))
            print(f"Peak memory for {title} on {transport}: {growths[-1]:.1f} times its size")
    return int(max(growths) > MAX_MEMORY_RATIO)


if __name__ == "__main__":
    sys.exit(main())

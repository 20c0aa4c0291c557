"""Servers on loopback ports, for as long as a test needs them."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def program(name):
    """The path of a program beyond Python. Its absence skips the test, except in CI."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@contextmanager
def listening(command, port, **options):
    process = subprocess.Popen([str(part) for part in command], stdin=subprocess.DEVNULL, **options)
    try:
        deadline = time.monotonic() + 90
        while True:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                break
            assert process.poll() is None, f"{command} exited with status {process.returncode}"
            assert time.monotonic() < deadline, f"{command} did not start listening"
            time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@dataclass
class Exchange:
    """One request to a scripted server. The connection closes when the script returns."""

    method: str
    target: str
    headers: dict
    message: dict
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def reply(self, status, body=b"", headers=None):
        if not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"content-type": "application/json", **(headers or {})}
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
        self.writer.write(f"HTTP/1.1 {status} X\r\nconnection: close\r\n{lines}\r\n".encode() + body)

    def result(self, result, headers=None):
        self.reply(200, {"jsonrpc": "2.0", "id": self.message["id"], "result": result}, headers)

    def events(self, text=""):
        self.reply(200, text.encode(), {"content-type": "text/event-stream"})

    async def hung_up(self):
        with suppress(ConnectionError):
            await self.reader.read()


@asynccontextmanager
async def scripted(script):
    """An HTTP server that hands each request to `script`. Yields its origin and the list of exchanges so far."""
    exchanges, running = [], set()

    async def serve(reader, writer):
        running.add(asyncio.current_task())
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            exchanges.append(Exchange(*first.split()[:2], headers, json.loads(body or "{}"), reader, writer))
            await script(exchanges[-1])
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", exchanges
    finally:
        server.close()
        for task in running:
            task.cancel()
        await asyncio.gather(*running)

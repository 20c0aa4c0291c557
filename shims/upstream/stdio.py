"""The stdio transport: one JSON-RPC message a line, to and from a child process."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TextIO, cast

from shims.upstream.endpoints import Command
from shims.upstream.process_tree import GRACE_SECONDS, ProcessTree
from shims.upstream.transport import Message, Receiver, RequestId, TransportError, encode, parse

_LAST_OUTPUT_SECONDS = 0.2


class StdioTransport(asyncio.SubprocessProtocol):
    """The child writes straight to our stderr, so no amount of logging can fill a pipe of ours."""

    _process: asyncio.SubprocessTransport
    _stdin: asyncio.WriteTransport
    _tree: ProcessTree

    def __init__(self, command: Command, receiver: Receiver) -> None:
        self._command = command
        self._receiver = receiver
        self._partial = bytearray()
        self._outgoing = bytearray()
        self._exited = asyncio.Event()
        self._output_ended = asyncio.Event()
        self._ending: asyncio.Task[None] | None = None
        self._error: TransportError | None = None

    async def start(self) -> None:
        command = self._command
        environment = command.environment()
        if command.cwd is not None and not os.path.isdir(command.cwd):
            raise TransportError(f"cannot start {command}: there is no directory {os.fspath(command.cwd)}")
        program, *arguments = command.argv
        if not os.path.dirname(program):
            # Windows does not find `npx.cmd` by the name `npx` unaided.
            program = shutil.which(program, path=environment.get("PATH")) or program
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                program,
                *arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=command.stderr,
                env=environment,
                cwd=command.cwd,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = "command not found" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
            raise TransportError(f"cannot start {command.argv[0]}: {cause}") from None
        except asyncio.CancelledError:
            if hasattr(self, "_tree"):
                self._tree.kill()
            raise

    def send(self, message: Message, headers: Mapping[str, str] | None = None) -> None:
        if self._error:
            raise TransportError(str(self._error))
        if self._stdin.is_closing():
            # The request fails with the others, as soon as the exit status is known.
            self._end()
        elif self._stdin.get_write_buffer_size() + len(self._outgoing) > self._command.max_message_bytes:
            raise TransportError(f"{self._command} is not reading its input")
        else:
            # One write for all that a turn of the event loop sends, because each write wakes the server.
            if not self._outgoing:
                asyncio.get_running_loop().call_soon(self._flush)
            self._outgoing += encode(message) + b"\n"

    def abandon(self, request_id: RequestId) -> None:
        pass

    async def close(self) -> None:
        self._error = self._error or TransportError(f"the connection to {self._command} is closed")
        await asyncio.shield(self._end())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))
        self._tree = ProcessTree(self._process.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self._error:
            return
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            lines[0] = b"".join((self._partial, lines[0]))
            self._partial.clear()
        self._partial += rest
        for line in lines:
            self._read(line)
        if len(self._partial) > self._command.max_message_bytes:
            self._overflow()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._read(bytes(self._partial))
            self._output_ended.set()
            self._end()

    def process_exited(self) -> None:
        self._exited.set()
        self._end()

    def _flush(self) -> None:
        lines, self._outgoing = self._outgoing, bytearray()
        if lines and not self._stdin.is_closing():
            self._stdin.write(lines)

    def _read(self, line: bytes) -> None:
        if self._error:
            return
        if len(line) > self._command.max_message_bytes:
            self._overflow()
            return
        messages = parse(line)
        if not messages:
            # A `print` with no newline, or a byte order mark, can stand before a message on its line.
            noise, brace, rest = line.partition(b"{")
            messages = parse(brace + rest) if noise else []
            _pass_on(noise if messages else line, self._command.stderr)
        for message in messages:
            self._receiver.received(message, None)

    def _overflow(self) -> None:
        # A line that was not read does not say which request it answers, so all of them have to fail.
        self._partial.clear()
        self._report(f"{self._command} sent a message over the limit of {self._command.max_message_bytes} bytes")
        self._end()

    def _report(self, cause: str) -> None:
        if not self._error:
            self._error = TransportError(cause)
            self._receiver.closed(self._error)

    def _end(self) -> asyncio.Task[None]:
        if self._ending is None:
            self._ending = asyncio.create_task(self._stop())
        return self._ending

    async def _stop(self) -> None:
        """The specification's order: close the input, then SIGTERM, then SIGKILL."""
        try:
            self._flush()
            self._stdin.close()
            if await _within(GRACE_SECONDS, self._exited):
                # A grandchild may hold the pipe open, so its end is not waited for.
                await _within(_LAST_OUTPUT_SECONDS, self._output_ended)
                self._report(f"{self._command} {_describe_exit(self._process.get_returncode() or 0)}")
            else:
                self._report(f"{self._command} closed its input or output")
            self._tree.terminate()
            await _within(GRACE_SECONDS, self._exited, self._output_ended)
            self._tree.kill()
            await _within(GRACE_SECONDS, self._exited)
        finally:
            self._tree.kill()
            self._process.close()


def _pass_on(output: bytes, stderr: TextIO | None) -> None:
    if text := output.decode("utf-8-sig", errors="replace").rstrip():
        with suppress(OSError, ValueError):
            print(text, file=stderr or sys.stderr, flush=True)


async def _within(seconds: float, *events: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
    return all(event.is_set() for event in events)


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"

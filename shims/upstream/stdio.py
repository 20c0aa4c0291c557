"""The stdio transport: one JSON-RPC message a line, to and from a child process."""

import asyncio
import codecs
import logging
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TextIO, cast

from shims.upstream.messages import Unreadable, parse
from shims.upstream.process_tree import ProcessTree
from shims.upstream.transport import GRACE_SECONDS, Message, Receiver, RequestId, TransportError, encode
from shims.upstream.unanswered import Unanswered

logger = logging.getLogger(__name__)

_LAST_OUTPUT_SECONDS = 0.2


class StdioTransport(asyncio.SubprocessProtocol):
    """The child writes straight to our stderr, so no amount of logging can fill a pipe of ours."""

    holds_state = True
    _process: asyncio.SubprocessTransport
    _stdin: asyncio.WriteTransport
    _tree: ProcessTree

    def __init__(self, name: str, receiver: Receiver, max_message_bytes: int, stderr: TextIO | None) -> None:
        self._name = name
        self._receiver = receiver
        self._limit = max_message_bytes
        self._stderr = stderr
        self._unanswered = Unanswered(receiver)
        self._out_of_grace = asyncio.Event()
        self._partial = bytearray()
        self._outgoing = bytearray()
        self._exited = asyncio.Event()
        self._output_ended = asyncio.Event()
        self._ending: asyncio.Task[None] | None = None
        self._error: TransportError | None = None

    async def start(
        self, argv: Sequence[str], environment: Mapping[str, str], cwd: str | os.PathLike[str] | None
    ) -> None:
        if cwd is not None and not os.path.isdir(cwd):
            raise TransportError(f"cannot start {self._name}: there is no directory {os.fspath(cwd)}")
        program, *arguments = argv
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
                stderr=self._stderr,
                env=environment,
                cwd=cwd,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = "command not found" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
            raise TransportError(f"cannot start {argv[0]}: {cause}") from None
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
        elif self._stdin.get_write_buffer_size() + len(self._outgoing) > self._limit:
            raise TransportError(f"{self._name} is not reading its input")
        else:
            # One write for all that a turn of the event loop sends, because each write wakes the server.
            if not self._outgoing:
                asyncio.get_running_loop().call_soon(self._flush)
            self._outgoing += encode(message)
            self._outgoing += b"\n"
            self._unanswered.sent(message)

    def abandon(self, request_id: RequestId) -> None:
        self._unanswered.forget(request_id)

    async def close(self, grace: float | None = None) -> None:
        self._error = self._error or TransportError(f"the connection to {self._name} is closed")
        await asyncio.shield(self._end(grace))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))
        self._tree = ProcessTree(self._process.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self._error:
            return
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            whole, self._partial = self._partial, bytearray()
            whole += lines.pop(0)
            self._read(whole)
        self._partial += rest
        for line in lines:
            self._read(line)
        if len(self._partial) > self._limit:
            self._overflow()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._read(self._partial.copy())
            self._output_ended.set()
            if not self._ending:
                self._end()

    def process_exited(self) -> None:
        self._exited.set()
        self._end(0)

    def _flush(self) -> None:
        lines, self._outgoing = self._outgoing, bytearray()
        if lines and not self._stdin.is_closing():
            self._stdin.write(lines)

    def _read(self, line: bytes | bytearray) -> None:
        if self._error:
            return
        if len(line) > self._limit:
            self._overflow()
            return
        # A `print` with no newline, or a byte order mark, can stand before a message on its line.
        start = 0 if line.startswith((b"{", b"[{")) else max(line.find(b"{"), 0)
        try:
            messages = parse(line[start:] if start else line)
        except Unreadable as error:
            if start == 0 or line[:start].strip() in (b"", codecs.BOM_UTF8):
                logger.warning("%s", error)
                self._unanswered.spoiled(error)
                return
            messages = []
        if start or not messages:
            _pass_on(line[:start] if messages else line, self._stderr)
        for message in messages:
            self._unanswered.received(message)
            self._receiver.received(message, None)

    def _overflow(self) -> None:
        # A line that was not read does not say which request it answers, so all of them have to fail.
        self._partial.clear()
        self._report(f"{self._name} sent a message over the limit of {self._limit} bytes")
        self._end()

    def _report(self, cause: str) -> None:
        if not self._error:
            self._error = TransportError(cause)
            self._receiver.closed(self._error)

    def _end(self, grace: float | None = None) -> asyncio.Task[None]:
        asyncio.get_running_loop().call_later(GRACE_SECONDS if grace is None else grace, self._out_of_grace.set)
        if self._ending is None:
            self._ending = asyncio.create_task(self._stop(grace))
        return self._ending

    async def _stop(self, grace: float | None) -> None:
        """The specification's order: close the input, then SIGTERM, then SIGKILL."""
        try:
            self._flush()
            self._stdin.close()
            await self._out_of_grace.wait()
            if self._exited.is_set():
                # A grandchild may hold the pipe open, so its end is not waited for.
                await _within(_LAST_OUTPUT_SECONDS, self._output_ended)
                self._report(f"{self._name} {_describe_exit(self._process.get_returncode() or 0)}")
            else:
                self._report(f"{self._name} closed its input or output")
                if grace is not None:
                    logger.warning("%s did not exit in time, so it is killed (--drain-timeout)", self._name)
            self._tree.terminate()
            await _within(GRACE_SECONDS, self._exited, self._output_ended)
            self._tree.kill()
            await _within(GRACE_SECONDS, self._exited)
        finally:
            self._tree.kill()
            self._process.close()


def _pass_on(output: bytes | bytearray, stderr: TextIO | None) -> None:
    if text := output.decode("utf-8-sig", errors="replace").rstrip():
        with suppress(OSError, ValueError):
            print(text, file=stderr or sys.stderr, flush=True)


async def _within(seconds: float, *events: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"

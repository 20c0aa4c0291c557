"""Starting a side's server in its copy, and connecting to it on stdio or over HTTP."""

import asyncio
import os
import re
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import TextIO

from migrate.client.base import refuse
from migrate.client.connection import Connection, Denied, NoReply, Unavailable, connected
from migrate.client.legacy import LegacyClient
from migrate.sandbox.launch import Launch
from migrate.sandbox.network import listening
from migrate.sandbox.side import Side
from shims.upstream import Command, Url

ROUTES = ("/mcp", "/mcp/", "/sse", "/")
SUBCOMMANDS = ("stdio", "serve", "server", "mcp")
MAX_ROUTES = 20
START_SECONDS = 120
"""The first start in a new environment compiles all that the server imports."""
ROUTE_SECONDS = 15
POLL_SECONDS = 0.1


def variables_for(side: Side, launch: Launch, passed: Mapping[str, str], *, is_installed: bool) -> dict[str, str]:
    home, scratch = str(side.stage / "home"), str(side.stage / "tmp")
    own = {
        "PATH": os.pathsep.join([str(side.programs), os.environ.get("PATH", os.defpath)]),
        **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), home),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch),
        **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(side.environment)),
        "UV_NO_SYNC": "1",
        "PYTHONHASHSEED": "0",
        "GIT_CEILING_DIRECTORIES": str(side.stage),
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        # Two stores of secrets that do not lie in the home folder.
        "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    if not is_installed:
        own["PYTHONPATH"] = os.pathsep.join(map(str, (side.project, side.project / "src")))
    return {**launch.variables, **own, **passed}


@dataclass(frozen=True)
class Staged:
    """A server that starts from a fresh copy for each connection."""

    side: Side
    launch: Launch
    variables: Mapping[str, str]
    headers: Mapping[str, str]
    timeout: float
    output: TextIO | None = None
    route: str | None = None
    """None on stdio."""

    @property
    def command(self) -> Command:
        return Command(self.launch.words, self.variables, self.side.project, stderr=self.output)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        self.side.set_stage()
        async with connected(self.command, self.timeout, first_reply=START_SECONDS) as process:
            if self.route is None:
                yield process
                return
            address, url = await self._endpoint(process, [self.route])
            async with connected(url, self.timeout) as connection:
                connection.address = address
                connection.admits_strangers = await _admits(Url(url.url)) if self.headers else None
                yield connection

    def taking_after(self, old: "Staged", guess: Launch) -> "Staged":
        """The same server with what was learnt from starting the old one, whose command began as `guess`."""
        more = old.launch.words[len(guess.words) :]
        return replace(self, launch=replace(self.launch, words=[*self.launch.words, *more]), route=old.route)

    async def located(self) -> "Staged":
        """Learns how the server speaks. A command that only prints its usage is tried with a subcommand."""
        try:
            return await self._located()
        except NoReply:
            if not self.launch.is_guess or not (subcommand := self._subcommand()):
                raise
        return await replace(self, launch=replace(self.launch, words=[*self.launch.words, subcommand]))._located()

    async def _located(self) -> "Staged":
        self.side.set_stage()
        routes = list(dict.fromkeys([*ROUTES[:2], *self.launch.routes[:MAX_ROUTES], *ROUTES]))
        async with connected(self.command, self.timeout, first_reply=START_SECONDS) as process:
            on_stdio = asyncio.create_task(LegacyClient(process, refuse).open())
            on_http = asyncio.create_task(self._endpoint(process, routes))
            try:
                await asyncio.wait([on_stdio, on_http], return_when=asyncio.FIRST_COMPLETED)
                if on_stdio.done():
                    on_stdio.result()
                    return self
                return replace(self, route="/" + on_http.result()[1].url.split("/", 3)[3])
            finally:
                on_stdio.cancel()
                on_http.cancel()
                await asyncio.gather(on_stdio, on_http, return_exceptions=True)

    async def _endpoint(self, process: Connection, routes: Sequence[str]) -> tuple[str, Url]:
        """Waits until the process answers `initialize` on one of its ports. Only it can say which is for MCP."""
        clock = asyncio.get_running_loop().time
        deadline, cause = clock() + START_SECONDS, f"{self.command} neither answers on stdio nor listens on a port"
        denial: Unavailable | None = None
        while clock() < deadline and not process.ending:
            for (host, port), route in product(listening(), routes):
                deadline = min(deadline, clock() + ROUTE_SECONDS)
                cause = f"{self.command} listens on port {port}, but has no MCP endpoint at {', '.join(routes)}"
                reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
                url = Url(f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{port}{route}", self.headers)
                try:
                    async with connected(url, ROUTE_SECONDS / 3) as connection:
                        await LegacyClient(connection, refuse).open()
                    return f"{host} port {port}", url
                except Denied as error:
                    # A server on stdio may have a port for something else, so it gets a moment to answer too.
                    denial, deadline = denial or error, min(deadline, clock() + ROUTE_SECONDS / 3)
                except (NoReply, Unavailable):
                    pass
            await asyncio.sleep(POLL_SECONDS)
        raise denial or NoReply(process.ending or cause)

    def _subcommand(self) -> str | None:
        self.side.set_stage()
        with suppress(OSError, subprocess.SubprocessError):
            usage = subprocess.run(
                [*self.launch.words, "--help"],
                cwd=self.side.project,
                env=self.command.environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=START_SECONDS,
            ).stdout.decode(errors="replace")
            # A line of a table of commands, or argparse's `{a,b}` where it does not follow an option.
            rows = re.findall(r"(?m)^[\s│|]+([a-z]+)(?:\s\s|$)|^\s+\{([\w,-]+)\}", usage)
            offered = {word for row in rows for word in ",".join(row).split(",")}
            return next((word for word in SUBCOMMANDS if word in offered), None)
        return None


async def _admits(url: Url) -> bool:
    try:
        async with connected(url, ROUTE_SECONDS) as connection:
            await LegacyClient(connection, refuse).open()
    except (NoReply, Unavailable):
        return False
    return True

"""What a session's server says about its tools, which decides on Tasks and on `Mcp-Param-*` headers."""

import asyncio
import logging
from functools import lru_cache
from typing import Any

from shims.protocol.jsonrpc import member
from shims.protocol.tools import Tool, modernize
from shims.sessions.link import Link
from shims.sessions.roots import Roots
from shims.upstream import Message

logger = logging.getLogger(__name__)

_MAX_PAGES = 1000
_MAX_TOOLS = 100_000
_LIST_SECONDS = 30


class Catalog:
    def __init__(self, link: Link, roots: Roots) -> None:
        self._link = link
        self._roots = roots
        self.tools: dict[str, Tool] = {}
        self._generation = 0
        self.is_current = False
        self._loading = asyncio.Lock()

    async def load(self) -> None:
        """Raises `TransportError`."""
        async with self._loading:
            if not self.is_current:
                generation = self._generation
                await self._load()
                self.is_current = generation == self._generation

    def invalidate(self) -> None:
        self._generation += 1
        self.is_current = False

    def learn(self, page: Message) -> list[Tool]:
        """The tools of a `tools/list` result that a Modern client can be given."""
        listed = page.get("tools")
        tools: dict[str, Tool] = {}
        for tool in filter(None, map(_modernize, listed if type(listed) is list else ())):
            tools.setdefault(tool.definition["name"], tool)
        if len(self.tools) > _MAX_TOOLS:
            self.tools.clear()
        self.tools |= tools
        return list(tools.values())

    async def _load(self) -> None:
        """A server that cannot list its tools may still run them."""
        params: Message = {}
        for _ in range(_MAX_PAGES):
            try:
                with self._roots.unblocking():
                    page = member(await self._link.ask("tools/list", params, _LIST_SECONDS), "result")
            except TimeoutError:
                return
            self.learn(page)
            if page.get("nextCursor") in (None, params.get("cursor")):
                return
            params = {"cursor": page["nextCursor"]}


class ToolOrder:
    """The order in which tools were first seen. A server that keeps them in a set lists them anew in each process."""

    def __init__(self) -> None:
        self._ranks: dict[str, int] = {}

    def sorted(self, tools: list[Tool]) -> list[Message]:
        if len(self._ranks) > _MAX_TOOLS:
            self._ranks.clear()
        ranks = self._ranks
        return sorted((tool.definition for tool in tools), key=lambda tool: ranks.setdefault(tool["name"], len(ranks)))


def _modernize(legacy: Any) -> Tool | None:
    name = str(member(legacy).get("name"))[:200]
    try:
        tool = modernize(legacy)
    except ValueError as error:
        _warn_once(name, f"it is left out, because {error}")
        return None
    for repair in tool.repairs:
        _warn_once(name, repair)
    return tool


@lru_cache(maxsize=1024)
def _warn_once(tool: str, what: str) -> None:
    logger.warning("a tool is not valid in 2026-07-28: %s", what, extra={"tool": tool})

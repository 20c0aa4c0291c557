"""Whose session ended after it took a call, and has not heard of it yet."""

import asyncio
import logging
from dataclasses import dataclass

from shims.caller import Caller
from shims.protocol.errors import INTERNAL_ERROR, ProtocolError

logger = logging.getLogger(__name__)

_MAX_REMEMBERED = 100_000
_PARALLEL_SECONDS = 0.05
"""Calls that were sent together all count on the lost memory, so the news waits until they have arrived."""


@dataclass(frozen=True, slots=True, eq=False)
class Loss:
    reason: str

    def __str__(self) -> str:
        return f"The server's session has ended ({self.reason}), and what it remembered of earlier calls is gone."


class Losses:
    def __init__(self) -> None:
        self.count = 0
        self.untold: dict[str, Loss] = {}

    def report(self, caller: Caller | None, reason: str) -> Loss:
        self.count += 1
        named = {"caller": caller.name} if caller and caller.name else {}
        logger.warning("a session's memory was lost: %s", reason, extra=named)
        return Loss(reason)

    def record(self, tenant: str, caller: Caller | None, reason: str) -> Loss:
        self.untold.pop(tenant, None)
        if len(self.untold) >= _MAX_REMEMBERED:
            del self.untold[next(iter(self.untold))]
        loss = self.untold[tenant] = self.report(caller, reason)
        return loss

    def mark_told(self, tenant: str, loss: Loss) -> None:
        if self.untold.get(tenant) is loss:
            del self.untold[tenant]

    async def news_for(self, tenant: str) -> ProtocolError:
        loss = self.untold[tenant]
        await asyncio.sleep(_PARALLEL_SECONDS)
        self.mark_told(tenant, loss)
        return not_run(loss)


def not_run(loss: Loss) -> ProtocolError:
    return ProtocolError(INTERNAL_ERROR, f"{loss} This call was not run. The next one starts afresh.")

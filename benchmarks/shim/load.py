"""Two replicas behind nginx hold 1,000 suspended calls, whose answers arrive while servers and a replica are killed.

python -m benchmarks.shim.load [SEED]

Needs redis-server and nginx. Exits 1 on a crossed answer, a repeated effect or a leaked process.
"""

import asyncio
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from tests.shims.production.clients import accept, until
from tests.shims.production.running import BY_HEADER, Ledger, is_alive
from tests.shims.replicas.group import Group, group

CALLERS = [f"user{number}" for number in range(20)]
CALLS_EACH = 50
LATE_CALLS_EACH = 10
SERVER_KILLS = 6
IN_FLIGHT = 64
SECONDS = 240

Json = dict[str, Any]


class Load:
    """A call is labelled `caller-number`. Its question is that label, and the right answer repeats it."""

    def __init__(self, replicas: Group, seed: int) -> None:
        self.outcomes: Counter[str] = Counter()
        self.crossed = 0
        self.children: set[int] = set()
        self._replicas = replicas
        self._random = random.Random(seed)
        self._in_flight = asyncio.Semaphore(IN_FLIGHT)

    async def run(self) -> None:
        suspended = [call for calls in await asyncio.gather(*map(self._suspend, CALLERS)) for call in calls]
        counts = [replica.metric("suspended_calls") for replica in (self._replicas.first, self._replicas.second)]
        assert sum(counts) == len(CALLERS) * CALLS_EACH, counts
        print(f"suspended at once: {counts[0]:.0f} + {counts[1]:.0f}")
        late = [(f"{caller}-late{number}", None) for caller in CALLERS for number in range(LATE_CALLS_EACH)]
        calls: list[tuple[str, Json | None]] = [*suspended, *late]
        self._random.shuffle(calls)
        await asyncio.gather(self._kill(len(calls)), *(self._finish(*call) for call in calls))
        for caller in CALLERS:
            client = self._replicas.balancer.modern(caller)
            await client.call("pid")  # It takes the news of a lost session, if there is any.
            assert (await client.retry(await client.suspend(f"{caller}-last"), caller)).text == caller
        self.children |= children_of(self._replicas.second.process.pid)

    async def _send(self, label: str, **retry: Any) -> Json | None:
        """The result, or None for an error, whether the shim's or nginx's."""
        client = self._replicas.balancer.modern(label.partition("-")[0])
        try:
            message = (await client.request("tools/call", name="ask", arguments={"label": label}, **retry)).message
        except (httpx.HTTPError, ValueError):
            return None
        result: Json | None = message.get("result")
        return result

    async def _suspend(self, caller: str) -> list[tuple[str, Json | None]]:
        labels = [f"{caller}-{number}" for number in range(CALLS_EACH)]
        return [(label, await self._send(label)) for label in labels]

    async def _finish(self, label: str, result: Json | None) -> None:
        """Each retry is sent twice, as by a client that lost the first response."""
        async with self._in_flight:
            result = result or await self._send(label)
            while result and result["resultType"] == "input_required":
                asked = {key: request["params"]["message"] for key, request in result["inputRequests"].items()}
                self.crossed += sum(text.partition("-")[0] != label.partition("-")[0] for text in asked.values())
                answers = {key: accept(text) for key, text in asked.items()}
                retry = {"requestState": result["requestState"], "inputResponses": answers}
                first, second = await asyncio.gather(self._send(label, **retry), self._send(label, **retry))
                self.crossed += bool(first and second and first != second)
                result = first or second
        self.crossed += bool(result and result["content"][0]["text"] != label)
        self.outcomes["completed" if result else "failed"] += 1

    async def _kill(self, calls: int) -> None:
        doomed, survivor = self._replicas.first, self._replicas.second
        moments = sorted(self._random.sample(range(calls * 9 // 10), SERVER_KILLS + 1))
        for number, moment in enumerate(moments):
            while self.outcomes.total() < moment:
                await asyncio.sleep(0.01)
            servers = children_of(doomed.process.pid, survivor.process.pid, named="server.py")
            self.children |= children_of(doomed.process.pid, survivor.process.pid)
            if number == SERVER_KILLS // 2:
                doomed.kill()
            else:
                with suppress(ProcessLookupError):
                    os.kill(self._random.choice(sorted(servers)), signal.SIGKILL)


def processes() -> list[tuple[int, int, str]]:
    lines = subprocess.check_output(["ps", "-ww", "-eo", "pid=,ppid=,args="], text=True).splitlines()
    return [(int(pid), int(parent), command) for pid, parent, command in (line.split(None, 2) for line in lines)]


def children_of(*parents: int, named: str = "") -> set[int]:
    return {pid for pid, parent, command in processes() if parent in parents and named in command}


async def faults(folder: Path, seed: int) -> dict[str, int]:
    with group(Ledger(folder), *BY_HEADER) as replicas:
        load = Load(replicas, seed)
        await asyncio.wait_for(load.run(), SECONDS)
    suspects = load.children | {pid for pid, _, command in processes() if str(folder) in command}
    with suppress(TimeoutError):
        await until(lambda: not any(map(is_alive, suspects)))
    effects = Counter(line.partition(":")[0] for line in (folder / "ledger").read_text().splitlines())
    print(f"calls: {dict(load.outcomes)}; processes watched: {len(suspects)}")
    assert load.outcomes["completed"] and load.outcomes["failed"]
    return {
        "crossed answers": load.crossed,
        "repeated effects": sum(times > 1 for times in effects.values()),
        "leaked processes": sum(map(is_alive, suspects)),
    }


def main() -> int:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        found = asyncio.run(faults(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1))
    print(", ".join(f"{count} {fault}" for fault, count in found.items()), f"in {time.monotonic() - started:.0f} s")
    return int(any(found.values()))


if __name__ == "__main__":
    sys.exit(main())

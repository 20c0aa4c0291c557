"""Throughput, latency, memory and start-up cost of the shim. Exits 1 if memory or start-up misses its target.

python -m benchmarks.shim.speed

Linux only, as it reads CPU time from /proc.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks.shim.client import Client, request
from tests.environments import MIGRATE
from tests.loopback import free_port, listening
from tests.shims.production.running import ENVIRONMENT

SERVER = [sys.executable, "-S", str(Path(__file__).with_name("server.py"))]
CONNECTIONS = 32
ROUNDS = 3
SECONDS = 1.5
STARTS = 15
MEMORY_CALLS = 100_000
MAX_MEGABYTES = 70
MAX_ADDED_SECONDS = 0.35


@dataclass(frozen=True)
class Scenario:
    title: str
    work: Callable[[Client, str], Awaitable[None]] = Client.echo
    askable: bool = False
    identified: bool = False
    """Each connection is then a caller of its own."""
    http_upstream: bool = False


SCENARIOS = [
    Scenario("stdio server"),
    Scenario("stdio server, stateless, callers that declare elicitation", askable=True),
    Scenario("stdio server, identified callers that declare elicitation", askable=True, identified=True),
    Scenario("HTTP server", http_upstream=True),
    Scenario("MRTR round trip, stateless", Client.round_trip, askable=True),
    Scenario("MRTR round trip, identified callers", Client.round_trip, askable=True, identified=True),
]


@contextmanager
def shim_for(scenario: Scenario) -> Iterator[tuple[int, int]]:
    """Its port and process id."""
    with ExitStack() as stack:
        words = ["--", *SERVER]
        if scenario.http_upstream:
            inner = free_port()
            stack.enter_context(listening([*SERVER, inner], inner, stderr=subprocess.DEVNULL))
            words = ["--url", f"http://127.0.0.1:{inner}/mcp"]
        port, identity = free_port(), ["--identity-header", "x-user"] if scenario.identified else ["--stateless"]
        command = [*MIGRATE, "shim", "--port", port, "--log-level", "warning", *identity, *words]
        yield port, stack.enter_context(listening(command, port, env=ENVIRONMENT)).pid


async def drive(scenario: Scenario, port: int, connections: int, goes_on: Callable[[int], bool]) -> list[float]:
    """The latency of each call. `goes_on` gets the number of calls so far."""
    latencies: list[float] = []
    numbers = count()

    async def work(user: int) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        client = Client(reader, writer, f"user{user}", {"elicitation": {}} if scenario.askable else {})
        while goes_on(number := next(numbers)):
            started = time.perf_counter()
            await scenario.work(client, f"nonce{number}")
            latencies.append(time.perf_counter() - started)
        writer.close()

    await asyncio.gather(*map(work, range(connections)))
    return latencies


def timed(scenario: Scenario, port: int, connections: int) -> tuple[float, float]:
    """Calls a second, and their median latency."""
    started = time.perf_counter()
    latencies = asyncio.run(drive(scenario, port, connections, lambda _: time.perf_counter() < started + SECONDS))
    return len(latencies) / (time.perf_counter() - started), statistics.median(latencies)


def microseconds_per_call(scenario: Scenario, port: int, pid: int) -> float:
    """The shim's own CPU time, which other work on the machine disturbs less than it does a rate."""

    def used() -> float:
        return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1000

    before, deadline = used(), time.perf_counter() + SECONDS
    calls = len(asyncio.run(drive(scenario, port, CONNECTIONS, lambda _: time.perf_counter() < deadline)))
    return (used() - before) / calls


def megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024 / 1e6


def seconds_to_answer(command: list[str], line: bytes) -> float:
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT) as process:
        assert process.stdin and process.stdout
        process.stdin.write(line + b"\n")
        process.stdin.flush()
        assert "result" in json.loads(process.stdout.readline())
        return time.perf_counter() - started


def seconds_to_answer_on_http() -> float:
    port = free_port()
    command = [*MIGRATE, "shim", "--port", str(port), "--stateless", "--log-level", "warning", "--", *SERVER]
    started = time.perf_counter()
    with subprocess.Popen(command, env=ENVIRONMENT) as process:
        try:
            while process.poll() is None:
                try:
                    asyncio.run(drive(SCENARIOS[0], port, 1, lambda calls: calls < 1))
                    return time.perf_counter() - started
                except ConnectionRefusedError:
                    time.sleep(0.005)
            raise SystemExit("the shim did not start")
        finally:
            process.terminate()


def added_seconds() -> dict[str, float]:
    """What each front adds to the time from starting a server to its first answer."""
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}).encode()
    direct, stdio, http = [], [], []
    for _ in range(STARTS):
        direct.append(seconds_to_answer(SERVER, hello))
        stdio.append(seconds_to_answer([*MIGRATE, "shim", "--", *SERVER], request("tools/list", {}, {})))
        http.append(seconds_to_answer_on_http())
    base = statistics.median(direct)
    return {"stdio": statistics.median(stdio) - base, "HTTP": statistics.median(http) - base}


def main() -> int:
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}\n")
    print(f"| Scenario | Calls/s, {CONNECTIONS} connections | Median ms, 1 connection | CPU µs a call |")
    print("|---|---|---|---|")
    costs = []
    for scenario in SCENARIOS:
        with shim_for(scenario) as (port, pid):
            timed(scenario, port, CONNECTIONS)
            rate = statistics.median(timed(scenario, port, CONNECTIONS)[0] for _ in range(ROUNDS))
            latency = statistics.median(timed(scenario, port, 1)[1] for _ in range(ROUNDS))
            costs.append(statistics.median(microseconds_per_call(scenario, port, pid) for _ in range(ROUNDS)))
        print(f"| {scenario.title} | {rate:,.0f} | {latency * 1000:.2f} | {costs[-1]:.0f} |", flush=True)
    http_cost = costs[3] / costs[0]
    print(f"\nAn HTTP server costs {http_cost:.1f}x the CPU of a stdio one")

    print(f"\n| Resident MB after {MEMORY_CALLS:,} calls (target: under {MAX_MEGABYTES}) | |\n|---|---|")
    sizes = []
    for scenario in SCENARIOS[:4]:
        with shim_for(scenario) as (port, pid):
            asyncio.run(drive(scenario, port, CONNECTIONS, lambda calls: calls < MEMORY_CALLS))
            sizes.append(megabytes(pid))
        print(f"| {scenario.title} | {sizes[-1]:.1f} |", flush=True)

    print(f"\n| Seconds added to a start (target: under {MAX_ADDED_SECONDS}) | |\n|---|---|")
    for front, seconds in (added := added_seconds()).items():
        print(f"| {front} front | {seconds:.3f} |")
    return int(max(sizes) >= MAX_MEGABYTES or max(added.values()) >= MAX_ADDED_SECONDS)


if __name__ == "__main__":
    sys.exit(main())

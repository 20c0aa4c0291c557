"""`migrate shim --port` as a process, in front of the server that keeps a ledger."""

import asyncio
import os
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from tests.environments import CACHE, MIGRATE, ROOT
from tests.loopback import free_port, listening
from tests.shims.production.clients import PATIENCE_SECONDS, Legacy, Modern, until

BY_HEADER = ("--identity-header", "x-user")
_MODES = {"--single-client", "--identity-header", "--jwt-issuer", "--forward-header", "--header-env", "--handles"}
# Without bytecode, each start would spend most of its time compiling.
ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode")}


class Ledger:
    def __init__(self, folder):
        self.folder = folder
        self.command = [sys.executable, "-S", str(Path(__file__).with_name("server.py")), str(folder)]
        (folder / "ledger").touch()

    def __getitem__(self, label):
        lines = [line.split() for line in (self.folder / "ledger").read_text().splitlines()]
        return [event for whose, event in lines if whose == label]

    async def shows(self, label, event):
        await until(lambda: event in self[label])

    def release(self, label):
        (self.folder / f"release-{label}").touch()


@dataclass
class Front:
    origin: str

    def modern(self, user=None, **headers):
        return Modern(self.origin, {"x-user": user} if user else headers)

    async def legacy(self, user=None, **headers):
        client = Legacy(self.origin, {"x-user": user} if user else headers)
        assert (await client.initialize()).result
        return client

    def get(self, path, **headers):
        return httpx.get(self.origin + path, headers=headers, verify=False, trust_env=False, timeout=PATIENCE_SECONDS)


@dataclass
class Shim(Front):
    process: subprocess.Popen
    log: Path

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == f"mcp_shim_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def exit_status(self):
        await until(lambda: self.process.poll() is not None)
        return self.process.returncode


@contextmanager
def shim(ledger, *flags, env=None, port=None):
    port = port or free_port()
    server = [] if "--url" in flags else ["--", *ledger.command]
    flags = flags if _MODES.intersection(flags) else ("--stateless", *flags)
    command, log = [*MIGRATE, "shim", "--port", port, *flags, *server], ledger.folder / f"shim-{port}.log"
    with (
        log.open("w") as stderr,
        listening(command, port, stderr=stderr, cwd=ROOT, env=ENVIRONMENT | (env or {})) as process,
    ):
        running = Shim(f"http://127.0.0.1:{port}", process, log)
        assert running.get("/healthz").status_code == 200
        yield running
    assert "Traceback" not in log.read_text(), log.read_text()


@asynccontextmanager
async def served(app, lifespan="on", **options):
    server = uvicorn.Server(
        uvicorn.Config(app, port=free_port(), lifespan=lifespan, ws="none", log_config=None, **options)
    )
    serving = asyncio.create_task(server.serve())
    await until(lambda: server.started or serving.done())
    try:
        yield f"http://127.0.0.1:{server.config.port}"
    finally:
        server.should_exit = True
        await serving


def refusal(*flags, env=None):
    """What the command says when it will not start."""
    command = [*MIGRATE, "shim", "--stateless", *flags, "--", sys.executable, "-c", ""]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=ENVIRONMENT | (env or {}))
    assert done.returncode == 2, done
    return done.stderr


def is_alive(pid):
    """A zombie has ended. In a container, nothing may be there to collect it."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")

"""Real SDKs, each in a virtual environment of its own, built on first use and kept between runs."""

import fcntl
import hashlib
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("MCP_MODERNIZE_TEST_CACHE", ROOT / ".cache"))
MIGRATE = [sys.executable, "-m", "migrate"]

SDKS = {
    "mcp1.6": ["mcp==1.6.0", "pydantic<2.12", "starlette<1"],
    "mcp1.9": ["mcp==1.9.4", "pydantic<2.12", "starlette<1"],
    "mcp1.20": ["mcp==1.20.0", "pydantic<2.13"],
    "mcp1": ["mcp==1.30.0"],
    "mcp2": ["mcp==2.4.1"],
    "mcp2-settings": ["mcp==2.4.1", "pydantic-settings"],
    "fastmcp2": ["fastmcp>=2.14,<3"],
    "fastmcp3": ["fastmcp[tasks]==3.4.7"],
    "fastmcp4": ["fastmcp==4.2.10", "httpx"],
    "fastmcp4-tasks": ["fastmcp[tasks]==4.2.8"],
}
SERVING = ["anyio._backends._asyncio", "uvicorn.lifespan.on", "uvicorn.protocols.http.auto", "uvicorn.loops.auto"]
MCP = ["mcp.server.fastmcp", "mcp.server.mcpserver", "mcp.server.stdio", "mcp.server.sse", "jsonschema", *SERVING]
FASTMCP = [*MCP, "fastmcp.server.server", "fastmcp.server.http", "fastmcp.client", "fastmcp.utilities.cli"]
FASTMCP += ["rich._emoji_codes", "docket._redis_memory", "docket.tasks"]
_IMPORT = "import sys\nfor name in sys.argv[1:]:\n  try: __import__(name)\n  except ImportError: pass"


def modules_of(sdk):
    """What its servers import, over all of its releases."""
    return FASTMCP if sdk.startswith("fastmcp") else MCP


@contextmanager
def exclusively(name):
    """Keeps parallel test workers from building the same thing twice."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def uv(*arguments):
    command = [sys.executable, "-m", "uv", "--quiet", *map(str, arguments)]
    subprocess.run(command, check=True, env={"UV_SYSTEM_CERTS": "1", **os.environ})


def python_with(sdk):
    """The interpreter of the environment that holds one of `SDKS`."""
    home = CACHE / f"{sdk}-{hashlib.sha256(repr(SDKS[sdk]).encode()).hexdigest()[:8]}"
    with exclusively(sdk):
        if not (home / "ready").exists():
            uv("venv", "--clear", "--python", sys.executable, home)
            uv("pip", "install", "--python", home / "bin/python", *SDKS[sdk])
            # Writes bytecode for these alone, in half the time that all of it takes.
            subprocess.run([home / "bin/python", "-I", "-W", "ignore", "-c", _IMPORT, *modules_of(sdk)], check=True)
            (home / "ready").touch()
    return str(home / "bin/python")

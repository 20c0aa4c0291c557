"""Small projects for `scan` and `fix`."""

import json
import subprocess
from pathlib import Path

ERROR = "from mcp import McpError\n\nprint(McpError)\n"
"""MCP101, which has a safe fix."""
FIXED = ERROR.replace("McpError", "MCPError")
WARNING = "from mcp.client.sse import sse_client\n\nsse_client(url)\n"
"""MCP704, which has no fix."""
MANUAL = (
    "from mcp.server import ServerRequestContext\n\n\ndef cart(ctx: ServerRequestContext):\n    CARTS[ctx.session]\n"
)
"""MCP601, an error that has no fix."""


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def snapshot():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts}


def found(migrate, *words):
    report = json.loads(migrate("scan", "--output-format", "json", *words).stdout)
    return [f"{each['path']} {each['code']}" for each in report["findings"]]


def git(*words, **options):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True, **options)


def commit(files=None):
    """Writes the files, and commits all that is there. The first time, it makes the repository."""
    write(files or {})
    git("init", "--initial-branch=main"), git("add", "--all"), git("commit", "--allow-empty", "-m", "Step")

import subprocess
import sys
from importlib.metadata import version

import pytest

from migrate.cli import COMMANDS


def test_version(migrate):
    assert migrate("--version").stdout == f"mcp-modernize, version {version('mcp-modernize')}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(migrate, command):
    assert f"  migrate {command} " in migrate(command, "--help").stdout.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["scan"], {"httpx", "aiohttp", "uvicorn"}),
        (["fix"], {"aiohttp", "pydantic", "psutil"}),
        (["shim", "-h"], {"libcst"}),
    ],
)
def test_a_command_imports_only_what_it_needs(project, words, unwanted):
    (project / "a.py").touch()
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "migrate", *words], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "click" in imported, imported & unwanted) == (0, True, set())

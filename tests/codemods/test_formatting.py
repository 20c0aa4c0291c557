"""A project that passed its formatter, import sorter and linter passes them after a fix."""

import subprocess
import sys

import pytest

from tests.codemods.harness import fix, fixed_script, project, run

SERVER = """
import datetime

import mcp.types as types
from mcp.server import Server

import shelf

server = Server("shelf")


@server.list_tools()
async def describe_what_this_server_can_do() -> list[types.Tool]:
    return [types.Tool(name=shelf.NAME, description="Lends a book", inputSchema={})]


print(server.name, datetime.timezone.utc)
"""
HEAD = '[project]\nname = "shelf"\nrequires-python = ">=3.10"\ndependencies = ["mcp<2"]\n'
SHELF = 'import datetime\n\nNAME = "lend"\nZONE = datetime.timezone.utc\n'


def ruff(folder, *arguments):
    done = subprocess.run([sys.executable, "-m", "ruff", *arguments, "--no-cache"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()


@pytest.mark.parametrize(
    ("settings", "as_ruff"),
    [
        ('[tool.ruff]\nline-length = 70\nlint.select = ["E", "F", "I", "UP"]\nformat.quote-style = "single"', []),
        ('[tool.ruff]\ntarget-version = "py310"\nlint.select = ["ALL"]\nlint.isort.force-single-line = true', []),
        (
            '[tool.black]\nline-length = 100\n[tool.isort]\nprofile = "black"\nforce_sort_within_sections = true',
            ["line-length=100", "lint.select=['I']", "lint.isort.force-sort-within-sections=true"],
        ),
    ],
    ids=["ruff", "every rule", "black and isort"],
)
def test_the_checks_stay_green(tmp_path, settings, as_ruff):
    project(tmp_path, {"pyproject.toml": HEAD + settings, "server.py": SERVER, "shelf.py": SHELF}, pin="")
    options = [f"--config={each}" for each in as_ruff]
    for step in (["check", "--fix", "--exit-zero"], ["format"], ["check", "--add-noqa"]):
        ruff(tmp_path, *step, *options)
    assert fix(tmp_path) == []
    ruff(tmp_path, "check", *options)
    ruff(tmp_path, "format", "--check", *options)
    assert run(tmp_path, "mcp2") == "shelf UTC\n"
    assert ("# fmt: off" in (tmp_path / "mcp_support.py").read_text()) == ("black" in settings)


@pytest.mark.parametrize("settings", ["", "[tool.black]\n", '[tool.ruff]\nrequired-version = "==0.1"\n'])
def test_what_was_untidy_stays_and_only_a_new_long_line_is_broken(tmp_path, settings):
    own = "import sys,os\nx = { 'a':1 }\ndef f( ):\n    '''Keeps its blank.  '''\n"
    project(tmp_path, {"pyproject.toml": HEAD + settings, "server.py": SERVER + own, "shelf.py": SHELF}, pin="")
    assert fix(tmp_path) == []
    after = (tmp_path / "server.py").read_text()
    assert after.endswith(own) and max(map(len, after.split("\n"))) <= 88


def test_a_line_that_was_too_long_before_stays_one_line(tmp_path):
    line = f"def register(app: FastMCP, {', '.join(f'shelf_{each}=None' for each in range(9))}):\n"
    fix(project(tmp_path, f"from mcp.server.fastmcp import FastMCP\n{line}    print( app )\n"))
    assert line.replace("FastMCP", "MCPServer") in (tmp_path / "server.py").read_text()


def test_an_untidy_line_below_a_new_long_import_stays(tmp_path):
    source = """
        from mcp import types
        from mcp.server import Server
        server=Server("a")
        ROWS=[{"uri":"note://a/b c","name":"n"}]
        @server.list_resources()
        async def listed():
            return [types.Resource(**row) for row in ROWS]
        @server.read_resource()
        async def read(uri): return str(uri)
        print(ROWS)
    """
    assert "from mcp_support import (" in fixed_script(tmp_path, source)

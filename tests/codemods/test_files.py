"""Files as people really save them, and files that cannot be handled."""

import os
import random
import subprocess

import pytest

from codemods import Options, plan_fix, scan
from codemods.discovery import MAX_SOURCE_BYTES
from codemods.syntax.survey import MAX_NESTING
from tests.codemods.harness import findings, fix, project, run
from tests.environments import MIGRATE

SOURCE = '''\
"""Caf\u00e9."""
from mcp.server import Server
from mcp.shared.exceptions import McpError  # caught below


def build():
    server = Server("caf\u00e9")

    @server.list_tools()
    async def tools():
        try:
            return []
        except McpError :
            raise

    return server


print(ascii(build().name))
'''
HABITS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "tabs": lambda data: data.replace(b"    ", b"\t"),
    "two spaces": lambda data: data.replace(b"    ", b"  "),
    "no final newline": lambda data: data.rstrip(),
    "latin-1": lambda data: b"# coding: latin-1\n" + data.decode().encode("latin-1"),
    "form feed": lambda data: data.replace(b"\ndef build", b"\n\x0c\ndef build"),
}


def rewritten(folder, data):
    assert fix(project(folder, {"server.py": data})) == []
    return (folder / "server.py").read_bytes()


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_of_saving_changes_nothing_but_itself(tmp_path, habit):
    clean = rewritten(tmp_path / "clean", SOURCE.encode())
    assert b"except MCPError :" in clean
    assert rewritten(tmp_path / "saved", HABITS[habit](SOURCE.encode())) == HABITS[habit](clean)
    assert run(tmp_path / "saved", "mcp2") == "'caf\\xe9'\n"


@pytest.mark.parametrize("seed", range(8))
def test_comments_anywhere_all_survive(tmp_path, seed):
    chance, lines = random.Random(seed), []
    for number, line in enumerate(SOURCE.splitlines()):
        indent = line[: len(line) - len(line.lstrip())]
        lines += [f"{indent}# above {number}."] * (chance.random() < 0.4)
        lines.append(f"{line}  # beside {number}." if line and chance.random() < 0.5 else line)
    before = "\n".join(lines) + "\n"
    after = rewritten(tmp_path, before.encode()).decode()
    comments = ["#" + part for line in lines for part in line.split("#")[1:]]
    assert [each for each in comments if after.count(each.strip()) != 1] == []
    compile(after, "server.py", "exec")


def test_emoji_under_a_c_locale(tmp_path):
    project(tmp_path, {"server.py": "from mcp import McpError  # \U0001f600\n".encode()})
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.run([*MIGRATE, "scan", "."], cwd=tmp_path, env=environment, capture_output=True).returncode == 1
    assert subprocess.run([*MIGRATE, "fix", "."], cwd=tmp_path, env=environment, capture_output=True).returncode == 0
    assert (tmp_path / "server.py").read_bytes() == "from mcp import MCPError  # \U0001f600\n".encode()


def test_a_new_import_comes_before_its_first_use(tmp_path):
    source = """
        from mcp.server.fastmcp import FastMCP
        mcp = FastMCP("early")
        print(mcp.name)
        from mcp.types import Tool
        import os
        """
    assert fix(project(tmp_path, source)) == []
    assert run(tmp_path, "mcp2") == "early\n"


def test_a_syntax_error_is_named_the_rest_is_scanned_and_nothing_is_written(tmp_path):
    project(tmp_path, {"server.py": SOURCE, "broken.py": "import mcp\ndef (:\n"})
    scanned, planned = scan([tmp_path]), plan_fix([tmp_path])
    assert [(each.path.name, each.line) for each in scanned.problems] == [("broken.py", 2)]
    assert "MCP301" in {each.code for each in scanned.findings}
    assert planned.problems and not planned.changes


def test_newer_syntax_is_read(tmp_path):
    source = 'from mcp import McpError\ntype Caught[T] = list[McpError]\ndef f[T](x: T): return f"{"a"}"\n'
    assert b"list[MCPError]" in rewritten(tmp_path, source.encode())


def test_symlink_loops_and_virtual_environments_are_skipped(tmp_path):
    project(tmp_path, {"server.py": "import os\n", "env/pyvenv.cfg": "", "env/lib/old.py": SOURCE}, pin=None)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert findings(tmp_path) == []


def test_a_long_expression_is_read(tmp_path):
    source = "from mcp import McpError\nx = " + " + ".join(["1"] * 600) + "\n"
    assert rewritten(tmp_path, source.encode()).startswith(b"from mcp import MCPError\n")


@pytest.mark.parametrize(
    ("body", "cause"),
    [("#" * MAX_SOURCE_BYTES, "MiB"), ("x = " + "+".join(["1"] * 2 * MAX_NESTING), "nest")],
    ids=["size", "nesting"],
)
def test_a_file_past_a_limit_is_refused_by_name(tmp_path, body, cause):
    project(tmp_path, f"import mcp\n{body}\n")
    (problem,) = scan([tmp_path]).problems
    assert problem.path.name == "server.py" and cause in problem.cause


def test_too_many_brackets_are_refused_in_a_large_project_too(tmp_path):
    project(tmp_path, {"server.py": f"import mcp\nx = {'(' * 210}1{')' * 210}\n", "data.py": "x = 1\n" * 50_000})
    (problem,) = scan([tmp_path]).problems
    assert problem.path.name == "server.py" and "too many nested" in problem.cause


def test_a_file_in_the_way_of_the_support_module_is_not_overwritten(tmp_path):
    project(tmp_path, {"server.py": SOURCE, "mcp_support.py": "MINE = 1\n"})
    outcome = plan_fix([tmp_path], Options(root=tmp_path))
    assert not outcome.changes
    assert "rename it" in outcome.problems[0].cause and "bug" not in outcome.problems[0].cause


def test_an_edited_support_module_only_gains_what_it_lacks(tmp_path):
    rewritten(tmp_path, SOURCE.encode())
    support = tmp_path / "mcp_support.py"
    support.write_text(support.read_text() + "\n\nMINE = 1\n")
    project(tmp_path, {"more.py": "from mcp.server.fastmcp import FastMCP\nprint(FastMCP('more').name)\n"}, pin=None)
    assert fix(tmp_path) == []
    assert "MINE = 1" in support.read_text()
    assert run(tmp_path, "mcp2", "more.py") == "more\n"


def test_a_long_import_on_one_line_is_read(tmp_path):
    names = ", ".join(f"name{number}" for number in range(200))
    files = {"server.py": "from mcp.server.fastmcp import FastMCP\n", "notes.py": f"from a import {names}  # mcp\n"}
    assert {each.path.name for each in findings(project(tmp_path, files), "MCP1")} == {"server.py"}

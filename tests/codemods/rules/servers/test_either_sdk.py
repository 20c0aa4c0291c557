"""MCP209: a name that comes from either SDK."""

import pytest

from tests.codemods.harness import LEGACY, findings, fix, fixed_server, project

ALONE, BUNDLED = "from fastmcp import FastMCP", "from mcp.server.fastmcp import FastMCP"
CHOICE = "try:\n    {}  # first\nexcept ImportError:\n    {}  # second\n"
LAZY = "def load():\n    try:\n        {}\n\n        return FastMCP\n    except ImportError:\n        {}\n"
LAZY += "\n        return FastMCP\n\nFastMCP = load()\n"
SERVER = """
mcp = FastMCP("x")

@mcp.tool()
def pour():
    raise ValueError("no tea")

mcp.run()
"""
ON_FASTMCP = {"pin": "fastmcp>=2.14,<3", "old": "fastmcp2", "new": "fastmcp4"}


@pytest.mark.parametrize(
    ("imports", "versions", "kept"),
    [
        (CHOICE.format(ALONE, BUNDLED), ON_FASTMCP, f"{ALONE}  # first"),
        (CHOICE.format(ALONE, BUNDLED), {}, "PortedServer"),
        (CHOICE.format(BUNDLED, ALONE), {}, "PortedServer"),
        (LAZY.format(ALONE, BUNDLED), ON_FASTMCP, ALONE),
        (f"{BUNDLED}\n{ALONE}\n", ON_FASTMCP, ALONE),
    ],
    ids=["declared", "not declared", "bundled first", "in a function", "hidden"],
)
def test_the_one_that_ran_is_ported(tmp_path, imports, versions, kept):
    text = fixed_server(tmp_path, imports + SERVER, [{"tool": "pour"}], **versions)
    assert kept in text and "ImportError" not in text


def test_nothing_is_rewritten_while_either_can_run(tmp_path):
    manifest = '[project]\ndependencies = ["mcp<2"]\noptional-dependencies = {more = ["fastmcp<3"]}\n'
    project(tmp_path, {"pyproject.toml": manifest, "server.py": CHOICE.format(ALONE, BUNDLED) + SERVER}, pin=None)
    assert [each.code for each in fix(tmp_path)] == ["MCP209"]
    assert (tmp_path / "pyproject.toml").read_text() == manifest


def test_other_names_from_the_two_are_no_choice(tmp_path):
    source = f"{ALONE}\nfrom mcp.server.fastmcp import Image\n\ndef other():\n    {BUNDLED}\n"
    assert findings(project(tmp_path, source, LEGACY), "MCP209") == []

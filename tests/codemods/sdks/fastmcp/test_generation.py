"""Fixes that keep a behaviour of 2.x apply only to projects that ran on it."""

import re

import pytest

from codemods import Options, plan_fix
from tests.codemods.harness import project
from tests.codemods.sdks.fastmcp import V2, V3, V4, found, rewritten, with_head

TOOL = "@mcp.tool\ndef count():\n    return 1\n"
LOCK = '[[package]]\nname = "fastmcp"\nversion = "{}"\n'


@pytest.mark.parametrize(
    ("pin", "more", "was_2"),
    [
        (V2, {}, True),
        ("fastmcp<3", {}, True),
        ("fastmcp>=2.3", {}, True),
        ("fastmcp>=2.3", {"uv.lock": LOCK.format("3.1.0")}, False),
        ("fastmcp>=2.3", {"extra.py": "from fastmcp.server.transforms import ToolTransform\n"}, False),
        ("fastmcp", {"uv.lock": LOCK.format("2.12.0")}, True),
        ("fastmcp", {"extra.py": "from fastmcp import FastMCP\nFastMCP(port=1)\n"}, True),
        (V4, {"extra.py": "from fastmcp.tools import ToolManager\n"}, True),
        ("fastmcp>=2.3", {"extra.py": "from fastmcp.resources import ResourceSecurity\n"}, False),
        ("fastmcp", {}, True),
        ("fastmcp<4", {}, False),
        (None, {}, True),
        (V3, {}, False),
        (V4, {}, False),
    ],
)
def test_pins_locks_and_code_date_a_project(tmp_path, pin, more, was_2):
    assert bool(found(tmp_path, {"server.py": with_head(TOOL)} | more, pin, "MCP510")) == was_2


def test_each_script_is_dated_by_its_own_header(tmp_path):
    script = '# /// script\n# dependencies = ["{}"]\n# ///\n' + with_head(TOOL)
    files = {"server.py": script.format(V2), "newer.py": script.format(V3)}
    assert "@mcp.tool(run_in_thread=False)" in rewritten(tmp_path, files, V4)
    assert "@mcp.tool\n" in (tmp_path / "newer.py").read_text()


def test_a_fix_settles_with_no_manifest_to_move(tmp_path):
    text = rewritten(tmp_path, with_head(TOOL).replace('"shop"', '"shop", port=1'), None)
    assert "update_settings(port=1)" in text and text.count("run_in_thread") == 1


@pytest.mark.parametrize(("manifest", "is_followed"), [("", True), ("[build-system]\n", False)])
def test_a_packages_lock_tells_only_the_major_version(tmp_path, manifest, is_followed):
    files = {"server.py": with_head(TOOL), "uv.lock": LOCK.format("2.9.0"), "pyproject.toml": manifest}
    assert bool(found(tmp_path, files, "fastmcp>=2.3", "MCP522")) == is_followed
    assert found(tmp_path, {}, None, "MCP510")
    steps = plan_fix([tmp_path], Options(root=tmp_path)).deployment
    assert any("lock file" in each for each in steps) != is_followed


@pytest.mark.parametrize(("locked", "named"), [("2.5.2", ["2.13"]), ("2.14.0", []), ("3.2.3", ["3.2.4"])])
def test_a_package_is_told_that_its_early_lock_was_not_followed(tmp_path, locked, named):
    manifest = '[build-system]\nrequires = []\n[project]\nname = "shop"\ndependencies = ["fastmcp"]\n'
    files = {"pyproject.toml": manifest, "uv.lock": LOCK.format(locked), "server.py": "from fastmcp import FastMCP\n"}
    notes = plan_fix([project(tmp_path, files, pin=None)]).deployment
    assert re.findall(r"held `fastmcp` before ([\d.]+),", " ".join(notes)) == named

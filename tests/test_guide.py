"""The examples in MIGRATION.md are what the toolkit does."""

import re
import subprocess

import pytest

from tests.codemods.harness import fix, project, run
from tests.environments import MIGRATE, ROOT

BLOCKS = re.findall(r"```python (\w+)\n(.*?)```", (ROOT / "MIGRATION.md").read_text(), re.DOTALL)
PAIRS = list(zip(*([code for label, code in BLOCKS if label == side] for side in ("before", "after")), strict=True))
IMPORTS = """\
from mcp import McpError, types
from mcp.server import Server
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel
from starlette.middleware.cors import CORSMiddleware

START = True
"""
SHOPPING = """
import asyncio
from mcp import Client

async def main():
    async with Client(mcp) as client:
        cart = (await client.call_tool("open_cart")).content[0].text
        for cart_id in (cart, cart, "guess"):
            print((await client.call_tool("add", {"cart_id": cart_id, "item": "tea"})).content[-1].text)
    print(carts[cart])

asyncio.run(main())
"""


@pytest.mark.parametrize(("before", "after"), PAIRS, ids=range(len(PAIRS)))
def test_a_before_becomes_its_after_and_both_run(tmp_path, before, after):
    run(project(tmp_path, IMPORTS + before), "mcp1")
    assert fix(tmp_path) == []
    assert (tmp_path / "server.py").read_text().partition("START = True\n")[2] == after
    run(tmp_path, "mcp2")


def test_handles_carry_state_between_calls(tmp_path):
    output = run(project(tmp_path, dict(BLOCKS)["handles"] + SHOPPING), "mcp2")
    assert output.endswith("No such cart. Call open_cart first.\n['tea', 'tea']\n")


def test_every_rule_code_in_the_docs_exists():
    known = set(re.findall(r"MCP\d{3}", (ROOT / "docs/rules.md").read_text()))
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        assert set(re.findall(r"MCP\d{3}", page.read_text())) <= known, page.name


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_readmes_scan_finds_what_its_picture_shows():
    arguments = re.search(r"dev\.py migrate (.*?) +#", (ROOT / "README.md").read_text())[1].split()
    done = subprocess.run([*MIGRATE, *arguments], cwd=ROOT, capture_output=True, text=True)
    shown = set(re.findall(r"MCP\d{3}", (ROOT / "docs/scan.svg").read_text()))
    assert done.returncode == 0
    assert shown and shown <= set(re.findall(r"MCP\d{3}", done.stdout))

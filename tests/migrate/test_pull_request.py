"""The description that `fix --report` writes, over one run and over several."""

from pathlib import Path

import pytest

from tests.migrate.sources import ERROR, MANUAL, WARNING, commit, git, write

MANIFEST = '[project]\nname = "shop"\nrequires-python = ">=3.9"\ndependencies = ["mcp<2"]\n'
PROJECT = {"a.py": ERROR, "b.py": MANUAL, "c.py": WARNING, "pyproject.toml": MANIFEST}


def sections():
    opening, *others = Path("pr.md").read_text().split("\n### ")
    return {"opening": opening} | dict(section.split("\n", 1) for section in others)


def test_it_leads_with_what_a_reviewer_needs(migrate):
    write(PROJECT)
    assert migrate("fix", "--report", "pr.md").exit_code == 1
    opening, noticed, left, _, tied, changed = sections().values()
    assert "**Do not merge yet.** 1 error below" in opening and "No call was compared" in opening
    assert "Drops Python 3.9 and 3.10" in noticed and "`mcp>=2.4.1,<3` in place of `mcp<2`" in noticed
    assert "- [ ] `b.py:6` **MCP601**" in left and "- [ ] `c.py:3` **MCP704**" in left
    assert "`b.py:6`" in tied and "c.py" not in tied
    assert "**MCP101 moved-name**" in changed and "`pyproject.toml`, 1 place" in changed


@pytest.mark.parametrize("committed", [False, True])
def test_a_second_fix_after_mending_describes_the_whole_change(migrate, committed):
    commit(PROJECT)
    git("checkout", "-b", "move")
    migrate("fix", "--report", "pr.md")
    first = sections()
    if committed:
        commit()
    Path("b.py").write_text(Path("b.py").read_text().replace("CARTS[ctx.session]", "pass"))
    Path("a.py").write_text(Path("a.py").read_text() + "import mcp\nmcp.McpError\n" * (not committed))
    done = migrate("fix", "--report", "pr.md")
    assert done.exit_code == 0, done.output
    assert "TODO" not in Path("b.py").read_text() and "McpError" not in Path("a.py").read_text()
    second = sections()
    assert "**Not verified.**" in second["opening"]
    assert second["What the server's users will notice"] == first["What the server's users will notice"]
    assert "MCP101" in second["What changed, and why"]
    assert "`b.py` **MCP601** was dealt with by hand" in second["What changed, and why"]


def test_a_fix_that_was_taken_back_gives_no_leave_to_overwrite(migrate, refusal):
    server = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n@mcp.tool()\nasync def a(): ...\n"
    commit({"a.py": server, "pyproject.toml": MANIFEST})
    migrate("fix")
    git("checkout", ".")
    assert Path("mcp_support.py").exists()
    write({"a.py": server + "print('mine')\n"})
    assert "uncommitted changes in a.py" in refusal("fix")

"""The pins that date a `fastmcp` project, and shorthands for reading what the rules do to one."""

from textwrap import dedent

from tests.codemods.harness import findings, fix, project

V2 = "fastmcp>=2.12,<3"
V3 = "fastmcp>=3,<4"
V4 = "fastmcp>=4.2,<5"
HEAD = 'from fastmcp import Context, FastMCP\n\nmcp = FastMCP("shop")\n\n\n'


def with_head(body):
    return HEAD + dedent(body).lstrip("\n")


def rewritten(folder, files, pin):
    """The text of server.py after a fix that leaves no error."""
    assert fix(project(folder, files, pin)) == []
    return (folder / "server.py").read_text()


def left(folder, files, pin):
    """The code and the source line of each error that a fix leaves."""
    return [(each.code, _line(each)) for each in fix(project(folder, files, pin))]


def found(folder, files, pin, *codes):
    """The code and the source line of each finding of a scan, by default of the `fastmcp` rules."""
    return [(each.code, _line(each)) for each in findings(project(folder, files, pin), *(codes or ["MCP5"]))]


def _line(finding):
    return finding.path.read_text().splitlines()[finding.line - 1].strip()

import pytest

from tests.codemods.harness import findings, fix, project

SERVER = """
def handle(method, ready):
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "serverInfo": {"name": "s"}}
    if not ready:
        return {"code": -32002}
    if method == "tools/list":
        return {"tools": []}
"""
BY_TABLE = """
def hello():
    return dict(protocolVersion="2025-06-18", serverInfo={})
METHODS = {"initialize": hello, "tools/call": call, "logging/setLevel": set_level}
"""


def reported(folder, files):
    return findings(project(folder, files, pin=""), "MCP618")


def test_a_fix_marks_it_and_changes_nothing_else(tmp_path):
    (left,) = fix(project(tmp_path, SERVER, pin=""))
    assert left.remedy == "Serve it as it is with `migrate shim -- python server.py`."
    assert "lacks server/discover" in left.message and "logLevel" not in left.message
    lines = (tmp_path / "server.py").read_text().splitlines()
    assert lines.pop(1).startswith("    # TODO(migrate): MCP618 ")
    assert lines == SERVER.strip().splitlines()


def test_what_it_lacks_follows_from_what_it_does(tmp_path):
    (found,) = reported(tmp_path, BY_TABLE)
    assert found.severity == "error"
    assert "per-request `logLevel`" in found.message


@pytest.mark.parametrize(
    ("more", "command"),
    [
        ({}, "-- python -m shop.server"),
        ({"pyproject.toml": '[project.scripts]\nother = "x:y"\nshop-mcp = "shop.cli:main"\n'}, "-- shop-mcp"),
        ({"shop/server.py": f"import flask\n{SERVER}"}, "--port 8001 --single-client --url URL"),
    ],
)
def test_the_shim_command(tmp_path, more, command):
    (found,) = reported(tmp_path, {"shop/__init__.py": "", "shop/server.py": SERVER} | more)
    assert f"`migrate shim {command}`" in found.remedy


@pytest.mark.parametrize(
    "files",
    [
        {"old.py": SERVER, "server.py": "from mcp.server import Server\nServer('s')\n"},
        {"server.py": SERVER + "    if method == 'server/discover': ...\n"},
    ],
)
def test_it_is_a_warning_when_the_project_serves_modern_clients(tmp_path, files):
    assert [each.severity for each in reported(tmp_path, files)] == ["warning"]


@pytest.mark.parametrize(
    "files",
    [
        {"tests/fake.py": SERVER, "requirements.txt": ""},
        {"lsp.py": SERVER.replace("tools/list", "textDocument/hover")},
        {"client.py": 'send("initialize", {"protocolVersion": V})["serverInfo"]\nsend("tools/list")\n'},
        {"server.py": SERVER + "DONE = 'server/discover io.modelcontextprotocol/ resultType cacheScope -32022'\n"},
    ],
)
def test_look_alikes(tmp_path, files):
    assert reported(tmp_path, files) == []

import json
import random
import subprocess
import tomllib
from pathlib import Path

import pytest

from migrate.hosts import backups
from migrate.hosts.json_file import rewrite as wrap

EDITOR_FILE = """\
// Shared with the whole team: https://example.com/wiki
{
\t"inputs": [{"id": "token", "type": "promptString"}],
\t"servers": {
\t\t"orders": {
\t\t\t"command": "uvx", // keep in step with CI
\t\t\t"args": [
\t\t\t\t/* pinned */
\t\t\t\t"orders==1.2",
\t\t\t\t"--note=// not a comment",
\t\t\t],
\t\t\t"env": {"TOKEN": "${input:token}"},
\t\t},
\t\t"caf\u00e9": {
\t\t\t"command": "C:\\\\Program Files\\\\caf\\u00e9.exe"
\t\t},
\t\t"empty": {"args": [], "command": "empty"},
\t\t"remote": {"type": "http", "url": "https://example.com/mcp"},
\t},
}"""

WRAPPED = """\
// Shared with the whole team: https://example.com/wiki
{
\t"inputs": [{"id": "token", "type": "promptString"}],
\t"servers": {
\t\t"orders": {
\t\t\t"command": "migrate", // keep in step with CI
\t\t\t"args": [
\t\t\t\t/* pinned */
\t\t\t\t"shim",
\t\t\t\t"--",
\t\t\t\t"uvx",
\t\t\t\t"orders==1.2",
\t\t\t\t"--note=// not a comment",
\t\t\t],
\t\t\t"env": {"TOKEN": "${input:token}"},
\t\t},
\t\t"caf\u00e9": {
\t\t\t"command": "migrate",
\t\t\t"args": ["shim", "--", "C:\\\\Program Files\\\\caf\\u00e9.exe"]
\t\t},
\t\t"empty": {"args": ["shim", "--", "empty"], "command": "migrate"},
\t\t"remote": {"type": "http", "url": "https://example.com/mcp"},
\t},
}"""


CODEX = """\
model = "o3"  # mine

[mcp_servers.orders]
command = 'C:\\bin\\uvx.exe'  # pinned
args = [
  "orders",  # the package
  "--fast",
]

[mcp_servers.remote]
url = "https://example.com/mcp"

[profiles.quick]
command = "untouched"

[mcp_servers."no args"]
command = "plain"

[mcp_servers."no args".env]
KEY = "1"
"""

WRAPPED_CODEX = (
    CODEX.replace("'C:\\bin\\uvx.exe'", '"migrate"')
    .replace("args = [\n", 'args = [\n  "shim",\n  "--",\n  \'C:\\bin\\uvx.exe\',\n')
    .replace('"plain"\n', '"migrate"\nargs = ["shim", "--", "plain"]\n')
)


@pytest.fixture(autouse=True)
def state_folder(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_codex(migrate, bom, newline):
    config = Path("config.toml")
    original, wrapped = ((bom + text.replace("\n", newline)).encode() for text in (CODEX, WRAPPED_CODEX))
    config.write_bytes(original)
    assert "Left remote" in migrate("wrap", config, "--launcher", "migrate").stdout
    assert config.read_bytes() == wrapped
    migrate("wrap", config, "--undo", "--launcher", "migrate")
    assert config.read_bytes() == original


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.a.command = "x"\nmcp_servers.a.cwd = "."\nother = 1',
        'mcp_servers.a.command = "x"\nother = 1',
        '[mcp_servers]\na.command = "x"\nb.url = "u"\na.args = ["y"]',
        '[mcp_servers]\na = { command = "x" }',
        'mcp_servers = { a = { args = [], command = "x", env = { K = "v" } } }',
        '[mcp_servers.a.env]\nK = "v"\n[other]\n[mcp_servers.a]\ncommand = "x"',
        '[mcp_servers.a]\ncommand = "x"\n[other]\n[mcp_servers.a.env]\nK = "v"',
    ],
)
def test_any_spelling_of_toml_wraps_to_the_same_meaning_and_back(migrate, text):
    config, expected = Path("config.toml"), tomllib.loads(text)
    entry = expected["mcp_servers"]["a"]
    args = entry.get("args", [])
    config.write_text(text)
    migrate("wrap", config, "--launcher", "migrate")
    entry.update(command="migrate", args=["shim", "--", "x", *args])
    assert tomllib.loads(config.read_text()) == expected
    config.write_text(f"# edited\n{config.read_text()}")
    migrate("wrap", config, "--undo")
    entry.update(command="x", args=args)
    assert tomllib.loads(config.read_text()) == expected


@pytest.mark.parametrize(
    ("layout", "before", "after"),
    [
        (
            '{"context_servers": {"a": {%s}, "b": {"settings": {}}}}',
            '"command": "x", "args": ["y"]',
            '"command": "migrate", "args": ["shim", "--", "x", "y"]',
        ),
        (
            '{"context_servers": {"a": {"command": {%s}}}}',
            '"path": "x", "args": []',
            '"path": "migrate", "args": ["shim", "--", "x"]',
        ),
        (
            '{"mcp": {"servers": {"type": "local", "command": [%s]}, "b": {"type": "remote"}}}',
            '"x"',
            '"migrate", "shim", "--", "x"',
        ),
        (
            '{"mcp": {"servers": {"a": {"type": "local", "command": [%s]}}}}',
            '"x", "y"',
            '"migrate", "shim", "--", "x", "y"',
        ),
    ],
    ids=["Zed", "older Zed", "opencode", "opencode 2"],
)
def test_other_hosts(layout, before, after):
    assert wrap(layout % before, ["migrate"]).text == layout % after
    assert wrap(layout % after, ["migrate"], undo=True).text == layout % before


def test_no_copy_of_a_token_can_be_committed_even_from_a_home_under_git(migrate, project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "state"))
    Path(".gitignore").write_text("host.json\n")
    Path("host.json").write_text('{"mcpServers": {"a": {"command": "a", "env": {"TOKEN": "hunter2"}}}}')
    assert migrate("wrap", "host.json").exit_code == 0
    assert subprocess.check_output("git init -q && git add -A && git ls-files", shell=True) == b".gitignore\n"


def test_a_launcher_that_would_obey_the_entrys_pythonpath_is_not_put_in():
    text = '{"mcpServers": {"a": {"command": "a", "env": {"PYTHONPATH": "src"}}}}'
    assert "its PYTHONPATH" in wrap(text, ["mcp-modernize"]).left[0][1]


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_wrap_edits_only_the_commands_and_undo_restores_every_byte(migrate, bom, newline):
    config, backup = Path("mcp.json"), backups.path_for(Path("mcp.json"))
    original, wrapped = ((bom + text.replace("\n", newline)).encode() for text in (EDITOR_FILE, WRAPPED))
    config.write_bytes(original)

    result = migrate("wrap", config, "--launcher", "migrate")
    assert result.exit_code == 0
    assert "Wrapped orders" in result.stdout
    assert "Left remote: the host connects to it by URL" in result.stdout
    assert config.read_bytes() == wrapped
    assert backup.stat().st_mode & 0o777 == 0o600

    assert "Left orders: it already starts through the shim" in migrate("wrap", config).stdout
    assert (config.read_bytes(), backup.read_bytes()) == (wrapped, original)

    assert migrate("wrap", config, "--undo", "--launcher", "migrate").exit_code == 0
    assert config.read_bytes() == original
    assert not backup.exists()


def test_diff_writes_nothing_and_applies(migrate, project):
    config = project / "mcp.json"
    config.write_text(EDITOR_FILE)
    patch = migrate("wrap", "mcp.json", "--diff", "--launcher", "migrate").stdout_bytes
    assert list(project.iterdir()) == [config]
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert config.read_text() == WRAPPED


def test_undo_keeps_later_edits(migrate):
    config = Path("host.json")
    config.write_text('{"mcpServers": {"a": {"command": "node", "args": ["a.js"]}}}')
    migrate("wrap", config, "--launcher", "uvx mcp-modernize")
    edited = config.read_text().replace("a.js", "b.js").replace('"shim",', '"shim", /* why */ "--isolate", "call",')
    config.write_text(edited)
    migrate("wrap", config, "--undo")
    assert config.read_text() == '{"mcpServers": {"a": {"command": "node", "args": [/* why */ "b.js"]}}}'


def test_the_default_launcher_runs_with_an_empty_path_and_imports_nothing_of_the_servers(migrate, project):
    Path("migrate.py").write_text("raise SystemExit(3)")
    config = Path("host.json")
    config.write_text('{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}')
    migrate("wrap", config, "--server", "a")
    servers = json.loads(config.read_text())["mcpServers"]
    assert servers["b"] == {"command": "b"}
    launcher = [servers["a"]["command"], *servers["a"]["args"][:-3]]
    assert subprocess.check_output([*launcher, "--version"], env={"PATH": "", "PYTHONPATH": str(project)}).startswith(
        b"mcp-modernize"
    )


def test_nested_tables_are_found_and_look_alikes_are_not():
    entry = {"command": "x"}
    settings = {
        "mcp": {"servers": {"editor": entry}},
        "projects": {"/home/me": {"mcpServers": {"nested": entry, "line": {"command": "npx -y x"}}}},
        "lsp": {"servers": {"rust": entry}},
    }
    rewritten = wrap(json.dumps(settings), ["migrate"])
    assert rewritten.changed == ["editor", "nested"]
    assert rewritten.left == [("line", "its command holds arguments; move them to args first")]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, [], "cannot read host.json: No such file"),
        (b"", [], "not valid JSON: Expecting value"),
        (b'{"mcpServers": {\n"a" {}}}', [], "Expecting ':': line 2"),
        (b'{"servers": {}} /* open', [], "Extra data"),
        (b"[" * 5000, [], "Nested more than 200 levels"),
        ("{}".encode("utf-16"), [], "not UTF-8"),
        (b'{"theme": "dark"}', [], "lists no server"),
        (b'{"servers": {"a": {"command": "a"}}}', ["--server", "b"], "no server named 'b'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(migrate, project, content, options, cause):
    if content is not None:
        Path("host.json").write_bytes(content)
    result = migrate("wrap", "host.json", *options)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert [path.read_bytes() for path in project.iterdir()] == ([] if content is None else [content])


def test_any_layout_wraps_to_the_same_meaning_and_back():
    chance = random.Random(1)
    words = ["", "--", "shim", 'a "b"', "//", "/* */", "\\", "\u0e44\u0e17\u0e22", "],"]
    for _ in range(200):
        entry = {"command": "run", "args": chance.choices(words, k=chance.randrange(4)), "cwd": chance.choice(words)}
        entry = dict(chance.sample(list(entry.items()), 3))
        layout = {"indent": chance.choice([None, 0, 2, "\t"]), "ensure_ascii": chance.random() < 0.5}
        text = json.dumps({"mcpServers": {"s": entry}}, **layout)
        wrapped = wrap(text, ["uvx", "mcp-modernize"]).text
        expected = entry | {"command": "uvx", "args": ["mcp-modernize", "shim", "--", "run", *entry["args"]]}
        assert json.loads(wrapped) == {"mcpServers": {"s": expected}}
        assert wrap(wrapped, ["migrate"], undo=True).text == text

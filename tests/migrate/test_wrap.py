import json
import random
import subprocess
from pathlib import Path

import pytest

from migrate.hosts.servers import unwrap, wrap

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


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_wrap_edits_only_the_commands_and_undo_restores_every_byte(migrate, bom, newline):
    config, backup = Path("mcp.json"), Path("mcp.json.before-wrap")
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


def test_the_default_launcher_runs_with_an_empty_path(migrate):
    config = Path("host.json")
    config.write_text('{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}')
    migrate("wrap", config, "--server", "a")
    servers = json.loads(config.read_text())["mcpServers"]
    assert servers["b"] == {"command": "b"}
    launcher = [servers["a"]["command"], *servers["a"]["args"][:-3]]
    assert subprocess.check_output([*launcher, "--version"], env={"PATH": ""}).startswith(b"mcp-modernize")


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
        assert unwrap(wrapped, ["migrate"]).text == text

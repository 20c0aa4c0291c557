"""`fix --lock`, with uv as the resolver and a folder of small wheels as the index."""

import json
import zipfile
from pathlib import Path

import pytest

from migrate.checkout.uv import run_tool, uv
from tests.migrate.sources import ERROR, FIXED, write


@pytest.fixture
def publish(tmp_path, monkeypatch):
    (index := tmp_path / "wheels").mkdir()
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = [{json.dumps(str(index))}]\n")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))

    def run(*releases):
        for release in releases:
            name, version = release.split("-")
            with zipfile.ZipFile(index / f"{release}-py3-none-any.whl", "w") as wheel:
                wheel.writestr(
                    f"{release}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
                )

    return run


@pytest.fixture
def locked(project, publish):
    publish("mcp-1.30.0", "other-1.0")
    write({"a.py": ERROR, "requirements.in": "mcp<2\nother\n"})
    run_tool([*uv(), "pip", "compile", "requirements.in", "-o", "requirements.txt"], project)
    return Path("requirements.txt")


def test_only_what_has_to_move_moves(migrate, publish, locked):
    locked.write_text(locked.read_text().replace(" -o requirements.txt", " --upgrade"))
    publish("mcp-2.4.1", "other-2.0")
    write({"docs-requirements.txt": "other==1.0 --hash=sha256:00\n"})
    done = migrate("fix", "--lock", "--output-format", "json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["locks"], report["findings"]) == (0, ["requirements.txt"], [])
    assert [line for line in locked.read_text().splitlines() if "==" in line] == ["mcp==2.4.1", "other==1.0"]


def test_a_lock_that_cannot_be_resolved_stays_and_is_named(migrate, locked):
    before = locked.read_bytes()
    done = migrate("fix", "--lock", "--report", "pr.md")
    assert (done.exit_code, locked.read_bytes(), Path("a.py").read_text()) == (1, before, FIXED)
    assert "cannot refresh requirements.txt\n" in done.stderr and "No solution found" in done.stderr
    assert "**Do not merge yet.** A lock file could not be refreshed." in Path("pr.md").read_text()


@pytest.mark.parametrize("name", ["requirements.txt", "requirements.lock"])
def test_a_header_cannot_name_any_other_command(migrate, locked, name):
    locked = locked.rename(name)
    locked.write_text(
        locked.read_text().replace("uv pip compile requirements.in -o requirements.txt", "uv run touch ran")
    )
    done = migrate("fix", "--lock")
    assert (done.exit_code, "its header does not name" in done.stderr, Path("ran").exists()) == (1, True, False)

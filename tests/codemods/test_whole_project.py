"""Code and pins move together, and what a fix leaves stays in sight."""

import os
import subprocess

import pytest

from codemods import Options, all_rules, engine, lingering, plan_fix, scan
from codemods.model.versions import is_held_before
from codemods.rule import Hit, Rule
from codemods.syntax import tree
from tests.codemods.harness import findings, fix, project

OLD = "from mcp import McpError\n"


def rewritten(folder, *targets):
    outcome = plan_fix([folder / each for each in targets or ["."]], Options(root=folder))
    assert not outcome.problems
    return sorted(each.path.relative_to(folder).as_posix() for each in outcome.changes)


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("target", ["a.py", "src", "requirements.txt"])
def test_a_fix_of_a_part_moves_the_whole_and_a_scan_reports_on_the_part(tmp_path, target):
    project(tmp_path, {"a.py": OLD, "src/b.py": OLD})
    assert rewritten(tmp_path, target) == ["a.py", "requirements.txt", "src/b.py"]
    named = {each.path.name for each in scan([tmp_path / target]).findings}
    assert named == {"requirements.txt", {"src": "b.py"}.get(target, target)}


def test_a_project_ends_at_its_own_manifest_unless_a_workspace_locks_it(tmp_path):
    member = '[project]\ndependencies = ["mcp<2"]\n'
    project(tmp_path, {"a/pyproject.toml": member, "a/a.py": OLD, "b/pyproject.toml": member, "b/b.py": OLD}, pin="")
    assert rewritten(tmp_path, "a/a.py") == ["a/a.py", "a/pyproject.toml"]
    (tmp_path / "pyproject.toml").write_text("[tool.uv.workspace]\n")
    assert len(rewritten(tmp_path, "a/a.py")) == 4


@pytest.mark.parametrize("in_git", [True, False])
def test_only_untracked_files_are_ignored(tmp_path, in_git):
    patterns = "bin\\Debug\\\n[z-a]\n!\nlocal/\n.env\n"
    project(tmp_path, {".gitignore": patterns, "a.py": OLD, "local/kept.py": OLD, "local/scratch.py": OLD})
    if in_git:
        git(tmp_path, "init")
        git(tmp_path, "add", "--force", "local/kept.py")
    assert rewritten(tmp_path) == ["a.py", *["local/kept.py"] * in_git, "requirements.txt"]
    assert "local/scratch.py" in rewritten(tmp_path, "local/scratch.py")
    assert [each.path.name for each in scan([tmp_path]).skipped] == ["scratch.py"] * in_git


def test_a_file_named_in_latin_1(tmp_path):
    name = os.fsdecode(b"caf\xe9.py")
    project(tmp_path, {name: OLD + "print(McpError)\n", "other.py": "import os\n", "ruff.toml": ""})
    assert rewritten(tmp_path) == [name, "requirements.txt"]


def test_a_finding_that_depends_on_the_old_pin_is_reported_until_it_is_settled(tmp_path, monkeypatch):
    def check(project):
        for name in (each for module in project.modules for each in module.names("risky")):
            if is_held_before(project, name, "mcp", "1.10") and tree.call_of(name):
                yield Hit(name, "This changed in 1.10")

    rules = (*all_rules(), Rule("MCP999", "risky", "error", "manual", "", "", False, check))
    for module in (engine, lingering):
        monkeypatch.setattr(module, "all_rules", lambda: rules)
    server = project(tmp_path, OLD + "risky(McpError)\n", "mcp==1.9.4") / "server.py"
    assert [each.message for each in fix(tmp_path)] == ["This changed in 1.10 (in code from mcp==1.9.4,<2)"]
    marked = server.read_text()
    server.write_text(marked + "risky(1)\n")
    assert [each.source_line for each in findings(tmp_path, "MCP999")] == ["risky(MCPError)"]
    server.write_text(marked.replace("risky(", "safe("))
    assert fix(tmp_path) == [] and "TODO" not in server.read_text()

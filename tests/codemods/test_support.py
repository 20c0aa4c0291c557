"""The generated module is code that users keep, so it has to pass the checks that they run."""

import ast
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from codemods.editing import bundle
from codemods.editing.formatting import tidied
from codemods.surface.successors import MODULES, MOVED, SPELLED_OUT, existed
from codemods.surface.tables import is_sdk
from codemods.syntax.project import Project
from tests.codemods.harness import run
from tests.environments import ROOT


def test_each_name_is_defined_once():
    assert [name for name, count in Counter(each.name for each in bundle.runtime()).items() if count > 1] == []


@pytest.mark.parametrize("whole", [True, False], ids=["whole", "smallest"])
def test_the_module_imports_and_passes_ruff(tmp_path, whole):
    names = [each.name for each in bundle.runtime()] if whole else ["PortedServer"]
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    module = tmp_path / "mcp_support.py"
    files = {module: bundle.build(names, names).encode()}
    module.write_bytes(tidied(Project(files), {}, files)[module])
    run(tmp_path, "fastmcp4-tasks" if whole else "mcp2", module.name)
    ruff = [sys.executable, "-m", "ruff", "check", module]
    done = subprocess.run(ruff, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "# ruff: noqa" not in module.read_text()


def test_a_module_that_was_edited_gains_a_base_and_keeps_the_edit(tmp_path):
    edited = bundle.build(["PortedServer"]).replace("Error executing tool", "Sorry, no")
    grown = bundle.build(["PortedServer"], ["RunsOnEventLoop"], edited.encode())
    assert "Error executing tool" not in grown
    assert bundle.build(["PortedServer"], ["RunsOnEventLoop"], grown.encode()) == grown
    (tmp_path / "mcp_support.py").write_text(grown)
    (tmp_path / "server.py").write_text("from mcp_support import *\nprint(issubclass(PortedServer, RunsOnEventLoop))")
    assert run(tmp_path, "mcp2") == "True\n"


def test_only_what_is_needed_is_written():
    tree = ast.parse(bundle.build(["current_request"]))
    assert [each.name for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)] == ["current_request"]


def test_the_tables_of_renames_agree_with_the_installed_sdks(tmp_path):
    # Some of the `fastmcp` names are older than the earliest release that has a table.
    assert all(existed(old) for old in [*MOVED, *SPELLED_OUT] if old.startswith("mcp."))
    ours = [new.rpartition(".")[2] for new in MOVED.values() if new.startswith("mcp_support.")]
    (tmp_path / "mcp_support.py").write_text(bundle.build(ours))
    imports = [f"import {new}" for new in MODULES.values()]
    imports += ["from {0} import {2}".format(*new.rpartition(".")) for new in MOVED.values()]
    (tmp_path / "server.py").write_text("\n".join([*imports, "print('imported')"]))
    assert any(map(is_sdk, MOVED.values()))
    assert run(tmp_path, "fastmcp4-tasks") == "imported\n"

"""The generated module is code that users keep, so it has to pass the checks that they run."""

import ast
import subprocess
import sys
from importlib.resources import files

import pytest

from codemods import support
from codemods.surface import is_sdk
from codemods.surface.successors import MODULES, MOVED, SPELLED_OUT, existed
from tests.codemods.harness import run
from tests.environments import CACHE, ROOT, python_with


def defined(*, fastmcp):
    templates = [each for each in support.TEMPLATES if each.startswith("fastmcp") == fastmcp]
    texts = [files(support).joinpath(f"{each}.py.jinja").read_text() for each in templates]
    heads = [line.split() for text in texts for line in text.splitlines() if line.startswith(("def", "class", "async"))]
    return [words[words[0] == "async" :][1].partition("(")[0].rstrip(":") for words in heads]


@pytest.mark.parametrize(
    ("sdk", "names", "features"),
    [
        ("mcp2", defined(fastmcp=False), support.FEATURES),
        ("mcp2", ["PortedServer"], ()),
        ("fastmcp4", defined(fastmcp=True), ()),
    ],
    ids=["mcp", "smallest", "fastmcp"],
)
def test_the_module_imports_and_passes_ruff_and_strict_mypy(tmp_path, sdk, names, features):
    (module := tmp_path / "mcp_support.py").write_text(support.build(names, features))
    run(tmp_path, sdk, module.name)
    for check in (
        ["ruff", "check", "--config", ROOT / "pyproject.toml"],
        ["mypy", "--strict", "--python-executable", python_with(sdk), "--cache-dir", CACHE / f"mypy-{sdk}"],
    ):
        done = subprocess.run([sys.executable, "-m", *check, module], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_only_what_is_needed_is_written():
    tree = ast.parse(support.build(["current_request"], ()))
    assert [each.name for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)] == ["current_request"]


def test_the_tables_of_renames_agree_with_the_installed_sdks(tmp_path):
    # Some of the `fastmcp` names are older than the earliest release that has a table.
    assert all(existed(old) for old in [*MOVED, *SPELLED_OUT] if old.startswith("mcp."))
    ours = [new.rpartition(".")[2] for new in MOVED.values() if new.startswith("mcp_support.")]
    (tmp_path / "mcp_support.py").write_text(support.build(ours, ()))
    imports = [f"import {new}" for new in MODULES.values()]
    imports += ["from {0} import {2}".format(*new.rpartition(".")) for new in MOVED.values()]
    (tmp_path / "server.py").write_text("\n".join([*imports, "print('imported')"]))
    assert any(map(is_sdk, MOVED.values()))
    assert run(tmp_path, "fastmcp4-tasks") == "imported\n"

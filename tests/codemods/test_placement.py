"""The support module can be imported in each way that the server is started."""

import pytest

from tests.codemods.harness import fix, project, run

SERVER = """
import os

from mcp.server.fastmcp import FastMCP

{imports}

mcp = FastMCP("shop", port=int(os.environ.get("PORT", 1)))
print(mcp.name)
"""
BUILD = '[project]\nname = "shop"\ndependencies = ["mcp<2"]\nscripts = {shop = "shop.server:main"}\n'
AS_SCRIPT = "import runpy, sys\nsys.path.insert(0, 'shop')\nrunpy.run_path('shop/server.py')"


@pytest.mark.parametrize("fallback", ["stock", "shop.stock"])
def test_a_module_that_also_runs_as_a_script(tmp_path, fallback):
    imports = f"try:\n    from .stock import TEA\nexcept ImportError:\n    from {fallback} import TEA"
    files = {"shop/__init__.py": "", "shop/stock.py": "TEA = 1", "shop/server.py": SERVER.format(imports=imports)}
    assert fix(project(tmp_path, files | {"imported.py": "import shop.server", "script.py": AS_SCRIPT})) == []
    assert run(tmp_path, "mcp2", "imported.py") == run(tmp_path, "mcp2", "script.py") == "shop\n"
    assert "\n\n\n" not in (tmp_path / "shop/server.py").read_text()


GUARD = 'if __name__ == "__main__":\n    pass'


@pytest.mark.parametrize(
    ("ending", "files"),
    [
        ("", {"pyproject.toml": BUILD}),
        (GUARD, {"pyproject.toml": BUILD}),
        (GUARD, {"shop/__init__.py": "", "requirements.txt": "mcp<2"}),
        (GUARD, {"shop/__init__.py": "", "pyproject.toml": BUILD}),
    ],
)
def test_a_module_that_imports_nothing_of_the_project(tmp_path, ending, files):
    starters = {"imported.py": "import shop.server"} | ({"script.py": AS_SCRIPT} if ending else {})
    assert fix(project(tmp_path, {"shop/server.py": SERVER.format(imports=ending)} | files | starters, pin=None)) == []
    assert {run(tmp_path, "mcp2", each) for each in starters} == {"shop\n"}


@pytest.mark.parametrize(
    "command",
    ["mcp dev shop/server.py", "python3 shop/server.py", '"args": ["mcp",\n  "run",\n  "/home/me/server.py"]'],
)
def test_a_module_that_the_readme_starts_by_its_path(tmp_path, command):
    files = {"shop/__init__.py": "", "shop/server.py": SERVER.format(imports=""), "pyproject.toml": BUILD}
    files |= {"README.md": command, "imported.py": "import shop.server"}
    files |= {"script.py": AS_SCRIPT.replace("sys.path.insert(0, 'shop')", "sys.path[0] = 'shop'")}
    assert fix(project(tmp_path, files, pin=None)) == []
    assert run(tmp_path, "mcp2", "imported.py") == run(tmp_path, "mcp2", "script.py") == "shop\n"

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


EXTEND = "import sys\nsys.path.insert(0, os.path.abspath(%r))\n"
EITHER = "try:\n    from %s import TEA\nexcept ImportError:\n    %s\n    from %s import TEA"
WAYS = {
    "path, then package": EXTEND % "src" + "from shop.stock import TEA",
    "path, then sibling": EXTEND % "src/shop" + "from stock import TEA",
    "path, then src": EXTEND % "." + "from src.shop.stock import TEA",
    "relative, or path": EITHER % (".stock", "import sys; sys.path.append('.')", "src.shop.stock"),
    "package, or sibling": EITHER % ("shop.stock", "pass", "stock"),
    "sibling, or package": EITHER % ("stock", "pass", "shop.stock"),
    "by a test": "if __package__:\n    from .stock import TEA\nelse:\n    from stock import TEA",
    "later": "def later():\n    from .stock import TEA",
    "only for types": "import typing\nif typing.TYPE_CHECKING:\n    from .stock import TEA",
    "none": "",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_module_that_arranges_its_own_imports_starts_in_both_ways(tmp_path, way):
    server = SERVER.format(imports=f"{WAYS[way]}\n{GUARD}")
    files = {"src/shop/__init__.py": "", "src/shop/stock.py": "TEA = 1", "src/shop/server.py": server}
    project(tmp_path, files | {"pyproject.toml": BUILD, "README.md": "python src/shop/server.py"}, pin=None)
    assert fix(tmp_path) == []
    project(tmp_path, {"imported.py": "import sys\nsys.path[0] = 'src'\nimport shop.server"}, pin=None)
    assert run(tmp_path, "mcp2", "imported.py") == run(tmp_path, "mcp2", "src/shop/server.py") == "shop\n"


def test_a_folder_whose_name_cannot_be_imported(tmp_path):
    files = {"src/tea-shop/__init__.py": "", "src/tea-shop/server.py": SERVER.format(imports=GUARD)}
    assert fix(project(tmp_path, files | {"pyproject.toml": BUILD}, pin=None)) == []
    assert run(tmp_path, "mcp2", "src/tea-shop/server.py") == "shop\n"


@pytest.mark.parametrize("opening", ["if True:", "def main():"])
def test_a_launcher_still_sets_its_variables_before_the_sdk_reads_them(tmp_path, opening):
    launcher = f"""
        import os

        {opening}
            os.environ["FASTMCP_MASK_ERROR_DETAILS"] = "true"
            from shop import mcp

            if os.environ.get("SERVE"):
                mcp.run(transport="http")
            print(__import__("fastmcp").settings.mask_error_details)

        globals().get("main", str)()
        """
    files = {"shop.py": "from fastmcp import FastMCP\nmcp = FastMCP('shop')\n", "server.py": launcher}
    assert run(project(tmp_path, files, "fastmcp>=2.14,<3"), "fastmcp2") == "True\n"
    assert fix(tmp_path) == [] and "mcp_support" in (tmp_path / "server.py").read_text()
    assert run(tmp_path, "fastmcp4") == "True\n"

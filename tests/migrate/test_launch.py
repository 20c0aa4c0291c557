"""Finding a checkout's base commit, its server's command, and what its environment needs."""

import json
import re
import subprocess

import pytest

from migrate.checkout.base import find_base
from migrate.checkout.declared import Declared, server_project
from migrate.failure import Failure
from migrate.sandbox.entry_points import find_launch
from migrate.sandbox.requirements import legacy_caps, wanted
from migrate.sandbox.sources import Sources
from tests.migrate.sources import commit, git, write

APP = "from mcp.server.fastmcp import FastMCP\nmcp = FastMCP('a')\n"
GUARD = "if __name__ == '__main__':\n    mcp.run()\n"
REGISTERED = {
    "registryType": "pypi",
    "identifier": "till",
    "packageArguments": [
        {"type": "positional", "value": "stdio"},
        {"type": "named", "name": "--db", "default": "a.db"},
    ],
}


def scripts(**targets):
    lines = "".join(f'{name} = "{module}:main"\n' for name, module in targets.items())
    return {"pyproject.toml": f'[project]\nname = "shop"\n[project.scripts]\n{lines}'}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"server.py": APP + GUARD, "tests/test_a.py": APP + GUARD, "examples/b.py": APP + GUARD}, "python server.py"),
        ({"app.py": APP, "run.py": "from app import mcp\n" + GUARD, "seed.py": GUARD}, "python run.py"),
        ({"part.py": APP + GUARD, "whole.py": "import part\n" + APP + GUARD}, "python whole.py"),
        (
            {"src/shop/__init__.py": "", "src/shop/app.py": APP, "src/shop/__main__.py": "from . import app\n"},
            "python -m shop",
        ),
        (
            scripts(seed="seed", serve="cli")
            | {"seed.py": "", "cli.py": "def main():\n    import app\n", "app.py": APP},
            "serve",
        ),
        ({"lib/app.py": APP}, "app:mcp"),
        (scripts(alias="a", shop="a") | {"a.py": APP}, "shop"),
        ({"setup.py": "setup(entry_points={'console_scripts': ['shop = a:main']})", "a.py": APP}, "shop"),
        (
            scripts(shop="a", till="b")
            | {"a.py": APP, "b.py": APP, "server.json": json.dumps({"packages": [REGISTERED]})},
            "till stdio --db a.db",
        ),
    ],
)
def test_the_command_is_found(project, files, command):
    write(files)
    assert str(find_launch(project, None)) == command


@pytest.mark.parametrize(
    ("files", "candidates"),
    [
        ({"server.py": APP + GUARD, "admin.py": APP + GUARD}, ["python admin.py", "python server.py"]),
        (scripts(shop="a", till="b") | {"a.py": APP, "b.py": APP}, ["shop", "till"]),
        ({"a.py": GUARD}, []),
    ],
)
def test_in_doubt_the_candidates_are_listed(project, files, candidates):
    write(files)
    with pytest.raises(Failure, match="--command") as raised:
        find_launch(project, None)
    assert list(raised.value.details) == candidates


def test_the_base_is_the_last_commit_before_the_migration(project):
    def head():
        return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()

    commit({"requirements.txt": "mcp<2\n"})
    trunk = head()
    git("checkout", "-b", "work")
    commit({"feature.py": ""})
    write({"requirements.txt": "mcp>=2\n"})
    assert find_base(project).commit == head()
    commit()
    assert find_base(project).commit == trunk
    write({"feature.py": "mended = True\n"})
    assert find_base(project).commit == trunk
    assert find_base(project, "HEAD").commit == head()
    git("branch", "--delete", "--force", "main")
    assert find_base(project).name == "HEAD"
    git("checkout", ".")
    assert find_base(project).name == "the last commit on the old SDK"
    with pytest.raises(Failure, match="knows no commit"):
        find_base(project, "--all")


@pytest.mark.parametrize(
    ("files", "read_by_uv", "lines"),
    [
        ({"requirements.txt": "mcp\n", "pyproject.toml": "[tool.ruff]\n"}, ["requirements.txt"], []),
        ({"Pipfile": '[packages]\nmcp = {version = "<2", extras = ["cli"]}\n'}, [], ["mcp[cli]<2"]),
        ({"pyproject.toml": '[tool.poetry.dependencies]\nmcp = "1.9.0"\n'}, [], ["mcp==1.9.0"]),
        (
            {"pyproject.toml": '[project]\ndependencies = []\noptional-dependencies.serve = ["mcp"]\n'},
            ["pyproject.toml"],
            ["mcp"],
        ),
        ({"requirements/dev.in": "mcp\n", "requirements/run.in": "mcp\n"}, ["requirements/run.in"], []),
        ({}, [], ["fastmcp"]),
    ],
)
def test_what_is_installed(project, files, read_by_uv, lines):
    write(files)
    want = wanted(Declared.inside(project), imported=["fastmcp"], tests=None)
    assert (want.files, want.lines) == (read_by_uv, lines)


@pytest.mark.parametrize(
    ("pin", "known", "caps"),
    [
        ("mcp>=1.2", {}, ["mcp<2", "fastmcp<4"]),
        ("fastmcp>=2.1", {}, ["mcp<2", "fastmcp<4", "fastmcp<3"]),
        ("fastmcp", {}, ["mcp<2", "fastmcp<4", "fastmcp<3"]),
        ("fastmcp<4", {}, ["mcp<2", "fastmcp<4"]),
        ("fastmcp>=2.1", {"fastmcp": "3.1.0"}, ["mcp<2", "fastmcp<4"]),
        ("mcp>=1.2", {"mcp": "2.4.1"}, []),
        ("mcp>=2", {}, []),
    ],
)
def test_an_open_range_gives_the_old_side_the_sdk_it_ran_on(project, pin, known, caps):
    write({"requirements.txt": pin, "server.py": f"import {re.match('[a-z]+', pin)[0]}\n"})
    assert legacy_caps(Declared.inside(project), Sources(project), known) == caps


def test_a_script_is_followed_into_any_folder_of_packages(project):
    manifest = '[project]\nname = "shop"\n[project.scripts]\nshop = "shop.cli:main"\n'
    server = "from fastmcp import FastMCP\nmcp = FastMCP()\nif __name__ == '__main__':\n    mcp.run()\n"
    package = {"__init__.py": "", "cli.py": "from . import server\ntype Port = int\n", "server.py": server}
    write({"pyproject.toml": manifest} | {f"packages/shop/{name}": text for name, text in package.items()})
    assert find_launch(project, None).words == ["shop"]


def test_a_project_below_the_working_directory(project):
    commit({"pyproject.toml": "[tool.ruff]\n", "shop/requirements.txt": "mcp", "examples/requirements.txt": "mcp"})
    assert server_project(project) == project / "shop"
    commit({"till/requirements.txt": "fastmcp"})
    with pytest.raises(Failure, match="several projects") as raised:
        server_project(project)
    assert raised.value.details == ["shop", "till"]

import zipfile

import pytest

from tests.codemods.harness import MODERN, findings, fix, project
from tests.environments import uv

FILES = {
    "server.py": "from mcp.server import MCPServer\nimport mcp_support\n",
    "mcp_support.py": '"""Written by `migrate fix`."""\n',
}
PROJECT = '[project]\nname = "server"\nversion = "1"\n'


def built_by(backend):
    return f'[build-system]\nrequires = ["{backend.partition(".")[0]}"]\nbuild-backend = "{backend}"\n{PROJECT}'


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("pyproject.toml", '[tool.setuptools]\npy-modules = ["server"]', '["server", "mcp_support"]'),
        ("pyproject.toml", '[tool.hatch.build]\ninclude = ["/server.py"]', '["/server.py", "/mcp_support.py"]'),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "server.py"}]', '}, {include = "mcp_support.py"}]'),
        ("setup.py", "setup(py_modules=['server'])", "['server', 'mcp_support'])"),
        ("setup.cfg", "[options]\npy_modules = server", "= server, mcp_support"),
        ("setup.cfg", "[options]\npy_modules =\n  server", "\n  server\n  mcp_support"),
        ("Dockerfile", "COPY --chown=1 README.md server.py ./", "README.md server.py mcp_support.py ./"),
        ("Dockerfile", "COPY server.py .", "COPY server.py mcp_support.py ./"),
        ("Dockerfile", "COPY server.py /app/main.py", "/app/main.py\nCOPY mcp_support.py /app/mcp_support.py"),
        ("Dockerfile", "FROM a\nCOPY . .\nFROM b\nCOPY --from=0 /a/server.py .", "/a/server.py /a/mcp_support.py ./"),
        ("Dockerfile", "FROM a\nCOPY server.py /\nFROM b\nCOPY server.py /", "b\nCOPY server.py mcp_support.py /"),
        ("Dockerfile", 'COPY ["server.py", "/app/"]', '["server.py", "mcp_support.py", "/app/"]'),
    ],
)
def test_the_support_module_joins_the_list(tmp_path, name, before, after):
    assert fix(project(tmp_path, FILES | {name: before}, MODERN)) == []
    assert (tmp_path / name).read_text().endswith(after)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", "COPY server.py .\nCOPY . ."),
        ("Dockerfile", "COPY *.py server.py ./"),
        ("pyproject.toml", PROJECT),
        ("pyproject.toml", '[tool.setuptools]\npy-modules = ["other"]'),
    ],
)
def test_builds_that_lose_nothing(tmp_path, name, text):
    assert findings(project(tmp_path, FILES | {name: text}, MODERN), "MCP011") == []


@pytest.mark.parametrize("backend", ["setuptools.build_meta", "hatchling.build"])
def test_a_backend_that_found_the_single_module_builds_both(tmp_path, backend):
    folder = project(tmp_path / "project", FILES | {"pyproject.toml": built_by(backend)}, MODERN)
    assert fix(folder) == []
    uv("build", "--wheel", "--out-dir", tmp_path, folder)
    assert set(FILES) <= set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())


def test_another_backend_is_left_to_a_person(tmp_path):
    project(tmp_path, FILES | {"pyproject.toml": built_by("flit_core.buildapi")}, MODERN)
    assert [each.code for each in fix(tmp_path)] == ["MCP011"]


def test_each_list_gets_it_once(tmp_path):
    lists = '[tool.hatch.build.targets.wheel]\npackages = ["server.py"]\n[tool.hatch.build.targets.sdist]\n'
    project(tmp_path, FILES | {"pyproject.toml": lists + 'include = ["server.py"]'}, MODERN)
    assert fix(tmp_path) == []
    assert (tmp_path / "pyproject.toml").read_text().count("mcp_support.py") == 2

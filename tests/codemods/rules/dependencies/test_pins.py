"""MCP001 to MCP005: the SDK's range, and what has to move with it."""

import pytest

from tests.codemods.harness import findings, fix, project

OLD = "from mcp.server.fastmcp import FastMCP\n"
NEW = "from mcp.server import MCPServer\n"
STANDALONE = "from fastmcp import FastMCP\n"
LOW_LEVEL = "from mcp.server import Server\nserver = Server('s')\n@server.list_tools()\nasync def tools(): return []\n"
SUPPORT = '"""Written by `migrate fix`."""\n'
MIDDLEWARE = SUPPORT + "from mcp.server import OutgoingMiddleware\n"


def only_manifests(code, path):
    return code.startswith("MCP0")


def reported(folder, files, pin=""):
    return [(each.code, each.severity) for each in findings(project(folder, files, pin), "MCP0")]


def fixed(folder, name, before, source=OLD, **more):
    project(folder, {name: before, "server.py": source, **more.pop("files", {})}, pin="")
    assert fix(folder, enabled=only_manifests, **more) == []
    return (folder / name).read_text()


@pytest.mark.parametrize(
    ("source", "pin", "severity"),
    [
        (OLD, "mcp>=1.2", "error"),
        (OLD, "mcp", "error"),
        (LOW_LEVEL, "mcp>=1.2", "error"),
        (OLD, "mcp>=1.2,<2", "warning"),
        (OLD, "mcp>=2,<3", "warning"),
        (NEW, "mcp>=1.2", "warning"),
        (NEW, "mcp==1.9.4", "error"),
        (STANDALONE, "fastmcp<4", "warning"),
    ],
)
def test_a_range_that_admits_the_wrong_sdk(tmp_path, source, pin, severity):
    assert reported(tmp_path, source, pin) == [("MCP001", severity)]


@pytest.mark.parametrize(
    ("source", "pin"),
    [
        (NEW, "mcp>=2"),
        (NEW, "mcp==2.0.0b1"),
        (NEW, "mcp>=2.0,<3\npydantic==2.12.0"),
        (STANDALONE, "fastmcp>=4"),
        ("import json\n", "mcp<2"),
        (NEW, "mcp>=2\nmcp-extras<1"),
    ],
)
def test_a_project_that_needs_no_move(tmp_path, source, pin):
    assert reported(tmp_path, source, pin) == []


def test_an_open_range_is_no_error_while_another_pin_holds_the_sdk_back(tmp_path):
    assert reported(tmp_path, OLD, "mcp>=1.2\nfastmcp<4") == [("MCP001", "warning")] * 2


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("requirements.txt", "mcp[cli]>=1.2  # why\nfastmcp<4\n", "mcp[cli]>=2.4.1,<3  # why\nfastmcp>=4.2,<5\n"),
        ("requirements.txt", "mcp[cli,ws]==1.9\n", "mcp[cli]>=2.4.1,<3\n"),
        ("requirements.txt", "mcp[ws]\n", "mcp>=2.4.1,<3\n"),
        ("constraints.txt", "mcp<2\n", "mcp>=2.4.1,<3\n"),
        ("Pipfile", '[packages]\nmcp = "*"\n', '[packages]\nmcp = ">=2.4.1,<3"\n'),
        (
            "pyproject.toml",
            '[project]\nrequires-python = ">=3.10,<4"\ndependencies = ["mcp<2", "anyio>=4,<4.5", "pydantic>=2"]\n'
            'classifiers = [\n  "Programming Language :: Python :: 3",\n  "Programming Language :: Python :: 3.10",\n'
            '  "Programming Language :: Python :: 3.12",\n]\n[dependency-groups]\ndev = ["mcp[cli]"]\n',
            '[project]\nrequires-python = ">=3.11,<4"\ndependencies = ["mcp>=2.4.1,<3", "anyio>=4.10", "pydantic>=2"]\n'
            'classifiers = [\n  "Programming Language :: Python :: 3",\n'
            '  "Programming Language :: Python :: 3.12",\n]\n[dependency-groups]\ndev = ["mcp[cli]>=2.4.1,<3"]\n',
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\npython = "^3.10"\nmcp = "^1.2"\npydantic = "2.11.7"\n',
            '[tool.poetry.dependencies]\npython = "^3.11"\nmcp = "^2.4.1"\npydantic = ">=2.12"\n',
        ),
        (
            "setup.py",
            "setup(python_requires='>=3.8.1', install_requires=['fastmcp','fastapi==0.115.0'])\n",
            "setup(python_requires='>=3.11.0', install_requires=['fastmcp>=4.2,<5','fastapi>=0.133'])\n",
        ),
        (
            "setup.cfg",
            "[options]\npython_requires = >=3.9\ninstall_requires =\n    mcp<2\n    fastapi==0.115.0\n",
            "[options]\npython_requires = >=3.11\ninstall_requires =\n    mcp>=2.4.1,<3\n    fastapi==0.115.0\n",
        ),
        (
            "environment.yml",
            "dependencies:\n  - python=3.10\n  - pip:\n    - mcp\n",
            "dependencies:\n  - python=3.11\n  - pip:\n    - mcp>=2.4.1,<3\n",
        ),
        (
            "Dockerfile",
            "FROM python:3.12\nRUN pip install -U \\\n  mcp==1.9 'fastmcp<3' && echo mcp\n",
            "FROM python:3.12\nRUN pip install -U \\\n  \"mcp>=2.4.1,<3\" 'fastmcp>=4.2,<5' && echo mcp\n",
        ),
    ],
)
def test_each_format_moves(tmp_path, name, before, after):
    assert fixed(tmp_path, name, before) == after


def test_a_script_header_moves_with_its_code(tmp_path):
    header = '# /// script\n# requires-python = ">={}"\n# dependencies = [{}]\n# ///\nimport httpx\n'
    project(tmp_path, header.format("3.10", '"mcp<2"') + "from mcp import McpError\nprint(McpError)\n", pin="")
    assert fix(tmp_path) == []
    expected = header.format("3.11", '"httpx>=0.27", "mcp>=2.4.1,<3"') + "from mcp import MCPError\nprint(MCPError)\n"
    assert (tmp_path / "server.py").read_text() == expected


def test_a_monorepo_moves_the_projects_that_use_the_sdk(tmp_path):
    member = '[project]\nrequires-python = ">=3.10"\ndependencies = ["mcp<2"]\n'
    files = {
        "pyproject.toml": '[tool.uv]\nconstraint-dependencies = ["mcp<2"]\n',
        "a/pyproject.toml": member,
        "a/.python-version": "3.10.4\n",
        "a/server.py": OLD,
        "a/deploy/requirements.txt": "mcp==1.9\n",
        "b/pyproject.toml": member,
        "b/agent.py": "import some_framework\n",
    }
    assert fix(project(tmp_path, files, pin=""), enabled=only_manifests) == []
    changed = {name: (tmp_path / name).read_text() for name in files if (tmp_path / name).read_text() != files[name]}
    assert list(changed) == ["pyproject.toml", "a/pyproject.toml", "a/.python-version", "a/deploy/requirements.txt"]
    assert changed["a/.python-version"] == "3.11\n"


@pytest.mark.parametrize(
    ("pin", "code"),
    [
        ("mcp @ git+https://example.invalid/sdk@main", "MCP001"),
        ("git+https://example.invalid/sdk@v1.9.0#egg=mcp", "MCP001"),
        ("-e git+https://example.invalid/python-sdk.git@v1.9.0", "MCP001"),
        ("./wheels/mcp-1.9.0-py3-none-any.whl", "MCP001"),
        ("mcp==${VERSION}", "MCP010"),
    ],
)
def test_a_pin_that_cannot_be_moved_is_an_error(tmp_path, pin, code):
    assert [each.code for each in fix(project(tmp_path, OLD + "FastMCP('s')\n", pin))] == [code]
    assert (tmp_path / "requirements.txt").read_text() == f"{pin}\n"
    (tmp_path / "requirements.txt").write_text("git+https://example.invalid/sdk@v2.4.1#egg=mcp\n")
    assert findings(tmp_path, "MCP0") == []


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("Requirements.txt", "mcp<2\n", "mcp>=2.4.1,<3\n"),
        ("deps/base.txt", "mcp<2\n", "mcp>=2.4.1,<3\n"),
        ("deps/base.txt", "mcp>=1.2,\\\n  <2 \\\n  ; os_name != 'x'\n", "mcp>=2.4.1,<3 \\\n  ; os_name != 'x'\n"),
        ("deps/base.txt", "mcp \\\r\n  ==1.9\r\nrich\r\n", "mcp \\\r\n  >=2.4.1,<3\r\nrich\r\n"),
        ("deps/base.txt", "mcp<2\xa0\n\xa0mcp\xa0<2\xa0# x\n", "mcp>=2.4.1,<3\xa0\n\xa0mcp\xa0>=2.4.1,<3\xa0# x\n"),
        ("deps/base.txt", "rich\rmcp<2\rzipp\r", "rich\rmcp>=2.4.1,<3\rzipp\r"),
        ("deps/base.txt", "mcp-kit\nrich\n", "mcp>=2.4.1,<3\nmcp-kit\nrich\n"),
    ],
)
def test_a_pin_is_found_however_it_is_kept(tmp_path, name, before, after):
    including = {} if name == "Requirements.txt" else {"requirements.txt": "-r deps/base.txt\n"}
    assert fix(project(tmp_path, {name: before.encode(), "server.py": OLD, **including}, pin="")) == []
    assert (tmp_path / name).read_bytes() == after.encode()


def test_without_a_manifest_the_release_to_install_is_named(tmp_path):
    assert fix(project(tmp_path, OLD + "FastMCP('s')\n", pin="")) == []
    assert [each.remedy for each in findings(tmp_path, "MCP0")] == ["Install `mcp>=2.4.1,<3` wherever the server runs."]


@pytest.mark.parametrize(
    ("support", "before", "after"),
    [
        (MIDDLEWARE, "mcp<2\n", "mcp>=2.4.1,<2.5\n"),
        (SUPPORT + "server.middleware.append(x)\n", "mcp>=2\n", "mcp>=2.4.1,<2.5\n"),
        (MIDDLEWARE, "fastmcp>=4.2,<5\n", "fastmcp>=4.2,<5\nmcp>=2.4.1,<2.5\n"),
        (MIDDLEWARE, "mcp>=2.6\n", "mcp>=2.6\n"),
        (MIDDLEWARE, "mcp>=2.4.1  # migrate: ignore[MCP002]\n", "mcp>=2.4.1  # migrate: ignore[MCP002]\n"),
        (SUPPORT + "from fastmcp.server.middleware import Middleware\n", "fastmcp<4\n", "fastmcp>=4.2,<5\n"),
        (SUPPORT, "mcp>=2\n", "mcp>=2.4.1,<3\n"),
    ],
)
def test_provisional_middleware_is_capped(tmp_path, support, before, after):
    assert fixed(tmp_path, "requirements.txt", before, NEW, files={"mcp_support.py": support}) == after


def test_python_stays_where_the_sdk_is_only_an_extra(tmp_path):
    before = '[project]\nrequires-python = ">=3.9"\n[project.optional-dependencies]\nserver = ["mcp<2"]\n'
    assert '">=3.9"' in fixed(tmp_path, "pyproject.toml", before)
    assert '">=3.11"' in fixed(tmp_path, "pyproject.toml", before, unsafe_fixes=True)


@pytest.mark.parametrize(
    ("python", "pin", "source", "expected"),
    [
        (">=3.10", "mcp>=2.0", NEW, []),
        (">=3.9", "mcp>=2.4.1; python_version >= '3.11'", NEW, []),
        (">=3.12", "mcp>=2.4.1", NEW, []),
        (">=3.10,<3.11", "mcp>=2.4.1", NEW, [("MCP004", "error")]),
    ],
)
def test_python_ranges(tmp_path, python, pin, source, expected):
    manifest = f'[project]\nrequires-python = "{python}"\ndependencies = ["{pin}"]\n'
    assert reported(tmp_path, {"pyproject.toml": manifest, "server.py": source}) == expected


CI = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("Dockerfile", "FROM python:3.10.4-slim AS a\n", "FROM python:3.11-slim AS a\n"),
        ("Dockerfile", "ARG PYTHON_VERSION=3.9\n", "ARG PYTHON_VERSION=3.11\n"),
        ("compose.yml", "image: a:3.1.0-python3.12\n", "image: a:3.1.0-python3.12\n"),
        ("Dockerfile", "FROM python:3.10@sha256:00\n", None),
        ("Dockerfile", "FROM python:3.10\nCOPY --from=a /lib/python3.10 /\n", None),
        (
            CI,
            'python-version: "3.10"\nrun: pip install mcp==1.9\n',
            'python-version: "3.11"\nrun: pip install "mcp>=2.4.1,<3"\n',
        ),
        (CI, "python: ['3.9', '3.10', '3.12', 3.8]\n", "python: ['3.12']\n"),
        (CI, 'python-version:\n  - "3.9"\n  - "3.10"\nos: x\n', 'python-version:\n  - "3.11"\nos: x\n'),
        (CI, "python-version: '3.10.x'\n", "python-version: '3.11.x'\n"),
        (CI, "python: ['3.10', '3.12']\nif: matrix.python == '3.10'\n", None),
        ("run.sh", 'echo "pip install mcp"  # --python 3.10\n', 'echo "pip install mcp"  # --python 3.10\n'),
    ],
)
def test_an_image_or_a_job_on_an_old_python_moves_or_is_an_error(tmp_path, name, before, after):
    left = fix(project(tmp_path, {name: before, "server.py": OLD}))
    assert ([each.code for each in left], (tmp_path / name).read_text()) == (
        ([], after) if after else (["MCP004"], before)
    )

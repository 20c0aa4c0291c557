import random
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from codemods.manifests import edits
from codemods.manifests.formats import declared_specifiers, is_manifest, read_manifest
from codemods.manifests.locks import read_lock
from codemods.manifests.ranges import from_poetry, lowest, overlap

NEW = SpecifierSet(">=2.4,<3")


def migrated(name, data):
    """Moves each `mcp` pin, then declares httpx beside the first."""
    manifest = read_manifest(Path(name), data)
    changes = {}
    for pin in manifest.declaring("mcp"):
        changes |= edits.set_range(manifest, pin, NEW)
    manifest = read_manifest(Path(name), manifest.replaced(changes))
    return manifest.replaced(edits.add_beside(manifest, manifest.declaring("mcp")[0], Requirement("httpx>=0.27")))


FORMATS = {
    "sorted list with comments": (
        "pyproject.toml",
        """[project]
keywords = ["mcp"]  # "mcp<2"
dependencies = [
  # Zürich 🎉
  'anyio',  # first
  "MCP[cli] >= 1.2, < 2 ; python_version >= \\"3.10\\"",
]
[tool."a b".x]
note = '''mcp<2'''
[[project.authors]]
"name" = "mcp"
[dependency-groups]
dev = [{ include-group = "x" }, "mcp"]
[tool.uv]
constraint-dependencies = ["mcp (<2)"]
""",
        """[project]
keywords = ["mcp"]  # "mcp<2"
dependencies = [
  # Zürich 🎉
  'anyio',  # first
  'httpx>=0.27',
  "MCP[cli] >= 2.4, < 3 ; python_version >= \\"3.10\\"",
]
[tool."a b".x]
note = '''mcp<2'''
[[project.authors]]
"name" = "mcp"
[dependency-groups]
dev = [{ include-group = "x" }, "mcp>=2.4,<3"]
[tool.uv]
constraint-dependencies = ["mcp (>=2.4,<3)"]
""",
    ),
    "no last comma": (
        "pyproject.toml",
        '[project]\ndependencies = [\n\t"rich",\n\t"mcp"  # the SDK\n]',
        '[project]\ndependencies = [\n\t"rich",\n\t"mcp>=2.4,<3",  # the SDK\n\t"httpx>=0.27"\n]',
    ),
    "one line": (
        "pyproject.toml",
        '[project]\ndependencies = ["mcp<2", "mcp-extra<2"]\n',
        '[project]\ndependencies = ["httpx>=0.27", "mcp>=2.4,<3", "mcp-extra<2"]\n',
    ),
    "Poetry": (
        "pyproject.toml",
        '[tool.poetry.dependencies]\npython = "^3.10"\nmcp = { version = "^1.2", extras = ["cli"] }\nanyio = "*"\n'
        '[tool.poetry.group.dev.dependencies.mcp]\nversion = "1.*"\n',
        '[tool.poetry.dependencies]\npython = "^3.10"\nmcp = { version = "^2.4", extras = ["cli"] }\nanyio = "*"\n'
        'httpx = ">=0.27"\n[tool.poetry.group.dev.dependencies.mcp]\nversion = ">=2.4,<3"\n',
    ),
    "Pipfile": ("Pipfile", '[packages]\nmcp = "*"\n', '[packages]\nhttpx = ">=0.27"\nmcp = ">=2.4,<3"\n'),
    "pip": (
        "requirements-prod.txt",
        "-r base.txt\n# mcp<2\nrich\nmcp[cli]~=1.9  # the SDK",
        "-r base.txt\n# mcp<2\nrich\nmcp[cli]>=2.4,<3  # the SDK\nhttpx>=0.27",
    ),
    "setup.cfg": (
        "setup.cfg",
        "[metadata]\nkeywords = mcp\n[options]\ninstall_requires = mcp<2\n[options.extras_require]\na =\n\tmcp\n",
        "[metadata]\nkeywords = mcp\n[options]\ninstall_requires = mcp>=2.4,<3\n    httpx>=0.27\n"
        "[options.extras_require]\na =\n\tmcp>=2.4,<3\n",
    ),
    "setup.py": (
        "setup.py",
        "NEEDS = ['é', 'rich', 'mcp']\nsetup(keywords=['mcp'], install_requires=NEEDS, extras_require={'a': NEEDS})\n",
        "NEEDS = ['é', 'rich', 'mcp>=2.4,<3', 'httpx>=0.27']\n"
        "setup(keywords=['mcp'], install_requires=NEEDS, extras_require={'a': NEEDS})\n",
    ),
    "script header": (
        "server.py",
        '#!/bin/x\n# /// script\n# dependencies = [\n#   "anyio",\n#   "mcp<2",\n# ]\n#\n# ///\nx = "mcp<2"\n',
        '#!/bin/x\n# /// script\n# dependencies = [\n#   "anyio",\n#   "httpx>=0.27",\n#   "mcp>=2.4,<3",\n# ]\n#\n'
        '# ///\nx = "mcp<2"\n',
    ),
    "conda": (
        "environment.yml",
        "dependencies:\n  - python=3.10\n  - pip:\n    - anyio\n    - mcp<2\n  - mcp-docs\n",
        "dependencies:\n  - python=3.10\n  - pip:\n    - anyio\n    - httpx>=0.27\n    - mcp>=2.4,<3\n  - mcp-docs\n",
    ),
}


@pytest.mark.parametrize("case", FORMATS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_only_the_intended_bytes_change(case, newline, encoding):
    name, before, after = FORMATS[case]
    saved = before.replace("\n", newline).encode(encoding)
    assert migrated(name, saved) == after.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_requirements_file_keeps_its_encoding(encoding):
    after = migrated("requirements.txt", "# é\r\nmcp<2\r\n".encode(encoding))
    assert after == "# é\r\nhttpx>=0.27\r\nmcp>=2.4,<3\r\n".encode(encoding)


def test_any_layout_of_a_list_stays_valid():
    chance = random.Random(7)
    for _ in range(200):
        names = chance.sample(["anyio", "click", "rich", "zipp"], chance.randrange(4))
        names.insert(chance.randrange(len(names) + 1), "mcp")
        gaps = ["", " ", "\n  ", '  # it\'s "x", ]\n\t']
        quoted = [(quote := chance.choice(['"', "'", '"""'])) + name + quote for name in names]
        items = ",".join(chance.choice(gaps) + item + chance.choice(gaps) for item in quoted)
        before = f"[project]\ndependencies = [{items}{chance.choice(['', ','])}{chance.choice(gaps)}]\n"
        after = migrated("pyproject.toml", before.encode()).decode()
        expected = ["httpx>=0.27", *(name.replace("mcp", "mcp>=2.4,<3") for name in names)]
        assert sorted(tomllib.loads(after)["project"]["dependencies"]) == sorted(expected)
        assert after.count("#") == before.count("#")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("pyproject.toml", b"[project\n", "not valid TOML.*line 1"),
        ("pyproject.toml", b"a = " + b"[" * 5000, "not valid TOML"),
        ("pyproject.toml", b'[project]\nrequires-python = "new"', "line 2: 'new' is not a range"),
        ("setup.py", b"setup(", "line 1"),
        ("a.py", b"\n# /// script\n# dependencies = ]\n# ///\n", "not valid TOML.*line 3"),
    ],
)
def test_a_malformed_file_names_its_cause(name, data, cause):
    with pytest.raises(ValueError, match=cause):
        declared_specifiers(Path(name), data, "mcp")


def test_values_of_the_wrong_type_declare_nothing():
    data = b'dependency-groups = 1\n[project]\ndependencies = "mcp"\n[tool.poetry.dependencies]\nmcp = 1\n'
    assert declared_specifiers(Path("pyproject.toml"), data, "mcp") == []


def test_manifests_are_known_by_name():
    names = ["uv.lock", "dev-requirements.txt", "requirements/base.in", "constraints.txt", "notes.txt", "tasks.lock"]
    assert [is_manifest(Path(name)) for name in names] == [True] * 4 + [False] * 2


@pytest.mark.parametrize(
    ("poetry", "standard"),
    [("^1.2", ">=1.2,<2"), ("^0.3.1", ">=0.3.1,<0.4"), ("~1.2.3", ">=1.2.3,<1.3"), ("^1 || ^2", ">=1,<3"), ("*", "")],
)
def test_poetry_ranges(poetry, standard):
    assert from_poetry(poetry) == SpecifierSet(standard)


def test_range_arithmetic():
    ranges = ["", ">2.4,<2.5", "==2.*", "~=2.0", "<2", "==1.*", "<=2.3", ">=3"]
    assert [overlap(SpecifierSet(text), NEW) for text in ranges] == [True] * 4 + [False] * 4
    assert lowest(SpecifierSet(">=2.0.0b1,<3")).major == 2


@pytest.mark.parametrize(
    ("name", "text", "refresh", "need"),
    [
        (
            "uv.lock",
            '[[package]]\nname = "mcp"\nversion = "1.9"\nwheels = [\n    { url = "x" },\n]\n'
            '[[package]]\nname = "kit"\nversion = "1"\ndependencies = [\n    { name = "mcp" },\n]\n',
            "uv lock",
            None,
        ),
        (
            "poetry.lock",
            '[[package]]\nname = "mcp"\nversion = "1.9"\n'
            '[[package]]\nname = "kit"\nversion = "1"\n[package.dependencies]\nmcp = { version = "<2" }\n',
            "poetry lock",
            SpecifierSet("<2"),
        ),
        (
            "pdm.lock",
            '[[package]]\nname = "mcp"\nversion = "1.9"\n[[package]]\nname = "kit"\ndependencies = ["mcp<2"]\n',
            "pdm lock",
            SpecifierSet("<2"),
        ),
        (
            "requirements.txt",
            "# This file was autogenerated by uv:\n#    uv pip compile a.in\nkit==1\nmcp==1.9 \\\n"
            "    --hash=sha256:0\n    # via\n    #   kit\n",
            "uv pip compile a.in",
            None,
        ),
    ],
)
def test_a_lock_says_who_needs_what(name, text, refresh, need):
    lock = read_lock(Path(name), text.encode())
    assert (lock.refresh, str(lock.packages["mcp"].version)) == (refresh, "1.9")
    assert lock.packages["kit"].needs == {"mcp": need}
    assert "mcp" in text.splitlines()[lock.line_of("mcp") - 1]
    assert declared_specifiers(Path(name), text.encode(), "mcp") == []

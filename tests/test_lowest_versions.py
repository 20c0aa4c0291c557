"""The lowest version that we declare of each dependency has to work, above all where it guards a door."""

import hashlib
import os
import subprocess
import sys
import tomllib

import pytest

from tests.environments import CACHE, ROOT, exclusively, uv

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TOOLS = ["pytest>=8.3", "pytest-asyncio>=1.0", "pytest-timeout>=2.3", "httpx>=0.28"]
SAMPLE = [
    "tests/shims/identity",
    "tests/shims/upstream/test_messages.py",
    "tests/shims/upstream/test_network.py",
    "tests/shims/upstream/test_streamable_http.py::test_headers_from_handshake_to_delete",
    "tests/shims/upstream/test_streamable_http.py::test_redirects_are_followed_within_the_origin_only",
    "tests/migrate/test_wrap.py",
]

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 12), reason="old releases have no wheels for a newer Python")


@pytest.fixture(scope="module")
def python():
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["redis"] + TOOLS
    home = CACHE / f"lowest-{hashlib.sha256(repr([ROOT, wanted]).encode()).hexdigest()[:8]}"
    with exclusively("lowest"):
        if not (home / "ready").exists():
            uv("venv", "--clear", "--python", sys.executable, home)
            uv("pip", "install", "--resolution=lowest-direct", "--python", home / "bin/python", *wanted)
            uv("pip", "install", "--no-deps", "--python", home / "bin/python", "--editable", ROOT)
            (home / "ready").touch()
    return home / "bin/python"


def run(python, *words):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return subprocess.run([python, *words], cwd=ROOT, env=environment, capture_output=True, text=True)


def test_tokens_http_and_host_files(python):
    done = run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *SAMPLE)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_module_imports_and_the_example_is_scanned(python):
    walk = "for m in pkgutil.walk_packages([p], p + '.'): m.name.endswith('__main__') or __import__(m.name)"
    imported = run(python, "-c", f"import pkgutil\nfor p in ('migrate', 'shims'):\n  {walk}")
    assert imported.returncode == 0, imported.stderr
    scanned = run(python, "-m", "migrate", "scan", "examples/bookshelf")
    assert scanned.returncode == 1, scanned.stderr

"""The table of releases, against the wheels that are installed for the tests."""

from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from codemods.manifests.ranges import lowest
from codemods.manifests.releases import DROPPED, FASTMCP, MCP, PROVISIONAL, PYTHON
from tests.codemods.harness import fix, project
from tests.environments import python_with, uv


def installed(sdk):
    packages = Path(python_with(sdk)).parent.parent.glob("lib/*/site-packages")
    return {canonicalize_name(each.name): each for each in distributions(path=list(map(str, packages)))}


@pytest.mark.parametrize(("release", "sdk", "wheel"), [(MCP, "mcp2", "mcp"), (FASTMCP, "fastmcp4", "fastmcp-slim")])
def test_floors_are_those_of_the_wheel(release, sdk, wheel):
    found = installed(sdk)
    assert found[wheel].version in release.target
    assert found["mcp"].version in PROVISIONAL
    assert lowest(SpecifierSet(found[wheel].metadata["Requires-Python"])) == PYTHON
    floors = {}
    for need in map(Requirement, [*found["mcp"].requires, *found[wheel].requires]):
        if not need.marker or need.marker.evaluate({"extra": "server", "python_version": str(PYTHON)}):
            name = canonicalize_name(need.name)
            floors[name] = max(lowest(need.specifier), floors.get(name, lowest(SpecifierSet())))
    ours = {name: lowest(SpecifierSet(text)) for name, text in release.needs.items()}
    assert all(floor <= ours[name] for name, floor in floors.items() if name in ours)
    assert all(found[name].version in SpecifierSet(text) for name, text in release.needs.items() if name in found)


@pytest.mark.parametrize(("sdk", "day"), [("mcp", "2025-04-10"), ("fastmcp", "2025-08-01"), ("fastmcp", "2026-01-15")])
def test_an_old_freeze_can_be_installed_after_the_fix(tmp_path, sdk, day):
    module = "mcp.server.fastmcp" if sdk == "mcp" else sdk
    frozen = project(tmp_path, f'from {module} import FastMCP\nmcp = FastMCP("x")\n', sdk) / "requirements.txt"
    resolve = ["pip", "compile", frozen, "--python-version=3.11", "--no-header", "--no-annotate", "--output-file"]
    uv(*resolve, tmp_path / "old", f"--exclude-newer={day}")
    (tmp_path / "old").replace(frozen)
    assert fix(tmp_path) == []
    uv(*resolve, tmp_path / "new")
    assert "\nmcp==2." in (tmp_path / "new").read_text()


def test_what_was_dropped_is_gone():
    old, new, standalone = installed("fastmcp2"), installed("mcp2"), installed("fastmcp4")
    assert not any(Requirement(each).name == "httpx" for each in standalone["fastmcp-slim"].requires)
    del standalone["httpx"], standalone["httpcore"]  # Added for servers that import it.
    for name, dropped in DROPPED.items():
        distribution = Requirement(dropped.requirement).name
        # These came with earlier releases: two with fastmcp 2.12, and sniffio with anyio 4.11.
        assert distribution in old or name in ("requests", "werkzeug", "sniffio"), name
        assert distribution not in new, name
        assert (distribution in standalone) == ("fastmcp" in dropped.still_with), name

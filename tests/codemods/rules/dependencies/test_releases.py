"""The table of releases, against the wheels that are installed for the tests."""

from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from codemods.manifests.ranges import lowest
from codemods.manifests.releases import DROPPED, FASTMCP, MCP, PROVISIONAL, PYTHON
from tests.environments import python_with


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
    assert ours.keys() - floors.keys() <= {"fastapi", "opentelemetry-sdk", "pydantic-core"}
    assert {name: ours[name] for name in ours if name in floors} == {
        name: floors[name] for name in ours if name in floors
    }


def test_what_was_dropped_is_gone():
    old, new, standalone = installed("fastmcp2"), installed("mcp2"), installed("fastmcp4")
    assert not any(Requirement(each).name == "httpx" for each in standalone["fastmcp-slim"].requires)
    del standalone["httpx"], standalone["httpcore"]  # Added for servers that import it.
    for name, dropped in DROPPED.items():
        distribution = Requirement(dropped.requirement).name
        assert distribution in old or name in ("requests", "werkzeug"), name  # These came with 2.12.
        assert distribution not in new, name
        assert (distribution in standalone) == ("fastmcp" in dropped.still_with), name

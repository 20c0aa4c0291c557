"""The shape of the source that import-linter's contracts cannot state."""

from graphlib import TopologicalSorter

import grimp
import pytest

from tests.environments import ROOT

PACKAGES = ["codemods", "migrate", "shims"]


@pytest.mark.parametrize("package", PACKAGES)
def test_no_module_imports_itself_through_others(package):
    """Late imports and those under `TYPE_CHECKING` count."""
    graph = grimp.build_graph(package, cache_dir=None)
    order = TopologicalSorter({each: graph.find_modules_directly_imported_by(each) for each in graph.modules})
    assert set(order.static_order()) == graph.modules


@pytest.mark.parametrize("package", PACKAGES)
def test_packages_only_export(package):
    lengths = {path: len(path.read_text().splitlines()) for path in (ROOT / package).rglob("__init__.py")}
    assert {path: length for path, length in lengths.items() if length > 60} == {}

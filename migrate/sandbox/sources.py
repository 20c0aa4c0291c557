"""Which of a project's modules lead to a server, judged from their text and imports."""

import re
from functools import cached_property
from pathlib import Path

from codemods.manifests.formats import is_manifest
from codemods.manifests.ranges import lowest
from codemods.model.versions import written_for
from codemods.syntax.layout import Layout
from codemods.syntax.project import Project
from codemods.syntax.selection import imports_in

_SERVER_CLASS = re.compile(r"(?m)^\s*(?:from|import)\s+(?:mcp\.server|fastmcp)\b|\bPortedServer\b")
_CONSTRUCTION = re.compile(r"(?:=|\breturn)\s*[\w.]*(?:FastMCP|Server|MCP)(?:\[.*\])?(?:\.\w+)?\(")
_BY_HAND = re.compile(r"""["']tools/list["']""")


class Sources:
    """A project's modules, and which of them imports which."""

    def __init__(self, project: Path) -> None:
        self.project = project
        paths = (path for path in sorted(project.rglob("*")) if path.suffix == ".py" or is_manifest(path))
        self._files = {path: path.read_bytes() for path in paths if path.is_file()}
        self._manifest = project / "pyproject.toml"
        self.layout = Layout([*self._files, self._manifest])
        modules = (path for path in self._files if path.suffix == ".py" and path.name != "setup.py")
        self.text = {
            path: self._files[path].decode("utf-8-sig", "replace") for path in modules if not self.layout.is_test(path)
        }

    def name(self, path: Path) -> str:
        return path.relative_to(self.project).as_posix()

    @cached_property
    def servers(self) -> set[Path]:
        built = {path for path, text in self.text.items() if _CONSTRUCTION.search(text)}
        classes = {path for path, text in self.text.items() if _SERVER_CLASS.search(text)}
        return (built & classes) or classes or {path for path, text in self.text.items() if _BY_HAND.search(text)}

    @property
    def predates_fastmcp_3(self) -> bool:
        """As `fix` judges it, so that the old side runs on the version whose behaviour `fix` has kept."""
        return lowest(written_for(Project(self._files), self._manifest, "fastmcp")).major < 3

    def find(self, module: str) -> Path | None:
        return self.layout.find(self._manifest, module)

    def servers_behind(self, start: Path | None) -> frozenset[Path]:
        reached = [start] if start in self.text else []
        for path in filter(None, reached):
            for origin, name, _ in imports_in(self._files[path]):
                modules = (origin, f"{origin}{'.' * bool(origin.strip('.'))}{name}")
                found = (self.layout.find(path, each) for each in modules)
                reached += [each for each in found if each in self.text and each not in reached]
        return frozenset(self.servers.intersection(reached))

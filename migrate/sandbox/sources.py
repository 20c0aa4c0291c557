"""Which of a project's modules lead to a server, judged from their text and imports."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

_SERVER_CLASS = re.compile(r"(?m)^\s*(?:from|import)\s+(?:mcp\.server|fastmcp)\b|\bPortedServer\b")
_CONSTRUCTION = re.compile(r"(?:=|\breturn)\s*[\w.]*(?:FastMCP|Server|MCP)(?:\[.*\])?(?:\.\w+)?\(")
_BY_HAND = re.compile(r"""["']tools/list["']""")
_TESTS = re.compile(r"(?:^|/)(?:tests?/|test_|conftest\.py|setup\.py)|_test\.py$")


class Sources:
    """A project's modules, and which of them imports which."""

    def __init__(self, project: Path) -> None:
        self.project = project
        files = [path for path in sorted(project.rglob("*.py")) if path.is_file()]
        self.text = {
            path: path.read_text("utf-8-sig", "replace") for path in files if not _TESTS.search(self.name(path))
        }
        self._imports: dict[Path, set[Path]] = {}

    def name(self, path: Path) -> str:
        return path.relative_to(self.project).as_posix()

    @cached_property
    def servers(self) -> set[Path]:
        built = {path for path, text in self.text.items() if _CONSTRUCTION.search(text)}
        classes = {path for path, text in self.text.items() if _SERVER_CLASS.search(text)}
        return (built & classes) or classes or {path for path, text in self.text.items() if _BY_HAND.search(text)}

    def find(self, module: str, *folders: Path) -> Path | None:
        places = (folder.joinpath(*module.split(".")) for folder in (*folders, self.project, self.project / "src"))
        files = (file for place in places for file in (place / "__init__.py", place.with_name(f"{place.name}.py")))
        return next((file for file in files if file in self.text), None)

    def servers_behind(self, start: Path | None) -> frozenset[Path]:
        seen, waiting = set(), [start] if start else []
        while waiting:
            if (path := waiting.pop()) not in seen:
                seen.add(path)
                waiting += self._imported_by(path)
        return frozenset(seen & self.servers)

    def _imported_by(self, path: Path) -> set[Path]:
        if path not in self._imports:
            found = (self.find(module, *folders) for module, folders in self._modules_named(path))
            self._imports[path] = {file for file in found if file}
        return self._imports[path]

    def _modules_named(self, path: Path) -> Iterator[tuple[str, Sequence[Path]]]:
        roots = [path.parent, import_root(path)]
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from ((alias.name, roots) for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    folders = path.parents[node.level - 1 : node.level] if node.level else roots
                    for name in ("", *(alias.name for alias in node.names)):
                        yield f"{node.module or ''}.{name}".strip("."), folders


def import_root(path: Path) -> Path:
    return next(folder for folder in path.parents if not (folder / "__init__.py").exists())


def module_name(path: Path) -> str:
    return ".".join(path.relative_to(import_root(path)).with_suffix("").parts).removesuffix(".__init__")

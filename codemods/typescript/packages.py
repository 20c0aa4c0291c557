"""What `package.json` and the lock files say."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from codemods.outcome import Line

SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
OLD_SDK, NEW_SDK = "@modelcontextprotocol/sdk", "@modelcontextprotocol/server"
FRAMEWORKS = ("fastmcp", "mcp-framework", "xmcp", "mcp-handler", "@vercel/mcp-adapter", "@hono/mcp", "@rekog/mcp-nest")
_SECTIONS = ("devDependencies", "optionalDependencies", "peerDependencies", "dependencies")
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")


@dataclass(eq=False)
class Package:
    folder: Path
    text: str = ""
    """Empty for files that no `package.json` stands above."""
    manifest: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Package":
        """Raises `OSError` or `ValueError`."""
        text = (folder / "package.json").read_text("utf-8-sig", "replace")
        manifest = json.loads(text)
        return cls(folder, text, manifest if isinstance(manifest, dict) else {})

    def section(self, name: str) -> dict[str, str]:
        entries = self.manifest.get(name)
        return (
            {key: value for key, value in entries.items() if isinstance(value, str)}
            if isinstance(entries, dict)
            else {}
        )

    @property
    def dependencies(self) -> dict[str, str]:
        return {name: wanted for section in _SECTIONS for name, wanted in self.section(section).items()}

    def line_of(self, dependency: str) -> Line:
        entry = re.compile(rf'"{re.escape(dependency)}"\s*:\s*"{re.escape(self.dependencies[dependency])}"')
        found = entry.search(self.text)
        number = self.text.count("\n", 0, found.start() if found else 0)
        return Line(self.folder / "package.json", number + 1, self.text.split("\n")[number])

    def locked(self, dependency: str) -> list[str]:
        """Its versions in the nearest lock file, which in a workspace lies further up."""
        name = re.escape(dependency)
        entry = rf"""node_modules/{name}": \{{\s*"version": "|{name}@[^\n]*:\n +version:? "?|[ /'"]{name}@(?=\d)"""
        for folder in upwards(self.folder):
            for lock in _LOCKS:
                with suppress(OSError):
                    text = (folder / lock).read_text("utf-8-sig", "replace")
                    return sorted(set(re.findall(rf"(?:{entry})(\d+\.\d+\.\d+(?:-[\w.]+)?)", text)))
        return []


def upwards(start: Path) -> list[Path]:
    """A folder and those above it, within its repository."""
    folders = [start, *start.parents]
    top = next((index for index, each in enumerate(folders) if os.path.exists(each / ".git")), len(folders))
    return [each for each in folders[: top + 1] if each == start or each not in (Path.home(), each.parent)]

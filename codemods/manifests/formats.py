"""The files that say what a project depends on. Bytes go in and bytes come out; nothing here touches the disk."""

import json
import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from codemods.manifests import commands, line_formats, setup_script, toml_formats
from codemods.manifests.locks import is_lock, is_lock_name
from codemods.manifests.manifest import Manifest

__all__ = ["Manifest", "declared_specifiers", "included_by", "is_manifest", "may_be_included", "read_manifest"]

_READERS: dict[str, Callable[[Manifest], None]] = {
    "pyproject.toml": toml_formats.read_pyproject,
    "Pipfile": toml_formats.read_pipfile,
    "setup.py": setup_script.read,
    "setup.cfg": line_formats.read_setup_cfg,
    "environment.yml": line_formats.read_conda_environment,
    "environment.yaml": line_formats.read_conda_environment,
    "tox.ini": line_formats.read_setup_cfg,
    ".python-version": line_formats.read_python_version,
    "runtime.txt": line_formats.read_python_version,
}
_REQUIREMENTS = re.compile(r"(?i).*(requirements?|constraints).*\.(txt|in|pip)")
_LIST_SUFFIXES = (".txt", ".in", ".pip")
_INCLUDE = re.compile(
    r"""(?:(?<!\S)(?:-[rc] *|--(?:requirement|constraint)[ =]+)|["'](?=[\w./-]+\.(?:txt|in)["']))([\w./-]+)"""
)


def _reader(path: Path) -> Callable[[Manifest], None] | None:
    if path.name in _READERS:
        return _READERS[path.name]
    listed = path.parent.name.lower() == "requirements" and path.suffix in _LIST_SUFFIXES
    if listed or _REQUIREMENTS.fullmatch(path.name):
        return line_formats.read_requirements
    return commands.read if commands.holds_commands(path) else None


def is_manifest(path: Path) -> bool:
    """Whether a file of this name declares or locks dependencies. Any Python file may also have a PEP 723 header."""
    return _reader(path) is not None or is_lock_name(path)


def may_be_included(path: Path) -> bool:
    """Whether a file of any other name can be a list of requirements that a manifest refers to."""
    return path.suffix in _LIST_SUFFIXES


def included_by(path: Path, data: bytes) -> list[Path]:
    """The lists of requirements that a manifest names, with `-r` or in quotes. They may not exist."""
    if _reader(path) is None:
        return []
    names = _INCLUDE.findall(data.decode(json.detect_encoding(data), "replace"))
    return [each for name in names if may_be_included(each := Path(os.path.normpath(path.parent / name)))]


@lru_cache(maxsize=256)
def _read(path: Path, data: bytes, reader: Callable[[Manifest], None]) -> Manifest:
    manifest = Manifest(path, data)
    reader(manifest)
    return manifest


def read_manifest(path: Path, data: bytes) -> Manifest | None:
    """What a file declares, or None for a lock file or plain source. A malformed file raises ValueError."""
    reader = _reader(path) or (line_formats.read_requirements if may_be_included(path) else None)
    if reader is None and path.suffix == ".py" and b"# /// script" in data:
        reader = toml_formats.read_script_header
    return None if reader is None or is_lock(path, data) else _read(path, data, reader)


def declared_specifiers(path: Path, data: bytes, distribution: str) -> list[SpecifierSet]:
    """Each range that a file gives for a distribution. A lock file gives none, because it may be stale."""
    manifest = read_manifest(path, data)
    return [found.specifier for found in manifest.declaring(distribution)] if manifest else []

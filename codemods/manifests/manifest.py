"""A manifest as text, with the place of each declaration in it, so that an edit leaves every other byte alone."""

import io
import json
import re
import tokenize
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from codemods.manifests.ranges import from_poetry

Role = Literal["runtime", "optional", "constraint"]
"""Installed with the project; installed with an extra or group; or only a limit on what something else installs."""

Syntax = Literal["line", "string", "table", "word"]
"""A requirement on a line of its own; one in a list of strings; Poetry's `name = "range"`; or a shell word."""

_GAP = r"(?:\s|\\\r?\n)*"
_CLAUSE = rf"(?:===|[<>=!~]=|[<>]){_GAP}[\w.*+!-]+"
_RANGE = rf"{_GAP}\(?{_GAP}(?P<range>{_CLAUSE}(?:{_GAP},{_GAP}{_CLAUSE})*)"
_HEAD = re.compile(rf"\s*[\w.-]+(?P<extras>{_GAP}\[[^\]]*\])?(?:{_RANGE})?")
_ADDRESS = re.compile(r"[\w+]+://|\.{0,2}/")
_NAME_IN_ADDRESS = re.compile(r"[#&]egg=([\w.-]+)|/(\w+)-\d[^/]*\.(?:whl|tar\.gz)|/(python-sdk|fastmcp)(?:\.git|@|/|$)")


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Declaration:
    name: str
    specifier: SpecifierSet
    section: str
    """Equal for the members of one list."""
    role: Role
    syntax: Syntax
    span: Span
    """The requirement without its quotes; in a table, the range alone."""
    range_span: Span
    extras: frozenset[str] = frozenset()
    extras_span: Span | None = None
    marker: str = ""
    source: str = ""
    """The URL or path that is installed in place of a release."""


@dataclass(frozen=True)
class PythonRange:
    specifier: SpecifierSet
    span: Span
    section: str = ""
    """Equal for the members of one list of versions, such as a CI matrix."""


@dataclass(frozen=True)
class Shipped:
    """An entry in a list of the modules or files that go into a build."""

    section: str
    syntax: Syntax
    span: Span
    is_module: bool = False
    """A module's name, unlike a path or a pattern."""


class Manifest:
    """A reader for the file's format fills this in. Edits return new bytes, which can be read again."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.encoding = _encoding(path, data)
        text = data.decode(self.encoding, "surrogateescape")
        self._ends_in_cr = "\n" not in text and "\r" in text
        self.text = text.replace("\r", "\n") if self._ends_in_cr else text
        self.name = ""
        self.declarations: list[Declaration] = []
        self.unread: list[Span] = []
        """Entries that start with a distribution's name and are no valid requirement."""
        self.pythons: list[PythonRange] = []
        self.classifiers: list[Span] = []
        self.shipped: list[Shipped] = []
        self.scripts: dict[str, str] = {}
        """The commands that the project installs, each with its module."""
        self.discovered_by = ""
        """The build backend, if it is left to find the project's modules for itself."""
        self.sources: dict[str, str] = {}
        """Distributions that uv takes from a workspace, path or URL."""

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def __getitem__(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def declaring(self, *distributions: str) -> list[Declaration]:
        names = {canonicalize_name(name) for name in distributions}
        return [found for found in self.declarations if found.name in names]

    def line_of(self, span: Span) -> int:
        return self.text.count("\n", 0, span.start) + 1

    def lines_around(self, span: Span) -> Span:
        """The whole lines that hold a span, without the last line ending."""
        rest = re.compile(r"[^\r\n]*").match(self.text, span.end)
        return Span(self.text.rfind("\n", 0, span.start) + 1, rest.end() if rest else span.end)

    def replaced(self, replacements: dict[Span, str]) -> bytes:
        text = self.text
        for span, new in sorted(replacements.items(), reverse=True):
            text = text[: span.start] + new + text[span.end :]
        return (text.replace("\n", "\r") if self._ends_in_cr else text).encode(self.encoding, "surrogateescape")

    def note_requirement(self, value: str, span: Span, section: str, role: Role, syntax: Syntax) -> None:
        """Entries that name no distribution, such as pip's options and bare paths, are skipped."""
        value = " ".join(re.sub(r"\\\r?\n", "", value).split())
        if _ADDRESS.match(value) and (named := _NAME_IN_ADDRESS.search(value)):
            name = canonicalize_name(named[named.lastindex or 0].replace("python-sdk", "mcp"))
            self.declarations.append(Declaration(name, SpecifierSet(), section, role, syntax, span, span, source=value))
            return
        head = _HEAD.match(self.text, span.start, span.end)
        try:
            parsed = Requirement(value)
        except InvalidRequirement:
            self.unread += [span] if head else []
            return
        if head is None:
            return
        declaration = Declaration(
            canonicalize_name(parsed.name),
            parsed.specifier,
            section,
            role,
            syntax,
            span,
            range_span=Span(*head.span("range")) if head["range"] else Span(head.end(), head.end()),
            extras=frozenset(parsed.extras),
            extras_span=Span(*head.span("extras")) if head["extras"] else None,
            marker=str(parsed.marker or ""),
            source=parsed.url or "",
        )
        self.declarations.append(declaration)

    def note_python(self, span: Span, section: str = "") -> None:
        try:
            self.pythons.append(PythonRange(from_poetry(self[span]), span, section))
        except InvalidSpecifier:
            raise ValueError(f"line {self.line_of(span)}: {self[span]!r} is not a range of Python versions") from None


def _encoding(path: Path, data: bytes) -> str:
    if path.suffix != ".py":
        return json.detect_encoding(data)  # By BOM: PowerShell writes `pip freeze > requirements.txt` as UTF-16.
    try:
        return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    except SyntaxError as error:
        raise ValueError(error.msg) from None

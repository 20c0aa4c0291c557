"""Has ruff sort, format and lint what a fix wrote, by the project's settings. What was untidy before stays as it was.

Ruff works on copies in a temporary folder, so that a few processes serve any number of files.
"""

import io
import json
import re
import subprocess
import tempfile
import tokenize
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from codemods.editing.merging import merged
from codemods.editing.style import Style, read_style, style_folder
from codemods.manifests.releases import PYTHON
from codemods.outcome import Finding
from codemods.syntax.project import Project
from codemods.syntax.ruff import run_ruff
from codemods.syntax.validity import syntax_problem

Texts = dict[Path, str]
Diagnostic = dict[str, Any]

_NARROWEST, _WIDEST = 88, 120
_MAX_ROUNDS = 4
_NOT_FOR_BLACK = "# Ruff formatted this file, and black would differ on a few lines.\n# fmt: off\n"
_REQUIRES_PYTHON = re.compile(rb"requires-python.*")


def tidied(project: Project, before: Mapping[Path, bytes], after: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """The files of a rewritten project that the tools would change."""
    groups, style_in, changed = defaultdict(list), cache(read_style), {}
    for path, data in after.items():
        if path.suffix == ".py" and data != before.get(path):
            folder = style_folder(path, project.layout.project_of(path))
            # Where nothing sets a width, the generated module keeps its own.
            groups[folder, path in project.support and not style_in(folder).has_formatter].append(path)
    for (folder, _), paths in groups.items():
        style, manifest = style_in(folder), folder / "pyproject.toml"
        pythons = [_REQUIRES_PYTHON.findall(each.get(manifest, b"")) for each in (before, after)]
        if is_raised := "ruff" in style.tools and style.infers_python and pythons[0] != pythons[1]:
            # Some rules only apply from a Python version on, so they may now object to any file.
            paths = [each for each in after if each.suffix == ".py" and folder in each.parents]
        saved = {path: form for path in paths if (form := _saved_as(after[path]))}
        old, new = (
            {path: files[path].decode(form[0]).replace(form[1], "\n") for path, form in saved.items() if path in files}
            for files in (before, after)
        )
        with tempfile.TemporaryDirectory() as copy:
            texts = _Tidying(style, Path(copy).resolve(), old, project.support).run(new, is_raised)
        for path, (encoding, newline) in saved.items():
            changed[path] = texts[path].replace("\n", newline).encode(encoding)
    return {path: data for path, data in changed.items() if data != after[path] and not syntax_problem(path, data)}


def followed(finding: Finding, before: bytes, after: bytes) -> Finding | None:
    """A finding at its line in the tidied file, without parsing that. None if the code up to its end has changed."""
    if before is after or not (form := _saved_as(before)):
        return finding
    old, new = ("\n" + data.decode(form[0]).replace(form[1], "\n") for data in (before, after))
    lines = old.split("\n")
    own = "\n".join(["", *lines[finding.line : finding.end_line], lines[finding.end_line][: finding.end_column - 1]])
    if old.count(own) != new.count(own):
        return None
    earlier = "\n".join(lines[: finding.line]).count(own)
    line = own.join(new.split(own)[: earlier + 1]).count("\n") + 1
    end_line = finding.end_line + line - finding.line
    return replace(finding, line=line, end_line=end_line, source_line=new.split("\n")[line])


def _saved_as(data: bytes) -> tuple[str, str] | None:
    """The encoding and the line end. None for mixed line ends, which ruff would make alike."""
    endings = set(re.findall(rb"\r\n?|\n", data)) if b"\r" in data else {b"\n"}
    return (
        (tokenize.detect_encoding(io.BytesIO(data).readline)[0], endings.pop().decode()) if len(endings) == 1 else None
    )


class _Tidying:
    def __init__(self, style: Style, copy: Path, old: Texts, generated: set[Path]) -> None:
        self.style, self.copy, self.old, self.generated = style, copy, old, generated
        written = "".join(text for path, text in old.items() if path not in generated)
        self.settings = ({} if style.has_formatter else _habits(written)) | style.settings
        self.config = ["--config", str(style.ruff_file)] if style.ruff_file else ["--isolated"]
        self.lints = "ruff" in style.tools

    def run(self, new: Texts, is_raised: bool) -> Texts:
        known = {path: {each["code"] for each in found} for path, found in self._check(self.old).items()}
        if is_raised:
            self.settings["target-version"] = f"py{PYTHON.major}{PYTHON.minor}"
        texts, formatted_before = (
            dict(new),
            self._format({p: t for p, t in self.old.items() if t != new[p] or is_raised}),
        )
        pending, left = texts, {}
        for turn in range(_MAX_ROUNDS):
            for path, found in self._check(pending).items():
                left[path] = [each for each in found if each["code"] not in known.get(path, ())]
            fixed = {path: _with_fixes(text, left[path]) for path, text in pending.items()}
            todo = {path: text for path, text in fixed.items() if text != (texts if turn else self.old).get(path)}
            laid_out = {p: self._merged(p, todo[p], each, formatted_before) for p, each in self._format(todo).items()}
            pending = {path: text for path, text in (fixed | laid_out).items() if text != texts[path]}
            texts |= pending
            if not self.lints:
                left = {}
                break
        return {path: self._excused(path, text, left.get(path, []), known) for path, text in texts.items()}

    def _ruff(self, texts: Texts, *command: str) -> "subprocess.CompletedProcess[bytes]":
        for path, text in texts.items():
            self._copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            self._copy_of(path).write_bytes(text.encode())
        # Ruff tells the project's imports from others by the files that it finds.
        packages = {folder / "__init__.py" for path in texts for folder in path.parents}
        for path in (*filter(Path.exists, packages), *self.generated):
            if self.style.folder in path.parents:
                self._copy_of(path).parent.mkdir(parents=True, exist_ok=True)
                self._copy_of(path).touch()
        settings = [f"--config={key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.settings.items()]
        return run_ruff([*command, *self.config, *settings], (f"./{self._name(each)}" for each in texts), self.copy)

    def _name(self, path: Path) -> str:
        return ascii(path.relative_to(self.style.folder).as_posix())[1:-1].replace("\\", "_")

    def _copy_of(self, path: Path) -> Path:
        return self.copy / self._name(path)

    def _check(self, texts: Texts) -> dict[Path, list[Diagnostic]]:
        if not texts:
            return {}
        select = "--extend-select" if self.lints else "--select"
        options = ["--no-fix", "--no-fix-only", "--exit-zero", "--output-format=json", "--extend-fixable=I001"]
        done = self._ruff(texts, "check", *options, f"{select}=I001")
        if done.returncode and self.settings.keys() - {"line-length"}:
            # Settings for another release of ruff, or faulty ones.
            self.config, self.lints = ["--isolated"], False
            self.settings = {"line-length": self.settings.get("line-length", _NARROWEST)}
            return self._check(texts)
        found = defaultdict(list)
        for each in json.loads(done.stdout):
            found[Path(each["filename"])].append(each)
        return {path: found[self._copy_of(path)] for path in texts}

    def _format(self, texts: Texts) -> Texts:
        if texts:
            self._ruff(texts, "format")
        return {path: self._copy_of(path).read_bytes().decode() for path in texts}

    def _merged(self, path: Path, text: str, formatted: str, formatted_before: Texts) -> str:
        """`text` with those of the formatter's changes that the fix has caused."""
        old = self.old.get(path)
        if old is None or formatted_before.get(path) == old:
            return formatted
        had, wanted = set(old.split("\n")), set(formatted_before[path].split("\n"))
        is_formatted = self.style.has_formatter and len(had - wanted) <= len(had) // 20  # as black and ruff differ
        return merged(old, text, formatted, self.settings.get("line-length", _NARROWEST), is_formatted)

    def _excused(self, path: Path, text: str, left: list[Diagnostic], known: dict[Path, set[str]]) -> str:
        """With `noqa` for the matters of taste that have no safe fix. An undefined name is not one of them."""
        serious = "I001|RUF100" if path in self.generated else "I001|RUF100|F[5-9]"
        left = [each for each in left if re.fullmatch(rf"(?!{serious})[A-Z]+\d+", each["code"] or "")]
        lines = text.split("\n")
        if path in self.generated:
            is_wide = max(map(len, lines)) > self.settings.get("line-length", _WIDEST)
            notes = [f"# ruff: noqa: {', '.join(sorted({each['code'] for each in left}))}\n"] * bool(left)
            notes += ["# flake8: noqa: E501\n"] * ("flake8" in self.style.tools and is_wide)
            sorts_alike = self.style.wraps_imports_like_ruff and not re.search(r"(?m)^from .* as ", text)
            notes += ["# isort: skip_file\n"] * ("isort" in self.style.tools and not sorts_alike)
            notes += [_NOT_FOR_BLACK] * ("black" in self.style.tools)
            start = text.find('\n"""\n\n') + len('\n"""\n\n')
            return text[:start] + "".join(each for each in notes if each not in text) + text[start:]
        for row, code in sorted({(each["noqa_row"] - 1, each["code"]) for each in left if known[path] <= {"I001"}}):
            lines[row], count = re.subn(r"# noqa: ?", f"# noqa: {code}, ", lines[row], count=1)
            lines[row] += "" if count else f"  # noqa: {code}"
        return "\n".join(lines)


def _habits(text: str) -> dict[str, Any]:
    """Settings for a project that has no formatter."""
    lengths = sorted(map(len, text.split("\n")))
    width = next((each for each in (_NARROWEST, 100) if 0 < lengths[-1 - len(lengths) // 200] <= each), _WIDEST)
    indent = first[1] if (first := re.search(r"(?m)^(?:def|async|class|if) .*:\n+(\t| {2,4})", text)) else "    "
    return {"line-length": width} | (
        {"format.indent-style": "tab"} if indent == "\t" else {"indent-width": len(indent)}
    )


def _with_fixes(text: str, diagnostics: list[Diagnostic]) -> str:
    """The editor has kept the SDK's unused imports for a reason, such as a test that patches one."""
    fixes = [
        each["fix"] for each in diagnostics if each["fix"] and not (each["code"] == "F401" and "mcp" in each["message"])
    ]
    starts, reached = [0, *accumulate(len(line) + 1 for line in text.split("\n"))], -1
    edits: list[tuple[int, int, str]] = []

    def offset(place: dict[str, int]) -> int:
        return starts[place["row"] - 1] + place["column"] - 1

    spans = [
        sorted((offset(each["location"]), offset(each["end_location"]), each["content"]) for each in fix["edits"])
        for fix in fixes
        if fix["applicability"] == "safe"
    ]
    for fix in sorted(spans):
        fix = [each for each in fix if each not in edits]  # Several may add the same import.
        if fix and fix[0][0] > reached:
            edits, reached = edits + fix, fix[-1][1]
    for start, end, content in reversed(edits):
        text = text[:start] + content + text[end:]
    return text

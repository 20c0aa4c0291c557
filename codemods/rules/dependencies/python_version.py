"""The project admits a Python older than 3.11, which the new SDKs need.

Installing on 3.10 fails, and so does `uv lock` or `poetry lock`, which resolve for every version that the project
admits.

The fix raises `requires-python`, `python_requires`, Poetry's `python`, a conda environment's `python` and
`.python-version`. With them it raises the version that mypy and pyright check for, and drops the classifiers of
older versions. It is unsafe where the SDK is only an extra or a development dependency, since the rest of the project
may have users on 3.10; a marker on that requirement, such as `python_version >= "3.11"`, also settles it.

A Dockerfile or a CI job on an older Python is an error, because it can no longer install the project. The fix moves
the image or the job to 3.11, and drops older versions from a matrix. Left to you are an image with a digest or an
unusual tag, a file that names the old version in other places too, and a range that is capped below 3.11.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from codemods.manifests.commands import holds_commands
from codemods.manifests.edits import remove_line
from codemods.manifests.formats import Manifest
from codemods.manifests.manifest import Declaration, PythonRange, Span
from codemods.manifests.ranges import overlap
from codemods.manifests.releases import PYTHON
from codemods.model.settings import Setting, neighbours, settings
from codemods.outcome import Severity
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_TOO_OLD, _NEW_ENOUGH = SpecifierSet(f"<{PYTHON}"), SpecifierSet(f">={PYTHON}")
_SINGLE = re.compile(r"(?:==)?\s*(\d+\.\d+[\d.]*)(?:\.\*)?")
_FLOOR = re.compile(r"(>=?|\^|~=?)(\s*)\d+(?:\.\d+)?((?:\.\d+)?)")
_CHECKED_FOR = re.compile(r"""(?m)^(?:python_version|pythonVersion) *= *["']?3\.(\d+)""")
_PLAIN_TAG = re.compile(r"""(\.x)?(-(slim|alpine|bullseye|bookworm|trixie))*(?![^\s"',\]])""")
_BROKEN: Severity = "error"
_CLASSIFIER = re.compile(r"Programming Language :: Python :: (\d+\.\d+)")


@rule("MCP004", "python-version", "warning", "safe")
def check(project: Project) -> Iterator[Hit]:
    for setting in settings(project):
        manifest = setting.manifest
        old = [each for each in manifest.pythons if overlap(each.specifier, _TOO_OLD)] if manifest else []
        if not manifest or not old:
            continue
        pins = [pin for each in neighbours(setting) for pin in each.bound if _applies_on_old_python(pin)]
        is_optional = all(pin.role != "runtime" for pin in pins)
        for python in old if pins else ():
            line, text = setting.line(python.span), manifest[python.span]
            message = f"Python `{text}` admits versions before {PYTHON}, which `{pins[0].name}` no longer supports"
            if holds_commands(setting.path):
                may_be_unrelated = is_optional or _serves_others(setting)
                move = setting.change(_move_commands) if _is_plain(manifest, old) else None
                message = f"This runs on Python {text}, which `{pins[0].name}` no longer supports"
                remedy, severity = f"Use Python {PYTHON} or later.", None if may_be_unrelated else _BROKEN
                yield Hit(line, message, move, remedy, severity, unsafe=may_be_unrelated)
            elif _SINGLE.fullmatch(text) or overlap(python.specifier, _NEW_ENOUGH):
                fix = setting.change(partial(_raise, manifest.pythons.index(python)))
                yield Hit(line, message, fix, unsafe=is_optional)
            else:
                remedy = f"Allow Python {PYTHON} or later."
                yield Hit(line, message, remedy=remedy, severity="warning" if is_optional else "error")


def _applies_on_old_python(pin: Declaration) -> bool:
    if "python" not in pin.marker:
        return True
    return Marker(pin.marker).evaluate({"python_version": "3.10", "python_full_version": "3.10.99", "extra": ""})


def _serves_others(setting: Setting) -> bool:
    """Whether a file at the top of a repository also speaks for projects that use no SDK."""
    homes = [set(map(setting.project.layout.project_of, each)) for each in (setting.sources, setting.sdk_users)]
    return homes[0] != homes[1]


def _is_plain(manifest: Manifest, old: list[PythonRange]) -> bool:
    rest = re.sub(
        r"(?<!\S)#.*", "", manifest.replaced({each.span: "" for each in old}).decode(manifest.encoding, "replace")
    )
    minors = "|".join(manifest[each.span].split(".")[1] for each in old)
    is_named_again = re.search(rf"(?<![\d.])3\.({minors})(?![\d.]*\d)|(?:py|cp)3({minors})\b|\bexclude:", rest)
    return not is_named_again and all(_PLAIN_TAG.match(manifest.text, each.span.end) for each in old)


def _move_commands(manifest: Manifest) -> dict[Span, str]:
    changes: dict[Span, str] = {}
    for _, group in groupby(manifest.pythons, lambda each: each.section):
        listed = [*group]
        kept = [each for each in listed if overlap(each.specifier, _NEW_ENOUGH)] or listed[-1:]
        changes |= {each.span: str(PYTHON) for each in kept if not overlap(each.specifier, _NEW_ENOUGH)}
        for each in (each for each in listed if each not in kept):
            line, quote = manifest.lines_around(each.span), manifest.text[each.span.start - 1] in "\"'"
            start, end = each.span.start - quote, each.span.end + quote
            if re.fullmatch(r"\s*-?\s*", manifest.text[line.start : start]) and "]" not in manifest[line]:
                start, end = line.start, line.end + len(manifest.newline)
            elif each.span < kept[-1].span:
                end = len(manifest.text) - len(manifest.text[end:].lstrip(", "))
            else:
                start = len(manifest.text[:start].rstrip(", "))
            changes[Span(start, end)] = ""
    return changes


def _raise(index: int, manifest: Manifest) -> dict[Span, str]:
    span = manifest.pythons[index].span
    changes = {span: _raised(manifest[span])}
    for classifier in manifest.classifiers:
        if (version := _CLASSIFIER.fullmatch(manifest[classifier])) and Version(version[1]) < PYTHON:
            changes |= remove_line(manifest, classifier)
    for checked in _CHECKED_FOR.finditer(manifest.text):
        if int(checked[1]) < PYTHON.minor and manifest.path.name != "Pipfile":
            changes[Span(*checked.span(1))] = str(PYTHON.minor)
    return changes


def _raised(text: str) -> str:
    if single := _SINGLE.fullmatch(text):
        return text.replace(single[1], f"{PYTHON}.*" if text.startswith("==") and "*" not in text else str(PYTHON))
    floor = _FLOOR.search(text)
    if "|" in text or text.strip() in ("", "*"):
        return f">={PYTHON}"
    if floor is None:
        return f">={PYTHON},{text}"
    operator = ">=" if floor[1] == ">" else floor[1]
    return f"{text[: floor.start()]}{operator}{floor[2]}{PYTHON}{'.0' if floor[3] else ''}{text[floor.end() :]}"

"""The project admits a Python older than 3.11, which the new SDKs need.

Installing on 3.10 fails, and so does `uv lock` or `poetry lock`, which resolve for every version that the project
admits.

The fix raises `requires-python`, `python_requires`, Poetry's `python`, a conda environment's `python` and
`.python-version`, and drops the classifiers of older versions. It is unsafe where the SDK is only an extra or a
development dependency, since the rest of the project may have users on 3.10; a marker on that requirement, such as
`python_version >= "3.11"`, also settles it. A Dockerfile's base image and a range that is capped below 3.11 are left to
you. Check the versions in your CI configuration too.
"""

import re
from collections.abc import Iterator
from functools import partial

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from codemods.manifests.commands import holds_commands
from codemods.manifests.edits import remove_line
from codemods.manifests.formats import Manifest
from codemods.manifests.manifest import Declaration, Span
from codemods.manifests.ranges import overlap
from codemods.manifests.releases import PYTHON
from codemods.model.settings import neighbours, settings
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_TOO_OLD, _NEW_ENOUGH = SpecifierSet(f"<{PYTHON}"), SpecifierSet(f">={PYTHON}")
_SINGLE = re.compile(r"(?:==)?\s*(\d+\.\d+[\d.]*)(?:\.\*)?")
_FLOOR = re.compile(r"(>=?|\^|~=?)(\s*)\d+(?:\.\d+)?((?:\.\d+)?)")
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
                yield Hit(line, message, remedy=f"Build on Python {PYTHON} or later.")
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


def _raise(index: int, manifest: Manifest) -> dict[Span, str]:
    span = manifest.pythons[index].span
    changes = {span: _raised(manifest[span])}
    for classifier in manifest.classifiers:
        if (version := _CLASSIFIER.fullmatch(manifest[classifier])) and Version(version[1]) < PYTHON:
            changes |= remove_line(manifest, classifier)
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

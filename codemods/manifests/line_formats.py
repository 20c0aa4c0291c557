"""Formats with a requirement on each line: pip's, setup.cfg, conda's environment file and .python-version."""

import re

from codemods.manifests.manifest import Manifest, Role, Shipped, Span

# A comment starts at a `#` after a blank, and pip's per-requirement options at a `--`.
_BLANK = r"(?:[^\S\r\n]|\u200b|\\\r?\n)"
_ENTRY = rf"(?P<entry>[\w./](?:\\\r?\n|.)*?)(?={_BLANK}+(?:#|--)|{_BLANK}*(?<!\\)(?<!\\\r)\r?$)"
_DEVELOPMENT = re.compile(r"(?<![a-z])(dev|develop|development|tests?|testing|docs?|lint|ci|bench)(?![a-z])")


def _entries(
    manifest: Manifest, prefix: str = rf"{_BLANK}*(?:(?:-e|--editable)[ =]+)?", within: Span | None = None
) -> list[Span]:
    start, end = within or (0, len(manifest.text))
    found = re.finditer(f"(?m)^{prefix}{_ENTRY}", manifest.text[start:end])
    return [Span(start + line.start("entry"), start + line.end("entry")) for line in found]


def read_requirements(manifest: Manifest) -> None:
    name = manifest.path.stem.lower()
    role: Role = "constraint" if "constraints" in name else "optional" if _DEVELOPMENT.search(name) else "runtime"
    for span in _entries(manifest):
        manifest.note_requirement(manifest[span], span, "", role, "line")


def read_setup_cfg(manifest: Manifest) -> None:
    section = ""
    option = r"^(?P<key>[\w.-]+)[ \t]*[=:](?P<value>.*(?:\n(?:[ \t#;].*|\r?$))*)"
    for found in re.finditer(rf"(?m)^\[(?P<section>.*)\]|{option}", manifest.text):
        if found["section"] is not None:
            section = found["section"]
            continue
        key = f"{section}/{found['key'].lower().replace('-', '_')}"
        value = Span(*found.span("value"))
        if key == "options/python_requires":
            if python := re.compile(r"[^\s#][^#\r\n]*(?<!\s)").search(manifest.text, *value):
                manifest.note_python(Span(*python.span()))
        elif key == "options/py_modules":
            names = re.compile(r"#.*|([\w.]+)").finditer(manifest.text, *value)
            manifest.shipped += [Shipped(key, "line", Span(*name.span()), is_module=True) for name in names if name[1]]
        elif key == "metadata/classifiers":
            manifest.classifiers += _entries(manifest, within=value)
        elif re.fullmatch(r"options/(install_requires|tests_require)|options.extras_require/.*|testenv.*/deps", key):
            role: Role = "runtime" if key == "options/install_requires" else "optional"
            for span in _entries(manifest, within=value):
                manifest.note_requirement(manifest[span], span, key, role, "line")


def read_conda_environment(manifest: Manifest) -> None:
    for python in re.finditer(r"(?m)^[ \t]*- +python *(?:=(?!=))?([<>=\d][^\s#]*)", manifest.text):
        manifest.note_python(Span(*python.span(1)))
    for block in re.finditer(r"(?m)^([ \t]*)- +pip:.*((?:\n\1[ \t]+.*|\n[ \t]*(?:#.*)?\r?$)+)", manifest.text):
        for span in _entries(manifest, r"[ \t]*- +", Span(*block.span(2))):
            manifest.note_requirement(manifest[span], span, "pip", "runtime", "line")


def read_python_version(manifest: Manifest) -> None:
    if version := re.match(r"\s*(?:python-)?(\d+\.\d+(?:\.\d+)?)\s*\Z", manifest.text):
        manifest.note_python(Span(*version.span(1)))

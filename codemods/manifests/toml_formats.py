"""pyproject.toml, Pipfile and PEP 723 script headers."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from packaging.specifiers import InvalidSpecifier
from packaging.utils import canonicalize_name

from codemods.manifests.manifest import Declaration, Manifest, Role, Shipped, Span
from codemods.manifests.ranges import from_poetry

_LISTS: dict[str, Role] = {
    "project/dependencies": "runtime",
    "project/optional-dependencies/*": "optional",
    "dependency-groups/*": "optional",
    "tool/uv/dev-dependencies": "optional",
    "tool/uv/constraint-dependencies": "constraint",
    "tool/uv/override-dependencies": "constraint",
    "tool/pdm/dev-dependencies/*": "optional",
    "tool/rye/dev-dependencies": "optional",
    "tool/hatch/envs/*/dependencies": "optional",
    "tool/hatch/envs/*/extra-dependencies": "optional",
}
_TABLES: dict[str, Role] = {
    "tool/poetry/dependencies": "runtime",
    "tool/poetry/dev-dependencies": "optional",
    "tool/poetry/group/*/dependencies": "optional",
    "tool/pixi/pypi-dependencies": "runtime",
    "tool/pdm/resolution/overrides": "constraint",
}
_HATCH_FILES = [
    f"tool/hatch/build/{target}{key}"
    for target in ("", "targets/wheel/", "targets/sdist/")
    for key in ("include", "only-include", "packages")
]

_TOKEN = re.compile(
    r"""\#.* | ^[ \t]*\[.*\][ \t]*(?:\#.*)?\r?$
    | (?P<string> "{3}(?:\\[\s\S]|[^\\])*?"{3,5} | '{3}[\s\S]*?'{3,5} | "(?:\\.|[^"\\\n])*" | '[^'\n]*' )
      (?P<key>[ \t]*[=.])?""",
    re.VERBOSE | re.MULTILINE,
)
_SCRIPT_HEADER = re.compile(r"^# /// script\r?\n((?:#(?: .*)?\r?\n)+?)# ///\r?$", re.MULTILINE)


@dataclass(frozen=True)
class _String:
    value: str
    span: Span


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}") from None
    except RecursionError:
        raise ValueError("not valid TOML: nested too deeply") from None


def _parse_with_places(text: str) -> Any:
    """tomllib keeps no positions, so a copy in which each string value is its own position is parsed alongside."""

    def position(token: re.Match[str]) -> str:
        if not token["string"] or token["key"]:
            return token[0]
        quotes = 3 if token[0][:3] in ('"""', "'''") else 1
        return f"{{start={token.start() + quotes},end={token.end() - quotes}}}"

    def joined(value: Any, place: Any) -> Any:
        if isinstance(value, dict):
            return {key: joined(item, place[key]) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(joined, value, place))
        return _String(value, Span(**place)) if isinstance(place, dict) else value

    return joined(parse(text), parse(_TOKEN.sub(position, text)))


def _find(value: Any, pattern: str, kind: type, path: str = "") -> Iterator[tuple[str, Any]]:
    """The values of one type at a path of keys, in which `*` stands for any key."""
    step, _, rest = pattern.partition("/")
    if not step and isinstance(value, kind):
        yield path, value
    elif step and isinstance(value, dict):
        for key in value if step == "*" else value.keys() & {step}:
            yield from _find(value[key], rest, kind, f"{path}/{key}")


def _strings(value: Any) -> list[_String]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, _String)]


def _read_lists(manifest: Manifest, document: Any, roles: dict[str, Role]) -> None:
    for pattern, role in roles.items():
        for section, items in _find(document, pattern, list):
            for item in _strings(items):
                manifest.note_requirement(item.value, item.span, section, role, "string")
    for _, sources in _find(document, "tool/uv/sources", dict):
        for name, source in sources.items():
            for kind in {"workspace", "path", "git", "url"}.intersection(source if isinstance(source, dict) else ()):
                revision = _strings([source.get(key) for key in ("tag", "rev", "branch")])
                manifest.sources[canonicalize_name(name)] = "@".join([kind, *(each.value for each in revision)])


def _read_tables(manifest: Manifest, document: Any, roles: dict[str, Role]) -> None:
    for pattern, role in roles.items():
        for section, table in _find(document, pattern, dict):
            for name, value in table.items():
                for entry in value if isinstance(value, list) else [value]:
                    _read_entry(manifest, name, entry if isinstance(entry, dict) else {"version": entry}, section, role)


def _read_entry(manifest: Manifest, name: str, entry: dict[str, Any], section: str, role: Role) -> None:
    versions = _strings(entry.get("version"))
    sources = _strings([entry.get(key) for key in ("git", "path", "url", "file", "tag", "rev", "ref")])
    if not versions + sources:
        return
    span = (versions + sources)[0].span
    if name == "python":
        manifest.note_python(span)
        return
    try:
        specifier = from_poetry(versions[0].value if versions else "*")
    except InvalidSpecifier:
        raise ValueError(f"line {manifest.line_of(span)}: {manifest[span]!r} is not a range of versions") from None
    declaration = Declaration(
        canonicalize_name(name),
        specifier,
        section,
        "optional" if entry.get("optional") is True else role,
        "table",
        span,
        range_span=span,
        extras=frozenset(extra.value for extra in _strings(entry.get("extras"))),
        source="@".join(each.value for each in sources),
    )
    manifest.declarations.append(declaration)


def read_pyproject(manifest: Manifest) -> None:
    document = _parse_with_places(manifest.text)
    _read_lists(manifest, document, _LISTS)
    _read_tables(manifest, document, _TABLES)
    for _, python in _find(document, "project/requires-python", _String):
        manifest.note_python(python.span)
    for table in ("tool/poetry", "project"):
        for _, name in _find(document, f"{table}/name", _String):
            manifest.name = canonicalize_name(name.value)
        for _, classifiers in _find(document, f"{table}/classifiers", list):
            manifest.classifiers += [classifier.span for classifier in _strings(classifiers)]
        for key, target in _find(document, f"{table}/scripts/*", _String):
            manifest.scripts[key.rpartition("/")[2]] = target.value.partition(":")[0]
    _read_build(manifest, document)


def _read_build(manifest: Manifest, document: Any) -> None:
    for pattern in ("tool/setuptools/py-modules", "tool/pdm/build/includes", *_HATCH_FILES):
        for section, items in _find(document, pattern, list):
            is_module = pattern.endswith("modules")
            manifest.shipped += [Shipped(section, "string", item.span, is_module) for item in _strings(items)]
    for section, items in _find(document, "tool/poetry/packages", list):
        included = _strings([item.get("include") for item in items if isinstance(item, dict)])
        manifest.shipped += [Shipped(section, "table", item.span) for item in included]
    for section, files in _find(document, "tool/hatch/build/targets/wheel/force-include", dict):
        manifest.shipped += [Shipped(section, "table", item.span) for item in _strings([*files.values()])]

    def has(pattern: str) -> bool:
        return any(_find(document, pattern, object))

    backends = [backend.value for _, backend in _find(document, "build-system/build-backend", _String)]
    backend = backends[0].partition(".")[0] if backends else "setuptools" if has("project/scripts") else ""
    told = ("tool/setuptools", "tool/hatch/build/targets/wheel", "tool/poetry/packages", "tool/poetry/package-mode")
    if not manifest.shipped and not any(map(has, told)):
        manifest.discovered_by = backend


def read_pipfile(manifest: Manifest) -> None:
    document = _parse_with_places(manifest.text)
    _read_tables(manifest, document, {"packages": "runtime", "dev-packages": "optional"})
    for _, python in _find(document, "requires/python_version", _String):
        manifest.note_python(python.span)


def read_script_header(manifest: Manifest) -> None:
    header = _SCRIPT_HEADER.search(manifest.text)
    if header is None:
        return
    # Blanks in place of what is not TOML keep each position, and each line number in an error, true to the file.
    before = re.sub(r"[^\n]", " ", manifest.text[: header.start(1)])
    document = _parse_with_places(before + re.sub(r"(?m)^#", " ", header[1]))
    _read_lists(manifest, document, {"dependencies": "runtime", **_LISTS})
    for _, python in _find(document, "requires-python", _String):
        manifest.note_python(python.span)

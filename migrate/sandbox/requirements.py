"""What to ask uv for, so that an environment holds what a project's users have."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from codemods.manifests.manifest import Declaration
from codemods.manifests.ranges import lowest
from migrate.checkout.declared import LEGACY_SDKS, Declared, name_of
from migrate.sandbox.sources import Sources
from shims.protocol.jsonrpc import member

FOR_TESTS = re.compile(r"(?:^|[/_.-])(?:dev|develop|development|test|tests|testing)(?:$|[/_.-])")
_TEST_RUNNERS = ("pytest", "nose2", "coverage")


@dataclass
class Wanted:
    files: list[str] = field(default_factory=list)
    """Manifests that uv reads for itself."""
    options: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """Requirements from anywhere else."""
    is_package: bool = False
    """Whether the project is installed too."""


def wanted(declared: Declared, *, imported: Sequence[str], tests: str | None) -> Wanted:
    """`imported` are the SDKs that the server's code names."""
    pyproject, names = declared.pyproject, set(map(name_of, declared.files))
    poetry, has_setup = member(pyproject, "tool", "poetry"), "setup.py" in names
    unpackaged = poetry.get("package-mode") is False or member(pyproject, "tool", "uv").get("package") is False
    is_described = "project" in pyproject or bool(poetry) or has_setup or bool(declared.name)
    want = Wanted(is_package=is_described and ("build-system" in pyproject or has_setup) and not unpackaged)
    main = "setup.py" if has_setup and "project" not in pyproject else "pyproject.toml"
    if want.is_package or "dependencies" in member(pyproject, "project"):
        want.files.append(main)
    is_complete = bool(want.files) and any(each.role != "constraint" for each in _in(declared, main, "setup.cfg"))
    lists = sorted(name for name in names if name.lower().endswith((".txt", ".in")) and "constraints" not in name)
    if not is_complete:
        plain = [name for name in lists if name.lower() in ("requirements.in", "requirements.txt")]
        want.files += (
            plain[:1]
            or sorted((name for name in lists if _in(declared, name)), key=lambda name: bool(FOR_TESTS.search(name)))[
                :1
            ]
        )
    if tests:
        want.files += [name for name in lists if FOR_TESTS.search(name) and name in declared.manifests]
        want.lines += [runner for runner in _TEST_RUNNERS if re.search(rf"\b{runner}\b", tests)]
    is_optional = not any(each.role == "runtime" for each in declared.sdks)
    sections = {each.section for each in declared.sdks if is_optional and each.role == "optional"}
    for name, manifest in declared.manifests.items():
        is_read = name in want.files or name in lists or (name == "setup.cfg" and want.is_package)
        for each in manifest.declarations:
            if each.role == "runtime" and not is_read and (not want.files or name.endswith(".py")):
                want.lines.append(_line(each))
            elif each.role == "optional" and (each.section in sections or (tests and FOR_TESTS.search(each.section))):
                _add_optional(want, each, declared.name)
    if not declared.sdks:
        want.lines += imported
    return want


def legacy_caps(declared: Declared, sources: Sources, known: dict[str, str], asked: Sequence[str] = ()) -> list[str]:
    """An open range would give the old code today's SDK, which it never ran on. `known` are versions that it did."""
    if not declared.admits_legacy or not all(known[sdk] in LEGACY_SDKS[sdk] for sdk in LEGACY_SDKS.keys() & known):
        return []
    floor = max((lowest(each.specifier) for each in declared.sdks if each.name == "fastmcp"), default=Version("0"))
    was_2 = (
        "fastmcp" not in known
        and not any(each.startswith("fastmcp") for each in asked)
        and floor < Version("3")
        and any(re.search(r"(?:from|import) fastmcp\b", text) for text in sources.text.values())
        and sources.predates_fastmcp_3
    )
    return [f"{sdk}{legacy}" for sdk, legacy in LEGACY_SDKS.items()] + ["fastmcp<3"] * was_2


def installed_in(environment: Path) -> dict[str, str]:
    """The version of each distribution in a virtual environment."""
    found = [*environment.glob("lib/*/site-packages/*.dist-info"), *environment.glob("Lib/site-packages/*.dist-info")]
    return {canonicalize_name(name): version for name, _, version in (path.stem.partition("-") for path in found)}


def _in(declared: Declared, *names: str) -> list[Declaration]:
    manifests = (declared.manifests[name] for name in names if name in declared.manifests)
    return [each for manifest in manifests for each in manifest.declaring(*LEGACY_SDKS)]


def _add_optional(want: Wanted, declaration: Declaration, project: str) -> None:
    if declaration.name != project:
        want.lines.append(_line(declaration))
    elif want.files:
        want.options += [f"--extra={extra}" for extra in sorted(declaration.extras)]


def _line(declaration: Declaration) -> str:
    extras = f"[{','.join(sorted(declaration.extras))}]" if declaration.extras else ""
    where = f" @ {declaration.source} " if "://" in declaration.source else str(declaration.specifier)
    return f"{declaration.name}{extras}{where}" + (f"; {declaration.marker}" if declaration.marker else "")

"""Questions about version ranges that `packaging` does not answer."""

import re

from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version

_POETRY_CLAUSE = re.compile(r"\s*(\^|~=|~|[<>=!]=|[<>=])?\s*([^\s,]+)")


def _named(clause: Specifier) -> Version:
    try:
        return Version(clause.version.removesuffix(".*"))
    except InvalidVersion:  # `===` takes any text.
        return Version("0")


def lowest(specifier: SpecifierSet) -> Version:
    """The lower bound of a range, with a pre-release counted as its release."""
    bounds = [_named(clause) for clause in specifier if clause.operator not in ("<", "<=", "!=")]
    return Version(max(bounds, default=Version("0")).base_version)


def overlap(first: SpecifierSet, second: SpecifierSet) -> bool:
    """Whether some version lies in both ranges. If one does, so does a bound or a version just above a bound."""
    both = first & second
    bounds = [Version("0"), *map(_named, both)]
    above = [Version(f"{bound.base_version}.0.0.1") for bound in bounds]
    return any(both.contains(version, prereleases=True) for version in bounds + above)


def from_poetry(text: str) -> SpecifierSet:
    """Reads Poetry's carets, tildes and bare versions as well as PEP 440. Alternatives give the range around them."""
    first, *others = (_clauses(alternative) for alternative in re.split(r"\|+", text))
    if not others:
        return SpecifierSet(",".join(first))
    caps = [clause for clause in others[-1] if clause.startswith("<")]
    return SpecifierSet(",".join([f">={lowest(SpecifierSet(','.join(first)))}", *caps]))


def _clauses(text: str) -> list[str]:
    clauses = []
    for operator, version in _POETRY_CLAUSE.findall(text):
        if operator in ("^", "~"):
            clauses += [f">={version}", f"<{_next_breaking(operator, version)}"]
        elif version != "*":
            clauses.append(f"{'==' if operator in ('', '=') else operator}{version}")
    return clauses


def _next_breaking(operator: str, version: str) -> str:
    try:
        release = Version(version).release
    except InvalidVersion:
        raise InvalidSpecifier(version) from None
    last = len(release) - 1
    place = min(1, last) if operator == "~" else next((i for i, part in enumerate(release) if part), last)
    return ".".join(map(str, [*release[:place], release[place] + 1]))

"""What a change to the manifests means for the people who install the server."""

from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet

from codemods.manifests.formats import is_manifest
from codemods.manifests.ranges import lowest, overlap
from codemods.outcome import Change
from migrate.checkout.declared import Declared

OLDEST_PYTHON_MINOR = 7


def notices(changes: Sequence[Change]) -> list[str]:
    found = []
    manifests = [change for change in changes if is_manifest(change.path) and change.before is not None]
    for folder in sorted({change.path.parent for change in manifests}):
        here = [change for change in manifests if change.path.parent == folder]
        before = Declared({change.path: change.before or b"" for change in here})
        after = Declared({change.path: change.after for change in here})
        found += [*_python(before.python, after.python), *_requirements(before, after)]
    return list(dict.fromkeys(found))


def _python(before: SpecifierSet, after: SpecifierSet) -> Iterator[str]:
    versions = (f"3.{minor}" for minor in range(OLDEST_PYTHON_MINOR, lowest(after).minor))
    if dropped := [version for version in versions if overlap(before, SpecifierSet(f"=={version}.*"))]:
        named = " and ".join(filter(None, [", ".join(dropped[:-1]), dropped[-1]]))
        yield f"Drops Python {named}: the server now needs {lowest(after)} or later."


def _requirements(before: Declared, after: Declared) -> Iterator[str]:
    old, new = (
        {each.name: f"{each.name}{_range(each.specifier)}" for each in side.declarations if each.role == "runtime"}
        for side in (before, after)
    )
    for name, requirement in new.items():
        if name not in old:
            yield f"Depends on `{requirement}`, which it did not name before."
        elif old[name] != requirement:
            yield f"Needs `{requirement}` in place of `{old[name]}`, and so does all that shares its environment."


def _range(specifier: SpecifierSet) -> str:
    return ",".join(sorted(map(str, specifier), key=lambda clause: clause.startswith("<")))

"""Which rules apply to which files."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from codemods import Rule
from migrate.config.lookup import Config
from migrate.failure import Failure


def code_prefix(selector: str, rules: Sequence[Rule], origin: str) -> str:
    """The code, or start of codes, that a user's word stands for."""
    for rule in rules:
        if selector == rule.name:
            return rule.code
        if selector and rule.code.startswith(selector.upper()):
            return selector.upper()
    raise Failure(f"{origin}: no rule matches {selector!r}. `migrate explain` lists the rules.")


def selection(
    rules: Sequence[Rule], config: Config, select: Sequence[str], ignore: Sequence[str]
) -> Callable[[str, Path], bool]:
    """`select` replaces the config's choice of rules and `ignore` narrows it."""

    def prefixes(selectors: Iterable[str], origin: str) -> tuple[str, ...]:
        return tuple(code_prefix(selector, rules, origin) for selector in selectors)

    wanted = ("",) if config.select is None else prefixes(config.select, config.origin)
    unwanted = prefixes(config.ignore, config.origin)
    codes = {rule.code for rule in rules}
    if select:
        codes = _chosen(codes, prefixes(select, "--select"), prefixes(ignore, "--ignore"))
    else:
        codes = _chosen(_chosen(codes, wanted, unwanted), ("",), prefixes(ignore, "--ignore"))
    if not config.per_file_ignores:
        return lambda code, path: code in codes

    from pathspec import GitIgnoreSpec

    per_file = [
        (GitIgnoreSpec.from_lines([pattern]), prefixes(selectors, config.origin))
        for pattern, selectors in config.per_file_ignores.items()
    ]

    @cache
    def ignored_in(path: Path) -> tuple[str, ...]:
        if not path.is_relative_to(config.root):
            return ()
        inside = path.relative_to(config.root)
        return tuple(prefix for spec, ignored in per_file if spec.match_file(inside) for prefix in ignored)

    return lambda code, path: code in codes and not code.startswith(ignored_in(path))


def _chosen(codes: set[str], wanted: Sequence[str], unwanted: Sequence[str]) -> set[str]:
    """The longer prefix wins, so that one rule can be taken from a group that is ignored."""

    def longest(code: str, prefixes: Sequence[str]) -> int:
        return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)

    return {code for code in codes if longest(code, wanted) > longest(code, unwanted)}

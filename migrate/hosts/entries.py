"""Which server entries get the shim, and which have it, whatever the syntax of the host's file."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

OUR_PROGRAM = re.compile(r"(^|[/\\])(migrate|mcp-modernize)(\.exe|[@=\[].*)?$", re.IGNORECASE)
URL_KEYS = {"url", "serverUrl", "httpUrl"}
_IMPORT_VARIABLES = ("PYTHONPATH", "PYTHONHOME")


class LeftAlone(Exception):
    """Why an entry stays as it is."""


class Malformed(Exception):
    """Why a file cannot be edited. The text follows the file's name."""


@dataclass
class Rewritten:
    text: str
    changed: list[str] = field(default_factory=list)
    left: list[tuple[str, str]] = field(default_factory=list)
    """Each with its reason."""


def checked_argv(keys: Collection[str], words: Sequence[object]) -> list[str]:
    """`words` are the entry's command and arguments."""
    if not words and URL_KEYS.intersection(keys):
        raise LeftAlone("the host connects to it by URL")
    if not words or not isinstance(words[0], str) or not words[0]:
        raise LeftAlone("it has no command")
    if not all(isinstance(word, str) for word in words):
        raise LeftAlone("its args are not a list of strings")
    return list(map(str, words))


def words_to_add(argv: Sequence[str], variables: Collection[str], launcher: Sequence[str]) -> list[str]:
    """What goes before `argv`. `launcher` is the command that runs `migrate`."""
    if _shim_index(argv, launcher):
        raise LeftAlone("it already starts through the shim")
    if re.match(r"[^/\\]*\s", argv[0]):
        raise LeftAlone("its command holds arguments; move them to args first")
    for name in _IMPORT_VARIABLES:
        if name in variables and not {"-E", "-I"}.intersection(launcher):
            raise LeftAlone(f"its {name} would make the launcher import the server's modules; omit --launcher")
    return [*launcher, "shim", "--"]


def words_to_remove(argv: Sequence[str], launcher: Sequence[str]) -> int:
    shim = _shim_index(argv, launcher)
    if not shim or "--" not in argv[shim:-1]:
        raise LeftAlone("it does not start a command through the shim")
    return argv.index("--", shim) + 1


def _shim_index(argv: Sequence[str], launcher: Sequence[str]) -> int | None:
    if "shim" not in argv:
        return None
    before = list(argv[: argv.index("shim")])
    return len(before) if before == list(launcher) or any(map(OUR_PROGRAM.search, before)) else None

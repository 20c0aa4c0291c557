"""Putting the shim into Codex's `mcp_servers` tables, and taking it out."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from migrate.hosts.entries import LeftAlone, Malformed, Rewritten, checked_argv, words_to_add, words_to_remove

_BOM = "\ufeff"


def rewrite(text: str, launcher: Sequence[str], only: Sequence[str] = (), *, undo: bool = False) -> Rewritten:
    """Raises `Malformed`."""
    # tomlkit ends the lines that it adds with LF.
    newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    try:
        document = tomlkit.parse(text.removeprefix(_BOM).replace(newline, "\n"))
        servers = document.get("mcp_servers")
    except (TOMLKitError, RecursionError) as error:
        raise Malformed(f"is not valid TOML: {error}") from None
    rewritten = Rewritten(text)
    for name, entry in servers.items() if isinstance(servers, Mapping) else ():
        if not only or name in only:
            try:
                (_unwrap if undo else _wrap)(entry, launcher)
                rewritten.changed.append(name)
            except LeftAlone as reason:
                rewritten.left.append((name, str(reason)))
    if rewritten.changed:
        rewritten.text = _BOM * text.startswith(_BOM) + document.as_string().replace("\n", newline)
    return rewritten


def _wrap(entry: Any, launcher: Sequence[str]) -> None:
    argv = _argv(entry)
    variables = entry["env"] if isinstance(entry.get("env"), Mapping) else ()
    program, *leading = words_to_add(argv, variables, launcher)
    words = [*leading, _copy(entry["command"])]
    entry["command"] = tomlkit.string(program)
    if "args" not in entry:
        entry["args"] = words
    else:
        for index, word in enumerate(words):
            entry["args"].insert(index, word)


def _unwrap(entry: Any, launcher: Sequence[str]) -> None:
    count = words_to_remove(_argv(entry), launcher)
    entry["command"] = _copy(entry["args"][count - 1])
    del entry["args"][:count]


def _argv(entry: Any) -> list[str]:
    if not isinstance(entry, Mapping):
        raise LeftAlone("it has no command")
    args = entry.get("args", [])
    return checked_argv(
        entry, [entry["command"], *(args if isinstance(args, list) else [None])] if "command" in entry else []
    )


def _copy(word: Any) -> Any:
    """With its own quotes, and without the comment on its line."""
    return tomlkit.value(word.as_string())

"""Putting the shim into the server entries of a host's file, and taking it out, by editing nothing but their words."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from migrate.hosts.jsonc import Node, parse

Edit = tuple[int, int, str]
OUR_PROGRAM = re.compile(r"(^|[/\\])(migrate|mcp-modernize)(\.exe|[@=\[].*)?$", re.IGNORECASE)


class LeftAlone(Exception):
    """Why an entry stays as it is."""


@dataclass(frozen=True)
class Rewritten:
    text: str
    changed: list[str]
    left: list[tuple[str, str]]
    """Each with its reason."""


def wrap(text: str, launcher: Sequence[str], only: Sequence[str] = ()) -> Rewritten:
    """`launcher` is the command that runs `migrate`. Raises `json.JSONDecodeError`."""
    return _rewrite(text, only, lambda entry: _Entry(text, entry, launcher).wrap())


def unwrap(text: str, launcher: Sequence[str], only: Sequence[str] = ()) -> Rewritten:
    return _rewrite(text, only, lambda entry: _Entry(text, entry, launcher).unwrap())


def _rewrite(text: str, only: Sequence[str], edit: Callable[[Node], list[Edit]]) -> Rewritten:
    edits, changed, left = [], [], []
    for name, entry in _servers(parse(text)):
        if not only or name in only:
            try:
                edits += edit(entry)
                changed.append(name)
            except LeftAlone as reason:
                left.append((name, str(reason)))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return Rewritten(text, changed, left)


def _servers(node: Node, parent: str | None = None) -> Iterator[tuple[str, Node]]:
    """`mcpServers` may stand at any depth. `servers` is too common a word to be trusted outside its known places."""
    for key, child in node.members.items():
        if key in ("mcpServers", "mcp.servers") or (key == "servers" and parent in (None, "mcp")):
            yield from child.members.items()
        else:
            yield from _servers(child, key)


class _Entry:
    def __init__(self, text: str, entry: Node, launcher: Sequence[str]) -> None:
        members = entry.members
        command, args = members.get("command"), members.get("args")
        if command is None and members.keys() & {"url", "serverUrl", "httpUrl"}:
            raise LeftAlone("the host connects to it by URL")
        if command is None or not isinstance(command.value, str) or not command.value:
            raise LeftAlone("it has no command")
        if args and (args.kind != "array" or not all(isinstance(word.value, str) for word in args.children)):
            raise LeftAlone("its args are not a list of strings")
        self.text, self.launcher, self.command, self.args = text, list(launcher), command, args
        self.words = [command, *(args.children if args else [])]
        self.argv: list[str] = [word.value for word in self.words]

    def wrap(self) -> list[Edit]:
        if self._shim_index():
            raise LeftAlone("it already starts through the shim")
        if re.match(r"[^/\\]*\s", self.argv[0]):
            raise LeftAlone("its command holds arguments; move them to args first")
        program, *leading = (json.dumps(word, ensure_ascii=False) for word in [*self.launcher, "shim", "--"])
        leading.append(self._source(self.command))
        command, args = self.command, self.args
        if args is None:
            return [(command.start, command.end, f'{program},{self._gap(command)}"args": [{", ".join(leading)}]')]
        if args.children:
            separator = "," + self._gap(args.children[0])
            at, inserted = args.children[0].start, separator.join([*leading, ""])
        else:
            at, inserted = args.start + 1, ", ".join(leading)
        return [(command.start, command.end, program), (at, at, inserted)]

    def unwrap(self) -> list[Edit]:
        shim = self._shim_index()
        if not shim or "--" not in self.argv[shim:-1]:
            raise LeftAlone("it does not start a command through the shim")
        program = self.argv.index("--", shim) + 1
        edits = [(self.command.start, self.command.end, self._source(self.words[program]))]
        for word in self.words[1 : program + 1]:
            edits += self._removal(word)
        return edits

    def _shim_index(self) -> int | None:
        if "shim" not in self.argv:
            return None
        before = self.argv[: self.argv.index("shim")]
        return len(before) if before == self.launcher or any(map(OUR_PROGRAM.search, before)) else None

    def _source(self, node: Node) -> str:
        return self.text[node.start : node.end]

    def _gap(self, node: Node) -> str:
        """What to put between this and a new neighbour: its own line break and indentation, or a space."""
        start = (node.key or node).start
        line_break = self.text.rfind("\n", 0, start)
        if line_break < 0 or self.text[line_break:start].strip():
            return " "
        return self.text[line_break - (self.text[line_break - 1] == "\r") : start]

    def _removal(self, word: Node) -> list[Edit]:
        """The word, its comma and the space after that, but no comment."""
        if word.comma is None:
            return [(word.start, word.end, "")]
        following = self.text[word.comma + 1 :]
        return [(word.start, word.end, ""), (word.comma, len(self.text) - len(following.lstrip()), "")]

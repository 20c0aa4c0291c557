"""Putting the shim into the entries of a host's JSON file, and taking it out, by editing nothing but their words."""

import json
from collections.abc import Iterator, Sequence

from migrate.hosts.entries import LeftAlone, Malformed, Rewritten, checked_argv, words_to_add, words_to_remove
from migrate.hosts.jsonc import Node, parse

Edit = tuple[int, int, str]


def rewrite(text: str, launcher: Sequence[str], only: Sequence[str] = (), *, undo: bool = False) -> Rewritten:
    """Raises `Malformed`."""
    try:
        root = parse(text)
    except ValueError as error:
        raise Malformed(f"is not valid JSON: {error}") from None
    edits, rewritten = [], Rewritten(text)
    for name, node in _servers(root):
        if not only or name in only:
            try:
                entry = _Entry(text, node)
                edits += entry.unwrap(launcher) if undo else entry.wrap(launcher)
                rewritten.changed.append(name)
            except LeftAlone as reason:
                rewritten.left.append((name, str(reason)))
    for start, end, new in sorted(edits, reverse=True):
        rewritten.text = rewritten.text[:start] + new + rewritten.text[end:]
    return rewritten


def _servers(node: Node, parent: str | None = None) -> Iterator[tuple[str, Node]]:
    """`mcpServers` may stand at any depth. `servers` is too common a word to be trusted outside its known places."""
    for key, child in node.members.items():
        if parent == "mcp" and _is_opencode_entry(child):
            yield key, child
        elif key in ("mcpServers", "mcp.servers", "context_servers") or (key == "servers" and parent in (None, "mcp")):
            yield from child.members.items()
        else:
            yield from _servers(child, key)


def _is_opencode_entry(node: Node) -> bool:
    return "type" in node.members and node.members["type"].value in ("local", "remote")


class _Entry:
    """Its words are `command` and `args`, one list under `command` (opencode), or `path` and `args` there (Zed)."""

    def __init__(self, text: str, entry: Node) -> None:
        members = entry.members
        command = members.get("command")
        if command and command.kind == "object":
            members = command.members
            command = members.get("path")
        self.text = text
        self.is_one_list = bool(command and command.kind == "array")
        self.args = command if self.is_one_list else members.get("args")
        self.words = [command] if command and not self.is_one_list else []
        if command and self.args:
            if self.args.kind != "array":
                raise LeftAlone("its args are not a list of strings")
            self.words += self.args.children
        self.argv = checked_argv(members, [word.value for word in self.words])
        self.variables = [name for key in ("env", "environment") if key in members for name in members[key].members]

    def wrap(self, launcher: Sequence[str]) -> list[Edit]:
        words = [json.dumps(word, ensure_ascii=False) for word in words_to_add(self.argv, self.variables, launcher)]
        command, args = self.words[0], self.args
        program, *leading = *words, self._source(command)
        if args is None:
            return [(command.start, command.end, f'{program},{self._gap(command)}"args": [{", ".join(leading)}]')]
        if self.is_one_list:
            return [self._insertion(args, words)]
        return [(command.start, command.end, program), self._insertion(args, leading)]

    def unwrap(self, launcher: Sequence[str]) -> list[Edit]:
        count = words_to_remove(self.argv, launcher)
        if self.is_one_list:
            return [edit for word in self.words[:count] for edit in self._removal(word)]
        edits = [(self.words[0].start, self.words[0].end, self._source(self.words[count]))]
        return edits + [edit for word in self.words[1 : count + 1] for edit in self._removal(word)]

    def _insertion(self, array: Node, words: list[str]) -> Edit:
        if not array.children:
            return array.start + 1, array.start + 1, ", ".join(words)
        first = array.children[0]
        return first.start, first.start, f",{self._gap(first)}".join([*words, ""])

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

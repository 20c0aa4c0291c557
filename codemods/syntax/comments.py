"""The two comments that this toolkit reads or writes in users' files."""

import re

from codemods.syntax.module import LINE_END

TODO = "# TODO(migrate):"
_IGNORE = re.compile(r"(?:#|//|/\*)\s*migrate:\s*ignore\[([^\]]*)\]")


def is_ignored(code: str, lines: str) -> bool:
    """Whether `# migrate: ignore[CODE, ...]` (or its `//` form) stands here. A code may be cut short, as in `MCP4`."""
    listed = (word for match in _IGNORE.findall(lines) for word in match.replace(",", " ").split())
    return code.startswith(tuple(listed))


def comments_above(text: str, line_start: int) -> str:
    """The comment lines that stand directly above a line."""
    start = line_start
    while start:
        previous = max(text.rfind("\n", 0, start - 1) + 1, 0)
        if not text[previous:start].lstrip().startswith("#"):
            break
        start = previous
    return text[start:line_start]


def todo(code: str, reason: str) -> str:
    """Names from the user's code are part of `reason`, so it is kept to one line of ASCII."""
    return f"{TODO} {code} {LINE_END.sub(' ', reason).encode('ascii', 'backslashreplace').decode()}"

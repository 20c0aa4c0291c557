"""Takes from a formatter's output only the changes that a fix has caused."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

_RENAMING = 8
"""How much longer new spellings can make a line."""
_DEFINITION = re.compile(r"(?m)^(?=[ \t]*(?:async def|def|class) )")  # Comparing whole files would take far longer.
_INDENT = re.compile(r"(?m)^[ \t]*(?=[^\s#])")
_BLOCK = re.compile(r":[ \t]*(?:#.*)?\n(?:[ \t]*(?:#.*)?\n)*+([ \t]*)")
_LAYOUT = re.compile(r"""[\s(),;'"\\]+""")


def merged(old: str, text: str, formatted: str, width: int, is_formatted: bool) -> str:
    """`text` is `old` after the fix. `is_formatted` says whether the project's formatter had been over `old`."""
    had, kept = set(old.split("\n")), set(_DEFINITION.split(old))
    if not is_formatted and all(len(line) <= width or line in had for line in text.split("\n")):
        return text
    old_parts, new_parts = _DEFINITION.split(text), _DEFINITION.split(formatted)
    parts = zip(old_parts, new_parts if len(old_parts) == len(new_parts) else old_parts, strict=True)
    return "".join(own if own in kept else _merged_part(own, new, had, width, is_formatted) for own, new in parts)


def _merged_part(text: str, formatted: str, had: set[str], width: int, is_formatted: bool) -> str:
    """In a file that was not formatted, only new lines that are too long change, and not those that were before."""
    lines = text.split("\n")
    too_long = sorted((each for each in had if len(each) > width), key=len)
    room = {end: len(each) + _RENAMING for each in too_long for end in (each.strip()[:20], each[-20:])}
    for start, end, new in reversed([*_hunks(lines, formatted.split("\n"))]):
        old, new_code = "\n".join(lines[start:end]), "\n".join(new)
        fresh = [line for line in lines[start:end] if line not in had]
        has_grown = any(len(e) > max(room.get(e.strip()[:20], width), room.get(e[-20:], width)) for e in fresh)
        if is_formatted and not (old + new_code).strip():
            lines[start:end] = new
        elif has_grown or (is_formatted and fresh):
            # A formatter also trims docstrings, which clients see as descriptions.
            is_safe = not re.search("\"{3}|'{3}", old) and _INDENT.findall(old)[:1] == _INDENT.findall(new_code)[:1]
            lines[start:end] = new if is_safe else lines[start:end]
    return "\n".join(lines)


def _hunks(lines: list[str], formatted: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Each can be applied alone: its two sides hold the same code, indent blocks alike, and end in the same bracket.

    A line that merely looks alike, such as a blank one, can be matched with one from elsewhere.
    """

    def content(text: list[str], start: int, end: int) -> tuple[object, ...]:
        code = "\n".join(text[start:end])
        following = next((found[0] for found in map(_INDENT.match, text[end:]) if found), None)
        return _LAYOUT.sub("", code).lower(), code.count("(") - code.count(")"), _BLOCK.findall(code), following

    opened = None
    for kind, start, end, first, last in SequenceMatcher(None, lines, formatted).get_opcodes():
        if kind != "equal":
            opened = opened or (start, first)
            if content(lines, opened[0], end) == content(formatted, opened[1], last):
                yield opened[0], end, formatted[opened[1] : last]
                opened = None

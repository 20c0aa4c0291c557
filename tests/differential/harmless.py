"""The differences that are let through: those that `migrate verify` ignores, and the known ones below."""

import re

from migrate.verification import tolerance

SDK_VERSION = re.compile(r"1\.(6\.0|9\.4|20\.0|30\.0)|2\.14\.\d+|3\.4\.7")

KNOWN = {
    "as the new SDK defines them": r"tools/list gives_block\w* \.outputSchema\.(?!\S*result:)",
    "gains a `TypedDict`'s docstring": r"\.outputSchema\.description: nothing",
    "names only the first bad item": r"\d validation errors for .* became .* 1 validation error for",
    "names the type that a result failed": r"error for DictModel.* became .*error for dict\[",
    "leaves out a missing key of a `TypedDict`": r"returns-(partial .*: null became nothing|lacking )",
    "JSON text for a string parameter": r"takes-optional_text [23]:",
    "`image/jpg`": r'"image/jpg" became "image/jpeg"',
    "snake_case keyword": r"peek \.annotations\.",
    "what early releases left out": r"(prompts/get \S+ \S+|serverInfo)\.description: nothing|\} ?\S* \.mimeType: nothing",
    "is named after its function": r"^resources/list (\S+) \.name: .\1. became",
    "as JSON text gains": r"JSON text\S*\.(_meta|resultType): nothing",
    "that has no JSON form": r"returns-object ",
    "repeats the URI as the client spelled it": r"template-\w+ \d+: .*contents\[0\]\.uri: ",
}
"""Words that MIGRATION.md has for a difference, and what the note of it looks like."""


def is_known(note):
    return any(re.search(pattern, note) for pattern in KNOWN.values())


def comparable(label, before, after, *, modern):
    """Both sides of one entry of a recording, without what is harmless."""
    if before is None or after is None:
        return before, after
    if label == "identity" and SDK_VERSION.fullmatch(before.get("serverInfo", {}).get("version", "")):
        after = after | {"serverInfo": after.get("serverInfo", {}) | {"version": before["serverInfo"]["version"]}}
    if after.get("error", {}).get("code") == -32601:
        after = after | {"error": after["error"] | {"data": None}}
    if re.match(r"\S+/list ", label):
        sides = [tolerance.entry(side, modern=modern) for side in (before, after)]
    else:
        method = label.partition(": ")[2].partition(" ")[0]
        sides = tolerance.replies(before.get("replies", [before]), after.get("replies", [after]), method)
    return tuple(tolerance.Masks().apply(side) for side in sides)

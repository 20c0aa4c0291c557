"""The differences that are let through: those that `migrate verify` ignores, and the known ones below."""

import re

from migrate.verification import tolerance

SDK_VERSION = re.compile(r"1\.(6\.0|9\.4|20\.0|30\.0)|2\.14\.\d+|3\.4\.7")

KNOWN = {
    "names only the first bad item": r"\d validation errors for .* became .* 1 validation error for",
    "written out as JSON text": r"JSON text\S*\._meta: nothing",
    "as the client spelled it": r"^template-\w+ \d+: .*contents\[0\]\.uri: ",
}
"""Like `Feature.harmless`, for what many features show."""


def is_known(note, features):
    patterns = [*KNOWN.values(), *(pattern for each in features for pattern in each.harmless.values())]
    return any(re.search(pattern, note) for pattern in patterns)


def comparable(label, before, after, *, modern):
    """Both sides of one entry of a recording, without what is harmless."""
    if before is None or after is None:
        return before, after
    if label == "identity" and (was := before.get("serverInfo")):
        now = tolerance.without_gains(was, after.get("serverInfo", {}), "description")
        unversioned = {"version": was["version"]} if SDK_VERSION.fullmatch(was["version"]) else {}
        after = after | {"serverInfo": now | unversioned}
    if re.match(r"\S+/list ", label):
        sides = tolerance.entries(before, after, modern=modern)
    else:
        method, _, uri = label.partition(": ")[2].partition(" ")
        sides = tolerance.replies(before.get("replies", [before]), after.get("replies", [after]), method, uri)
    return tuple(tolerance.Masks().apply(side) for side in sides)

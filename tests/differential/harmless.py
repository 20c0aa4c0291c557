"""The differences that mean nothing to a client. They are the ones that `migrate verify` ignores."""

import re

from migrate.verification import tolerance

SDK_VERSION = re.compile(r"1\.(6\.0|9\.4|20\.0|30\.0)|2\.14\.\d+|3\.4\.7")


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

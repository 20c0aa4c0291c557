"""Keeping the values of --env and --header out of what is shown, since a server may repeat them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from migrate.verification.result import Verification
from migrate.verification.tolerance import MASK, Masks

SHORTEST = 8
"""A shorter value, such as `true` or a port, would mask text that has nothing to do with it."""
_NAMES_A_SECRET = re.compile(r"(?i)key|token|secret|pass|auth|cookie")


def secrets_in(*tables: Mapping[str, str]) -> list[str]:
    """The longest first. The token of `Bearer TOKEN` counts by itself too."""
    found = {
        part
        for table in tables
        for name, value in table.items()
        for part in (value, value.rpartition(" ")[2])
        if len(part) >= (SHORTEST // 2 if _NAMES_A_SECRET.search(name) else SHORTEST)
    }
    return sorted(found, key=lambda text: (-len(text), text))


def redacted(lines: Sequence[str], secrets: Sequence[str]) -> list[str]:
    pattern = "|".join(map(re.escape, secrets))
    return [re.sub(pattern, MASK, line) if secrets else line for line in lines]


def without_secrets(result: Verification, secrets: Sequence[str]) -> Verification:
    """Replies are masked as they are compared. This is for all else that a server's text can get into."""
    mask = Masks(list(map(re.escape, secrets))).apply
    for call in result.calls.calls if secrets else ():
        call.arguments = mask(call.arguments)
    return replace(
        result,
        found={era: [replace(each, after=mask(each.after)) for each in found] for era, found in result.found.items()},
        unanswered=mask(result.unanswered),
        output=redacted(result.output, secrets),
        tests=result.tests
        and replace(
            result.tests, output=redacted(result.tests.output, secrets), lost=redacted(result.tests.lost, secrets)
        ),
    )

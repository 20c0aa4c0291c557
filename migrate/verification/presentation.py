"""A verification as text and as JSON."""

import json
from collections.abc import Mapping, Sequence

from click import style

from migrate.client.base import LISTINGS, NOUNS
from migrate.terminal import counted, printable
from migrate.verification.comparison import Difference
from migrate.verification.recording import Recording

NAMED_CALLS = 5
MAX_LINES = 60
MAX_LINE_CHARACTERS = 600

_COLOURS = {"-": "red", "+": "green"}

ByEra = Mapping[str, Sequence[Difference]]


def as_text(found: ByEra, before: Recording, *, over_http: bool) -> str:
    blocks = []
    merged = _merged(found)
    for difference, eras in merged:
        lines = [style(f"{printable(difference.subject)}, for {' and '.join(eras)} clients", bold=True)]
        diff = difference.diff()
        for line in diff[:MAX_LINES]:
            cut = line if len(line) <= MAX_LINE_CHARACTERS else f"{line[:MAX_LINE_CHARACTERS]}..."
            lines.append(style(f"  {printable(cut)}", fg=_COLOURS.get(line[0])))
        if len(diff) > MAX_LINES:
            lines.append(f"  and {counted(len(diff) - MAX_LINES, 'more line')}; --output-format json has all")
        blocks.append("\n".join(lines))
    sizes = [counted(size, noun) for noun, size in _compared(before).items() if size]
    compared = f"Compared {', '.join(['identity', *sizes])}, as a {' and as a '.join(found)} client."
    verdict = (
        style(f"{counted(len(merged), 'difference')}.", fg="red") if merged else style("No differences.", fg="green")
    )
    summary = [f"{compared} {verdict}"]
    if not before.calls:
        summary.append("No tool was called. To compare behaviour too, start a file with --init-calls for --calls.")
    if failed := _failed(before):
        named = printable("; ".join(failed[:NAMED_CALLS] + ["..."] * (len(failed) > NAMED_CALLS)))
        summary.append(f"{counted(len(failed), 'call')} gave an error on the old server: {named}")
    if over_http and len(found) > 1 and before.calls and any(eras == ["Legacy"] for _, eras in merged):
        summary.append("The Legacy client met what the Modern one left behind. To avoid that, run each --era alone.")
    return "\n\n".join([*blocks, "\n".join(summary)])


def as_json(found: ByEra, before: Recording) -> str:
    differences = [
        {"subject": item.subject, "eras": [era.lower() for era in eras], "before": item.before, "after": item.after}
        for item, eras in _merged(found)
    ]
    document = {
        "version": 1,
        "same": not differences,
        "eras": [era.lower() for era in found],
        "compared": _compared(before),
        "failed_before": _failed(before),
        "differences": differences,
    }
    return json.dumps(document, indent=2)


def _merged(found: ByEra) -> list[tuple[Difference, list[str]]]:
    merged: dict[str, tuple[Difference, list[str]]] = {}
    for era, differences in found.items():
        for difference in differences:
            merged.setdefault(repr((difference.subject, difference.diff())), (difference, []))[1].append(era)
    return list(merged.values())


def _failed(before: Recording) -> list[str]:
    """A call with a misspelt name or argument fails alike on both sides, and proves little."""
    return [label for label, observation in before.calls.items() if observation.failed]


def _compared(before: Recording) -> dict[str, int]:
    lists = {NOUNS[listing.field]: before.lists[listing] for listing in LISTINGS}
    sizes = {noun: len(entries) if isinstance(entries, list) else 0 for noun, entries in lists.items()}
    return sizes | {"call": len(before.calls)}

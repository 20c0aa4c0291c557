"""A verification as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from click import style

from migrate.client.json_values import Json
from migrate.terminal import counted, printable, show
from migrate.verification.comparison import Difference
from migrate.verification.result import Verification

NAMED = 5
MAX_LOST_TESTS = 50
MAX_LINES = 60
MAX_LINE_CHARACTERS = 600

_COLOURS = {"-": "red", "+": "green"}


def as_text(result: Verification, *, over_http: bool = False) -> str:
    blocks = []
    for heading, lines in described(result):
        coloured = [style(f"  {printable(line)}", fg=_COLOURS.get(line[:1])) for line in lines]
        blocks.append("\n".join([style(printable(heading), bold=True), *coloured]))
    sizes = [counted(size, noun) for noun, size in result.compared.items() if size]
    compared = f"Compared {', '.join(['identity', *sizes])}, as a {' and as a '.join(result.found)} client."
    is_proof = bool(result.coverage.succeeded or not result.coverage.tools)
    verdict = style(result.verdict(), fg=("green" if is_proof else "yellow") if result.is_same else "red")
    summary = [f"{compared} {verdict}" if result.before.introduction else verdict, *map(printable, remarks(result))]
    only_legacy = any(eras == ["Legacy"] for _, eras in result.differences)
    if over_http and len(result.found) > 1 and result.before.calls and only_legacy:
        summary.append("The Legacy client met what the Modern one left behind. To avoid that, run each --era alone.")
    return "\n\n".join([*blocks, "\n".join(summary)])


def described(result: Verification) -> Iterator[tuple[str, list[str]]]:
    """A heading and lines for each thing that is wrong. Differences whose changed lines are alike are shown once."""
    alike: dict[str, list[tuple[Difference, list[str]]]] = {}
    for difference, eras in result.differences:
        changed = [line for line in difference.diff() if line[0] != " "]
        alike.setdefault(repr((changed, eras, difference.call is None)), []).append((difference, eras))
    for (difference, eras), *others in alike.values():
        diff = difference.diff()
        lines = [f"with {difference.call.circumstances}"] if difference.call and difference.call.circumstances else []
        lines = [
            line if len(line) <= MAX_LINE_CHARACTERS else f"{line[:MAX_LINE_CHARACTERS]}..."
            for line in lines + diff[:MAX_LINES]
        ]
        if len(diff) > MAX_LINES:
            lines.append(f"and {counted(len(diff) - MAX_LINES, 'more line')}; --output-format json has all")
        if others:
            lines.append(f"The same in {_some([other.subject for other, _ in others], '; ')}")
        yield f"{difference.subject}, for {' and '.join(eras)} clients", lines
    if (tests := result.tests) and tests.lost:
        more = len(tests.lost) - MAX_LOST_TESTS
        yield "lost tests", [f"- {name}" for name in tests.lost[:MAX_LOST_TESTS]] + [f"and {more:,} more"] * (more > 0)
    if tests and (tests.are_worse or tests.prove_nothing):
        yield "the end of the tests' output", [f"| {line}" for line in tests.output]


def remarks(result: Verification) -> Iterator[str]:
    """What was covered, what was not, and under which conditions."""
    if result.before.introduction:
        yield from _on_coverage(result)
    if result.tests:
        yield result.tests.sentence()
    if result.setting:
        yield from result.setting.sentences()
        yield from () if result.is_same or result.failure else result.setting.suspects()


def _on_coverage(result: Verification) -> Iterator[str]:
    coverage = result.coverage
    yield result.extent()
    if coverage.withheld:
        yield f"Not called, since they are not marked read-only: {_some(coverage.withheld)}. --all-tools calls them."
    for cause in dict.fromkeys(coverage.unanswered.values()):
        subjects = [subject for subject, own in coverage.unanswered.items() if own == cause]
        yield f"Left out, since the old server did not answer: {_some(subjects)} ({cause})."
    accounted = {*coverage.called, *coverage.withheld, *(name.removeprefix("tool ") for name in coverage.unanswered)}
    if result.is_generated:
        if beyond := [name for name in coverage.tools if name not in accounted]:
            yield f"Not called, since no arguments could be made from the schema: {_some(beyond)}."
        if failing := [name for name in coverage.called if name not in coverage.succeeded]:
            yield f"Only errors were compared for {_some(failing)}. --init-calls starts a file of better arguments."
    elif not result.before.calls:
        yield "No tool was called. To compare behaviour too, start a file with --init-calls for --calls."
    elif failed := result.failed_before:
        yield f"{counted(len(failed), 'call')} gave an error on the old server: {_some(failed, '; ')}"
    if result.varying:
        yield f"What varies from run to run was left out of {_some(result.varying, '; ')}."


def as_json(result: Verification) -> Json:
    differences = [
        {"subject": item.subject, "eras": [era.lower() for era in eras], "before": item.before, "after": item.after}
        | ({"call": item.call.model_dump(exclude_defaults=True)} if item.call else {})
        for item, eras in result.differences
    ]
    return {
        "version": 1,
        "same": result.is_same,
        "eras": [era.lower() for era in result.found],
        "compared": result.compared,
        "failed_before": result.failed_before,
        "differences": differences,
        "coverage": asdict(result.coverage),
        "varying": result.varying,
        "tests": asdict(result.tests) if result.tests else None,
        "setting": asdict(result.setting) if result.setting else None,
    }


def show_last_output(result: Verification) -> None:
    if result.output:
        lines = (f"  | {printable(line)}" for line in result.output)
        show("\n".join(["The last output of the new server:", *lines]), err=True)


def _some(names: Sequence[str], separator: str = ", ") -> str:
    return separator.join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if len(names) > NAMED else "")

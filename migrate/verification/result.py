"""What a verification found, and how much that is worth."""

from dataclasses import dataclass, field

from migrate.client.base import LISTINGS, NOUNS, TOOLS
from migrate.failure import Failure
from migrate.terminal import counted
from migrate.verification.calls import INVALID, Calls
from migrate.verification.comparison import Difference
from migrate.verification.recording import Recording


@dataclass(frozen=True)
class Setting:
    """How the two sides of a checkout were made and run."""

    base: str
    command: str
    before: str
    """The SDK and Python, with their versions."""
    after: str
    passed: list[str]
    """The names of the variables that --env passed."""
    network: str | None
    """Why the servers had one, or None if they had not."""
    dropped: list[str]
    """The packages that only the old side has."""

    def suspects(self) -> list[str]:
        cause = "A library may have used one without requiring it"
        return [f"Only the old side has {', '.join(self.dropped)}. {cause}."] if self.dropped else []

    def sentences(self) -> list[str]:
        variables = f"none of your variables but {', '.join(self.passed)}" if self.passed else "none of your variables"
        network = f"The network was reachable: {self.network}." if self.network else "There was no network."
        return [
            f"Before: {self.base}, on {self.before}. After: the working tree, on {self.after}.",
            f"Each ran `{self.command}` in a throwaway copy, with its own home folder and {variables}. {network}",
        ]


@dataclass(frozen=True)
class Tests:
    """The project's own tests, on both sides."""

    statuses: tuple[int, int]
    passed_before: int | None
    """None if the runner does not name the tests that pass."""
    lost: list[str]
    output: list[str]
    """The end of what the failing side printed."""

    @property
    def are_worse(self) -> bool:
        return bool(self.lost) or (self.statuses[0] == 0 and self.statuses[1] != 0)

    @property
    def prove_nothing(self) -> bool:
        return self.statuses[0] != 0 and not self.passed_before and not self.lost

    def sentence(self) -> str:
        if self.lost:
            return f"Lost {counted(len(self.lost), 'test')} that passed before."
        if self.are_worse:
            return f"The test command passed before, and now exits with status {self.statuses[1]}."
        if self.prove_nothing:
            return f"The test command exits with status {self.statuses[0]} on the old side too, so it proves nothing."
        if self.passed_before is None:
            return "The test command passes on both sides."
        return f"No test was lost, of {self.passed_before:,} that passed before."


@dataclass(frozen=True)
class Coverage:
    tools: list[str]
    called: list[str]
    succeeded: list[str]
    """Those that gave something other than an error at least once."""
    withheld: list[str]
    """Those that were not called because they may have effects."""
    unanswered: dict[str, str]


@dataclass
class Verification:
    before: Recording
    calls: Calls
    found: dict[str, list[Difference]] = field(default_factory=dict)
    """By era."""
    withheld: list[str] = field(default_factory=list)
    unanswered: dict[str, str] = field(default_factory=dict)
    varying: list[str] = field(default_factory=list)
    """The subjects in which something was left out, because it varies by itself."""
    output: list[str] = field(default_factory=list)
    """The last words of a new server that failed."""
    is_generated: bool = False
    setting: Setting | None = None
    tests: Tests | None = None
    failure: Failure | None = None
    """Why the servers could not be compared, where the tests still could."""

    @property
    def differences(self) -> list[tuple[Difference, list[str]]]:
        """Each once, with the eras in which it shows."""
        merged: dict[str, tuple[Difference, list[str]]] = {}
        for era, differences in self.found.items():
            for difference in differences:
                merged.setdefault(repr((difference.subject, difference.diff())), (difference, []))[1].append(era)
        return list(merged.values())

    @property
    def is_same(self) -> bool:
        return not (self.failure or any(self.found.values()) or (self.tests and self.tests.are_worse))

    @property
    def compared(self) -> dict[str, int]:
        sizes = {NOUNS[listing.field]: len(self.before.entries(listing)) for listing in LISTINGS}
        return sizes | {"call": len(self.before.calls)}

    @property
    def failed_before(self) -> list[str]:
        """A call with a misspelt name or argument fails alike on both sides, and proves little."""
        return [label for label, observation in self.before.calls.items() if observation.failed]

    @property
    def coverage(self) -> Coverage:
        made = {label: call for label, call in self.calls.enabled.items() if label in self.before.calls}
        called = {call.tool for call in made.values()}
        succeeded = {
            call.tool for label, call in made.items() if not self.before.calls[label].failed and call.note != INVALID
        }
        tools = list(dict.fromkeys(str(tool.get("name")) for tool in self.before.entries(TOOLS)))
        lists = ([name for name in tools if name in names] for names in (called, succeeded))
        return Coverage(tools, next(lists), next(lists), self.withheld, self.unanswered)

    def verdict(self) -> str:
        if count := len(self.differences):
            return f"{counted(count, 'difference')}."
        if self.failure:
            return "The servers were not compared."
        if self.tests and self.tests.are_worse:
            return "No differences in what clients see, but the tests got worse."
        coverage = self.coverage
        if coverage.tools and not coverage.called:
            return "These match, but with no tool called that is no proof that the tools behave the same."
        if coverage.tools and not coverage.succeeded:
            return "No differences. But the tools that were called gave only errors, so this is weak proof."
        return "No differences."

    def extent(self) -> str:
        """The coverage in a sentence."""
        coverage = self.coverage
        past = f", {len(coverage.succeeded):,} got past their errors" if coverage.called else ""
        calls = [call for label, call in self.calls.enabled.items() if label in self.before.calls]
        asked = sum(bool(observation.questions) for observation in self.before.calls.values())
        more = [
            (len({call.prompt for call in calls} - {None}), "prompt", "fetched"),
            (len({call.resource for call in calls} - {None}), "resource", "read"),
            (asked, "call", "asked a question"),
        ]
        others = [f"{counted(size, noun)} {verb}" for size, noun, verb in more if size]
        return (
            "; ".join([f"{len(coverage.called):,} of {counted(len(coverage.tools), 'tool')} called{past}", *others])
            + "."
        )

"""The procedure: record the old server, replay on the new one in each era, and sift out what varies by itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from migrate.client.base import TOOLS, Client, is_read_only
from migrate.client.connection import Denied, NoReply, Unavailable
from migrate.client.legacy import LegacyClient
from migrate.client.modern import ModernClient
from migrate.failure import Failure
from migrate.terminal import Progress, silent
from migrate.verification.calls import Calls, label
from migrate.verification.comparison import Difference, compare
from migrate.verification.noise import steadied
from migrate.verification.recording import Connect, Recording, record
from migrate.verification.result import Verification

CLIENTS: dict[str, type[Client]] = {"Modern": ModernClient, "Legacy": LegacyClient}
CERTAIN = ("connection", "protocol")
"""The subjects in which a difference is a fault even if it shows only once."""


@dataclass(frozen=True)
class Subject:
    name: str
    connect: Connect
    last_output: Callable[[], list[str]]
    is_ours: bool = False
    """Whether it starts afresh in a copy, where a call may be repeated and a failure to start is a finding."""


@dataclass(frozen=True)
class Replay:
    old: Subject
    new: Subject
    eras: Sequence[str]
    calls: Calls | None
    """None has them generated."""
    all_tools: bool = False
    masks: Sequence[str] = ()
    roots: Sequence[str] = ()
    progress: Progress = silent

    async def run(self) -> Verification:
        result = await self._baseline()
        result.calls.masks[:0] = self.masks
        for era in self.eras:
            self.progress(f"Running the new server for a {era} client")
            result.found[era] = await self._differences(result, era, result.calls)
        if not (self.old.is_ours or result.is_generated):
            return result
        # The old server runs last, so that a clock that moved before the new one ran has moved for it too.
        reruns = [await self._old_again(result)] if _in_doubt(result) else []
        _sift(result, reruns)
        if _in_doubt(result):
            self.progress("Running the new server again, to see whether the differences recur")
            second = {
                era: await self._differences(result, era, _doubted(result))
                for era, found in result.found.items()
                if found
            }
            reruns.append(await self._old_again(result))
            _sift(result, reruns[1:])
            for era, found in second.items():
                recurring = {each.subject for each in _steady(found, result, era, reruns)} | {*CERTAIN}
                _keep(result, era, [each for each in result.found[era] if each.subject in recurring])
        return result

    async def _baseline(self) -> Verification:
        self.progress("Running the old server")
        if self.calls is not None:
            return Verification(await self._record_old(self.calls), self.calls.model_copy(deep=True))
        from migrate.verification.exploration import explore

        try:
            found = await explore(
                self.old.connect, all_tools=self.all_tools, roots=list(self.roots), progress=self.progress
            )
        except (NoReply, Unavailable) as error:
            raise Failure(f"{self.old.name}: {error}", self.old.last_output()) from None
        before = await self._record_old(found.calls) if found.unanswered else found.recording
        withheld = [
            str(tool.get("name")) for tool in before.entries(TOOLS) if not (self.all_tools or is_read_only(tool))
        ]
        return Verification(before, found.calls, withheld=withheld, unanswered=found.unanswered, is_generated=True)

    async def _record(self, subject: Subject, era: str, calls: Calls, expected: Recording | None) -> Recording:
        try:
            return await record(
                subject.connect,
                CLIENTS[era],
                calls,
                expected,
                is_generated=self.calls is None,
                only_reads=self.calls is None and not self.all_tools,
                progress=self.progress,
            )
        except Unavailable as error:
            if subject.is_ours and (subject is self.new or not isinstance(error, Denied)):
                return Recording(failure=str(error))
            raise Failure(f"{subject.name}: {error}") from None

    async def _record_old(self, calls: Calls) -> Recording:
        recording = await self._record(self.old, "Legacy", calls, None)
        if recording.failure:
            raise Failure(f"{self.old.name}: {recording.failure}", self.old.last_output())
        return recording

    async def _old_again(self, result: Verification) -> Recording:
        self.progress("Running the old server again, to learn what varies by itself")
        return await self._record(self.old, "Legacy", _doubted(result), result.before)

    async def _differences(self, result: Verification, era: str, calls: Calls) -> list[Difference]:
        after = await self._record(self.new, era, calls, result.before)
        if after.failure and not after.rejected and not result.output:
            result.output = self.new.last_output()
        return compare(result.before, after, result.calls, modern=era == "Modern")


def _in_doubt(result: Verification) -> bool:
    return any(each.subject not in CERTAIN for found in result.found.values() for each in found)


def _doubted(result: Verification) -> Calls:
    """The calls up to the last in which something differs. The earlier ones may have set its stage."""
    subjects = {each.subject for found in result.found.values() for each in found}
    if "asks for roots" in subjects:
        return result.calls
    labels = {subject.rpartition(": ")[0] for subject in subjects}
    numbers = [number for number, call in enumerate(result.calls.calls, 1) if label(number, call) in labels]
    return result.calls.model_copy(update={"calls": result.calls.calls[: max(numbers, default=0)]})


def _sift(result: Verification, reruns: Sequence[Recording]) -> None:
    for era, found in result.found.items():
        _keep(result, era, _steady(found, result, era, reruns))


def _steady(found: list[Difference], result: Verification, era: str, reruns: Sequence[Recording]) -> list[Difference]:
    for again in reruns:
        noise = {each.subject: each for each in compare(result.before, again, result.calls, modern=era == "Modern")}
        noise.pop("connection", None)
        found = [
            replace(each, after=steadied(each.before, noise[each.subject].after, each.after))
            if each.subject in noise
            else each
            for each in found
        ]
    return [each for each in found if each.is_real]


def _keep(result: Verification, era: str, kept: list[Difference]) -> None:
    gone = {each.subject for each in result.found[era]} - {each.subject for each in kept}
    result.varying += sorted(gone - set(result.varying))
    result.found[era] = kept

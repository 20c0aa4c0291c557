"""The part of verifying a checkout that runs the project's code, and so runs in a process apart."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from migrate.client.connection import NoReply, Unavailable
from migrate.client.output import last_lines, output_file
from migrate.failure import Failure
from migrate.sandbox.serving import Staged
from migrate.terminal import Progress
from migrate.verification.calls import Calls
from migrate.verification.recording import Recording
from migrate.verification.redaction import redacted, secrets_in, without_secrets
from migrate.verification.replay import CLIENTS, Replay, Subject
from migrate.verification.result import Verification
from migrate.verification.starter import starter_file
from migrate.verification.suites import compare_tests, run_tests


@dataclass(frozen=True)
class Wishes:
    """What the user asked of a verification."""

    command: Sequence[str] | None = None
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    packages: Sequence[str] = ()
    calls: Calls | None = None
    all_tools: bool = False
    tests: str | None = None
    allow_network: bool = False
    eras: Sequence[str] = tuple(CLIENTS)
    timeout: float = 30
    verbose: bool = False


@dataclass(frozen=True)
class Trial:
    old: Staged
    new: Staged
    wishes: Wishes
    old_stack: str

    def __call__(self, progress: Progress) -> tuple[Verification, str]:
        secrets = secrets_in(self.wishes.variables, self.wishes.headers)
        try:
            result, command = asyncio.run(self._compare(secrets, progress))
        except Failure as failure:
            message, *details = redacted([failure.message, *failure.details], secrets)
            if not self.wishes.tests:
                raise Failure(message, details) from None
            # A server that needs its back end to start may still have tests that do not.
            result = Verification(Recording(), Calls(version=1, calls=[]), failure=Failure(message, details))
            command = str(self.new.launch)
        if self.wishes.tests:
            runs = []
            for staged, which in ((self.old, "old"), (self.new, "new")):
                progress(f"Running the tests on the {which} side")
                runs.append(run_tests(self.wishes.tests, staged.side, {**os.environ, **staged.variables}))
            result.tests = compare_tests(*runs)
        return without_secrets(result, secrets), command

    def starter(self, progress: Progress) -> str:
        async def write() -> str:
            with output_file() as output:
                return await starter_file(_subject(await self._located(replace(self.old, output=output), progress)))

        return asyncio.run(write())

    async def _compare(self, secrets: list[str], progress: Progress) -> tuple[Verification, str]:
        wishes = self.wishes
        with nullcontext() if wishes.verbose else output_file() as output:
            old = await self._located(replace(self.old, output=output), progress)
            new = replace(self.new, output=output).taking_after(old, self.old.launch)
            masks = [re.escape(text) for text in (*secrets, str(old.side.environment), str(new.side.environment))]
            roots = [old.side.project.as_uri()]
            subjects = _subject(old), _subject(new)
            replay = Replay(*subjects, wishes.eras, wishes.calls, wishes.all_tools, masks, roots, progress)
            return await replay.run(), str(new.launch)

    async def _located(self, old: Staged, progress: Progress) -> Staged:
        progress(f"Starting `{old.launch}`")
        try:
            return await old.located()
        except (NoReply, Unavailable) as error:
            missing = [name for name in old.launch.required if name not in self.wishes.variables]
            needs = f"server.json requires {', '.join(missing)}: pass each with --env" if missing else None
            remedy = needs or "It runs without your variables and network: see --env, --allow-network and --command"
            raise Failure(
                f"the old server did not start on {self.old_stack} ({error}). {remedy}.", last_lines(old.output)
            ) from None


def _subject(staged: Staged) -> Subject:
    name = "the old server" if staged.side.name == "before" else "the new server"
    return Subject(name, staged.connect, lambda: last_lines(staged.output), is_ours=True)

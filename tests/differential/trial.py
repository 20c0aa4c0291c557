"""Puts one subject through `fix`, and says what became of it."""

import json
from dataclasses import dataclass, field

from tests.codemods.harness import fix, project
from tests.differential.harmless import comparable, is_known
from tests.differential.recording import BrokenServerError, record, recorded_before


@dataclass
class Result:
    verdict: str
    """`same` and `flagged` are right. `UNEXPLAINED`, `NEEDLESS` and `NO BASELINE` are not."""
    notes: list = field(default_factory=list)
    compared: int = 0

    @property
    def is_right(self):
        return self.verdict.islower()


def judge(subject, folder):
    try:
        before = recorded_before(subject, project(folder / "before", subject.files, pin=None))
    except BrokenServerError as error:
        return Result("NO BASELINE", [str(error)])
    try:
        errors = fix(project(folder / "after", subject.files, pin=None))
    except AssertionError:
        return Result("UNEXPLAINED", ["`fix` failed, or a second run changed the project"])
    found, compared, sdk = {}, 0, subject.flavour.new
    if sdk == "mcp2" and "pydantic-settings" in (folder / "after/requirements.txt").read_text():
        sdk = "mcp2-settings"
    for era in ("Legacy",) if subject.transport == "sse" else ("Legacy", "Modern"):
        try:
            after = record(subject, folder / "after", sdk, modern=era == "Modern")
        except BrokenServerError as error:
            found.setdefault(str(error), []).append(era)
            continue
        for label in before | after:
            compared += 1
            for each in _differences(*comparable(label, before.get(label), after.get(label), modern=era == "Modern")):
                found.setdefault(f"{label}{each}", []).append(era)
    notes = [f"{text} ({', '.join(eras)})" for text, eras in found.items() if not is_known(text, subject.features)]
    if notes:
        is_flagged = subject.first.flagged in [each.code for each in errors]
        verdict = "flagged" if is_flagged else "UNEXPLAINED"
    else:
        verdict = "NEEDLESS" if errors else "same"
    return Result(verdict, notes + [f"{each.code} at line {each.line}: {each.message}" for each in errors], compared)


def _differences(before, after, path=" "):
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences(before.get(key, ...), after.get(key, ...), f"{path}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        old, new = ("nothing" if side is ... else json.dumps(side)[:300] for side in (before, after))
        yield f"{path}: {old} became {new}"

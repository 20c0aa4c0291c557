"""A handler asks the client a question, which 2026-07-28 does by MRTR.

Elicitation, sampling and roots were requests from the server. That revision has none: the call ends with
`input_required`, and the client calls again with the answer. Unported, the question raises on such a connection.

The fix chooses a form for each handler, from what can run before its last question. Each serves both eras.

- **Replay**, `@replayed`. The handler runs again in each round, and earlier answers come from the sealed
  `requestState`, so any instance can take the retry. A tool that asks first and changes nothing gets a resolver.
- **Replay with recorded steps.** What acts, or could find something else next time, runs in one round only: under
  `if first_time():`, or through `once()`, whose result travels in the state. `unchanged()` ends the call if a shared
  object is no longer what the question was about.
- **Suspension**, `@suspended`, where neither is sound. See MCP403.

A call that cannot be followed counts as an effect. `# migrate: repeatable` on a function, or `readOnlyHint` on a tool,
is your word that it has none. This rule also reports an effect that is later put into a replayed handler.
"""

from collections.abc import Iterator
from functools import partial

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import is_test
from codemods.model.parts import Question
from codemods.rule import Hit, rule
from codemods.sdks import resolvers
from codemods.sdks.fastmcp.objects import is_context
from codemods.sdks.lowlevel import is_decorator
from codemods.sdks.questions import (
    Asker,
    can_suspend,
    install,
    is_suspending,
    narrow,
    share_key,
    survey,
    suspend_servers,
)
from codemods.syntax.project import Project

_REMEDY = "Return an `InputRequiredResult`, or run the fix on the project that makes the server too."


@rule("MCP402", "question", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if (found := survey(project)) is None:
        return
    waiting: dict[Question, list[Fix]] = {}
    for asker in found.askers:
        if asker.present is None:
            waiting.setdefault(asker.questions[0], []).append(_fix_for(project, asker))
            waiting |= {each: [] for each in asker.questions if each not in waiting}
        elif asker.present == "replayed":
            for node in [asker.obstacle.node] if asker.obstacle else asker.steps:
                yield Hit(node, "This would run again in each round of a replayed handler", partial(install, asker))
    for question, (servers, _) in found.unplaced.items():
        unprepared = [each for each in servers if not is_suspending(project, each)]
        if unprepared and all(can_suspend(project, each) for each in unprepared):
            waiting.setdefault(question, []).append(partial(suspend_servers, unprepared))
        elif unprepared or not (servers or is_test(project, question.call)):
            yield Hit(question.call, _message(question), remedy=_REMEDY)
    for question, fixes in waiting.items():
        if not _awaits_rewrite(project, question):
            yield Hit(question.call, _message(question), partial(_apply, fixes))
    for clause in found.asking.swallowing if any(each.present for each in found.askers) else ():
        yield Hit(clause, "This would catch the end of a round, and go on without an answer", partial(narrow, clause))
    for question in found.forbidden:
        remedy = "Only a tool, a prompt or a resource can ask. Take the value from configuration."
        yield Hit(question.call, f"{_message(question)}, when a list or a completion puts it", remedy=remedy)
    for question in found.unused:
        remedy = "Nothing calls this function. Run the fix again once a handler does."
        yield Hit(question.call, _message(question), remedy=remedy, severity="warning")


def _message(question: Question) -> str:
    return f"This {question.kind} request fails for clients of 2026-07-28"


def _awaits_rewrite(project: Project, question: Question) -> bool:
    """MCP501 reports a method of a `fastmcp` context, and makes it a function first."""
    owner = getattr(question.call.func, "value", None)
    return not isinstance(owner, str | None) and is_context(project, owner)


def _fix_for(project: Project, asker: Asker) -> Fix:
    def fix(editor: Editor) -> None:
        if len(asker.questions) == 1 and (planned := resolvers.plan(project, asker)):
            resolvers.lift(planned, editor)
            share_key(asker.handler, editor)
        elif not is_decorator(asker.handler):
            install(asker, editor)

    return fix


def _apply(fixes: list[Fix], editor: Editor) -> None:
    for fix in fixes:
        fix(editor)

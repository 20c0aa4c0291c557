"""A handler asks the client a question, which 2026-07-28 does by MRTR.

Elicitation, sampling and roots were requests from the server. That revision has none: the call ends with
`input_required`, and the client calls again with the answer. Unported, the question raises on such a connection.

The fix chooses one of two forms, and both serve clients of either era.

- **A resolver**, if a tool always asks one question before it does anything else. The answer becomes a parameter,
  `Annotated[..., Resolve(fn)]`, and the server keeps no state between rounds.
- **A suspended handler** otherwise: after an effect, in a loop, a branch, a helper or a prompt.
  `suspend_on_questions()` lets the handler wait while the question is out, so its code stays as it is and nothing runs
  twice. See MCP403.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import STANDALONE
from codemods.model.parts import Question
from codemods.model.questions import SERVERS, knows_the_era, questions, unprepared_servers
from codemods.model.servers import servers_for
from codemods.rule import Hit, rule
from codemods.sdks import resolvers
from codemods.sdks.install import can_set_up, set_up
from codemods.syntax import scopes
from codemods.syntax.project import Project

_REMEDY = "Return an `InputRequiredResult`, or run the fix on the project that makes the server too."


@rule("MCP402", "question", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    found = list(questions(project))
    asked = Counter(scopes.function_of(each.call) for each in found)
    for question in found:
        message = f"This {question.kind} request fails for clients of 2026-07-28"
        if knows_the_era(project, question):
            continue
        if unprepared_servers(project, question):
            yield Hit(
                question.call, message, _fix_for(project, question, asked[scopes.function_of(question.call)] == 1)
            )
        elif not servers_for(project, question.call, *SERVERS, STANDALONE):
            yield Hit(question.call, message, remedy=_REMEDY)


def _fix_for(project: Project, question: Question, is_alone: bool) -> Fix:
    if is_alone and (planned := resolvers.plan(project, question.call)):
        return partial(resolvers.lift, planned)
    return partial(_suspend, unprepared_servers(project, question))


def _suspend(servers: list[cst.Call], editor: Editor) -> None:
    for server in servers:
        if can_set_up(server):
            set_up(editor, server, "mcp_support.suspend_on_questions")
        else:
            editor.wrap(server, "mcp_support.suspend_on_questions")

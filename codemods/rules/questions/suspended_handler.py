"""A handler waits in its process for the answer to a question, so it is tied to one instance.

Running it again for each round would not be sound: it holds a lock, has cleanup to do, asks beside other work, or acts
and goes on with a result that cannot travel in `requestState`. So it stays suspended, as in a Legacy session, and the
client's retry has to reach the same process. Over stdio, or with one instance, there is nothing to do.

With several instances, route each caller to one of them, or change the line that the finding names. Then take
`@suspended` (or the server's `suspend_on_questions`, or `SuspendOnQuestions`) away, and run the fix again.
"""

from collections.abc import Iterator

from codemods.model.steps import Obstacle, quoted
from codemods.rule import Hit, rule
from codemods.sdks.questions import is_suspending, survey
from codemods.syntax.project import Project

_ON_SERVERS = ("suspend_on_questions", "SuspendOnQuestions")
_AGAIN = "Take it away and run the fix again, which suspends only the handlers that need it."


@rule("MCP403", "suspended-handler", "warning", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    if (found := survey(project)) is None:
        return
    for asker in (each for each in found.askers if each.present == "suspended"):
        name = asker.function.name.value
        if asker.obstacle:
            yield _hit(f"`{name}` waits for its answer in one process", asker.obstacle)
        else:
            yield Hit(asker.function, f"`{name}` is tied to one process by `suspended`, for no need", remedy=_AGAIN)
    for servers, obstacle in found.unplaced.values():
        if any(is_suspending(project, each) for each in servers):
            yield _hit("This server's handlers wait for their answers in one process", obstacle)
    for call in () if found.unplaced else project.calls_to(*(f"mcp_support.{each}" for each in _ON_SERVERS)):
        yield Hit(call, "This ties every handler that asks to one process", remedy=_AGAIN)


def _hit(subject: str, obstacle: Obstacle) -> Hit:
    return Hit(obstacle.node, f"{subject}, because {quoted(obstacle.node)} {obstacle.reason}", remedy=obstacle.remedy)

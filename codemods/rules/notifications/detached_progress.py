"""Progress that is not tied to its request is lost over HTTP.

`send_progress_notification()` without `related_request_id` used the session's own stream, which 2026-07-28 does not
have. The fix adds middleware that sends such progress on the stream of the request that is being served.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, SERVER_SESSION, is_a, is_test, is_unknown, was_legacy
from codemods.model.servers import passed_to, servers_for
from codemods.model.usage import serves_http
from codemods.rule import Hit, rule
from codemods.sdks.install import can_set_up, set_up
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_ROUTE = "mcp_support.progress_on_request_stream"


@rule("MCP442", "detached-progress", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for attribute in project.attributes("send_progress_notification", anywhere=True) if project.modules else ():
        call, owner = tree.call_of(attribute), attribute.value
        if call is None or argument(call, "related_request_id", 4) or is_test(project, call):
            continue
        if was_legacy(project, call) and (is_a(project, owner, SERVER_SESSION) or is_unknown(project, owner)):
            servers = [
                each for each in servers_for(project, call, *HIGH_LEVEL, LOW_LEVEL) if serves_http(project, each)
            ]
            if waiting := [each for each in servers if not passed_to(project, each, _ROUTE)]:
                fix = partial(_route, waiting) if all(can_set_up(each) for each in waiting) else None
                message = "Over HTTP this progress does not reach clients of 2026-07-28"
                yield Hit(call, message, fix, "Call `session.report_progress()`.")


def _route(servers: list[cst.Call], editor: Editor) -> None:
    for server in servers:
        set_up(editor, server, _ROUTE)

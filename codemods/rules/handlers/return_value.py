"""`fastmcp` 2 took any value from a resource or a prompt, and ran a plain `def` one on the event loop.

A resource now fails on anything that `json.dumps` refuses, such as a model or a date. A prompt fails on a
`PromptMessage`, a dict or a lone `Message`. A plain `def` runs on a thread, as in MCP510, and has no option against it.

The fix makes a function that returns text `async def`, if nothing else calls it. Any other gets `@plain_resource` or
`@plain_prompt` from the project's `mcp_support.py`, which run it and convert its value as 2.x did.
"""

from collections.abc import Iterator
from functools import partial

from codemods.editing.editor import Editor
from codemods.editing.rewrites import make_async
from codemods.model.flow import mentions
from codemods.model.handlers import is_wrapped
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import (
    needs_conversion,
    needs_wrapper,
    ran_on_the_loop,
    wrapper_for,
)
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.install import wrap
from codemods.syntax import tree
from codemods.syntax.project import Project


@rule("MCP511", "return-value", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        if handler.kind == "tool" or is_wrapped(project, handler, wrapper_for(handler)):
            continue
        threaded = f"A plain `def` {handler.kind} now runs on a thread, at the same time as others"
        if needs_conversion(project, handler):
            yield Hit(handler.method, f"A {handler.kind}'s value is no longer converted", partial(_wrap, handler))
        elif needs_wrapper(project, handler):
            yield Hit(handler.method, threaded, partial(_wrap, handler))
        elif handler.function and ran_on_the_loop(project, handler.method, handler.function):
            yield Hit(handler.method, threaded, partial(make_async, handler.function))


def _wrap(handler: Handler, editor: Editor) -> None:
    project = editor.project
    wrap(handler, wrapper_for(handler), editor)
    for mention in mentions(project, handler.function) if handler.decorator and handler.function else ():
        if tree.call_of(mention):
            editor.replace(mention, f"{editor.text(mention)}.__wrapped__")

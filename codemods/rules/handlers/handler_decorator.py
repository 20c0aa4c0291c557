"""The decorators of the low-level `Server` are gone.

`@server.call_tool()` raises `AttributeError` at start-up. A native handler takes `(ctx, params)` and returns a whole
result, and the SDK no longer validates a tool's input, wraps its return value, or tells the client why it failed.

The fix rewrites the function in place. `@report_errors` keeps the error text, and `check_arguments()` validates a
tool's input where the project's `mcp` did, which is from 1.10. A function that the project or its tests also call stays
as it is, and a short native handler beside it calls it. The constructor moves below the handlers and takes them as
`on_call_tool=` and so on; where something needs the server sooner, they are registered with `add_request_handler()`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.lowlevel import is_decorator
from codemods.sdks.native import make_native
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_REMEDY = "Make it the first decorator of its function, and run the fix again."


@rule("MCP301", "handler-decorator", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    found = [*filter(is_decorator, model_of(project).handlers_of("low-level"))]
    uses = {each.use for each in found}
    for each in found:
        decorators = [*each.function.decorators] if each.function else []
        above = decorators[: decorators.index(each.use)] if isinstance(each.use, cst.Decorator) else []
        fix = partial(make_native, each) if uses.issuperset(above) else None
        yield Hit(each.call or each.method, f"The `{last_name(each.method)}()` decorator is gone", fix, _REMEDY)

"""The `includeContext` values `thisServer` and `allServers` are deprecated, and go no later than Sampling.

Sampling's earliest removal is the first revision on or after 2027-07-28. A client may already ignore these values.

Leave the argument out, and put what the model needs into the messages.
"""

from collections.abc import Iterator

from codemods.model.usage import named_values, product_mentioning
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_VALUES = ("thisServer", "allServers")


@rule("MCP706", "include-context", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    for module in (
        product_mentioning(project, "includeContext", "include_context") if project.paths_mentioning(*_VALUES) else ()
    ):
        for passed in named_values(module, "includeContext", "include_context"):
            if (value := project.constant(passed.value)) in _VALUES:
                yield Hit(
                    passed.value,
                    f'`includeContext: "{value}"` is deprecated, and goes with Sampling, from 2027-07-28',
                    remedy="Leave it out, and put the context into the messages.",
                )
